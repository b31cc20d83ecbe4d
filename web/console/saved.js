// What the console remembers in the browser. Where storage is forbidden it simply forgets.

/** @typedef {"localStorage" | "sessionStorage"} Area */

// Several Rollcalls can share an origin under different prefixes.
const keyOf = (/** @type {string} */ name) => `rollcall console ${location.pathname} ${name}`;

/** @param {string} name @param {Area} [area] @returns {any} */
export function recall(name, area = "localStorage") {
  try {
    return JSON.parse(window[area].getItem(keyOf(name)) ?? "null");
  } catch {
    return null;
  }
}

/** Stores a value, or removes it if null. @param {string} name @param {unknown} value @param {Area} [area] */
export function remember(name, value, area = "localStorage") {
  try {
    if (value === null) window[area].removeItem(keyOf(name));
    else window[area].setItem(keyOf(name), JSON.stringify(value));
  } catch {
    // Forgotten.
  }
}
