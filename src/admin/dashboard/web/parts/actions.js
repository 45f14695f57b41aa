// Changes that the reader makes: at once, or after a question. Each ends with a toast and a fresh view.

import { causeOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { patch } from "../lib/patch.js";
import { field } from "./controls.js";
import { icon } from "./icons.js";
import { notice } from "./layout.js";
import { withCode } from "./marks.js";
import { refresh } from "./screen.js";

const MAX_TOASTS = 3;

let isActing = false;

/** Warnings and errors stay for longer. @param {Tone} tone @param {Child} text @param {Child} [action] */
export function toast(tone, text, action) {
  const dismiss = h(
    "button.button.bare",
    { "aria-label": "Dismiss", onclick: () => shown.remove() },
    icon("cross"),
  );
  const shown = notice(tone, text, [action, dismiss]);
  const toasts = document.getElementById("toasts");
  toasts?.append(shown);
  if (toasts && toasts.children.length > MAX_TOASTS) toasts.firstChild?.remove();
  setTimeout(() => shown.remove(), tone === "good" ? 6000 : 20_000);
}

/** A second click while one is under way does nothing. @param {() => Promise<unknown>} change */
export async function act(change) {
  if (isActing) return;
  isActing = true;
  await change().catch((error) => toast("bad", withCode(sentence(causeOf(error)))));
  await refresh();
  isActing = false;
}

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {Child} body
 * @property {string} confirm
 * @property {boolean} [isDangerous]
 * @property {(answers: Record<string, string>) => Promise<string>} run Gives the toast's text.
 */

/** A refusal is shown in the dialog, which keeps what was typed. @param {Question} question */
export function ask({ title, body, confirm, isDangerous, run }) {
  const [fault, yes] = [h("div.fault"), h(`button.button.${isDangerous ? "danger" : "primary"}`, confirm)];
  const onsubmit = async (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    const entries = [...new FormData(/** @type {HTMLFormElement} */ (event.target))];
    yes.toggleAttribute("disabled", true);
    try {
      toast("good", await run(Object.fromEntries(entries.map(([name, value]) => [name, String(value)]))));
      dialog.close();
    } catch (error) {
      const cause = withCode(sentence(causeOf(error)));
      if (dialog.open) patch(fault, notice("bad", cause));
      else toast("bad", cause);
    }
    yes.toggleAttribute("disabled", false);
    await refresh();
  };
  const no = h("button.button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h("form", { onsubmit }, h("h2", title), body, fault, h("div.actions", no, yes));
  const dialog = /** @type {HTMLDialogElement} */ (h("dialog", { "aria-label": title }, form));
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {string} label @param {boolean} [required] */
export function reasonField(label, required = false) {
  return field(label, h("textarea", { name: "reason", rows: 3, required }));
}
