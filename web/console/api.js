// The public REST API, called with the credential that signed in.
/** @import { Query } from "./types.js" */
import { t } from "./i18n.js";
import { recall, remember } from "./saved.js";

/** @typedef {{ secret: string, space?: string }} Credential */
/** @typedef {{ query?: Query, body?: object, type?: string, signal?: AbortSignal }} Options */

/** @type {Credential | null} */
export let credential = recall("credential", "sessionStorage") ?? recall("credential");

/** Fires "refused" when the server no longer accepts the credential. */
export const authority = new EventTarget();

/** @param {Credential | null} next @param {boolean} [keep] whether it outlives the tab; by default, unchanged */
export function setCredential(next, keep) {
  credential = next;
  remember("credential", next, "sessionStorage");
  if (keep !== undefined) remember("credential", keep ? next : null);
}

export class ApiError extends Error {
  /**
   * @param {string} detail
   * @param {number} status 0 if the server was not reached
   * @param {boolean} [fromRollcall] false if a proxy answered, or nothing did
   */
  constructor(detail, status, fromRollcall = false) {
    super(detail);
    this.status = status;
    /** An outage says nothing about the credential, and may pass by itself. */
    this.outage = !fromRollcall || status === 429 || status >= 500;
  }
}

let skewMs = 0;
/** The server's time, so that a wrong clock here does not show as time in a status. */
export const now = () => Date.now() + skewMs;

/** @param {string} method @param {string} path under /v1/ @param {Options} [options] */
async function request(method, path, { query, body, type = "application/json", signal } = {}) {
  const url = new URL(`v1/${path}`, location.href);
  for (const [name, value] of Object.entries({ space: credential?.space, ...query })) {
    if (value != null && value !== "") url.searchParams.set(name, `${value}`);
  }
  const secret = credential?.secret;
  const headers = new Headers({ Authorization: `Bearer ${secret}` });
  if (body) headers.set("Content-Type", type);
  const payload = body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(url, { method, headers, body: payload, signal, cache: "no-store" }).catch((error) => {
    throw signal?.aborted ? error : new ApiError(t("The server cannot be reached."), 0);
  });

  // The header is good to a second only.
  const skew = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  skewMs = Math.abs(skew) > 3000 ? skew : 0;

  if (response.ok) return response;
  const fromRollcall = response.headers.get("Content-Type")?.startsWith("application/problem+json");
  // A late answer to an earlier sign-in must not end the current one.
  const refused = fromRollcall && response.status === 401 && secret === credential?.secret;
  if (refused) authority.dispatchEvent(new Event("refused"));
  const problem = await response.json().catch(() => ({}));
  const fallback = t("The server answered with status {status}.", { status: response.status });
  throw new ApiError(problem.detail ?? fallback, response.status, fromRollcall);
}

/** @param {string} method @param {string} path @param {Options} [options] @returns {Promise<any>} */
export async function call(method, path, options) {
  const text = await (await request(method, path, options)).text();
  return text ? JSON.parse(text) : null;
}

/** @param {string} path @param {Query} [query] @param {AbortSignal} [signal] */
export const get = (path, query, signal) => call("GET", path, { query, signal });

/** Every page of a list. @param {string} path @param {Query} [query] @param {AbortSignal} [signal] */
export async function list(path, query, signal) {
  /** @type {any[]} */
  const items = [];
  let after = null;
  do {
    const page = await get(path, { ...query, limit: 1000, after }, signal);
    items.push(...page.items);
    after = page.next;
  } while (after);
  return items;
}

/** The path of one member of a collection. @param {string} collection @param {string} id */
export const item = (collection, id) => `${collection}/${encodeURIComponent(id)}`;

/** Saves an answer as a file. A plain link could not carry the credential.
 * @param {string} path @param {Query} query @param {string} name */
export async function download(path, query, name) {
  const href = URL.createObjectURL(await (await request("GET", path, { query })).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
