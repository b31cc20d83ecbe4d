/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | readonly unknown[]} Child nested arrays are flattened, and false, null and "" left out */
/** @typedef {Record<string, any>} Props */

/** @param {Child[]} children */
const nodesOf = (children) =>
  /** @type {Leaf[]} */ (/** @type {unknown[]} */ (children).flat(8))
    .filter((child) => child != null && child !== false && child !== "")
    .map((child) => (child instanceof Node ? child : `${child}`));

/**
 * Builds an element. Strings become text nodes, so nothing that a user wrote is ever parsed.
 * `onclick` and its kin are listeners, `style` is an object of CSS properties, and the rest are attributes.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Props} [props]
 * @param {Child[]} children
 */
export function h(tag, props = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(props)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const key in value) element.style.setProperty(key, value[key]);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodesOf(children));
  return element;
}

/**
 * Replaces an element's children. One that it already has stays attached, and so keeps its focus and scroll position.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  const nodes = nodesOf(children);
  for (const old of [...parent.childNodes]) if (!nodes.includes(old)) old.remove();
  nodes.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (old !== node) old.before(node);
  });
}

/**
 * As `fill`, but a child that looks the same as before is left alone, with its focus, selection and listeners.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function patch(parent, children) {
  children.forEach((child, index) => {
    const old = parent.children[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastElementChild?.remove();
}

/** A share as a CSS length. @param {number} part @param {number} whole */
export const percent = (part, whole) => `${whole > 0 ? (100 * part) / whole : 0}%`;
