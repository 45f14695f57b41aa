// Every view, small and ten times as large: up to a million denials, 1,000 agents and a plan of 200 tasks.
// Times are reported, not asserted.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { confirm, manyTasks, planned, press, region, sees, startTour, visit } from "./harness.js";

const tour = await startTour("--denials", "1000000");
after(tour.stop);

/** Gives how long a step took, and the processor time of the page, which depends less on the machine's load. */
async function measure(page, step) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const started = performance.now();
  await step();
  const took = Math.round(performance.now() - started);
  const { metrics } = await devtools.send("Performance.getMetrics");
  await devtools.detach();
  return { took, busy: Math.round(1000 * metrics.find((metric) => metric.name === "TaskDuration").value) };
}

async function timed(context, page, what, step) {
  const { took, busy } = await measure(page, step);
  context.diagnostic(`${what}: ${took} ms, with ${busy} ms of processor time in the page`);
}

/** All of them write to acme/widgets under a plan. */
async function addAgents({ admin, exports }, count) {
  const folder = join(exports.CURL_CA_BUNDLE, "../..");
  const entries = Array.from({ length: count }, (_, index) => {
    const name = `worker-${index}`;
    writeFileSync(join(folder, name), `password-of-${name}-0123456789`);
    const repos = ["acme/widgets", ...Array.from({ length: 9 }, (_, more) => `${name}/app-${more}-*`)];
    return `  ${name}: ${JSON.stringify({ secret: { file: name }, mode: "prs", repos, require_plan: true })}\n`;
  });
  const file = join(folder, "repogate.yaml");
  writeFileSync(file, readFileSync(file, "utf8").replace(/^agents:\n/m, `agents:\n${entries.join("")}`));
  await admin("POST", "reload");
}

/** The least processor time of three openings of each view. */
async function openEveryView(appliance, scale) {
  await addAgents(appliance, 100 * scale);
  const { id } = await planned(appliance, 9, manyTasks(20 * scale));
  const denial = (await appliance.admin("GET", "audit?reason=mode-too-low&limit=1")).records[0].id;
  const page = await appliance.open({ at: "nowhere" });
  const views = {
    overview: "?since=24h",
    issues: "issues",
    plans: "epics",
    plan: `epics/${id}`,
    denials: "denials?live=off",
    denial: `denials/${denial}`,
    agents: "agents",
    config: "config",
  };
  const least = {};
  for (const [name, path] of [1, 2, 3].flatMap(() => Object.entries(views))) {
    await visit(page, "nowhere");
    const { busy } = await measure(page, async () => {
      await visit(page, path);
      await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))));
    });
    assert.equal(await page.getByText("This could not be loaded").count(), 0, name);
    least[name] = Math.min(busy, least[name] ?? Infinity);
  }
  return least;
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

test("every view opens with ten times the denials, agents and tasks, and agents come by the page", async (context) => {
  const smaller = await startTour("--denials", "100000");
  const small = await openEveryView(smaller, 1).finally(smaller.stop);
  for (const [name, busy] of Object.entries(await openEveryView(tour, 10))) {
    context.diagnostic(`${name}: ${small[name]} ms of processor time, and ${busy} ms at ten times the size`);
  }
  const page = await tour.open({ at: "agents" });
  await sees(page, "builder");
  assert.equal(await page.locator(".agent").count(), 50);
  await page.getByRole("link", { name: "Next", exact: true }).click();
  await page.getByRole("link", { name: "First", exact: true }).waitFor();
  assert.equal(await region(page, "builder").count(), 0);
  await visit(page, "epics/3");
  await sees(region(page, "What approving allows"), /The rights of 98\d more agents/);
});
