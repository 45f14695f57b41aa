// Line icons on a 16-pixel grid.

import { svg } from "../lib/dom.js";

const RING = "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0";

const PATHS = {
  overview: "M1.5 8.5h3l2-5.5 3 10 2-4.5h3",
  issue: `${RING}M9 8a1 1 0 1 1-2 0 1 1 0 0 1 2 0`,
  plan: "M6 5.5h7.5V13H6zM3.5 10.5h-1V3H10v.5",
  tasks: "M2 4l1.3 1.3L5.5 3M2 10.5l1.3 1.3 2.2-2.3M8 4.3h6M8 10.8h6",
  denied: `${RING}M3.8 3.8l8.4 8.4`,
  agent: "M3 5.5h10V13H3zM8 5.5V2.5M6 8.5v1M10 8.5v1M1 8.5v2M15 8.5v2",
  person: "M10.5 5a2.5 2.5 0 1 1-5 0 2.5 2.5 0 0 1 5 0M3 14c0-5.3 10-5.3 10 0",
  settings: "M2 4.5h7M12 4.5h2M9 2.5v4M2 11.5h2M7 11.5h7M7 9.5v4",
  alert: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  info: `${RING}M8 7.5V11M8 5.2v.01`,
  check: "M3 8.5l3.3 3.3L13 4.5",
  cross: "M4 4l8 8M12 4l-8 8",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M5 3l8 5-8 5z",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.7 9h6.6l.7-9",
  download: "M8 2v8M4.5 7L8 10.5 11.5 7M2.5 13.5h11",
  external: "M9.5 2.5h4v4M13.5 2.5L7.5 8.5M6.5 3.5h-4v10h10v-4",
  theme: "M13.5 9.5A6 6 0 1 1 6.5 2.5a5 5 0 0 0 7 7",
  leave: "M6 2.5H2.5v11H6M6.5 8H14M11 5l3 3-3 3",
  key: "M7.5 10.5a2.8 2.8 0 1 1-5.6 0 2.8 2.8 0 0 1 5.6 0M6.8 8.5L13 2.5M11 4.5l2 2",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
