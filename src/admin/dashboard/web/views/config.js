// The settings in force, with defaults filled in.

import { get, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { act, toast } from "../parts/actions.js";
import { button } from "../parts/controls.js";
import { facts, notice, pageHead, panel } from "../parts/layout.js";
import { badge, chips, tierMark, withCode } from "../parts/marks.js";

/** @typedef {Api.Config["settings"]} Settings */

/** @returns {View<Api.Config>} */
export function configView() {
  const reload = () => send("POST", "reload").then(() => toast("good", "The file has been read again."));
  return {
    title: "Configuration",
    everyMs: 10_000,
    load: (signal) => get("config", {}, signal),
    head: (config) =>
      pageHead(
        "Configuration",
        [
          "The settings in force, with defaults filled in. ",
          config && ["Version ", h("code", config.version)],
        ],
        button("Reload the file", { onclick: () => act(reload), needs: "admin" }),
      ),
    body: ({ settings, warnings }) => [
      warnings.map((warning) => notice("warn", withCode(warning))),
      h("div.cards.settings", governor(settings), h("div.stack", planning(settings), protection(settings))),
      h("div.settings", classifier(settings)),
      h("details.panel", h("summary", "All settings, as JSON"), h("pre", JSON.stringify(settings, null, 2))),
    ],
  };
}

/** @param {string} title @param {string} section @param {[key: string, meaning: string, value: Child][]} rows */
function group(title, section, rows) {
  const named = facts(rows.map(([key, meaning, value]) => [[meaning, h("code", key)], value]));
  return panel(title, section && h("code", section), named);
}

/** @param {boolean} isOn @param {boolean} [takesEffect] */
function onOrOff(isOn, takesEffect = true) {
  if (!isOn) return badge("neutral", "Off");
  return takesEffect ? badge("good", "On") : badge("warn", "On, but inert at this level");
}

/** @param {Settings} settings */
function governor({ governor: { replan, ...times } }) {
  return group("Governor", "governor", [
    ["poll_interval_s", "Looks for plan labels every", duration(times.poll_interval_s)],
    ["kick_interval_s", "Asks a silent architect again after", duration(times.kick_interval_s)],
    ["lease_s", "An idle claim ends after", duration(times.lease_s)],
    ["lease_cap_s", "A busy claim ends after", duration(times.lease_cap_s)],
    ["review_hold_s", "A task waits for its merge for", duration(times.review_hold_s)],
    ["replan.enabled", "Replans what has stalled", onOrOff(replan.enabled)],
    ["replan.interval_s", "Looks for stalls every", duration(replan.interval_s)],
    ["replan.stall_threshold_s", "A plan has stalled after", duration(replan.stall_threshold_s)],
    ["replan.max_replans", "Replans before escalating", replan.max_replans],
  ]);
}

/** @param {Settings} settings */
function planning({ planning, acmm_level }) {
  return group("Planning", "", [
    ["acmm_level", "Maturity level", `${acmm_level} of 6`],
    ["planning.architect", "Architect", planning.architect],
    ["planning.repos", "Watched repositories", chips(planning.repos)],
    ["planning.plan_from_label", "Plans from a label", onOrOff(planning.plan_from_label, acmm_level >= 5)],
    [
      "planning.plan_auto_approve",
      "Approves without review",
      onOrOff(planning.plan_auto_approve, acmm_level === 6),
    ],
  ]);
}

/** @param {Settings} settings */
function protection(settings) {
  return group("Protected", "", [
    ["protected_branches", "Branches, beside the default one", chips(settings.protected_branches)],
    ["protected_paths", "Paths", chips(settings.protected_paths)],
    ["protected_labels", "Labels", chips(settings.protected_labels)],
  ]);
}

/** @param {Settings} settings */
function classifier({ classifier: { simple_keywords, complex_signals, models } }) {
  const tiers = /** @type {const} */ (["simple", "medium", "complex"]);
  const byTier = tiers.map((tier) => h("span.line", tierMark(tier), h("code.chip", models[tier])));
  return group("Classifier", "classifier", [
    ["simple_keywords", "Marks an issue as simple", chips(simple_keywords)],
    ["complex_signals", "Marks an issue as complex", chips(complex_signals)],
    ["models", "Model for each tier", h("span.line.wide", byTier)],
  ]);
}
