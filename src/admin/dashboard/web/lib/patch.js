// Live updates change the page in place, so that focus, selection, scrolling and typing survive them.

import { HANDLERS, nodes } from "./dom.js";

/** Makes `parent` hold what `content` describes. @param {Element} parent @param {Child} content */
export function patch(parent, content) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const alike = spare.get(kind(node));
    if (alike) alike.push(node);
    else spare.set(kind(node), [node]);
  }
  const wanted = nodes(content).map((fresh) => {
    const old = spare.get(kind(fresh))?.pop();
    if (old) update(old, fresh);
    return old ?? fresh;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let place = parent.firstChild;
  for (const node of wanted) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

/** A node is reused only for one of its kind. `data-key` tells rows apart. @param {Node} node */
function kind(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.getAttribute("data-key") ?? node.classList[0]}`;
}

/** @param {Node} old @param {Node} fresh */
function update(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // Whether a disclosure is open is the reader's choice.
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
    // Once a field has been touched, its attribute no longer sets what it shows.
    if (name === "value" && old instanceof HTMLInputElement) old.value = value ?? "";
    if (name === "selected" && old instanceof HTMLOptionElement) old.selected = value !== null;
  }
  for (const name of HANDLERS) {
    const handler = Reflect.get(fresh, name);
    if (handler !== Reflect.get(old, name)) Reflect.set(old, name, handler);
  }
  patch(old, [...fresh.childNodes]);
}
