// The reasons, agents and repositories with the most denials.

import { h } from "../../lib/dom.js";
import { number } from "../../lib/format.js";
import { link } from "../../lib/route.js";
import { panel } from "../../parts/layout.js";
import { meter } from "../../parts/marks.js";

const SHOWN = 5;

/** @param {Api.Summary} summary @param {string} since */
export function rankings({ reasons, agents, repos }, since) {
  /** @param {string} title @param {string} filter @param {Api.Tally[]} tallies */
  const ranking = (title, filter, tallies) => {
    const [top, hasTotals] = [tallies.slice(0, SHOWN), filter !== "reason"];
    const most = Math.max(...top.map((tally) => tally.deny));
    const rows = top.map(({ key, deny, total }) =>
      h(
        "a.rank",
        { href: link("denials", { [filter]: key, since }), "data-key": key },
        h("span.name", key),
        meter(deny, most, "bad"),
        h("span.count", number(deny), hasTotals && h("span.quiet", ` / ${number(total)}`)),
      ),
    );
    const none = h("p.note", hasTotals ? "No requests in this time." : "Nothing was denied in this time.");
    return panel(title, hasTotals ? "denied / all" : "denied", rows.length ? h("div.ranks", rows) : none);
  };
  return h(
    "div.thirds",
    ranking("Top reasons", "reason", reasons),
    ranking("Top agents", "agent", agents),
    ranking("Top repositories", "repo", repos),
  );
}
