// What a reviewer should check. The API refuses a cycle or an unknown dependency, so a stored plan has none.

import { h } from "../../lib/dom.js";
import { counted } from "../../lib/format.js";
import { icon } from "../../parts/icons.js";
import { panel } from "../../parts/layout.js";
import { withCode } from "../../parts/marks.js";
import { forAgents } from "./scope.js";

/** @param {Api.Review} epic */
export function validationPanel(epic) {
  const found = findings(epic);
  const warnings = found.filter(([isFine]) => !isFine).length;
  const rows = found.map(([isFine, text]) =>
    h(`li.${isFine ? "good" : "warn"}`, icon(isFine ? "check" : "alert"), h("div", withCode(text))),
  );
  return panel(
    "Validation",
    warnings ? counted(warnings, "warning") : "no warnings",
    h("ul.checks.tight", rows),
  );
}

/** Warnings first. @param {Api.Review} epic @returns {[isFine: boolean, text: string][]} */
function findings(epic) {
  const { source, tasks, repo, gated_writers, ungated_writers } = epic;
  const open = forAgents(epic);
  const unbounded = open.filter((task) => !task.branches.length).length;
  const byPeople = new Set(
    tasks.filter((task) => task.execution === "human_required" && !task.finished).map((task) => task.id),
  );
  const blocked = open.filter((task) => task.depends_on.some((id) => byPeople.has(id))).length;
  /** @type {[applies: boolean, warning: string, otherwise?: string][]} */
  const checks = [
    [
      source.outsider,
      `The issue is by an outsider, ${source.author}. Look for tasks that serve other ends.`,
      "The issue is by a member or collaborator.",
    ],
    [!gated_writers.length && !ungated_writers.length, `No agent can write to ${repo}.`],
    [
      ungated_writers.length > 0,
      `${new Intl.ListFormat("en").format(ungated_writers)} can write here whether or not you approve, for lack of \`require_plan\`.`,
      "No agent writes here without a plan.",
    ],
    [
      unbounded > 0,
      `For ${counted(unbounded, "task")} no branch is named, so the holder may push to any of its \`branches\`.`,
      open.length ? "Every open task for an agent names its branches." : "",
    ],
    [blocked > 0, `A person's work holds up ${counted(blocked, "task")} for agents.`],
  ];
  /** @type {[boolean, string][]} */
  const results = checks.map(([applies, warning, otherwise = ""]) => [
    !applies,
    applies ? warning : otherwise,
  ]);
  results.push([true, "Every dependency exists, and there is no cycle."]);
  return results.filter(([, text]) => text).sort(([one], [other]) => Number(one) - Number(other));
}
