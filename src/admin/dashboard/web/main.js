// Starts the page, and shows the view that the URL names.

import { Refusal, SESSION_KEY, SIGNED_OUT, causeOf } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { patch } from "./lib/patch.js";
import { currentRoute } from "./lib/route.js";
import { caller, forgetSession, resumeSession, signOut } from "./lib/session.js";
import { applyTheme } from "./lib/theme.js";
import { act } from "./parts/actions.js";
import { show, stop } from "./parts/screen.js";
import { sidebar } from "./parts/shell.js";
import { agentsView } from "./views/agents.js";
import { configView } from "./views/config.js";
import { denialView } from "./views/denials/detail.js";
import { denialsView } from "./views/denials/list.js";
import { issuesView } from "./views/issues.js";
import { missingView } from "./views/missing.js";
import { overviewView } from "./views/overview/page.js";
import { planView } from "./views/plan/page.js";
import { plansView } from "./views/plans.js";
import { signInPage } from "./views/sign-in.js";

/** @type {Map<string, (route: Route) => View<unknown>>} */
const VIEWS = new Map(
  Object.entries({
    "": overviewView,
    issues: issuesView,
    epics: plansView,
    "epics/ID": planView,
    denials: denialsView,
    "denials/ID": denialView,
    agents: agentsView,
    config: configView,
  }),
);

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
const [side, main] = [h("header.sidebar"), h("main.page", { tabindex: -1 })];

/** @type {string | undefined} */
let shownPath;

function navigate() {
  if (!caller) return askForToken();
  closeDialogs();
  const route = currentRoute();
  if (!main.isConnected) app.replaceChildren(side, main);
  patch(
    side,
    sidebar(route, caller, () => act(() => signOut().then(navigate))),
  );
  // A change of filters keeps the focus where it is.
  const path = `${route.section}/${route.id}`;
  if (path !== shownPath) {
    main.replaceChildren();
    if (shownPath) main.focus();
    scrollTo(0, 0);
  }
  shownPath = path;
  const key = route.id ? `${route.section}/${/^[\w-]+$/.test(route.id) ? "ID" : ""}` : route.section;
  show(main, (VIEWS.get(key) ?? missingView)(route));
}

/** @param {string} [why] */
function askForToken(why) {
  stop();
  closeDialogs();
  shownPath = undefined;
  document.title = "Sign in · repogate";
  document.getElementById("toasts")?.replaceChildren();
  app.replaceChildren(signInPage(navigate, why));
  app.querySelector("input")?.focus();
}

function closeDialogs() {
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
}

function start() {
  resumeSession().then(navigate, (error) => {
    askForToken(error instanceof Refusal && error.status === 401 ? undefined : causeOf(error));
  });
}

addEventListener("hashchange", navigate);
addEventListener(SIGNED_OUT, () => {
  if (!caller) return;
  forgetSession();
  askForToken("Your session has ended. Sign in again to go on from where you were.");
});
// Another tab has signed in or out, or switched the theme.
addEventListener("storage", (event) => (event.key === SESSION_KEY ? start() : applyTheme()));
applyTheme();
start();
