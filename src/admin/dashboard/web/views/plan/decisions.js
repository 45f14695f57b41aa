// What a reviewer does to a plan as a whole.

import { send } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { ask, reasonField } from "../../parts/actions.js";
import { button } from "../../parts/controls.js";
import { scopeInWords } from "./scope.js";

/** @typedef {import("./page.js").Reading} Reading */

/** Why nothing may be changed from this page. @param {Reading} reading */
export function whyOutdated({ newer }) {
  return !!newer && `The plan has changed. Read revision ${newer} first.`;
}

/** @param {Reading} reading */
export function decisions(reading) {
  const { epic, follow } = reading;
  /**
   * @param {string} step The route's last segment.
   * @param {string} text
   * @param {string} outcome
   * @param {() => Omit<import("../../parts/actions.js").Question, "run">} question
   */
  const decision = (step, text, outcome, question) => {
    const run = async (/** @type {object} */ answers) => {
      /** @type {Api.Review} */
      const changed = await send(
        "POST",
        `epics/${epic.id}/${step}`,
        step === "approve" ? { revision: epic.revision } : answers,
      );
      if (changed.revision === epic.revision) follow(changed);
      return outcome;
    };
    const look = step === "approve" ? "primary" : "";
    return button(text, {
      onclick: () => ask({ ...question(), run }),
      needs: "reviewer",
      barred: whyOutdated(reading),
      look,
    });
  };
  const close = decision("close", "Close plan", "The plan is closed.", () => ({
    title: "Close this plan?",
    body: [
      h("p", "Its unfinished tasks are given up, and every claim ends."),
      reasonField("Reason (optional)"),
    ],
    confirm: "Close the plan",
    isDangerous: true,
  }));
  const replan = decision("replan", "Replan", "The architect has been asked again.", () => ({
    title: "Ask the architect for another plan?",
    body: [
      h("p", "Its answer replaces the unfinished tasks, and needs a new approval."),
      reasonField("What should change (optional)"),
    ],
    confirm: "Ask again",
  }));
  const reject = decision("reject", "Reject", "The plan is a draft again.", () => ({
    title: "Reject this plan?",
    body: [
      h("p", "It returns to draft. Every claim ends, and so do the writes that it allowed."),
      reasonField("What is wrong with it", true),
    ],
    confirm: "Reject",
    isDangerous: true,
  }));
  const approve = decision("approve", `Approve revision ${epic.revision}`, "The plan is approved.", () => ({
    title: `Approve revision ${epic.revision}?`,
    body: h("p", scopeInWords(epic)),
    confirm: "Approve",
  }));
  const [isOpen, hasTasks] = [epic.status !== "closed", epic.tasks.length > 0];
  return [
    isOpen && close,
    epic.phase !== "queued" && replan,
    isOpen && hasTasks && [reject, epic.phase !== "approved" && approve],
  ];
}
