// Shows one view at a time: loads it, keeps it current, and gives it its loading and error states.

import { Refusal, causeOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { patch } from "../lib/patch.js";
import { empty, notice } from "./layout.js";

const [FIRST_RETRY_MS, SLOWEST_RETRY_MS] = [2000, 60_000];
const TIMEOUT_MS = 60_000;
/** While nothing changes, only times such as "5 s ago" need drawing again. */
const REDRAW_MS = 10_000;

/**
 * @typedef {object} Showing
 * @property {View<unknown>} view
 * @property {HTMLElement} main
 * @property {unknown} [data]
 * @property {unknown} [error]
 * @property {AbortController} [loading]
 * @property {number} [timer]
 * @property {{json: string, at: number}} [drawn]
 * @property {number} failures In a row.
 */

/** @type {Showing | undefined} */
let showing;

/** @param {HTMLElement} main @param {View<unknown>} view */
export function show(main, view) {
  stop();
  showing = { view, main, failures: 0 };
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
      (data) => ({ data, error: undefined, failures: 0 }),
      (error) => ({ error, failures: current.failures + 1 }),
    );
  if (loading.signal.aborted) return;
  const { data, drawn } = Object.assign(current, outcome);
  const isSame = drawn && drawn.json === JSON.stringify(data) && performance.now() - drawn.at < REDRAW_MS;
  if (outcome.error || !isSame) draw(current);
  const backOff = Math.min(FIRST_RETRY_MS * 2 ** (current.failures - 1), SLOWEST_RETRY_MS);
  const wait = outcome.error ? !isFinal(outcome.error) && backOff : current.view.everyMs;
  if (wait) current.timer = setTimeout(refreshIfSeen, Math.max(wait, restAfter(started)));
}

/**
 * For an answer that takes longer the longer the log is. The view does not wait, and is drawn again when it comes.
 * @template T
 * @returns {Background<T>}
 */
export function inBackground() {
  let dueAt = 0;
  /** @type {Background<T>} */
  const background = {
    async update(ask) {
      const started = performance.now();
      if (started < dueAt) return;
      dueAt = Infinity;
      const outcome = await ask(AbortSignal.timeout(TIMEOUT_MS)).then(
        (value) => ({ value, fault: undefined }),
        (error) => ({ fault: sentence(causeOf(error)) }),
      );
      const before = JSON.stringify(background);
      const hasChanged = JSON.stringify(Object.assign(background, outcome)) !== before;
      dueAt = outcome.fault ? 0 : performance.now() + restAfter(started);
      if (showing && hasChanged) draw(showing);
    },
  };
  return background;
}

/** A slow question is asked less often, so that an open tab never keeps the appliance busy. @param {number} started */
function restAfter(started) {
  return 4 * (performance.now() - started);
}

function refreshIfSeen() {
  if (document.hidden) document.addEventListener("visibilitychange", refreshIfSeen, { once: true });
  else void refresh();
}

function cancel() {
  showing?.loading?.abort();
  clearTimeout(showing?.timer);
}

/** Asking again unprompted would not help. @param {unknown} error */
function isFinal(error) {
  return error instanceof Refusal && error.status >= 400 && error.status < 500;
}

/** @param {Showing} state */
function draw(state) {
  const { view, main, data, error } = state;
  state.drawn =
    error || data === undefined ? undefined : { json: JSON.stringify(data), at: performance.now() };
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
