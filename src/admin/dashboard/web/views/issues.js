// The open issues of a watched repository, each with its Plan button.

import { get, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { link, refined } from "../lib/route.js";
import { act, toast } from "../parts/actions.js";
import { button, select, valueOf } from "../parts/controls.js";
import { empty, pageHead, pager, panel, table } from "../parts/layout.js";
import { badge, classified, outLink, phaseBadge, withCode } from "../parts/marks.js";
import { refresh } from "../parts/screen.js";

/** Plans' states are kept current. GitHub is asked only on request, since that spends its quota. @param {Route} route @returns {View<Api.IssuePage>} */
export function issuesView(route) {
  // Kept apart from the data, so that another repository can be chosen when one cannot be read.
  /** @type {string[]} */
  let repos = [];
  /** @type {Api.IssuePage | undefined} */
  let page;
  const askGitHubAgain = () => {
    page = undefined;
    void refresh();
  };
  const repo = () => route.query.get("repo") ?? repos[0] ?? "";
  const choose = (/** @type {Event} */ event) => location.assign(refined(route, { repo: valueOf(event) }));
  return {
    title: "Issues",
    everyMs: 4000,
    async load(signal) {
      repos = /** @type {{repos: string[]}} */ (await get("repos", {}, signal)).repos;
      if (!repo()) return { issues: [], next: null };
      page ??= /** @type {Api.IssuePage} */ (
        await get("issues", { repo: repo(), cursor: route.query.get("cursor") }, signal)
      );
      /** @type {Api.EpicPage} */
      const { epics } = await get("epics", { repo: repo(), limit: 100 }, signal);
      const current = (/** @type {Api.Issue} */ it) => ({
        ...it,
        epic: epics.find((epic) => epic.issue === it.issue) ?? it.epic,
      });
      return { ...page, issues: page.issues.map(current) };
    },
    head: () =>
      pageHead(
        "Issues",
        "Hand an issue to the architect, and it comes back as a plan for review.",
        repo() &&
          select(
            { "aria-label": "Repository", onchange: choose },
            repos.map((name) => [name, name]),
            repo(),
          ),
        button("Refresh", { onclick: askGitHubAgain }),
      ),
    body({ issues, next }) {
      if (!repo()) {
        const hint = withCode("List the repositories to watch under `planning.repos` in the configuration.");
        return h("section.panel", empty("issue", "No repository is watched", hint));
      }
      const none = empty("issue", "No open issues here", "Pull requests are not listed.");
      return [
        panel(`Open in ${repo()}`, null, issues.length ? issueTable(issues) : none),
        pager(route, next),
      ];
    },
  };
}

/** @param {Api.Issue[]} issues */
function issueTable(issues) {
  return table("Issues", issues, (issue) => issue.issue, [
    ["Issue", "main", summary],
    ["Tier", "state", (issue) => classified(issue.classification)],
    ["Plan", "end", planCell],
  ]);
}

/** @param {Api.Issue} issue */
function summary({ title, issue, url, author, outsider, labels }) {
  return [
    h("bdi.title", title),
    h(
      "div.meta.line",
      outLink(url, `#${issue}`),
      h("span", `by ${author}`),
      outsider && badge("warn", "outsider"),
      labels.map((label) => h("bdi.label", label)),
    ),
  ];
}

/** @param {Api.Issue} issue */
function planCell({ epic, repo, issue }) {
  if (epic) return h("div.line", phaseBadge(epic.phase), openPlan(epic));
  const plan = async () => {
    /** @type {Api.Review} */
    const made = await send("POST", "epics", { repo, issue });
    const done = made.phase === "queued" ? "is queued for the architect" : "has a plan";
    toast(made.notice ? "warn" : "good", made.notice ?? `#${issue} ${done}.`, openPlan(made));
  };
  const label = `Plan issue ${issue}`;
  return button("Plan", {
    onclick: () => act(plan),
    needs: "reviewer",
    symbol: "plan",
    look: "small",
    label,
  });
}

/** @param {Api.Epic} epic */
function openPlan({ id }) {
  return h("a.button.small", { href: link(`epics/${id}`) }, "Open plan");
}
