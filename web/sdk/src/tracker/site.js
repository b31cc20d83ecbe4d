// What the script tag says: where Rollcall is, which space counts this site, and what is stored for that space.
const script = /** @type {HTMLScriptElement} */ (document.currentScript);

export const { space = "default", page: pageName, dnt } = script.dataset;
export const base = new URL("../v1/visit", script.src).href;

/** Stands in for storage that is blocked. @type {Record<string, string | undefined>} */
const remembered = {};

/** Reads a key, after setting it if a value is given. @param {string} key @param {string} [value] */
export function stored(key, value) {
  const name = `rollcall:${space}:${key}`;
  try {
    if (value) localStorage.setItem(name, value);
    return remembered[key] ?? localStorage.getItem(name);
  } catch {
    return (remembered[key] = value ?? remembered[key]);
  }
}
