// Asking for an admin token.

import { Refusal, causeOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { patch } from "../lib/patch.js";
import { signIn } from "../lib/session.js";
import { field } from "../parts/controls.js";
import { notice } from "../parts/layout.js";
import { withCode } from "../parts/marks.js";
import { logo } from "../parts/shell.js";

const WRONG = "That is not a token of this appliance.";
const WHERE = "It is in the file `admin.token` in the state folder. Tokens from `admin.tokens` work too.";

/** @param {() => void} then @param {string} [why] */
export function signInPage(then, why) {
  const token = /** @type {HTMLInputElement} */ (
    h("input", { type: "password", name: "token", required: true, autocomplete: "current-password" })
  );
  const [fault, submit] = [h("div.fault", why && notice("warn", why)), h("button.button.primary", "Sign in")];
  const onsubmit = async (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    const typed = token.value.trim();
    submit.toggleAttribute("disabled", true);
    try {
      if (!/^[ -~]+$/.test(typed)) throw new Refusal(401, WRONG);
      await signIn(typed);
      then();
    } catch (error) {
      const isWrong = error instanceof Refusal && error.status === 401;
      patch(fault, notice("bad", isWrong ? WRONG : withCode(sentence(causeOf(error)))));
      token.select();
    }
    submit.toggleAttribute("disabled", false);
  };
  const heading = [
    logo(),
    h("h1", "Sign in to repogate"),
    h("p.subtitle", "Review plans, denials and agents."),
  ];
  const content = [
    h("header", heading),
    field("Admin token", token),
    fault,
    submit,
    h("p.meta", withCode(WHERE)),
  ];
  return h("main.sign-in", h("form.panel", { onsubmit }, content));
}
