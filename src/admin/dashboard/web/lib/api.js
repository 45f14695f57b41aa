// Calls to the admin API. Paths are relative, so that a reverse proxy may add a prefix.

import { queryString } from "./route.js";

/** The half of a session that the cookie lacks. */
export const SESSION_KEY = "repogate.session";
export const SIGNED_OUT = "repogate:signed-out";

/** @typedef {import("./route.js").Query} Query */

export class Refusal extends Error {
  /** @param {number} status Zero if nothing answered. @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** @template T @param {string} path @param {Query} query @param {AbortSignal} [signal] @returns {Promise<T>} */
export async function get(path, query, signal) {
  return (await call(path + queryString(query), { signal })).json();
}

/**
 * Every page of a list.
 * @template T @param {string} path @param {string} key @param {Query} query @param {AbortSignal} signal
 * @returns {Promise<T[]>}
 */
export async function getAll(path, key, query, signal) {
  const items = [];

  let cursor = query.cursor;
  do {
    /** @type {Record<string, T[]> & {next: string | null}} */
    const page = await get(path, { ...query, limit: 500, cursor }, signal);
    items.push(...(page[key] ?? []));
    cursor = page.next;
  } while (cursor);
  return items;
}

/**
 * @template T @param {string} method @param {string} path @param {object} [body] @param {string} [token]
 * @returns {Promise<T>}
 */
export async function send(method, path, body, token) {
  const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  return (await call(path, { method, headers, body: body && JSON.stringify(body) })).json();
}

/** @param {string} path @param {Query} query */
export async function getFile(path, query) {
  return (await call(path + queryString(query), {})).blob();
}

/** @param {unknown} error */
export function causeOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {string} path @param {RequestInit} init */
async function call(path, init) {
  const headers = new Headers(init.headers);
  headers.set("x-repogate-session", localStorage.getItem(SESSION_KEY) ?? "");
  const answer = await fetch(`v1/${path}`, { ...init, headers }).catch(() => {
    throw new Refusal(0, "repogate does not answer. It may be stopped, or the network may be down.");
  });
  if (answer.ok) return answer;
  if (answer.status === 401 && !headers.has("authorization")) dispatchEvent(new Event(SIGNED_OUT));
  const problem = await answer.json().catch(() => ({}));
  throw new Refusal(answer.status, problem.detail ?? `The answer was ${answer.status} ${answer.statusText}.`);
}
