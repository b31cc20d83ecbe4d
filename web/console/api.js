// The public REST API, called with the credential that signed in.
/** @import { Query } from "./types.js" */
import { authority, credential } from "./credential.js";
import { problemOf, unanswered } from "./problem.js";

/**
 * @typedef {object} Options
 * @property {Query} [query]
 * @property {object} [body] JSON, or a file
 * @property {Record<string, string>} [headers]
 * @property {AbortSignal} [signal]
 * @property {boolean} [patient] Waits without a deadline, for work that grows with the history.
 * @property {boolean} [anonymous] For signing in, which sends no credential and is harmless to repeat.
 */

const DEADLINE_MS = 15_000;
/** The routes that are always patient. */
const LONG_WORK = /^(concurrency|import|reports|visitors)\b/;

let skewMs = 0;
/** The server's time, so that a wrong clock here does not show as time in a status. */
export const now = () => Date.now() + skewMs;

/** @param {Response} response */
function noteSkew(response) {
  // The header is good to a second only.
  const skew = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  skewMs = Math.abs(skew) > 3000 ? skew : 0;
}

/** @param {string} path under /v1/ @param {Query} [query] */
function urlOf(path, query) {
  const url = new URL(`v1/${path}`, location.href);
  for (const [name, value] of Object.entries({ space: credential?.space, ...query })) {
    if (value != null && value !== "") url.searchParams.set(name, `${value}`);
  }
  return url;
}

/** Gives the answer's headers and body, or throws a `Problem`.
 * @param {string} method @param {string} path @param {Options} [options] */
export async function request(method, path, options = {}) {
  const { query, body, headers, signal, patient = LONG_WORK.test(path), anonymous } = options;
  signal?.throwIfAborted();
  const secret = anonymous ? null : credential?.secret;
  const writes = method !== "GET" && !query?.dry_run && !anonymous;
  const deadline = new AbortController();
  const timer = patient ? undefined : setTimeout(() => deadline.abort(), DEADLINE_MS);
  let response, answer;
  try {
    response = await fetch(urlOf(path, query), {
      method,
      headers: {
        ...(secret && { Authorization: `Bearer ${secret}` }),
        ...(body && { "Content-Type": "application/json" }),
        ...headers,
      },
      body: body instanceof Blob ? body : JSON.stringify(body),
      signal: signal ? AbortSignal.any([signal, deadline.signal]) : deadline.signal,
      cache: "no-store",
    });
    noteSkew(response);
    answer = await response.blob();
  } catch (error) {
    if (!signal?.aborted) throw unanswered(deadline.signal.aborted ? "late" : "unreachable", writes);
    throw writes ? unanswered("cancelled", writes) : error;
  } finally {
    clearTimeout(timer);
  }

  if (response.ok) return { headers: response.headers, body: answer };
  const fromRollcall = answer.type.startsWith("application/problem+json");
  const problem = problemOf(response.status, fromRollcall ? JSON.parse(await answer.text()) : null);
  // A late answer to an earlier sign-in must not end the current one.
  if (problem.endsSignIn && secret === credential?.secret) authority.dispatchEvent(new Event("refused"));
  throw problem;
}

/** @param {string} method @param {string} path @param {Options} [options] @returns {Promise<any>} */
export async function call(method, path, options) {
  const text = await (await request(method, path, options)).body.text();
  return text ? JSON.parse(text) : null;
}

/** @param {string} path @param {Query} [query] @param {AbortSignal} [signal] */
export const get = (path, query, signal) => call("GET", path, { query, signal });

/** False only if the server says so: a role may be refused the answer. @param {string} path @param {AbortSignal} signal */
export const exists = (path, signal) =>
  get(path, {}, signal).then(
    () => true,
    (error) => (error.outage || signal.aborted ? Promise.reject(error) : error.status !== 404),
  );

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
