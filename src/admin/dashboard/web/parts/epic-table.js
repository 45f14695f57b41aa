// A list of epics, on the overview and under Plans.

import { h } from "../lib/dom.js";
import { withLocalTimes } from "../lib/format.js";
import { link } from "../lib/route.js";
import { table } from "./layout.js";
import { meter, phaseBadge } from "./marks.js";

/** @param {string} name @param {Api.Brief[]} epics */
export function epicTable(name, epics) {
  return table(name, epics, (epic) => epic.id, [
    ["State", "state", (epic) => phaseBadge(epic.phase)],
    ["Plan", "main", summary],
    ["Progress", "progress", progress],
  ]);
}

/** @param {Api.Brief} epic */
function summary({ id, title, repo, issue, notice }) {
  return [
    h("a.title", { href: link(`epics/${id}`) }, h("bdi", title)),
    h(
      "div.meta",
      `${repo}#${issue}`,
      notice && ` · ${withLocalTimes(notice).replace(/^(Stuck|Escalated): /, "")}`,
    ),
  ];
}

/** @param {Api.Brief} epic */
function progress({ task_count, done_count }) {
  if (!task_count) return h("span.quiet", "no tasks yet");
  return h("div.gauge", meter(done_count, task_count, "good"), `${done_count} of ${task_count} done`);
}
