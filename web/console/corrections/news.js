// Writing a correction, and telling whatever shows corrections to read them again.
import { call } from "../api.js";
import { refreshDirectory } from "../directory.js";

const news = new EventTarget();

/** @param {AbortSignal} signal @param {() => void} listener */
export const onCorrectionChange = (signal, listener) => news.addEventListener("change", listener, { signal });

/** @param {string} method @param {string} path @param {import("../api.js").Options} options */
export async function writeCorrection(method, path, options) {
  try {
    return await call(method, path, options);
  } catch (/** @type {any} */ error) {
    if (error.code === "locked") refreshDirectory();
    throw error;
  } finally {
    // A refusal, too, can mean that the page is out of date.
    news.dispatchEvent(new Event("change"));
  }
}
