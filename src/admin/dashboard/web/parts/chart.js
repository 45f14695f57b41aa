// Requests over time, as stacked bars. All lengths are percentages, so it fits any width.

import { h, svg } from "../lib/dom.js";
import { compact, counted, dateAndTime, duration, number } from "../lib/format.js";
import { link } from "../lib/route.js";

/** From the bottom up. Denials lie on the axis, where their heights can be compared. @type {[Api.Verdict, string][]} */
const SERIES = [
  ["deny", "Denied"],
  ["error", "Errors"],
  ["allow", "Allowed"],
];

/** @param {Api.Summary} summary @param {import("../lib/route.js").Query} filters For the links of the bars. */
export function chart({ timeline, step_seconds, counts }, filters = {}) {
  const top = roundedUp(Math.max(...timeline.map((bucket) => bucket.total), 4));
  const width = 100 / Math.max(timeline.length, 24);
  const bars = timeline.map((bucket, index) => {
    let y = 100;
    const pieces = SERIES.filter(([verdict]) => bucket[verdict] > 0).map(([verdict]) => {
      const height = (100 * bucket[verdict]) / top;
      y -= height;
      const x = (index + 0.14) * width;
      return svg(`rect.${verdict}`, {
        x: `${x}%`,
        y: `${y}%`,
        width: `${0.72 * width}%`,
        height: `${height}%`,
      });
    });
    const until = new Date(Date.parse(bucket.key) + step_seconds * 1000).toISOString();
    const figures = SERIES.map(([verdict, name]) => `${name}: ${number(bucket[verdict])}`);
    return svg(
      "a",
      { href: link("denials", { ...filters, since: bucket.key, until }), tabindex: -1 },
      svg("title", [dateAndTime(bucket.key), ...figures].join("\n")),
      svg("rect.column", { x: `${index * width}%`, width: `${width}%`, height: "100%" }),
      pieces,
    );
  });
  const grid = [0, 50, 100].map((y) => [
    svg("line", { x2: "100%", y1: `${y}%`, y2: `${y}%` }),
    svg("text.amount", { x: -8, y: `${y}%` }, compact(top * (1 - y / 100))),
  ]);
  const clock = new Intl.DateTimeFormat(undefined, clockFor(step_seconds));
  const every = tickSeconds(step_seconds, 100 / width);
  const times = timeline.flatMap((bucket, index) =>
    !isTick(bucket.key, step_seconds, every) || index * width > 94
      ? []
      : svg("text.time", { x: `${index * width}%`, y: "100%", dy: 18 }, clock.format(new Date(bucket.key))),
  );
  const label = `${counted(counts.total, "request")}, ${number(counts.deny)} denied, in bars of ${duration(step_seconds)}`;
  return h(
    "div.chart",
    svg("svg", { role: "img", "aria-label": label }, grid, svg("g", bars), svg("g.times", times)),
  );
}

/** @param {Api.Summary} summary */
export function legend({ counts, step_seconds }) {
  const shown = SERIES.filter(([verdict]) => counts[verdict] > 0).reverse();
  const keys = shown.map(([verdict, name]) => h(`span.key.${verdict}`, name));
  return h("div.legend", keys, counts.total > 0 && h("span.step", `per ${duration(step_seconds)}`));
}

/** The next round number whose half is whole. @param {number} value */
function roundedUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  const steps = power > 1 ? [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8] : [4, 6, 8];
  return power * (steps.find((step) => step * power >= value) ?? 10);
}

/** A round interval that gives at most seven labels. @param {number} stepSeconds @param {number} bars */
function tickSeconds(stepSeconds, bars) {
  const round = [5, 15, 30, 60, 180, 300, 600, 1800, 3600, 7200, 14_400, 43_200, 86_400];
  const least = stepSeconds * Math.ceil(bars / 7);
  return round.find((seconds) => seconds >= least) ?? least;
}

/** Whether a bar is the first of an interval, by the reader's clock. @param {string} start @param {number} step @param {number} every */
function isTick(start, step, every) {
  const time = new Date(start);
  return (time.getTime() / 1000 - time.getTimezoneOffset() * 60) % every < step;
}

/** @param {number} stepSeconds @returns {Intl.DateTimeFormatOptions} */
function clockFor(stepSeconds) {
  if (stepSeconds >= 6 * 3600) return { month: "short", day: "numeric" };
  if (stepSeconds >= 3600) return { weekday: "short", hour: "numeric" };
  return { timeStyle: stepSeconds < 10 ? "medium" : "short" };
}
