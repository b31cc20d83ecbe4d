// Signing in through an identity provider: the way there, and the way back.
import { call } from "./api.js";
import { askAgain, keepCredential, setAskAgain, setCredential } from "./credential.js";
import { t } from "./i18n.js";
import { Problem } from "./problem.js";
import { recall, remember } from "./saved.js";

/** @typedef {{ id: string, label: string }} Provider */

/**
 * What a tab keeps while it is away at the provider.
 * @typedef {object} Departure
 * @property {{ provider: string, redirect_uri: string, attempt: string }} begun
 * @property {string} hash the page that was wanted
 * @property {boolean} keep whether to stay signed in on this device
 */

/** @typedef {{ answer: Record<string, string>, departure: Departure | null }} Return */

const ownAddress = () => location.origin + location.pathname;

/** @returns {Promise<Provider[]>} */
export const listProviders = async () => (await call("GET", "login", { anonymous: true })).items;

/** @param {"start" | "finish"} step @param {object} body */
async function send(step, body) {
  try {
    return await call("POST", `login/${step}`, { body, anonymous: true });
  } catch (/** @type {any} */ error) {
    if (error.status === 404) throw new Problem(t("This way to sign in is no longer offered. Reload the page."));
    if (error.code === "bad_token") throw new Problem(t("The identity provider did not say who you are."));
    throw error;
  }
}

/** Leaves for the provider's page. @param {string} provider @param {boolean} keep */
export async function beginLogin(provider, keep) {
  const request = { provider, redirect_uri: ownAddress() };
  const { url, attempt } = await send("start", { ...request, ask_again: askAgain() });
  remember("login", { begun: { ...request, attempt }, hash: location.hash, keep }, "sessionStorage");
  if (!recall("login", "sessionStorage")) throw new Error(t("To sign in this way, allow this site to store data."));
  location.assign(url);
}

/** Takes a provider's answer out of the address, and puts back the page that was wanted. @returns {Return | null} */
export function takeReturn() {
  const answer = Object.fromEntries(new URLSearchParams(location.search));
  if (!answer.error && !(answer.code && answer.state)) return null;
  const departure = recall("login", "sessionStorage");
  remember("login", null, "sessionStorage");
  history.replaceState(null, "", ownAddress() + (departure?.hash ?? ""));
  return { answer, departure };
}

/** @param {string} error a code of OAuth's */
function refusal(error) {
  if (error === "access_denied") return t("The sign-in was cancelled, or the identity provider did not allow it.");
  return t("The identity provider could not sign you in. It answered “{error}”.", { error });
}

/** Sets the credential that a provider's answer earns, or throws why there is none. @param {Return} returned */
export async function finishLogin({ answer: { code, state, iss, error }, departure }) {
  if (!departure) throw new Error(t("That sign-in is over, or began in another tab. Sign in again."));
  if (error) throw new Error(refusal(error));
  const { token } = await send("finish", { ...departure.begun, code, state, iss });
  setCredential({ secret: token });
  keepCredential(departure.keep);
  setAskAgain(false);
}
