// `search`, by words alone. It follows answers/search/engine.py and answers/search/scope.py.

import {
  CONFIDENT_DOCUMENT,
  CONFIDENT_RECORD,
  JUDGED,
  MAX_LIMIT,
  POOL,
  SEARCH_CONDITIONS,
} from "./constants.js";
import { places } from "./disputes.js";
import { Failure } from "./errors.js";
import { readHits } from "./hits.js";
import { coverages } from "./lexical.js";
import { readMoment } from "./moments.js";
import { parseQuery } from "./query.js";
import { rank } from "./ranking.js";

export async function search(view, given) {
  if (given.mode === "semantic") {
    throw new Failure("model", "A hosted copy has no embedding model.", "Use auto or lexical.");
  }
  if (given.filter?.length) {
    const hint = "Use `tag`, `type`, `status` or `path`, or ask the local server.";
    throw new Failure("usage", "A hosted copy cannot apply `filter`.", hint);
  }
  const names = (name) => (name === undefined ? null : [name.trim().toLowerCase()]);
  const filters = {
    kinds: names(given.kind),
    types: names(given.type),
    statuses: names(given.status),
    tags: names(given.tag)?.map((tag) => tag.replace(/^#/, "")),
    path: given.path?.replaceAll("\\", "/").replace(/^\.(\/|$)/, ""),
    as_of: given.as_of === undefined ? null : readMoment(given.as_of, { endOfDay: true }),
    since: given.since === undefined ? null : readMoment(given.since),
    until: given.until === undefined ? null : readMoment(given.until, { endOfDay: true }),
  };
  const query = parseQuery(given.query);
  const { found, ...summary } = await find(view, query, filters, given.limit);
  return { hits: await readHits(view, query, found), ...summary };
}

/** Return the best places as `found`, with the other fields of a result. */
export async function find(view, query, filters, limit) {
  let notice = null;
  let found = await fill(view, query, filters, limit);
  if (!found.length && query.required.length && query.hasLooseWords) {
    notice = "Nothing holds the quoted words in a row.";
    found = await fill(view, { ...query, required: [] }, filters, limit);
  }
  const best = found.slice(0, JUDGED).map((place) => place.candidate);
  const confident = (await coverages(view, query, best)).some((covered, at) => {
    return covered >= (best[at].has_passages ? CONFIDENT_DOCUMENT : CONFIDENT_RECORD);
  });
  return {
    found: found.slice(0, limit),
    mode: "lexical",
    pending: 0,
    confident,
    stale: false,
    notice,
  };
}

async function fill(view, query, filters, limit) {
  const scope = scopeOf(view, filters, query);
  // Ever larger pools, each below the last, so that `limit` never changes the order.
  const ranking = [];
  for (let pool = POOL; ; pool *= 4) {
    const offered = await rank(view, scope, query, pool);
    const [seen, floor] = [new Set(ranking.map((each) => each.num)), ranking.at(-1)?.score ?? 1];
    for (const each of offered) {
      if (!seen.has(each.num)) ranking.push({ ...each, score: Math.min(each.score, floor) });
    }
    const found = await places(view, query, ranking, Math.max(limit, JUDGED), filters.as_of);
    if (found.length >= limit || offered.length < pool || pool > MAX_LIMIT) return found;
  }
}

function scopeOf(view, filters, query) {
  const demands = { required: query.required.join(" AND "), excluded: query.excluded.join(" OR ") };
  const params = { ...filters, ...demands };
  // The unary plus keeps SQLite from running a full-text query once for each listed item.
  const given = Object.keys(params).filter((name) => params[name]);
  const conditions = [view.inScope("item"), ...given.map((name) => `+${SEARCH_CONDITIONS[name]}`)];
  if (!filters.statuses) {
    conditions.push("(item.status = 'active' OR item.kind != 'feedback')");
    if (!filters.as_of) conditions.push("(item.status = 'active' OR item.kind != 'memory')");
  }
  return { where: conditions.join(" AND "), params };
}
