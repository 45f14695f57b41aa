// A 200-task plan and a million denials. Times are reported, not asserted.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { confirm, manyTasks, planned, press, region, sees, startTour, visit } from "./harness.js";

const tour = await startTour("--denials", "1000000");
after(tour.stop);

/** Reports how long a step took, and the processor time of the page, which depends less on the machine's load. */
async function timed(context, page, what, step) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const started = performance.now();
  await step();
  const took = Math.round(performance.now() - started);
  const { metrics } = await devtools.send("Performance.getMetrics");
  const busy = Math.round(1000 * metrics.find((metric) => metric.name === "TaskDuration").value);
  await devtools.detach();
  context.diagnostic(`${what}: ${took} ms, with ${busy} ms of processor time in the page`);
}

test("a million denials are counted, filtered and paged in a page of bounded size", async (context) => {
  const page = await tour.open({ at: "config" });
  await timed(context, page, "denials, first time", () => visit(page, "denials?live=off"));
  await sees(page, /1,0\d\d,\d\d\d denials/);
  assert.ok((await page.locator("main *").count()) < 2000);
  await timed(context, page, "overview of 24 hours", () => visit(page, "?since=24h"));
  await sees(region(page, "Denied"), /\d{3},\d{3}/);
  await timed(context, page, "denials, filtered", () =>
    visit(page, "denials?agent=triager&reason=mode-too-low"),
  );

  const ids = () => page.locator("tbody tr").evaluateAll((rows) => rows.map((row) => row.dataset.key));
  const newest = await ids();
  await timed(context, page, "denials, next page", async () => {
    await page.getByRole("link", { name: "Older" }).click();
    await page.getByRole("link", { name: "Newest" }).waitFor();
  });
  assert.equal(new Set([...newest, ...(await ids())]).size, 100);
  await timed(context, page, "one denial", () => visit(page, `denials/${newest[0]}`));
  await sees(page, "Explanation");
});

test("a plan of 200 tasks is drawn, edited in place and approved", async (context) => {
  const { id, revision } = await planned(tour, 1, manyTasks(200));
  const page = await tour.open({ at: "config" });
  await timed(context, page, "200 tasks, opening", () => visit(page, `epics/${id}`));
  await sees(region(page, "Dependencies"), "20 stages");
  assert.equal(await page.locator(".node").count(), 200);
  await page.locator(".node", { hasText: "Do t199" }).click();
  assert.equal(await page.evaluate(() => document.activeElement.id), "task-t199");

  const [first, last] = [await page.locator("#task-t0").elementHandle(), page.locator("#task-t199")];
  await timed(context, page, "200 tasks, retagging", async () => {
    await last.locator("button.tag").click();
    await last.locator("button.tag.person").waitFor();
  });
  assert.ok(await first.evaluate((row) => row.isConnected));
  await press(page, `Approve revision ${revision + 1}`);
  await confirm(page, "Approve");
  await sees(page, "Approved by admin");
});
