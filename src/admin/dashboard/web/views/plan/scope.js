// What approval lets agents write.

import { h } from "../../lib/dom.js";
import { counted } from "../../lib/format.js";
import { link } from "../../lib/route.js";
import { facts, panel } from "../../parts/layout.js";
import { chips } from "../../parts/marks.js";

/** The gate does not hold these back. */
const UNGATED = /\.read$|^host\.request$|^agent\.api$|^copilot\.use$/;
const BRANCHES_SHOWN = 12;

/** @param {Api.Review} epic */
export const forAgents = ({ tasks }) =>
  tasks.filter((task) => task.execution === "agent_suitable" && !task.finished);

/** @param {Api.Review} epic */
export function scopeInWords(epic) {
  const count = forAgents(epic).length;
  if (!count) return "No open task is for an agent, so this lets no agent write.";
  const claimable = `${counted(count, "task")} can be claimed, in the order of the graph.`;
  if (!epic.gated_writers.length) return `${claimable} No agent gains a right by that.`;
  const names = new Intl.ListFormat("en", { type: "disjunction" }).format(epic.gated_writers);
  return [
    `${claimable} While it holds one, `,
    h("strong", names),
    " may write to ",
    h("strong", epic.repo),
    ".",
  ];
}

/** @param {import("./page.js").Reading} reading */
export function scopePanel({ epic, agents }) {
  const tasks = forAgents(epic);
  const named = [...new Set(tasks.flatMap((task) => task.branches))];
  const isNarrowed = tasks.every((task) => task.branches.length);
  const writers = agents.map(({ name, rights }) => {
    if (!rights || !tasks.length) return null;
    const writes = rights.actions.filter((action) => !UNGATED.test(action));
    const more = named.length > BRANCHES_SHOWN && h("div.meta", `and ${named.length - BRANCHES_SHOWN} more`);
    const narrowed = [
      chips(named.slice(0, BRANCHES_SHOWN)),
      more,
      h("div.meta", `each under its task, and within ${rights.branches.join(", ")}`),
    ];
    return facts([
      [
        "Agent",
        h(
          "details",
          h("summary", h("strong", name), ` · ${counted(writes.length, "kind")} of write`),
          chips(writes),
        ),
      ],
      [
        "Branches",
        writes.some((action) => action.startsWith("ref.")) &&
          (isNarrowed ? narrowed : chips(rights.branches)),
      ],
    ]);
  });
  const unshown = tasks.length && epic.gated_writers.length - agents.length;
  const others =
    unshown > 0 &&
    h("p.note", h("a", { href: link("agents") }, `The rights of ${counted(unshown, "more agent")}`));
  const title = epic.status === "approved" ? "What this plan allows" : "What approving allows";
  return panel(title, null, h("p.note.plain", scopeInWords(epic)), writers, others);
}
