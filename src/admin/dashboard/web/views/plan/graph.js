// The dependency graph, from left to right. A task's box leads to its row in the list.

import { h, svg } from "../../lib/dom.js";
import { counted } from "../../lib/format.js";
import { icon } from "../../parts/icons.js";
import { panel } from "../../parts/layout.js";
import { layers } from "./layers.js";

/** @typedef {import("./layers.js").Place} Place */

const [WIDTH, HEIGHT, GAP_X, GAP_Y, MARGIN] = [236, 52, 56, 18, 16];

/** @param {Place} place */
const corner = ({ column, row }) => ({
  x: MARGIN + column * (WIDTH + GAP_X),
  y: MARGIN + row * (HEIGHT + GAP_Y),
});

/** @param {Api.Review} epic */
export function graphPanel({ tasks }) {
  const columns = layers(tasks);
  const places = columns.flat();
  const size = {
    width: 2 * MARGIN + columns.length * (WIDTH + GAP_X) - GAP_X,
    height: 2 * MARGIN + Math.max(...columns.map((column) => column.length)) * (HEIGHT + GAP_Y) - GAP_Y,
  };
  // A box is grouped with the edges into it, which stand out while it is pointed at.
  const groups = places.map((place) => {
    const edges = svg("path.edges", { d: place.after.map((need) => edge(need, place)).join("") });
    return svg("g", { "data-key": place.task.id }, edges, box(place));
  });
  const drawing = svg("svg", size, groups);
  const frame = h("div.graph", { tabindex: 0, role: "group", "aria-label": "Dependency graph" }, drawing);
  return panel("Dependencies", `${counted(columns.length, "stage")}, from left to right`, frame);
}

/** One that skips columns runs between two rows, and so behind no box. @param {Place} from @param {Place} to */
function edge(from, to) {
  const [start, end] = [corner(from), corner(to)];
  const [x1, y1, x2, y2] = [start.x + WIDTH, start.y + HEIGHT / 2, end.x, end.y + HEIGHT / 2];
  const lane = to.column - from.column > 1 ? y1 + (HEIGHT + GAP_Y) / 2 : y1;
  /** @param {number} x @param {number} fromY @param {number} toY */
  const bend = (x, fromY, toY) =>
    `C${x + GAP_X / 2} ${fromY} ${x + GAP_X / 2 - 6} ${toY} ${x + GAP_X - 6} ${toY}`;
  const detour = lane === y1 ? "" : `${bend(x1, y1, lane)}H${x2 - GAP_X}`;
  return `M${x1} ${y1}${detour}${bend(x2 - GAP_X, lane, y2)}H${x2 - 1}m-4 -4l4 4l-4 4`;
}

/** @param {Place} place */
function box(place) {
  const { id, title, execution, state, lease } = place.task;
  const isForPerson = execution === "human_required";
  const onclick = () => document.getElementById(`task-${id}`)?.focus();
  const node = h(
    `button.node.${state}.${isForPerson ? "person" : ""}`,
    // The list has the same tasks for the keyboard, which would otherwise have hundreds to pass.
    { onclick, title, tabindex: -1 },
    icon(state === "done" ? "check" : isForPerson ? "person" : "agent"),
    h("bdi.title", title),
    h("span.meta", id, lease && ` · ${lease.agent}`),
  );
  return svg("foreignObject", { ...corner(place), width: WIDTH, height: HEIGHT }, node);
}
