// Each agent's effective rights, budget, tasks and grants.

import { get, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, duration, number } from "../lib/format.js";
import { link } from "../lib/route.js";
import { act, ask, toast } from "../parts/actions.js";
import { button } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { empty, facts, notice, pageHead, pager } from "../parts/layout.js";
import { badge, chips, meter, signed, usageTone, when, withCode } from "../parts/marks.js";
import { pauseButton, pauseNotices, resumeButton } from "../parts/pausing.js";

const [PAGE, GRANTS_SHOWN] = [50, 20];

/** @param {Route} route @returns {View<[Api.AgentPage, Api.Pauses]>} */
export function agentsView(route) {
  const hint = () => withCode("Add one under `agents` in the configuration, and reload it.");
  return {
    title: "Agents",
    everyMs: 4000,
    load: (signal) =>
      Promise.all([
        get("agents", { cursor: route.query.get("cursor"), limit: PAGE }, signal),
        get("pauses", {}, signal),
      ]),
    head: () => pageHead("Agents", "What each agent may do, with defaults, allowances and denials applied."),
    body: ([{ agents, next }, pauses]) => [
      pauseNotices(pauses),
      agents.filter((agent) => !agent.rights).map(card),
      agents.some((agent) => agent.rights)
        ? h("div.cards", agents.filter((agent) => agent.rights).map(card))
        : !route.query.has("cursor") && h("section.panel", empty("agent", "No agent is configured", hint())),
      pager(route, next, ["First", "Next"]),
    ],
  };
}

/** @param {Api.Agent} agent */
function card(agent) {
  const { name, rights, pause, quarantine, is_architect } = agent;
  const state = quarantine
    ? badge("bad", "Quarantined")
    : pause
      ? badge("warn", "Paused")
      : badge("good", "Active");

  const about = is_architect
    ? "The built-in architect. It drafts a plan from an issue's task list, or else from skills."
    : "This agent is not in the configuration.";
  return h(
    "section.panel.agent",
    { "data-key": name, "aria-label": name },
    h(
      "header.panel-head",
      h(
        "div.line",
        icon(rights ? "agent" : "plan"),
        h("h2", name),
        state,
        is_architect && badge("accent", "Architect"),
      ),
      h("div.aside", pause ? resumeButton(name) : pauseButton(agent)),
    ),
    quarantine && notice("bad", signed("Quarantined", quarantine), liftButton(name)),
    pause && notice("warn", signed("Paused", pause)),
    rights ? details(agent, rights) : h("p.note", about),
  );
}

/** @param {Api.Agent} agent @param {Api.Rights} rights */
function details({ name, budget, claims, grants }, rights) {
  const held = claims.map((claim) => {
    const [epic, task] = claim.split("~");
    return h("a.chip", { href: link(`epics/${epic}`) }, `${task} of plan ${epic}`);
  });
  const rest = `and ${number(grants.length - GRANTS_SHOWN)} more, which \`repogate grant list\` shows`;
  const unshown = grants.length > GRANTS_SHOWN && h("div.meta", withCode(rest));
  const summary = h("summary", h("strong", rights.mode), ` · ${counted(rights.actions.length, "action")}`);
  return facts([
    ["Mode", h("details", summary, chips(rights.actions))],
    ["Repositories", chips(rights.repos)],
    ["Reads also", rights.read_repos.length > 0 && chips(rights.read_repos)],
    ["Public reads", rights.public_reads && "Any public repository, without a credential"],
    ["Branches", rights.actions.includes("ref.write") && chips(rights.branches)],
    ["Other hosts", chips(rights.hosts)],
    [
      "Plan gate",
      rights.require_plan ? "Writes only under an approved task" : h("span.quiet", "needs no plan"),
    ],
    ["Budget", budget ? usage(budget) : h("span.quiet", "unlimited")],
    ["Holds", held.length > 0 && h("span.chips", held)],
    ["Grants", grants.length > 0 && [grants.slice(0, GRANTS_SHOWN).map(grantRow), unshown]],
    [
      "Log",
      h(
        "span.line.wide",
        h("a", { href: link("denials", { agent: name }) }, "Denials"),
        h("a", { href: link("denials", { agent: name, verdict: "allow" }) }, "Allowed requests"),
      ),
    ],
  ]);
}

/** @param {Api.Budget} budget */
function usage(budget) {
  const gauges = /** @type {const} */ (["requests", "writes"]).map((what) => {
    const [limit, used] = [budget[what], budget.used[what]];
    if (limit === null) return null;
    return h(
      "div.gauge",
      meter(used, limit, usageTone(used / limit)),
      `${number(used)} of ${number(limit)} ${what}`,
    );
  });
  const reset = budget.used.resets_at && [", starts again ", when(budget.used.resets_at)];
  return [gauges, h("div.meta", `Per ${duration(budget.period_s)}`, reset)];
}

/** @param {Api.Grant} grant */
function grantRow({ id, denial, allows, once, expires_at }) {
  const revoke = () => send("DELETE", `grants/${id}`).then(() => toast("good", "The grant is revoked."));
  const terms = h("div.meta", once ? "Once, ends " : "Ends ", when(expires_at));
  return h(
    "div.grant",
    { "data-key": id },
    h("div", h("a", { href: link(`denials/${denial}`) }, allows.join("; ")), terms),
    button("Revoke", { onclick: () => act(revoke), needs: "admin", look: "small" }),
  );
}

/** @param {string} name */
function liftButton(name) {
  const onclick = () =>
    ask({
      title: `Lift the quarantine of ${name}?`,
      body: h("p", "It gets its rights back at once."),
      confirm: "Lift",
      run: () => send("POST", `agents/${name}/unquarantine`).then(() => `${name} is out of quarantine.`),
    });
  return button("Lift", { onclick, needs: "admin", look: "small" });
}
