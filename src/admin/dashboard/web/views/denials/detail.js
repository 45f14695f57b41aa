// One request: what was decided and why, what would allow it, and the button that grants it.

import { get, send } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { dateAndTime, mainAccess, requestLine, sentence, subject } from "../../lib/format.js";
import { link } from "../../lib/route.js";
import { ask, reasonField } from "../../parts/actions.js";
import { button, field, select } from "../../parts/controls.js";
import { icon } from "../../parts/icons.js";
import { facts, notice, pageHead, panel } from "../../parts/layout.js";
import { verdictBadge, when, withCode } from "../../parts/marks.js";

/** @type {[seconds: string, text: string][]} */
const TERMS = [
  ["", "Once, within the next hour"],
  ["900", "Any number of times, for 15 minutes"],
  ["3600", "Any number of times, for 1 hour"],
  ["86400", "Any number of times, for 1 day"],
];

/** @param {Route} route @returns {View<[Api.Line, Api.Explanation]>} */
export function denialView({ id }) {
  return {
    title: "Denial",
    everyMs: 10_000,
    load: (signal) => Promise.all([get(`audit/${id}`, {}, signal), get(`audit/${id}/explain`, {}, signal)]),
    head: (data) => [
      h(
        "nav.crumbs",
        { "aria-label": "Breadcrumb" },
        h("a", { href: link("denials") }, "Denials"),
        h("code", id),
      ),
      data ? heading(...data) : pageHead("Denial", null),
    ],
    body: ([line, now]) => [
      line.message && notice(line.verdict === "allow" ? "neutral" : "bad", withCode(line.message)),
      now.verdict !== line.verdict && now.verdict === "allow" && notice("good", "It would be allowed now."),
      now.verdict === "deny" &&
        now.reason !== line.reason &&
        notice("warn", `It would now be denied as ${now.reason}.`),
      h("div.columns", h("div.stack", steps(now), now.mend && mend(now.mend)), h("div.stack", record(line))),
    ],
  };
}

/** @param {Api.Line} line @param {Api.Explanation} now */
function heading(line, now) {
  const access = mainAccess(line);
  const title = access ? [access.action, access.repo && ` in ${access.repo}`] : requestLine(line);
  const barred =
    now.verdict === "allow"
      ? "It would be allowed already."
      : !now.grantable && "A grant cannot lift this denial.";
  return pageHead(
    title,
    h("span.line", verdictBadge(line), h("span", line.agent), when(line.time)),
    line.verdict === "deny" &&
      button("Grant…", {
        onclick: () => grant(line),
        needs: "admin",
        barred,
        look: "primary",
        symbol: "key",
      }),
  );
}

/** @param {Api.Explanation} explanation */
function steps({ steps, caveats }) {
  const rows = steps.map(({ stage, passed, subject, detail }) =>
    h(
      `li.${passed ? "good" : "bad"}`,
      icon(passed ? "check" : "cross"),
      h("div", h("bdi.title", subject), h("div.meta", withCode(detail))),
      h("span.meta.stage", stage, h("span.unseen", passed ? ", passed" : ", failed")),
    ),
  );
  const doubts = caveats.map((caveat) => h("p.note", withCode(sentence(caveat))));
  return panel("Explanation", "under the present policy", h("ol.checks", rows), doubts);
}

/** @param {NonNullable<Api.Explanation["mend"]>} mend */
function mend({ changes, obstacle }) {
  const rows = changes.map(({ edit, setting, value, starts_from, also }) => {
    const [key, item] = [h("code.chip", setting), h("code.chip", value)];
    const words = { add: ["Add ", item, " to ", key], remove: ["Remove ", item, " from ", key] }[edit];
    const notes = [starts_from && `Start the list as a copy of \`${starts_from}\`.`, also && sentence(also)];
    return h(
      "li",
      icon("settings"),
      h(
        "div",
        words ?? ["Set ", key, " to ", item],
        h("div.meta", withCode(notes.filter(Boolean).join(" "))),
      ),
    );
  });
  const content = obstacle ? h("p.note", withCode(sentence(obstacle))) : h("ul.checks", rows);
  return panel("To allow it for good", "the smallest change of the file", content);
}

/** @param {Api.Line} line */
function record(line) {
  const code = (/** @type {string | undefined} */ text) => text && h("code", text);
  return panel(
    "Record",
    null,
    facts([
      ["Time", dateAndTime(line.time)],
      ["Agent", line.agent && h("a", { href: link("denials", { agent: line.agent }) }, line.agent)],
      ["From", code(line.client)],
      ["Request", code(requestLine(line))],
      ["Status", line.status],
      ["Decided by", code(line.rule)],
      [
        "Task",
        line.epic && h("a", { href: link(`epics/${line.epic}`) }, `${line.task} of plan ${line.epic}`),
      ],
      ["Grant", code(line.grant)],
      ["Policy", code(line.policy)],
    ]),
    h("details", h("summary", "As JSON"), h("pre", JSON.stringify(line, null, 2))),
  );
}

/** @param {Api.Line} line */
function grant({ id, agent, accesses = [] }) {
  const listed = accesses.map((access) =>
    h("li", h("code", [access.action, subject(access), access.repo].filter(Boolean).join(" · "))),
  );
  ask({
    title: `Grant this to ${agent}?`,
    body: [
      h("p", "It may then do what this request asked for. The configuration stays as it is."),
      h("ul.listed", listed),
      field("For how long", select({ name: "seconds" }, TERMS, "")),
      reasonField("Reason (optional)"),
    ],
    confirm: "Grant",
    async run({ seconds, reason }) {
      await send("POST", "grants", {
        denial: id,
        reason,
        ...(seconds ? { ttl_s: Number(seconds) } : { once: true }),
      });
      return `Granted. ${agent} can try again.`;
    },
  });
}
