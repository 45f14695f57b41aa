// Where the reader is, filters included, lives in the URL's fragment.

/** @typedef {Record<string, string | number | null | undefined>} Query */

/** @returns {Route} */
export function currentRoute() {
  const [, section = "", id = "", query] =
    /^#?\/?([^/?]*)\/?([^/?]*)[^?]*\??(.*)$/s.exec(location.hash) ?? [];
  return { section, id, query: new URLSearchParams(query) };
}

/** Empty values are left out. @param {Query} query */
export function queryString(query) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/** @param {string} path @param {Query} query */
export function link(path, query = {}) {
  return `#/${path}${queryString(query)}`;
}

/** The same list from its first page, with some filters changed. @param {Route} route @param {Query} changes */
export function refined(route, changes) {
  return link(route.section, { ...Object.fromEntries(route.query), cursor: null, ...changes });
}
