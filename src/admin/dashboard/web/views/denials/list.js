// The newest requests that pass the filters. However long the log is, the page holds fifty.

import { get, getFile } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { counted, mainAccess, requestLine, subject } from "../../lib/format.js";
import { link, refined } from "../../lib/route.js";
import { ask } from "../../parts/actions.js";
import { chart, legend } from "../../parts/chart.js";
import { button, field, select } from "../../parts/controls.js";
import { icon } from "../../parts/icons.js";
import { damageNotice, empty, pageHead, pager, table } from "../../parts/layout.js";
import { verdictBadge, when } from "../../parts/marks.js";
import { inBackground } from "../../parts/screen.js";
import { filterBar, filtersOf, isFiltered } from "./filters.js";

const PAGE = 50;
const FORMATS = { csv: "CSV, for spreadsheets", json: "JSON lines, as logged", ocsf: "OCSF, for a SIEM" };

/** @param {Route} route @returns {View<Api.LinePage>} */
export function denialsView(route) {
  const [filters, cursor] = [filtersOf(route), route.query.get("cursor")];
  const [asked, isLive] = [{ ...filters, kind: "request" }, !cursor && route.query.get("live") !== "off"];
  const noun = filters.verdict === "deny" ? "denial" : "request";
  /** @type {Background<Api.Summary>} */
  const summary = inBackground();
  const count = () => (summary.value?.counts.total ? counted(summary.value.counts.total, noun) : `${noun}s`);
  const counts = () => [
    h(
      "header.panel-head",
      h("h2", summary.value?.counts.total ? count() : "Counting…"),
      summary.fault ?? (summary.value && legend(summary.value)),
    ),
    summary.value ? chart(summary.value, filters) : h("div.chart"),
  ];
  const nothing = () =>
    isFiltered(route)
      ? empty("denied", "Nothing matches these filters", "Widen the time, or clear the filters.")
      : empty(
          "check",
          "Nothing has been denied",
          "A denial shows here within seconds, with its explanation.",
        );
  return {
    title: "Denials",
    everyMs: isLive ? 2000 : undefined,
    load(signal) {
      void summary.update((own) => get("audit/summary", asked, own));
      return get("audit", { ...asked, cursor, limit: PAGE }, signal);
    },
    head: (page) => [
      pageHead(
        noun === "denial" ? "Denials" : "Requests",
        "From the audit log, the newest first.",
        h(
          "a.button.live",
          {
            href: refined(route, { live: isLive ? "off" : null }),
            title: isLive ? "Hold the list still" : "Follow new records",
          },
          isLive ? [h("span.dot"), "Live"] : [icon("play"), "Go live"],
        ),
        button("Export", {
          onclick: () => exportAll(asked, count()),
          barred: !page?.records.length && "There is nothing to export.",
          symbol: "download",
        }),
      ),
      filterBar(route),
    ],
    body: (page) => [
      damageNotice(page.damage),
      h("section.panel.log", page.records.length ? [counts(), lines(page.records)] : nothing()),
      pager(route, page.next),
    ],
  };
}

/** @param {Api.Line[]} records */
function lines(records) {
  return table("Requests", records, (line) => line.id, [
    ["When", "time", (line) => when(line.time)],
    ["Agent", "who", (line) => line.agent ?? h("span.quiet", "unknown")],
    ["Request", "main.clipped", asked],
    ["Repository", "where", (line) => mainAccess(line)?.repo],
    ["Verdict", "verdict", verdictBadge],
  ]);
}

/** @param {Api.Line} line */
function asked(line) {
  const access = mainAccess(line);
  const what =
    (access && subject(access)) ?? (access && line.path ? (line.operation ?? line.path) : requestLine(line));
  const content = [access && [h("span.title", access.action), " "], h("code.quiet", what)];
  return h("a.request", { href: link(`denials/${line.id}`), title: requestLine(line) }, content);
}

/** @param {import("../../lib/route.js").Query} filters @param {string} count */
function exportAll(filters, count) {
  ask({
    title: `Export ${count}`,
    body: [
      h("p", "All that pass the filters, not only this page."),
      field("Format", select({ name: "format" }, Object.entries(FORMATS), "csv")),
    ],
    confirm: "Download",
    async run({ format }) {
      const href = URL.createObjectURL(await getFile("audit", { ...filters, format }));
      const download = `repogate-audit.${format === "csv" ? "csv" : format === "ocsf" ? "ocsf.jsonl" : "jsonl"}`;
      h("a", { href, download }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      return `Saved as ${download}.`;
    },
  });
}
