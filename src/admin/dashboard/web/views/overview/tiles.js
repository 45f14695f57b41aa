// The overview's headline figures.

import { h } from "../../lib/dom.js";
import { counted, number } from "../../lib/format.js";
import { link } from "../../lib/route.js";
import { icon } from "../../parts/icons.js";
import { badge, meter, usageTone } from "../../parts/marks.js";

const HINT = "Nothing is planned yet. Click Plan on any issue, or add the plan label on GitHub.";

const percent = new Intl.NumberFormat(undefined, { style: "percent", maximumFractionDigits: 1 });

/** @param {Api.Counts} counts @param {string} since */
export function trafficTiles(counts, since) {
  /** @param {string} name @param {Api.Verdict} verdict @param {Child} [more] */
  const one = (name, verdict, more) => {
    const share = counts.total
      ? `${percent.format(counts[verdict] / counts.total)} of requests`
      : "no requests";
    const figure = h("a.figure", { href: link("denials", { verdict, since }) }, number(counts[verdict]));
    return tile(name, {}, figure, h("p.meta", share, more));
  };
  const errors = h(
    "a",
    { href: link("denials", { verdict: "error", since }) },
    counted(counts.error, "error"),
  );
  return [one("Allowed", "allow"), one("Denied", "deny", counts.error > 0 && [" · ", errors])];
}

/** @param {Api.Planning} planning */
export function planningTile({ active, review, queued, claims, paused, notice }) {
  const isUnused = !!notice && !paused;
  /** @param {string} name @param {number} count @param {string} [phase] */
  const figure = (name, count, phase) =>
    h("a", { href: link("epics", { phase }) }, h("span.figure", number(count)), " ", h("span.meta", name));
  const figures = [
    figure("active", active),
    figure("review", review, "review"),
    figure("queued", queued, "queued"),
  ];
  const status = isUnused
    ? [
        "Click ",
        h("a", { href: link("issues") }, "Plan on any issue"),
        ", or add the ",
        h("code", "plan"),
        " label on GitHub.",
      ]
    : paused
      ? "Queued plans wait for the architect"
      : `${counted(claims, "task")} held by agents`;
  const mark = paused && badge("warn", icon("pause"), "Paused");
  return tile(
    "Planning",
    { mark, tooltip: isUnused ? HINT : notice },
    h("div.figures", figures),
    h("p.meta", status),
  );
}

/** @param {Api.Quota[]} resources */
export function quotaTile(resources) {
  const rows = resources.map(({ resource, remaining, limit }) =>
    h(
      "div.quota",
      h("span", resource),
      h("span.meta", limit ? `${number(remaining)} of ${number(limit)} left` : `${number(remaining)} left`),
      !!limit && meter(remaining, limit, usageTone(1 - remaining / limit)),
    ),
  );
  const unknown = [h("span.figure.quiet", "–"), h("p.meta", "GitHub has not reported it yet")];
  return tile("GitHub quota", {}, rows.length ? rows : unknown);
}

/** @param {string} name @param {{mark?: Child, tooltip?: string | null}} extras @param {Child[]} content */
function tile(name, { mark, tooltip }, ...content) {
  return h(
    "section.tile.panel",
    { "aria-label": name, title: tooltip },
    h("header", h("h2", name), mark),
    content,
  );
}
