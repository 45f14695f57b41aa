// What changed since an earlier revision.

import { h } from "../../lib/dom.js";
import { select, valueOf } from "../../parts/controls.js";
import { panel } from "../../parts/layout.js";
import { badge } from "../../parts/marks.js";

/** Revision 1 is the epic before it has a plan. */
const FIRST_PLAN = 2;

/** @type {Record<import("./diff.js").Difference["kind"], Tone>} */
const TONES = { added: "good", changed: "accent", removed: "bad" };

/** @param {keyof typeof TONES} kind */
export const changeBadge = (kind) => badge(TONES[kind], kind);

/**
 * @param {number} revision @param {number} baseline
 * @param {import("./diff.js").Difference[]} changes @param {(revision: number) => void} compareWith
 */
export function changesPanel(revision, baseline, changes, compareWith) {
  if (baseline < FIRST_PLAN) return panel("Changes", null, h("p.note", "This is the first draft."));
  const earlier = Array.from({ length: revision - FIRST_PLAN }, (_, back) => String(revision - 1 - back));
  const onchange = (/** @type {Event} */ event) => compareWith(Number(valueOf(event)));
  const chooser = select(
    { "aria-label": "Compare with", onchange },
    earlier.map((number) => [number, `since revision ${number}`]),
    String(baseline),
  );
  const rows = changes.map(({ kind, task, fields }) => {
    const each = fields.map(({ name, before, after }) =>
      h("div.meta", `${name}: `, h("del", before), " → ", h("ins", after)),
    );
    return h("li", { "data-key": task.id }, changeBadge(kind), h("div", h("bdi", task.title), each));
  });
  const list = h("ul.changes.scrolls", { tabindex: rows.length > 4 && 0 }, rows);
  return panel("Changes", chooser, rows.length ? list : h("p.note", "The tasks are the same."));
}
