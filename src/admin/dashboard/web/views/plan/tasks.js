// The tasks in order: what each is and why, who holds it, and what was written under it.

import { send } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { actor, counted, mainAccess, requestLine, subject } from "../../lib/format.js";
import { link } from "../../lib/route.js";
import { act, ask, toast } from "../../parts/actions.js";
import { button } from "../../parts/controls.js";
import { panel } from "../../parts/layout.js";
import { badge, chips, tierMark, when } from "../../parts/marks.js";
import { changeBadge } from "./changes.js";
import { whyOutdated } from "./decisions.js";

/** @typedef {import("./page.js").Reading} Reading */

const WRITES_SHOWN = 3;
const NEEDS_SHOWN = 8;
const BACK_TO_DRAFT = "The plan returns to draft, and every claim ends until it is approved again.";

/** @param {Reading} reading @param {import("./diff.js").Difference[]} changes */
export function taskPanel(reading, changes) {
  const [epic, writes] = [reading.epic, reading.writes.value ?? { records: [], next: null }];
  const changed = new Map(changes.map(({ task, kind }) => [task.id, kind]));
  const rows = epic.tasks.map((task, index) => {
    const change = epic.status === "draft" && changed.get(task.id);
    const more = task.depends_on.length - NEEDS_SHOWN;
    const about = [
      h("code", task.id),
      task.tier && tierMark(task.tier),
      task.depends_on.length > 0 &&
        h(
          "span",
          `after ${task.depends_on.slice(0, NEEDS_SHOWN).join(", ")}`,
          more > 0 && ` and ${more} more`,
        ),
      task.branches.length > 0 && chips(task.branches),
    ];
    return h(
      "li.task",
      { id: `task-${task.id}`, "data-key": task.id, tabindex: -1 },
      h("span.place", index + 1),
      h(
        "div.what",
        h("div.line", h("bdi.title", task.title), change && changeBadge(change), progress(epic, task)),
        h("div.meta.line.wide", about),
        task.reasons.map((reason) => h("p.reason", h("bdi", reason))),
        writesUnder(epic, task, writes),
      ),
      h("div.actions", controls(reading, task)),
    );
  });
  const all = h(
    "a",
    { href: link("denials", { verdict: "allow", epic: epic.id }) },
    "All writes under this plan",
  );
  return panel(
    "Tasks",
    writes.records.length ? all : "in order; press a tag to change it",
    h("ol.tasks", rows),
  );
}

/** @param {Api.Review} epic @param {Api.Task} task */
function progress(epic, { id, state, lease, finished, pull_request, execution, depends_on }) {
  if (finished) return badge("good", `Done by ${actor(finished.by)}`);
  if (state === "awaiting_merge")
    return badge("accent", `Awaits the merge of #${pull_request}`, lease && `, by ${lease.agent}`);
  if (lease) return badge("accent", h("span", `Held by ${lease.agent}, ends `, when(lease.expires_at)));
  if (epic.ready.includes(id)) return badge("neutral", "Ready to claim");
  const isDue = () => epic.tasks.every((other) => other.finished || !depends_on.includes(other.id));
  return (
    epic.status === "approved" &&
    execution === "human_required" &&
    isDue() &&
    badge("warn", "Waits for a person")
  );
}

/** @param {Api.Review} epic @param {Api.Task} task @param {Api.LinePage} latest Of the whole plan. */
function writesUnder(epic, task, latest) {
  const own = latest.records.filter((line) => line.task === task.id);
  const rows = own.slice(0, WRITES_SHOWN).map((line) => {
    const access = mainAccess(line);
    const what = [
      access?.action,
      (access && subject(access)) ?? requestLine(line),
      access?.ref?.new?.slice(0, 7),
    ];
    const opened = h("a", { href: link(`denials/${line.id}`) }, h("code", what.filter(Boolean).join(" ")));
    return h("li", { "data-key": line.id }, opened, h("span.meta", `${line.agent}, `, when(line.time)));
  });
  const href = link("denials", { verdict: "allow", epic: epic.id, task: task.id });
  const mayHaveMore = own.length > WRITES_SHOWN || (!!latest.next && task.state !== "open");
  const more = mayHaveMore && h("li", h("a", { href }, "Earlier writes"));
  return (own.length > 0 || more) && h("ul.writes", { "aria-label": `Writes under ${task.id}` }, rows, more);
}

/** @param {Reading} reading @param {Api.Task} task */
function controls(reading, task) {
  const { epic, follow } = reading;
  const isForAgent = task.execution === "agent_suitable";
  const [tag, otherTag] = isForAgent ? ["Agent", "a person"] : ["Person", "an agent"];
  if (task.finished || epic.status === "closed") return badge("neutral", tag);
  /** @param {string} method @param {string} step @param {string} outcome @param {object} [body] */
  const change = (method, step, outcome, body) => async () => {
    follow(await send(method, `epics/${epic.id}/tasks/${task.id}${step}?revision=${epic.revision}`, body));
    return outcome;
  };
  /** @param {string} title @param {string} effect @param {string} confirm @param {() => Promise<string>} run */
  const asking = (title, effect, confirm, run) => () =>
    ask({
      title,
      body: [h("p", h("bdi.title", task.title)), h("p", effect)],
      confirm,
      isDangerous: confirm === "Remove",
      run,
    });
  const isApproved = epic.status === "approved";
  const retag = change("PATCH", "", `${task.id} is now for ${otherTag}.`, {
    execution: isForAgent ? "human_required" : "agent_suitable",
  });
  const dependents = epic.tasks.filter((other) => other.depends_on.includes(task.id)).length;
  const removal = [
    dependents
      ? `Its dependencies pass to the ${counted(dependents, "task")} after it.`
      : "No task waits for it.",
    isApproved && BACK_TO_DRAFT,
  ];
  const common = { needs: /** @type {const} */ ("reviewer"), barred: whyOutdated(reading), look: "small" };
  return [
    task.lease &&
      button("Release", {
        ...common,
        label: `Release ${task.id}`,
        onclick: asking(
          "Take this task back?",
          `${task.lease.agent} can no longer write under it.`,
          "Release",
          change("POST", "/release", `${task.id} is released.`),
        ),
      }),
    isApproved &&
      !isForAgent &&
      button("Mark done", {
        ...common,
        label: `Mark done: ${task.id}`,
        onclick: asking(
          "Mark this task as done?",
          "The tasks that wait for it can then start.",
          "Mark done",
          change("POST", "/done", `${task.id} is done.`),
        ),
      }),
    button(tag, {
      ...common,
      look: `small.tag.${isForAgent ? "" : "person"}`,
      symbol: isForAgent ? "agent" : "person",
      label: `${tag}: retag ${task.id} for ${otherTag}`,
      onclick: isApproved
        ? asking(`Retag this task for ${otherTag}?`, BACK_TO_DRAFT, "Retag", retag)
        : () => act(async () => toast("good", await retag())),
    }),
    button("", {
      ...common,
      barred: common.barred || (epic.tasks.length === 1 && "A plan needs at least one task."),
      look: "bare",
      symbol: "trash",
      label: `Remove ${task.id}`,
      onclick: asking(
        "Remove this task?",
        removal.filter(Boolean).join(" "),
        "Remove",
        change("DELETE", "", `${task.id} is removed.`),
      ),
    }),
  ];
}
