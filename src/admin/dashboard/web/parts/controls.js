// Buttons and fields.

import { h } from "../lib/dom.js";
import { refined } from "../lib/route.js";
import { hasRole } from "../lib/session.js";
import { icon } from "./icons.js";

/**
 * @typedef {object} Button
 * @property {() => unknown} onclick
 * @property {Api.Role} [needs]
 * @property {string | false} [barred] Why it cannot be pressed.
 * @property {string} [look] Classes: `primary`, `danger`, `small`, `bare`.
 * @property {import("./icons.js").IconName} [symbol]
 * @property {string} [label] Its name, where the text alone does not say.
 */

/** @param {string} text @param {Button} options */
export function button(text, { onclick, needs = "viewer", barred, look = "", symbol, label }) {
  const why = hasRole(needs) ? barred : `This needs the role ${needs}.`;
  const props = {
    type: "button",
    onclick,
    disabled: !!why,
    title: why || label,
    "aria-label": label,
  };
  return h(`button.button.${look}`, props, symbol && icon(symbol), text);
}

/** @param {string} label @param {Child} control */
export function field(label, control) {
  return h("label.field", { "data-key": label }, h("span", label), control);
}

/**
 * A value that is not among the options, as from a pasted URL, is added to them.
 * @param {import("../lib/dom.js").Props} props @param {[value: string, text: string][]} options @param {string} chosen
 */
export function select(props, options, chosen) {
  const all = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]];
  const each = all.map(([value, text]) =>
    h("option", { value, selected: value === chosen, "data-key": value }, text),
  );
  return h("select", props, each);
}

/** @param {Event} event */
export const valueOf = (event) => /** @type {HTMLInputElement} */ (event.target).value.trim();

/**
 * One filter of the URL, as a row of links.
 * @param {Route} route @param {string} name @param {[value: string, text: string][]} options @param {string} chosen
 */
export function segments(route, name, options, chosen) {
  const each = options.map(([value, text]) =>
    h("a", { href: refined(route, { [name]: value }), "aria-current": value === chosen && "true" }, text),
  );
  return h("nav.segments", { "aria-label": name }, each);
}
