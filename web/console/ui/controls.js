// Buttons, and filters that keep their value in the address.
/** @import { Page } from "../types.js" */
/** @import { Child, Props } from "./dom.js" */
import { departmentChoices, onDirectoryChange, positionChoices } from "../directory.js";
import { t } from "../i18n.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

/** @typedef {[value: string, label: string][]} Choices */

/** @param {Child} label @param {() => void} onclick @param {Props} [props] */
export const button = (label, onclick, props) =>
  h("button", { type: "button", class: "button", onclick, ...props }, label);

/** @param {string} name @param {string} label @param {() => void} onclick */
export const iconButton = (name, label, onclick) =>
  button(icon(name), onclick, { class: "icon-button", "aria-label": label, "data-tip": label });

/** The button that makes a new thing on a page. @param {string} label @param {() => void} onclick */
export const addButton = (label, onclick) => button([icon("plus"), label], onclick, { class: "button primary" });

/** A value that is not among the choices is added to them, so it is never hidden or silently replaced.
 * @param {Choices} choices @param {string} value */
function options(choices, value) {
  const all = !value || choices.some(([known]) => known === value) ? choices : [...choices, [value, value]];
  return all.map(([known, label]) => h("option", { value: known, selected: known === value }, label));
}

/** @param {Choices} choices @param {string} value @param {Props} props */
export const select = (choices, value, props) => h("select", props, options(choices, value));

/**
 * @param {Page} page
 * @param {string} name
 * @param {{ label: string, any: string }} words `any` is the choice of no filter
 * @param {() => Choices} choices asked again when the directory changes
 */
export function selectFilter(page, name, { label, any }, choices) {
  const node = h("select", { "aria-label": label, onchange: () => page.set({ [name]: node.value }) });
  const draw = () => fill(node, options([["", any], ...choices()], page.get(name)));
  draw();
  onDirectoryChange(page.signal, draw);
  page.on([name], () => (node.value = page.get(name)));
  return node;
}

/** @param {Page} page @param {() => Choices} [choices] */
export const departmentFilter = (page, choices = departmentChoices) =>
  selectFilter(page, "department", { label: t("Department"), any: t("All departments") }, choices);

/** @param {Page} page */
export const positionFilter = (page) =>
  selectFilter(page, "position", { label: t("Position"), any: t("All positions") }, positionChoices);

/** Keeps `q`. @param {Page} page @param {string} label */
export function searchFilter(page, label) {
  const input = h("input", {
    type: "search",
    value: page.get("q"),
    placeholder: label,
    "aria-label": label,
    oninput: () => page.set({ q: input.value }),
  });
  page.on(["q"], () => input.value === page.get("q") || (input.value = page.get("q")));
  return h("div", { class: "search" }, icon("search"), input);
}

/** A few choices side by side. @param {Page} page @param {string} name @param {string} label @param {Choices} choices */
export function segmentedFilter(page, name, label, choices) {
  const segments = choices.map(([value, text]) =>
    h(
      "label",
      {},
      h("input", {
        type: "radio",
        name,
        checked: page.get(name) === value,
        onchange: () => page.set({ [name]: value }),
      }),
      text,
    ),
  );
  return h("div", { class: "segmented", role: "radiogroup", "aria-label": label }, segments);
}
