// The live list, its filters and export, and a grant.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { buttonOf, confirm, press, region, sees, startTour } from "./harness.js";

const tour = await startTour("--empty");
after(tour.stop);

const read = (repo) => tour.curl("GET", `https://api.github.com/repos/acme/${repo}/issues/1`);

test("the list is live, keeps what is being typed, and keeps its filters in the URL", async () => {
  const page = await tour.open({ role: "viewer", at: "denials" });
  await sees(page, "Nothing has been denied");
  await page.getByLabel("Repository").fill("acme/sec");
  assert.ok(!read("secrets").ok && !read("widgets-private").ok);
  await sees(page, "2 denials");
  await page.keyboard.type("rets\n");
  await page.getByRole("heading", { name: "1 denial" }).waitFor();
  await page.waitForURL(/#\/denials\?repo=acme%2Fsecrets$/);

  await page.reload();
  await sees(page.getByRole("table"), "acme/secrets");
  assert.equal(await page.getByRole("row").count(), 2);
  await page.getByLabel("Reason").selectOption("paused");
  await sees(page, "Nothing matches these filters");
  await page.goBack();
  await sees(page.getByRole("table"), "acme/secrets");
  assert.equal(await page.getByLabel("Reason").inputValue(), "");

  await press(page, "Export");
  const [download] = await Promise.all([page.waitForEvent("download"), confirm(page, "Download")]);
  const [, ...rows] = readFileSync(await download.path(), "utf8")
    .trim()
    .split("\n");
  assert.equal(rows.length, 1);
  assert.match(rows[0], /acme\/secrets/);
});

test("a denial is explained, granted once, granted for a time, and revoked", async () => {
  assert.ok(!read("secrets").ok);
  const page = await tour.open({ at: "denials?repo=acme/secrets" });
  await page.getByRole("table").getByRole("link").first().click();
  await sees(region(page, "Explanation"), "repo-not-allowed");
  await sees(region(page, "To allow it for good"), "Add acme/secrets to agents.builder.read_repos");

  await press(page, "Grant…");
  await confirm(page, "Grant");
  await sees(page, "It would be allowed now");
  assert.ok(await buttonOf(page, "Grant…").isDisabled());
  assert.deepEqual([read("secrets").ok, read("secrets").ok], [true, false]);

  await page.reload();
  await press(page, "Grant…");
  await page.getByLabel("For how long").selectOption("900");
  await confirm(page, "Grant");
  assert.deepEqual([read("secrets").ok, read("secrets").ok], [true, true]);
  await page.getByRole("link", { name: "Agents" }).click();
  await press(region(page, "builder"), "Revoke");
  await sees(page, "The grant is revoked");
  assert.ok(!read("secrets").ok);
});

test("pauses and quarantines show, and can be lifted", async () => {
  await tour.admin("POST", "pause", { repo: "acme/widgets", reason: "A freeze" });
  await tour.admin("POST", "agents/builder/quarantine");
  const page = await tour.open({ at: "agents" });
  await sees(page, /Writes to acme\/widgets were paused by admin.*A freeze/);
  assert.ok(!read("widgets").ok);
  await press(page, "Resume");
  await sees(page, "Writes to acme/widgets are resumed");
  await press(region(page, "builder"), "Lift");
  await confirm(page, "Lift");
  assert.ok(read("widgets").ok);
  await sees(region(page, "builder"), /[1-9]\d* of 4,000 requests/);
});
