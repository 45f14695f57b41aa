// For a URL that names no view.

import { h } from "../lib/dom.js";
import { link } from "../lib/route.js";
import { empty, pageHead } from "../parts/layout.js";

/** @returns {View<null>} */
export function missingView() {
  const home = () => h("a.button", { href: link("") }, "Go to the overview");
  return {
    title: "Not found",
    load: async () => null,
    head: () => pageHead("Not found", null),
    body: () =>
      h("section.panel", empty("info", "There is no such page", "The link may be cut short.", home())),
  };
}
