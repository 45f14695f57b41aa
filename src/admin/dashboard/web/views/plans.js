// Every epic, by its phase.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { link } from "../lib/route.js";
import { segments } from "../parts/controls.js";
import { epicTable } from "../parts/epic-table.js";
import { empty, pageHead, pager } from "../parts/layout.js";
import { PHASES } from "../parts/marks.js";

/** @param {Route} route @returns {View<Api.EpicPage>} */
export function plansView(route) {
  const phase = route.query.get("phase") ?? "";
  /** @type {[string, string][]} */
  const phases = Object.entries(PHASES).map(([value, [, name]]) => [value, name]);
  const nothing = () =>
    phase
      ? empty("tasks", "No plan is in this state", "Choose another state, or all of them.")
      : empty(
          "tasks",
          "Nothing is planned yet",
          "A plan breaks an issue into tasks, which agents can claim once you approve it.",
          h("a.button.primary", { href: link("issues") }, "Plan an issue"),
        );
  return {
    title: "Plans",
    everyMs: 4000,
    load: (signal) => get("epics", { phase, cursor: route.query.get("cursor"), limit: 50 }, signal),
    head: () =>
      pageHead(
        "Plans",
        "No task can be claimed before its plan is approved.",
        segments(route, "phase", [["", "All"], ...phases], phase),
      ),
    body: ({ epics, next }) => [
      h("section.panel", epics.length ? epicTable("Plans", epics) : nothing()),
      pager(route, next),
    ],
  };
}
