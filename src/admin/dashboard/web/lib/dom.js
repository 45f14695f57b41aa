// The only way that elements are made. Nothing is ever parsed as markup.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: never) => unknown)>} Props */

/** They are properties, not listeners, so that a patch can replace them. */
export const HANDLERS = ["onclick", "onchange", "onsubmit"];

/** Controls, and marks that would hide or reorder text. Joiners stay, since emoji and some scripts need them. */
const DECEPTIVE = /(?![\t\n\r\u200c\u200d])[\p{Cc}\p{Bidi_Control}\u200b\ufeff]/gu;

/**
 * @param {string} selector A tag and its classes: `p.note.small`.
 * @param {Props | Child} [props]
 * @param {Child[]} children
 */
export function h(selector, props, ...children) {
  return /** @type {HTMLElement} */ (make("http://www.w3.org/1999/xhtml", selector, props, children));
}

/** @param {string} selector @param {Props | Child} [props] @param {Child[]} children */
export function svg(selector, props, ...children) {
  return make("http://www.w3.org/2000/svg", selector, props, children);
}

/** @param {Child} child @returns {Node[]} */
export function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child instanceof Node) return [child];
  if (child === false || child === null || child === undefined || child === "") return [];
  return [document.createTextNode(String(child).replace(DECEPTIVE, spelledOut))];
}

/** @param {string} character */
function spelledOut(character) {
  return `\\u{${character.charCodeAt(0).toString(16)}}`;
}

/** @param {string} namespace @param {string} selector @param {Props | Child} first @param {Child[]} children */
function make(namespace, selector, first, children) {
  const [tag = "", ...classes] = selector.split(".").filter(Boolean);
  const element = document.createElementNS(namespace, tag);
  if (classes.length) element.classList.add(...classes);
  const hasProps = !!first && typeof first === "object" && !Array.isArray(first) && !(first instanceof Node);
  for (const [name, value] of Object.entries(hasProps ? first : {})) {
    if (HANDLERS.includes(name)) Reflect.set(element, name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== null && value !== undefined)
      element.setAttribute(name, String(value));
  }
  element.append(...nodes(hasProps ? children : [first, ...children]));
  return element;
}
