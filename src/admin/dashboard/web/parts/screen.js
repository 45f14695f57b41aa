// Shows one view at a time: loads it, keeps it current, and gives it its loading and error states.

import { Refusal, causeOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { patch } from "../lib/patch.js";
import { empty, notice } from "./layout.js";

const RETRY_MS = 5000;
const TIMEOUT_MS = 60_000;

/**
 * @typedef {object} Showing
 * @property {View<unknown>} view
 * @property {HTMLElement} main
 * @property {unknown} [data]
 * @property {unknown} [error]
 * @property {AbortController} [loading]
 * @property {number} [timer]
 */

/** @type {Showing | undefined} */
let showing;

/** @param {HTMLElement} main @param {View<unknown>} view */
export function show(main, view) {
  stop();
  showing = { view, main };
  document.title = `${view.title} · repogate`;
  draw(showing);
  void refresh();
}

export function stop() {
  cancel();
  showing = undefined;
}

/** An answer that was asked for earlier is dropped, so the page never goes back in time. */
export async function refresh() {
  cancel();
  const current = showing;
  if (!current) return;
  const [loading, started] = [new AbortController(), performance.now()];
  current.loading = loading;
  const outcome = await current.view
    .load(AbortSignal.any([loading.signal, AbortSignal.timeout(TIMEOUT_MS)]))
    .then(
      (data) => ({ data, error: undefined }),
      (error) => ({ error }),
    );
  if (loading.signal.aborted) return;
  draw(Object.assign(current, outcome));
  const wait = outcome.error ? !isFinal(outcome.error) && RETRY_MS : current.view.everyMs;
  // A slow question is asked less often, so that an open tab never keeps the appliance busy.
  if (wait) current.timer = setTimeout(refreshIfSeen, Math.max(wait, 4 * (performance.now() - started)));
}

function refreshIfSeen() {
  if (document.hidden) document.addEventListener("visibilitychange", refreshIfSeen, { once: true });
  else void refresh();
}

function cancel() {
  showing?.loading?.abort();
  clearTimeout(showing?.timer);
}

/** Asking again unprompted would not help, or would spend GitHub's quota. @param {unknown} error */
function isFinal(error) {
  return error instanceof Refusal && error.status >= 400 && (error.status < 500 || !showing?.view.everyMs);
}

/** @param {Showing} state */
function draw({ view, main, data, error }) {
  const retry = h("button.button", { onclick: refresh }, "Try again");
  const cause = error ? sentence(causeOf(error)) : "";
  let body;
  if (data !== undefined) {
    body = [cause && notice("bad", ["This may be out of date. ", cause], retry), view.body(data)];
  } else if (error) {
    body = h("section.panel", { role: "alert" }, empty("alert", "This could not be loaded", cause, retry));
  } else {
    const lines = Array.from({ length: 6 }, () => h("div"));
    body = h("div.skeleton.panel", { role: "status", "aria-label": "Loading" }, lines);
  }
  patch(main, [view.head(data), body]);
}
