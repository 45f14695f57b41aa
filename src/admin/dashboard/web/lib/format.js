// Numbers, times and accesses in words.

const whole = new Intl.NumberFormat();
const short = new Intl.NumberFormat(undefined, { notation: "compact", maximumFractionDigits: 1 });
const full = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

/** @type {[string, number][]} */
const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
];

/** @param {number} count */
export const number = (count) => whole.format(count);

/** @param {number} count */
export const compact = (count) => short.format(count);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} time */
export const dateAndTime = (time) => full.format(new Date(time));

/** Puts the times within a text on the reader's clock. @param {string} text */
export function withLocalTimes(text) {
  return text.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => (Date.parse(time) ? dateAndTime(time) : time));
}

/** Exact, in the largest unit that divides it. @param {number} seconds */
export function duration(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds % size === 0) ?? ["s", 1];
  return `${number(seconds / size)} ${unit}`;
}

/** @param {string} time */
export function relative(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  const largest = UNITS.find(([, size]) => Math.abs(seconds) >= size);
  if (!largest) return "now";
  const span = `${Math.floor(Math.abs(seconds) / largest[1])} ${largest[0]}`;
  return seconds < 0 ? `${span} ago` : `in ${span}`;
}

/** The API's messages start in lower case, and end without a stop. @param {string} text */
export function sentence(text) {
  const capital = text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());
  return /[.!?]$/.test(capital) ? capital : `${capital}.`;
}

/** `token:ana` is shown as `ana`. @param {string} name */
export const actor = (name) => name.replace(/^(token|agent):/, "");

/** The access that was refused, or else the first that names a ref. @param {Api.Line} line */
export function mainAccess({ accesses = [], denied_access }) {
  return accesses[denied_access ?? -1] ?? accesses.find((access) => access.ref) ?? accesses[0];
}

/** What an access is applied to. @param {Api.Access} access */
export function subject({ ref, path, label, secret, host, target }) {
  return ref?.name ?? path ?? label ?? secret ?? (host && `${host.name}:${host.port}`) ?? target;
}

/** @param {Api.Line} line */
export function requestLine({ method = "", host = "", path = "", operation = "" }) {
  return `${method} ${host}${path} ${operation}`.trim();
}
