// The token or API key that this tab is signed in with. Tabs sign in separately, and sign out together.
import { recall, remember } from "./saved.js";

/**
 * @typedef {object} Credential
 * @property {string} secret
 * @property {string} [space] the one that the API key has switched to
 * @property {number} [signOuts] how often this browser had signed out when it was given
 * @property {boolean} [unattended] kept for a wallboard, and not because the user asked
 */

/** Counting them also ends the sign-in of a tab that was asleep or closed at the time, and is restored later. */
const signOuts = () => recall("sign-outs") ?? 0;

const isCurrent = (/** @type {Credential | null} */ held) => held && (held.signOuts ?? 0) === signOuts();

/** @type {Credential | null} */
export let credential = [recall("credential", "sessionStorage"), recall("credential")].find(isCurrent) ?? null;

/** Fires "refused" when the server no longer accepts the credential, and "signed-out" when another tab signs out. */
export const authority = new EventTarget();

/** For this tab alone. @param {Credential | null} next */
export function setCredential(next) {
  credential = next && { ...next, signOuts: signOuts() };
  remember("credential", credential, "sessionStorage");
}

/** Sets whether the credential outlives the tab. @param {boolean} keep */
export const keepCredential = (keep) => remember("credential", keep ? credential : null);

/** Keeps the credential through a restart of the browser, unless the user chose to stay signed in with another. */
export function keepUnattended() {
  const kept = recall("credential");
  if (!kept || kept.unattended) remember("credential", { ...credential, unattended: true });
}

/** Forgets a credential that is no longer accepted. */
export function dropCredential() {
  if (recall("credential")?.secret === credential?.secret) keepCredential(false);
  setCredential(null);
}

/** Whether the next sign-in has the identity provider ask who is there. Its own session outlasts a sign-out here. */
export const askAgain = () => Boolean(recall("ask-again"));

/** @param {boolean} ask */
export const setAskAgain = (ask) => remember("ask-again", ask || null);

export function signOutEverywhere() {
  setAskAgain(true);
  setCredential(null);
  keepCredential(false);
  remember("sign-outs", signOuts() + 1);
}

function noticeSignOut() {
  if (!credential || isCurrent(credential)) return;
  setCredential(null);
  authority.dispatchEvent(new Event("signed-out"));
}
addEventListener("storage", noticeSignOut);
addEventListener("pageshow", noticeSignOut);
