// From an issue to a push, and the ways in which a review can go otherwise.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { buttonOf, confirm, planned, press, region, sees, startTour, task, visit } from "./harness.js";

const PAUSED = "Architect is paused — this plan won't be built until you resume the architect agent.";

const tour = await startTour("--empty");
after(tour.stop);

test("an issue is planned, edited and approved, and a push goes from denied to allowed", async () => {
  const page = await tour.open();
  await sees(region(page, "Planning"), "Plan on any issue");

  await page.getByRole("link", { name: "Agents" }).click();
  await press(page, "Pause builtin");
  await confirm(page, "Pause");
  await page.getByRole("link", { name: "Issues" }).click();
  await sees(page.getByRole("row", { name: "Typo in the checkout" }), "simple");
  await press(page, "Plan issue 9");
  await sees(page.locator("#toasts"), PAUSED);

  await page.getByRole("link", { name: "Overview" }).click();
  await sees(region(page, "Planning"), "Paused");
  await sees(region(page, "Planning"), "1 queued");
  assert.equal(await region(page, "Planning").getAttribute("title"), PAUSED);
  await press(page, "Resume the architect");
  await sees(region(page, "Planning"), "1 review");

  assert.ok(tour.git("clone https://github.com/acme/widgets .").ok);
  assert.ok(tour.git("commit --allow-empty --message Export").ok);
  const push = () => tour.git("push origin HEAD:agent/export");
  assert.match(push().output, /remote rejected.*require_plan/);
  await page.getByRole("link", { name: "Denials" }).click();
  await sees(page.getByRole("row", { name: "refs/heads/agent/export" }), "plan-not-approved");

  await page.getByRole("link", { name: "Plans" }).click();
  await page.getByRole("link", { name: "Export orders as CSV" }).click();
  await sees(region(page, "What approving allows"), "builder may write to acme/widgets");
  await press(page, "Agent: retag t3 for a person");
  await sees(region(page, "Changes"), "for: an agent → a person");
  await press(page, "Remove t2");
  await confirm(page, "Remove");
  await sees(region(page, "Changes"), "after: t2 → t1");
  assert.equal(await region(page, "Dependencies").getByRole("button").count(), 3);
  assert.ok(!tour.curl("POST", "https://repogate.internal/v1/tasks/t1/claim").ok);

  await press(page, "Approve revision 4");
  await confirm(page, "Approve");
  assert.ok(tour.curl("POST", "https://repogate.internal/v1/tasks/t1/claim").ok);
  assert.ok(push().ok);
  await sees(page.locator("#task-t1"), "Held by builder");
  await sees(page.getByRole("list", { name: "Writes under t1" }), "refs/heads/agent/export");

  await press(page, "Reject");
  await page.getByLabel("What is wrong with it").fill("Too broad");
  await confirm(page, "Reject");
  await sees(page.locator("main"), /Rejected by admin.*Too broad/);
  assert.ok(tour.git("commit --allow-empty --message More").ok);
  assert.match(push().output, /remote rejected.*require_plan/);
});

test("a plan that changes while it is read cannot be approved until the change is read", async () => {
  const { id, revision } = await planned(tour, 6, [task("a")]);
  const page = await tour.open({ role: "reviewer", at: `epics/${id}` });
  await press(page, `Approve revision ${revision}`);
  await planned(tour, 6, [task("a"), task("b")]);
  await planned(tour, 6, [task("a"), task("b"), task("c")]);
  await press(page.getByRole("dialog"), "Approve");
  await sees(page.getByRole("dialog"), "read it again");
  await press(page, "Cancel");

  await sees(page, "This plan changed while you were reading it");
  assert.ok(await buttonOf(page, `Approve revision ${revision}`).isDisabled());
  assert.equal(await region(page, "Tasks").getByRole("listitem").count(), 1);
  assert.equal((await tour.admin("GET", `epics/${id}`)).status, "draft");

  await press(page, `Read revision ${revision + 2}`);
  await sees(region(page, "Changes"), "Do b");
  await sees(region(page, "Changes"), "Do c");
  await press(page, `Approve revision ${revision + 2}`);
  await confirm(page, "Approve");
  assert.equal((await tour.admin("GET", `epics/${id}`)).status, "approved");
});

test("a reviewer takes a task back, finishes a person's task and closes the plan", async () => {
  const { id, revision } = await planned(tour, 7, [
    task("code"),
    task("sign", { execution: "human_required" }),
  ]);
  await tour.admin("POST", `epics/${id}/approve`, { revision });
  assert.ok(tour.curl("POST", "https://repogate.internal/v1/tasks/code/claim").ok);
  const page = await tour.open({ role: "reviewer", at: `epics/${id}` });
  await press(page, "Release code");
  await confirm(page, "Release");
  await sees(page.locator("#task-code"), "Ready to claim");
  await press(page, "Mark done: sign");
  await confirm(page, "Mark done");
  await sees(page.locator("#task-sign"), "Done by reviewer");
  await press(page, "Close plan");
  await confirm(page, "Close the plan");
  await sees(region(page, "History"), "Epic closed");
});

test("markup in titles, reasons, branches and paths shows as text", async () => {
  const [title, markup] = [
    "Names like <img src=x onerror=alert(1)> break the <b>profile</b> page",
    "<b>bold</b>",
  ];
  const page = await tour.open();
  const showsAsText = async (path, ...texts) => {
    await visit(page, path);
    for (const text of texts) await sees(page.locator("main"), text);
    assert.equal(await page.locator("main :is(img, b, script)").count(), 0);
  };
  await showsAsText("issues", title);
  const { id } = await planned(tour, 11, [task("x", { title: `Do ${markup}`, reasons: [`Why ${markup}`] })]);
  await showsAsText("", title);
  await showsAsText(`epics/${id}`, title, `Do ${markup}`, `Why ${markup}`, "<script>alert(1)</script>");

  assert.ok(!tour.git(`push origin HEAD:refs/heads/${markup}\u202egnp`).ok);
  await showsAsText("denials", `refs/heads/${markup}\\u{202e}gnp`);
  await showsAsText(`denials?agent=${markup}&task=${markup}`, `task: ${markup}`);
});
