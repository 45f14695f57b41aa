// What needs a person, then the traffic.

import { get } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { counted } from "../../lib/format.js";
import { link } from "../../lib/route.js";
import { chart, legend } from "../../parts/chart.js";
import { segments } from "../../parts/controls.js";
import { epicTable } from "../../parts/epic-table.js";
import { damageNotice, empty, notice, pageHead, panel } from "../../parts/layout.js";
import { pauseNotices, resumeButton } from "../../parts/pausing.js";
import { rankings } from "./rankings.js";
import { planningTile, quotaTile, trafficTiles } from "./tiles.js";

/** In the order in which they are listed. */
const WAITING = /** @type {const} */ (["stuck", "escalated", "review"]);
const MAX_OF_A_PHASE = 4;

/** @type {[string, string][]} */
const RANGES = [
  ["15m", "15 min"],
  ["1h", "1 hour"],
  ["24h", "24 hours"],
  ["7d", "7 days"],
];

/** @typedef {[Api.Summary, Api.Planning, {resources: Api.Quota[]}, Api.Pauses, Api.EpicPage[]]} Data */

/** @param {Route} route @returns {View<Data>} */
export function overviewView(route) {
  const since = route.query.get("since") ?? "1h";
  return {
    title: "Overview",
    everyMs: 3000,
    load: (signal) =>
      Promise.all([
        get("audit/summary", { kind: "request", since }, signal),
        get("planning", {}, signal),
        get("quota", {}, signal),
        get("pauses", {}, signal),
        Promise.all(WAITING.map((phase) => get("epics", { phase, limit: MAX_OF_A_PHASE }, signal))),
      ]),
    head: () =>
      pageHead(
        "Overview",
        "What agents are doing, and what waits for you.",
        segments(route, "since", RANGES, since),
      ),
    body: ([summary, planning, quota, pauses, waiting]) => [
      damageNotice(summary.damage),
      pauseNotices(pauses),
      planning.paused &&
        notice("warn", planning.notice, resumeButton(planning.architect, "Resume the architect")),
      attention(
        planning,
        waiting.flatMap((page) => page.epics),
      ),
      h("div.tiles", trafficTiles(summary.counts, since), planningTile(planning), quotaTile(quota.resources)),
      panel(
        "Traffic",
        legend(summary),
        summary.counts.total
          ? chart(summary)
          : empty(
              "overview",
              "No requests in this time",
              "They show here as soon as an agent uses the proxy.",
            ),
      ),
      rankings(summary, since),
    ],
  };
}

/** @param {Api.Planning} planning @param {Api.Brief[]} epics */
function attention(planning, epics) {
  const more = WAITING.reduce((sum, phase) => sum + planning[phase], 0) - epics.length;
  const all = h("a", { href: link("epics") }, more > 0 ? counted(more, "more plan") : "All plans");
  return (
    epics.length > 0 && panel("Needs attention", all, h("div.headless", epicTable("Waiting plans", epics)))
  );
}
