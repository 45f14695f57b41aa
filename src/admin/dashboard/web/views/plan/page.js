// Reviewing one plan. The page stays on the revision that is being read, whatever happens to the plan.

import { get, getAll } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { counted, withLocalTimes } from "../../lib/format.js";
import { link } from "../../lib/route.js";
import { button } from "../../parts/controls.js";
import { empty, notice, pageHead, panel } from "../../parts/layout.js";
import { badge, classified, outLink, phaseBadge, signed, withCode } from "../../parts/marks.js";
import { resumeButton } from "../../parts/pausing.js";
import { inBackground, refresh } from "../../parts/screen.js";
import { changesPanel } from "./changes.js";
import { decisions } from "./decisions.js";
import { differences } from "./diff.js";
import { graphPanel } from "./graph.js";
import { historyPanel } from "./history.js";
import { scopePanel } from "./scope.js";
import { taskPanel } from "./tasks.js";
import { validationPanel } from "./validation.js";

const [MAX_WRITES, WRITERS_SHOWN] = [200, 20];

/**
 * @typedef {object} Reading
 * @property {Api.Review} epic As it is shown.
 * @property {number | undefined} newer The present revision, if that is not the one shown.
 * @property {(changed: Api.Review) => void} follow Moves on to the outcome of the reader's own change.
 * @property {{revision: number, tasks: Api.TaskSpec[]}} earlier What it is compared with.
 * @property {Api.Agent[]} agents The first of those that write under it.
 * @property {Api.Planning} planning
 * @property {Background<Api.LinePage>} writes
 * @property {Api.Event[]} events
 */

/** @param {Route} route @returns {View<Reading>} */
export function planView({ id }) {
  /** @type {Api.Review | undefined} */
  let read;
  /** @type {number | undefined} */
  let baseline;
  let earlier = { revision: 1, tasks: /** @type {Api.TaskSpec[]} */ ([]) };
  /** @type {Api.Event[]} */
  let events = [];
  /** @type {Reading["writes"]} */
  const writes = inBackground();

  /** @param {Api.Review} changed */
  const follow = (changed) => {
    if (changed.revision !== read?.revision) baseline = undefined;
    read = changed;
  };
  const catchUp = () => {
    [baseline, read] = [read?.revision, undefined];
    void refresh();
  };
  /** @param {number} revision */
  const compareWith = (revision) => {
    baseline = revision;
    void refresh();
  };

  return {
    title: `Plan ${id}`,
    everyMs: 2000,
    async load(signal) {
      /** @type {Api.Review} */
      const latest = await get(`epics/${id}`, {}, signal);
      /** @type {[Api.AgentPage, Api.Planning]} */
      const [{ agents }, planning] = await Promise.all([
        get("agents", { gated_on: latest.repo, limit: WRITERS_SHOWN }, signal),
        get("planning", {}, signal),
      ]);
      const epic = read?.tasks.length && read.revision !== latest.revision ? read : latest;
      read = epic;
      const revision = Math.max(baseline ?? epic.revision - 1, 1);
      if (revision !== earlier.revision) {
        earlier =
          revision > 1 ? await get(`epics/${id}/plan`, { revision }, signal) : { revision, tasks: [] };
      }
      events = events.concat(
        await getAll("events", "events", { epic: id, cursor: events.at(-1)?.id }, signal),
      );
      // The log is indexed by time and repository, not by epic.
      const since = events.find((event) => event.kind === "task.claimed")?.at.replace(/\.\d+/, "");
      const filters = { epic: id, repo: epic.repo, since, verdict: "allow" };
      if (since)
        void writes.update((own) => get("audit", { ...filters, kind: "request", limit: MAX_WRITES }, own));
      const newer = latest.revision > epic.revision ? latest.revision : undefined;
      return { epic, newer, follow, earlier, agents, planning, writes, events };
    },
    head: (reading) => [
      h(
        "nav.crumbs",
        { "aria-label": "Breadcrumb" },
        h("a", { href: link("epics") }, "Plans"),
        h("span", `Plan ${id}`),
      ),
      reading ? heading(reading) : pageHead(`Plan ${id}`, null),
    ],
    body(reading) {
      const { epic, newer, earlier } = reading;
      const outdated = `This plan changed while you were reading it. Revision ${epic.revision} cannot be approved any more.`;
      const changes = earlier.tasks.length ? differences(earlier.tasks, epic.tasks) : [];
      const hasTasks = epic.tasks.length > 0;
      return [
        newer &&
          notice("warn", outdated, button(`Read revision ${newer}`, { onclick: catchUp, look: "small" })),
        standing(reading),
        reading.writes.fault &&
          notice("bad", `The writes under this plan could not be read. ${reading.writes.fault}`),
        hasTasks && graphPanel(epic),
        h(
          "div.columns",
          h("div.stack", hasTasks ? taskPanel(reading, changes) : noTasks(epic), issuePanel(epic.source)),
          h(
            "div.stack",
            hasTasks && epic.status !== "closed" && [scopePanel(reading), validationPanel(epic)],
            hasTasks && changesPanel(epic.revision, earlier.revision, changes, compareWith),
            historyPanel(reading.events),
          ),
        ),
      ];
    },
  };
}

/** @param {Reading} reading */
function heading(reading) {
  const { phase, source, repo, issue, revision, classification, tasks } = reading.epic;
  const about = [
    phaseBadge(phase),
    outLink(source.url, `${repo}#${issue}`),
    h("span", `Revision ${revision}`),
    h("span", counted(tasks.length, "task")),
    classified(classification),
  ];
  return pageHead(h("bdi", source.title), h("span.line.wide", about), decisions(reading));
}

/** @param {Reading} reading */
function standing({ epic, planning }) {
  const waits = planning.architect_paused && epic.phase === "queued";
  const resume = waits && resumeButton(planning.architect, "Resume the architect");
  return [
    epic.notice &&
      notice(epic.phase === "queued" ? "warn" : "bad", withCode(withLocalTimes(epic.notice)), resume),
    epic.phase === "queued" &&
      !epic.notice &&
      epic.tasks.length > 0 &&
      notice("accent", "The architect is revising this plan."),
    epic.rejected && epic.status === "draft" && notice("neutral", signed("Rejected", epic.rejected)),
    epic.approved && epic.phase === "approved" && notice("good", signed("Approved", epic.approved)),
  ];
}

/** @param {Api.Review} epic */
function noTasks({ status }) {
  const hint =
    status === "closed" ? "It was closed before it had any." : "They show here when the architect answers.";
  return panel("Tasks", null, empty("tasks", "This plan has no tasks", hint));
}

/** @param {Api.Review["source"]} source */
function issuePanel({ author, outsider, body }) {
  const text = body.trim() ? h("pre.prose", { tabindex: 0 }, body) : h("p.note", "It has no description.");
  return panel("The issue", [`by ${author}`, outsider && badge("warn", "outsider")], text);
}
