// The frames that every view is built from.

import { h } from "../lib/dom.js";
import { refined } from "../lib/route.js";
import { icon } from "./icons.js";

/** @param {Child} title @param {Child} subtitle @param {Child[]} actions */
export function pageHead(title, subtitle, ...actions) {
  return h(
    "header.page-head",
    h("div.titles", h("h1", title), h("p.subtitle", subtitle)),
    h("div.actions", actions),
  );
}

/** @param {string} title @param {Child} aside Shown opposite the title. @param {Child[]} content */
export function panel(title, aside, ...content) {
  const head = h("header.panel-head", h("h2", title), h("div.aside", aside));
  return h("section.panel", { "data-key": title, "aria-label": title }, head, content);
}

/** @param {import("./icons.js").IconName} symbol @param {string} title @param {Child} hint @param {Child} [action] */
export function empty(symbol, title, hint, action) {
  return h("div.empty", icon(symbol), h("h3", title), h("p", hint), action);
}

/** @param {Tone} tone @param {Child} text @param {Child} [action] */
export function notice(tone, text, action) {
  const isUrgent = tone === "bad" || tone === "warn";
  const symbol = icon(isUrgent ? "alert" : tone === "good" ? "check" : "info");
  return h(`div.notice.${tone}`, { role: isUrgent ? "alert" : "status" }, symbol, h("p", text), action);
}

/** Rows without a value are left out. @param {[Child, Child][]} rows */
export function facts(rows) {
  const given = rows.filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    given.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

/**
 * On a narrow screen each row wraps as a card, without the headings.
 * @template T
 * @param {string} name
 * @param {T[]} items
 * @param {(item: T) => string | number} key
 * @param {[heading: string, classes: string, cell: (item: T) => Child][]} columns
 */
export function table(name, items, key, columns) {
  const headings = columns.map(([heading, classes]) =>
    h(`th.${classes}`, { scope: "col" }, h("span", heading)),
  );
  const cells = (/** @type {T} */ item) => columns.map(([, classes, cell]) => h(`td.${classes}`, cell(item)));
  const rows = items.map((item) => h("tr", { "data-key": key(item) }, cells(item)));
  return h("table.table", { "aria-label": name }, h("thead", h("tr", headings)), h("tbody", rows));
}

/** @param {Route} route @param {string | null} next */
export function pager(route, next, [first, later] = ["Newest", "Older"]) {
  const isLater = route.query.has("cursor");
  if (!isLater && !next) return null;
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    isLater && h("a.button", { href: refined(route, {}) }, first),
    next && h("a.button", { href: refined(route, { cursor: next }) }, later),
  );
}

/** @param {string[] | undefined} damage */
export function damageNotice(damage) {
  return (
    !!damage?.length &&
    notice("bad", `Records may be missing, since the log is damaged: ${damage.join("; ")}`)
  );
}
