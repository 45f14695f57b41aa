// Small things within a line: badges, names, times and meters.

import { h, svg } from "../lib/dom.js";
import { actor, dateAndTime, relative } from "../lib/format.js";
import { icon } from "./icons.js";

/** @type {Record<Api.Phase, [Tone, string]>} */
export const PHASES = {
  review: ["accent", "In review"],
  queued: ["neutral", "Queued"],
  approved: ["good", "Approved"],
  stuck: ["bad", "Stuck"],
  escalated: ["bad", "Escalated"],
  closed: ["neutral", "Closed"],
};

/** @param {Tone} tone @param {Child[]} content */
export const badge = (tone, ...content) => h(`span.badge.${tone}`, content);

/** @param {Api.Phase} phase */
export const phaseBadge = (phase) => badge(...PHASES[phase]);

/** @param {Api.Line} line */
export function verdictBadge({ verdict, reason }) {
  if (verdict === "allow") return badge("good", "allowed");
  return verdict === "deny" ? badge("bad", reason ?? "denied") : badge("warn", "error");
}

/** @param {Api.Tier} tier @param {string} [why] */
export function tierMark(tier, why) {
  return h(`span.tier.${tier}`, { title: why }, h("span.bars", h("i"), h("i"), h("i")), tier);
}

/** @param {Api.Classification} classification */
export function classified({ tier, model, matched }) {
  return tierMark(tier, `Model: ${model}. Keywords: ${matched.join(", ") || "none"}.`);
}

/** @param {string[]} names @param {string} [otherwise] */
export function chips(names, otherwise = "none") {
  const each = names.map((name) => h("code.chip", name));
  return names.length ? h("span.chips", each) : h("span.quiet", otherwise);
}

/** Text in which the API has put names between backticks. @param {string} text */
export function withCode(text) {
  return text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? h("code", piece) : piece));
}

/** @param {string} time */
export function when(time) {
  return h("time", { datetime: time, title: dateAndTime(time) }, relative(time));
}

/** @param {string} deed @param {Api.Signature} signature */
export function signed(deed, { by, at, reason }) {
  return [`${deed} by `, h("strong", actor(by)), " ", when(at), reason ? [": ", h("bdi", reason)] : "."];
}

/** Only https is linked, whatever GitHub has said. @param {string} url @param {Child} text */
export function outLink(url, text) {
  if (!url.startsWith("https://")) return text;
  return h("a.out", { href: url, target: "_blank", rel: "noreferrer" }, text, icon("external"));
}

/** It goes beside the same figures in words. @param {number} part @param {number} whole @param {Tone} tone */
export function meter(part, whole, tone) {
  const width = `${whole > 0 ? (100 * part) / whole : 0}%`;
  return svg("svg.meter", { "aria-hidden": "true" }, svg(`rect.${tone}`, { width, height: "100%" }));
}

/** @param {number} share Of a limit, that has been used. @returns {Tone} */
export const usageTone = (share) => (share >= 0.95 ? "bad" : share >= 0.8 ? "warn" : "accent");
