// Where each task goes in the dependency graph.

/** @typedef {{task: Api.Task, column: number, row: number, after: Place[]}} Place */

/**
 * A task's column is the length of the longest chain before it. `after` leaves out what other edges imply.
 * @param {Api.Task[]} tasks Each comes after those that it depends on.
 * @returns {Place[][]}
 */
export function layers(tasks) {
  /** Sets of tasks are bits. @type {Map<string, {place: Place, bit: bigint, ancestors: bigint}>} */
  const known = new Map();
  /** @type {Place[][]} */
  const columns = [];
  for (const [index, task] of tasks.entries()) {
    const needs = task.depends_on.flatMap((id) => known.get(id) ?? []);
    const implied = needs.reduce((all, need) => all | need.ancestors, 0n);
    const after = needs.filter((need) => !(need.bit & implied)).map((need) => need.place);
    const place = { task, after, column: Math.max(0, ...after.map((need) => need.column + 1)), row: 0 };
    known.set(task.id, {
      place,
      bit: 1n << BigInt(index),
      ancestors: needs.reduce((all, need) => all | need.bit, implied),
    });
    (columns[place.column] ??= []).push(place);
  }
  // Lying near what it depends on, a task's edges cross fewer others.
  const pull = (/** @type {Place} */ { after }) =>
    after.reduce((sum, need) => sum + need.row / after.length, 0);
  for (const column of columns) {
    column.sort((one, other) => pull(one) - pull(other)).forEach((place, row) => (place.row = row));
  }
  return columns;
}
