// Who is signed in. The token is sent once and never kept.

import { Refusal, SESSION_KEY, get, send } from "./api.js";

/** @type {Api.Role[]} */
const ROLES = ["viewer", "reviewer", "admin"];

/** @type {Api.Caller | undefined} */
export let caller;

export async function resumeSession() {
  caller = localStorage.getItem(SESSION_KEY) ? await get("whoami", {}) : undefined;
}

/** @param {string} token */
export async function signIn(token) {
  /** @type {{key: string}} */
  const { key } = await send("POST", "session", undefined, token);
  localStorage.setItem(SESSION_KEY, key);
  await resumeSession().catch(() => {
    throw new Refusal(0, "The token is right, but the session did not hold. Allow cookies for this address.");
  });
}

export async function signOut() {
  await send("DELETE", "session");
  forgetSession();
}

export function forgetSession() {
  caller = undefined;
  localStorage.removeItem(SESSION_KEY);
}

/** Only for what is offered: the API checks every call itself. @param {Api.Role} needed */
export function hasRole(needed) {
  return !!caller && ROLES.indexOf(caller.role) >= ROLES.indexOf(needed);
}
