// How two revisions of a plan differ.

/**
 * @typedef {object} Difference
 * @property {"added" | "changed" | "removed"} kind
 * @property {Api.TaskSpec} task
 * @property {{name: string, before: string, after: string}[]} fields
 */

/** @type {[string, (task: Api.TaskSpec) => string][]} */
const FIELDS = [
  ["title", (task) => task.title],
  ["for", (task) => (task.execution === "agent_suitable" ? "an agent" : "a person")],
  ["after", (task) => task.depends_on.toSorted().join(", ") || "nothing"],
  ["branches", (task) => task.branches.toSorted().join(", ") || "any"],
  ["tier", (task) => task.tier ?? "none"],
  ["reasons", (task) => task.reasons.join("; ") || "none"],
];

/** @param {Api.TaskSpec[]} earlier @param {Api.TaskSpec[]} later @returns {Difference[]} */
export function differences(earlier, later) {
  const unmatched = new Map(earlier.map((task) => [task.id, task]));
  /** @type {Difference[]} */
  const found = [];
  for (const task of later) {
    const old = unmatched.get(task.id);
    unmatched.delete(task.id);
    const compared = old
      ? FIELDS.map(([name, read]) => ({ name, before: read(old), after: read(task) }))
      : [];
    const fields = compared.filter(({ before, after }) => before !== after);
    if (!old || fields.length) found.push({ kind: old ? "changed" : "added", task, fields });
  }
  for (const task of unmatched.values()) found.push({ kind: "removed", task, fields: [] });
  return found;
}
