// Prints what a URL answers, through Node's own fetch.
if (!process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) {
  throw new Error(`Node ${process.version} would go around the proxy; use 24.5 or later`);
}
const [url, body] = process.argv.slice(2);
const headers = { Authorization: `Bearer ${process.env.GH_TOKEN}` };
const answer = await fetch(url, { method: body ? "POST" : "GET", headers, body });
console.log(await answer.text());
process.exitCode = answer.ok ? 0 : 1;
