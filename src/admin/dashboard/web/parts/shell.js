// The frame around every view: navigation, and who is signed in.

import { h } from "../lib/dom.js";
import { actor } from "../lib/format.js";
import { link } from "../lib/route.js";
import { switchTheme } from "../lib/theme.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";

/** @type {[string, string, import("./icons.js").IconName][]} */
const SECTIONS = [
  ["", "Overview", "overview"],
  ["issues", "Issues", "issue"],
  ["epics", "Plans", "tasks"],
  ["denials", "Denials", "denied"],
  ["agents", "Agents", "agent"],
  ["config", "Configuration", "settings"],
];

export const logo = () => h("img.logo", { src: "assets/icon.svg", alt: "" });

/** @param {Route} route @param {Api.Caller} caller @param {() => unknown} leave */
export function sidebar(route, caller, leave) {
  const links = SECTIONS.map(([section, name, symbol]) =>
    h(
      "a",
      { href: link(section), "aria-current": section === route.section && "page" },
      icon(symbol),
      h("span", name),
    ),
  );
  const skip = () => document.querySelector("main")?.focus();
  return [
    h("button.skip.button", { onclick: skip }, "Skip to content"),
    h("div.brand", logo(), "repogate"),
    h("nav.sections", { "aria-label": "Sections" }, links),
    h(
      "div.account",
      h("div.who", h("strong", actor(caller.name)), h("span.meta", `${caller.role} role`)),
      button("", {
        onclick: switchTheme,
        symbol: "theme",
        label: "Switch between light and dark",
        look: "bare",
      }),
      button("", { onclick: leave, symbol: "leave", label: "Sign out", look: "bare" }),
    ),
  ];
}
