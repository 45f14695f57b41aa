// The tour, which is the real appliance on a fake GitHub, and a browser in front of it.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const TOUR = process.env.TOUR ?? resolve(process.env.CARGO_TARGET_DIR ?? "target", "debug/examples/tour");

export const WIDE = { width: 1440, height: 900 };
export const NARROW = { width: 375, height: 760 };

/** `stop` must be called. It fails if any page threw, broke the content security policy or left the origin. */
export async function startTour(...flags) {
  const tour = spawn(TOUR, flags, { stdio: ["ignore", "pipe", "inherit"] });
  await once(tour, "spawn");
  const [ended, faults, folder] = [once(tour, "exit"), [], mkdtempSync(join(tmpdir(), "sandbox-"))];
  let browser;
  const stop = async () => {
    await browser?.close();
    tour.kill();
    await ended;
    rmSync(folder, { recursive: true });
    assert.deepEqual(faults, []);
  };
  try {
    const told = await directions(tour);
    browser = await launch();
    const open = (options) => openPage(browser, told, faults, options);
    return { ...told, stop, open, admin: adminOf(told), ...sandbox(told, folder) };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function directions(tour) {
  let printed = "";
  for await (const line of createInterface(tour.stdout)) {
    printed += `${line}\n`;
    if (line.includes("Ctrl-C")) break;
  }
  const after = (label) =>
    printed.match(new RegExp(`${label}: +(\\S+)`))?.[1] ?? assert.fail(`no ${label} in: ${printed}`);
  return {
    url: after("Dashboard"),
    tokens: { admin: after("Admin token"), reviewer: after("Reviewer token"), viewer: after("Viewer token") },
    exports: Object.fromEntries([...printed.matchAll(/export (\w+)=(.+)/g)].map((found) => found.slice(1))),
  };
}

function launch() {
  return chromium.launch({
    executablePath:
      process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim(),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
    ],
  });
}

/** Signed in through the form, unless `role` is null. It closes earlier pages, which would go on polling. */
async function openPage(browser, { url, tokens }, faults, { role = "admin", at = "", ...options } = {}) {
  for (const earlier of browser.contexts()) await earlier.close();
  const context = await browser.newContext({ viewport: WIDE, locale: "en-GB", ...options });
  context.setDefaultTimeout(120_000);
  const page = await context.newPage();
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on(
    "dialog",
    (dialog) => faults.push(`a script opened a dialog: ${dialog.message()}`) && dialog.dismiss(),
  );
  page.on(
    "console",
    (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on("request", (request) => request.url().includes(url) || faults.push(`fetched ${request.url()}`));
  await page.goto(`${url}#/${at}`);
  if (role) await signIn(page, tokens[role]);
  return page;
}

export async function signIn(page, token) {
  await page.getByLabel("Admin token").fill(token);
  await page.keyboard.press("Enter");
  await page.getByRole("navigation", { name: "Sections" }).waitFor();
}

function adminOf({ url, tokens }) {
  return async (method, path, body) => {
    const headers = { authorization: `Bearer ${tokens.admin}` };
    const answer = await fetch(`${url}v1/${path}`, { method, headers, body: body && JSON.stringify(body) });
    const json = await answer.json();
    assert.ok(answer.ok, json.detail);
    return json;
  };
}

/** Real git and curl as the agent `builder`, with only the environment that the tour printed. */
function sandbox({ exports }, cwd) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1", ...exports };
  const run = (program, words) => {
    const { status, stdout, stderr, error } = spawnSync(program, words, { cwd, env, timeout: 60_000 });
    assert.ifError(error);
    return { ok: status === 0, output: `${stdout}${stderr}` };
  };
  return {
    git: (line) => run("git", `-c user.name=builder -c user.email=builder@example.com ${line}`.split(" ")),
    curl: (method, url) => run("curl", ["--silent", "--fail-with-body", "--request", method, url]),
  };
}

/** Waits for text within a page or a part of it. */
export const sees = (scope, text) => scope.getByText(text).first().waitFor();

export const buttonOf = (scope, name) => scope.getByRole("button", { name, exact: true });

export const press = (scope, name) => buttonOf(scope, name).click();

export const region = (page, name) => page.getByRole("region", { name, exact: true });

export async function confirm(page, name) {
  await press(page.getByRole("dialog"), name);
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

export async function visit(page, path) {
  await page.evaluate(
    (hash) =>
      new Promise((shown) => {
        if (location.hash === hash) return shown();
        addEventListener("hashchange", () => shown(), { once: true });
        location.hash = hash;
      }),
    `#/${path}`,
  );
  await page.getByRole("status", { name: "Loading" }).waitFor({ state: "detached" });
}

/** Gives an issue's epic this plan, and returns the epic. */
export async function planned(tour, issue, tasks) {
  const { id } = await tour.admin("POST", "epics", { repo: "acme/widgets", issue });
  return tour.admin("PUT", `epics/${id}/plan`, { tasks });
}

export const task = (id, more) => ({ id, title: `Do ${id}`, execution: "agent_suitable", ...more });

/** Ten abreast, each after two of the ten before. */
export function manyTasks(count) {
  const before = (index) => (index < 10 ? [] : [index - 10, index - 10 - (index % 10) + ((index + 3) % 10)]);
  return Array.from({ length: count }, (_, index) =>
    task(`t${index}`, {
      depends_on: before(index).map((other) => `t${other}`),
      reasons: ["a part of the whole"],
    }),
  );
}
