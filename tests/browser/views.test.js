// What holds for every view: sessions, roles, states, the keyboard and a phone.
// With SCREENSHOTS=FOLDER it also saves a picture of each, wide and narrow, light and dark.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { NARROW, WIDE, buttonOf, press, region, sees, signIn, startTour, visit } from "./harness.js";

const tour = await startTour();
after(tour.stop);

const denial = (await tour.admin("GET", "audit?reason=mode-too-low&limit=1")).records[0].id;

/** Each view's path, and something that it shows once loaded. */
const VIEWS = {
  overview: ["", "Top repositories"],
  issues: ["issues", "Race condition when two carts merge"],
  plans: ["epics", "Retry failed webhook deliveries"],
  escalated: ["epics/1", "Escalated:"],
  approved: ["epics/2", "What this plan allows"],
  review: ["epics/3", "What approving allows"],
  denials: ["denials", /\d denials/],
  denial: [`denials/${denial}`, "To allow it for good"],
  agents: ["agents", "Writes only under an approved task"],
  config: ["config", "race condition"],
};

test("a wrong token is refused, a right one is not kept, and signing out ends the session", async () => {
  const page = await tour.open({ role: null, at: "config" });
  await page.getByLabel("Admin token").fill("guess");
  await press(page, "Sign in");
  await sees(page, "not a token of this appliance");
  await signIn(page, ` ${tour.tokens.admin} `);
  await page.reload();
  await sees(region(page, "Governor"), "6 h");
  const readable = await page.evaluate(
    () => document.cookie + JSON.stringify([localStorage, sessionStorage]),
  );
  assert.ok(!readable.includes(tour.tokens.admin) && !readable.includes("repogate_session"));

  await press(page, "Sign out");
  await page.getByLabel("Admin token").waitFor();
  assert.deepEqual(await page.context().cookies(), []);
  await signIn(page, tour.tokens.viewer);
  await page.context().clearCookies();
  await page.getByRole("link", { name: "Agents" }).click();
  await sees(page, "Your session has ended");
});

test("each role is offered what it may do", async () => {
  const offers = [
    ["issues", "Plan issue 9"],
    ["epics/3", "Approve revision 4"],
    ["epics/3", "Remove docs"],
    ["agents", "Pause builder"],
    [`denials/${denial}`, "Grant…"],
  ];
  for (const [role, count] of Object.entries({ viewer: 0, reviewer: 3, admin: 5 })) {
    const page = await tour.open({ role });
    for (const [index, [path, name]] of offers.entries()) {
      await visit(page, path);
      assert.equal(await buttonOf(page, name).isEnabled(), index < count, `${role}: ${name}`);
    }
  }
});

test("the escalated plan comes first on the overview, beside live figures", async () => {
  const page = await tour.open();
  await sees(region(page, "Needs attention").getByRole("row").first(), "Escalated");
  await sees(region(page, "GitHub quota"), /of 5,000 left/);
  const allowed = () => region(page, "Allowed").getByRole("link").textContent();
  const before = await allowed();
  await region(page, "Allowed").getByRole("link").filter({ hasNotText: before }).waitFor();
  await region(page, "Top reasons").getByRole("link", { name: "mode-too-low" }).click();
  await page.waitForURL(/denials\?reason=mode-too-low&since=1h/);
});

test("every view shows that it is loading, then why it failed, and recovers", async () => {
  const page = await tour.open({ at: "nowhere" });
  await sees(page, "There is no such page");
  for (const [path, shown] of Object.values(VIEWS)) {
    let fail;
    const failing = new Promise((resolve) => (fail = resolve));
    await page.route("**/v1/**", (route) =>
      failing.then(() => route.fulfill({ status: 409, json: { detail: "the cause" } })),
    );
    await page.goto(`${tour.url}#/${path}`);
    await page.getByRole("status", { name: "Loading" }).waitFor();
    fail();
    await sees(page.getByRole("alert"), "The cause.");
    await page.unrouteAll({ behavior: "wait" });
    await press(page, "Try again");
    await sees(page, shown);
  }
  await visit(page, "epics/99");
  await sees(page.getByRole("alert"), /epic 99/);

  await visit(page, "denials");
  await page.context().setOffline(true);
  await sees(page, "This may be out of date");
  assert.equal(await page.getByRole("row").count(), 51);
  await page.context().setOffline(false);
  await page.getByText("This may be out of date").waitFor({ state: "detached" });
});

test("the keyboard reaches a plan's approval, and updates leave its focus alone", async () => {
  const page = await tour.open();
  const focused = () => page.evaluate(() => document.activeElement.textContent);
  const tabTo = async (text) => {
    for (let presses = 0; (await focused()) !== text; presses += 1) {
      assert.ok(presses < 30, `Tab does not reach ${text}`);
      await page.keyboard.press("Tab");
    }
  };
  await sees(page, "Needs attention");
  await tabTo("Add per-customer rate limits to the public API");
  await page.keyboard.press("Enter");
  await sees(page, "What approving allows");
  await tabTo("Approve revision 4");
  await page.waitForRequest("**/v1/epics/3");
  await page.waitForRequest("**/v1/epics/3");
  await page.keyboard.press("Enter");
  await sees(page.getByRole("dialog"), "6 tasks can be claimed");
  await page.keyboard.press("Escape");
  assert.equal(await focused(), "Approve revision 4");
});

for (const [size, viewport] of Object.entries({ wide: WIDE, narrow: NARROW })) {
  test(`no view is wider than a ${size} screen, and the theme can be switched`, async () => {
    const page = await tour.open({ viewport, role: null });
    const check = async (name) => {
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), viewport.width, name);
      for (const colorScheme of process.env.SCREENSHOTS ? ["dark", "light"] : []) {
        await page.emulateMedia({ colorScheme });
        await page.screenshot({
          path: join(process.env.SCREENSHOTS, `${name}-${size}-${colorScheme}.png`),
          fullPage: true,
        });
      }
    };
    await sees(page, "Sign in to repogate");
    await check("sign-in");
    await signIn(page, tour.tokens.admin);
    for (const [name, [path, shown]] of Object.entries(VIEWS)) {
      await visit(page, path);
      await sees(page, shown);
      await check(name);
    }
    await press(page, "Switch between light and dark");
    await page.reload();
    assert.equal(
      await page.evaluate(() => getComputedStyle(document.body).backgroundColor),
      "rgb(14, 16, 21)",
    );
  });
}
