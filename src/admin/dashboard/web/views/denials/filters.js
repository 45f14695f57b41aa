// The filters of the list. They are the URL's, and have the names that the API gives them.

import { h } from "../../lib/dom.js";
import { withLocalTimes } from "../../lib/format.js";
import { link, refined } from "../../lib/route.js";
import { field, select, valueOf } from "../../parts/controls.js";
import { icon } from "../../parts/icons.js";

const REASONS = `unauthenticated host-not-allowed address-not-allowed too-large malformed repo-unresolved
  repo-not-allowed mode-too-low branch-protected path-protected label-protected secret-in-request paused
  plan-not-approved rate-limited`.split(/\s+/);

/** Links set these; they have no field of their own. */
const OTHERS = ["until", "epic", "task", "ref", "action", "host", "commit", "grant", "credential"];
const NAMES = ["verdict", "reason", "agent", "repo", "since", "id", ...OTHERS];

/** What the API is asked. @param {Route} route @returns {Record<string, string>} */
export function filtersOf({ query }) {
  const given = [...query].filter(([name, value]) => NAMES.includes(name) && value.trim());
  return { verdict: "deny", ...Object.fromEntries(given) };
}

/** @param {Route} route */
export const isFiltered = ({ query }) => NAMES.some((name) => query.has(name));

/** @param {Route} route */
export function filterBar(route) {
  const filters = filtersOf(route);
  /** @param {string} name */
  const bound = (name) => ({
    name,
    onchange: (/** @type {Event} */ event) =>
      location.assign(refined(route, { [name]: valueOf(event), ...(name === "since" && { until: null }) })),
  });
  /** @param {string} label @param {string} name @param {[string, string][]} options */
  const choice = (label, name, options) => field(label, select(bound(name), options, filters[name] ?? ""));
  /** @param {string} label @param {string} name @param {string} placeholder */
  const text = (label, name, placeholder) =>
    field(
      label,
      h("input", {
        ...bound(name),
        value: filters[name] ?? "",
        placeholder,
        spellcheck: "false",
        autocapitalize: "none",
      }),
    );
  const others = OTHERS.filter((name) => filters[name]).map((name) => {
    const props = { href: refined(route, { [name]: null }), title: "Remove this filter" };
    return h("a.chip", props, `${name}: ${withLocalTimes(filters[name] ?? "")}`, icon("cross"));
  });
  const since = filters.since ?? "";
  const ranges = {
    "": "Any time",
    "15m": "Last 15 minutes",
    "1h": "Last hour",
    "24h": "Last 24 hours",
    "7d": "Last 7 days",
  };
  return h(
    "search.filters",
    h(
      "div.fields",
      choice(
        "Verdict",
        "verdict",
        Object.entries({ deny: "Denied", allow: "Allowed", error: "Errors", "allow,deny,error": "All" }),
      ),
      choice("Reason", "reason", [
        ["", "Any reason"],
        ...REASONS.map((name) => /** @type {[string, string]} */ ([name, name])),
      ]),
      text("Agent", "agent", "Any agent"),
      text("Repository", "repo", "owner/name, owner/*"),
      choice("Since", "since", Object.entries({ [since]: withLocalTimes(since), ...ranges })),
      text("Id", "id", "As the denial gave it"),
    ),
    isFiltered(route) && h("div.line", others, h("a", { href: link("denials") }, "Clear filters")),
  );
}
