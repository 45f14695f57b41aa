// Pausing and resuming, wherever it is offered.

import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { act, ask, reasonField, toast } from "./actions.js";
import { button } from "./controls.js";
import { notice } from "./layout.js";
import { signed } from "./marks.js";

/** @param {Api.Agent} agent */
export function pauseButton({ name, rights, is_architect }) {
  const effects = [
    rights && "Its writes to GitHub are denied at once; it can still read.",
    is_architect && "New plans wait in the queue until you resume it.",
  ];
  const onclick = () =>
    ask({
      title: `Pause ${name}?`,
      body: [h("p", effects.filter(Boolean).join(" ")), reasonField("Reason (optional)")],
      confirm: "Pause",
      run: (why) => send("POST", `agents/${name}/pause`, why).then(() => `${name} is paused.`),
    });
  return button("Pause", { onclick, needs: "admin", symbol: "pause", label: `Pause ${name}`, look: "small" });
}

/** @param {string} name @param {string} [text] */
export function resumeButton(name, text) {
  const resume = () => send("POST", `agents/${name}/resume`).then(() => toast("good", `${name} is resumed.`));
  const label = text ?? `Resume ${name}`;
  return button(text ?? "Resume", {
    onclick: () => act(resume),
    needs: "admin",
    symbol: "play",
    label,
    look: "small",
  });
}

/** Pauses that hold for every agent. @param {Api.Pauses} pauses */
export function pauseNotices({ all, repos }) {
  /** @param {string} what @param {Api.Signature} signature @param {object} scope */
  const one = (what, signature, scope) => {
    const resume = () => send("POST", "resume", scope).then(() => toast("good", `${what} are resumed.`));
    const action = button("Resume", { onclick: () => act(resume), needs: "admin", look: "small" });
    return notice("warn", signed(`${what} were paused`, signature), action);
  };
  const ofRepos = Object.entries(repos).map(([repo, signature]) =>
    one(`Writes to ${repo}`, signature, { repo }),
  );
  return [all && one("All writes", all, { all: true }), ofRepos];
}
