// The latest steps in an epic's life.

import { h } from "../../lib/dom.js";
import { actor, number, withLocalTimes } from "../../lib/format.js";
import { panel } from "../../parts/layout.js";
import { when } from "../../parts/marks.js";

const SHOWN = 50;

/** @param {Api.Event[]} events The oldest first. */
export function historyPanel(events) {
  // That one only repeats the step before it, for notifications.
  const steps = events.filter((event) => event.kind !== "plan.awaits_review");
  const rows = steps
    .slice(-SHOWN)
    .reverse()
    .map(({ id, kind, at, by, task, detail, revision }) => {
      const [noun = "", verb = ""] = kind.split(".");
      const what =
        noun === "plan"
          ? `Revision ${revision}`
          : noun === "task"
            ? `Task ${task}`
            : noun === "epic"
              ? "Epic"
              : noun;
      const more = [noun === "plan" && task, detail].filter(Boolean).join(" ");
      const meta = h("div.meta", `${actor(by)}, `, when(at), more && [" · ", h("bdi", withLocalTimes(more))]);
      return h("li", { "data-key": id }, `${what} ${verb.replaceAll("_", " ")}`, meta);
    });
  const aside = steps.length > SHOWN && `the last ${SHOWN} of ${number(steps.length)}`;
  return panel("History", aside, h("ol.history.scrolls", { tabindex: rows.length > 5 && 0 }, rows));
}
