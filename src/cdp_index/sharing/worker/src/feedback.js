// `feedback`: listing, searching and showing responses. It follows knowledge/feedback/reading.py.

import { FEEDBACK_CONDITIONS, RESPONSE_ROWS, SCORES, TRIAGE_STATUSES } from "./constants.js";
import { Failure, quoted } from "./errors.js";
import { TAGS } from "./hits.js";
import { waiting } from "./inbox.js";
import { readMoment } from "./moments.js";
import { parseQuery } from "./query.js";
import { find } from "./search.js";
import { compare, round, sum } from "./text.js";

const COLUMNS = `
  item.id, external_id, project_id AS project, submitted_at, rating, feedback_type AS type, area,
  sentiment, severity, triage_status AS triage, status, visibility, body AS text,
  payload_json ->> 'note' AS note, ${TAGS} AS tags, score, scale_low, scale_high`;

export async function feedback(view, given) {
  if (given.action === "themes" || given.theme) {
    const hint = "Use list or search here, or ask the local server.";
    throw new Failure("usage", "A hosted copy cannot group responses into themes.", hint);
  }
  if (given.action === "areas") return countAreas(view, select(view, given));
  if (given.id) return showResponse(view, given.id.trim());
  const selection = select(view, given);
  if (given.query && given.offset) {
    throw new Failure("usage", "feedback: `theme` and `offset` are for list.", "Leave out `query`.");
  }
  if (given.query) return searchResponses(view, selection, given);
  if (given.action !== "list") {
    const message = `feedback: ${given.action} needs \`${given.action === "show" ? "id" : "query"}\`.`;
    throw new Failure("usage", message, "Give it, or use list.");
  }
  return listResponses(view, selection, given);
}

function select(view, { since, rating, area, type, triage, sentiment, severity, tag, note }) {
  const params = {
    since: since && readMoment(since),
    rating: rating && [rating],
    area: area?.trim().toLowerCase(),
    type: type?.trim().toLowerCase(),
    triage: triage?.trim().toLowerCase(),
    sentiment: sentiment?.trim().toLowerCase(),
    severity: severity?.trim().toLowerCase(),
    tag: tag?.trim().toLowerCase().replace(/^#/, ""),
    note: note?.trim(),
  };
  if (triage && !TRIAGE_STATUSES.includes(params.triage)) {
    const hint = `Use: ${TRIAGE_STATUSES.join(", ")}.`;
    throw new Failure("usage", `${quoted(triage)} is not a triage status.`, hint);
  }
  const conditions = Object.keys(params).flatMap((name) =>
    params[name] ? FEEDBACK_CONDITIONS[name] : [],
  );
  const where = [view.inScope("item"), "item.status = 'active'", ...conditions].join(" AND ");
  return { params, rows: `${RESPONSE_ROWS} WHERE ${where}`, isFiltered: conditions.length > 0 };
}

async function countAreas(view, { params, rows }) {
  const sql = `SELECT area, count(*) AS count FROM ${rows} AND area IS NOT NULL GROUP BY area`;
  const counts = new Map();
  for (const { area, count } of await view.all(sql, params)) {
    for (const name of new Set(area.split(/[,;] ?/).filter(Boolean))) {
      counts.set(name, (counts.get(name) ?? 0) + count);
    }
  }
  const areas = [...counts].map(([area, count]) => ({ area, count }));
  return { areas: areas.sort((a, b) => b.count - a.count || compare(a.area, b.area)) };
}

async function listResponses(view, { params, rows }, { limit, offset }) {
  // What waits in the inbox has not been sorted yet.
  const isSorted = params.sentiment || params.severity || params.tag || params.note;
  const arrived = isSorted ? [] : await waiting(view, params);
  // Each of those may come before the page, and move it up by one.
  const skipped = Math.max(0, offset - arrived.length);
  // A response that was published as well as delivered counts once.
  const [[totals], newest, published] = await view.batch([
    [
      `SELECT count(*) AS count, count(rating) AS rated, total(rating) AS points, ${SCORES}
      FROM ${rows}`,
      params,
    ],
    [
      `SELECT ${COLUMNS} FROM ${rows} ORDER BY submitted_at DESC, item_id DESC
      LIMIT :limit OFFSET :skipped`,
      { ...params, limit: limit + offset - skipped, skipped },
    ],
    [
      "SELECT external_id FROM knowledge_items WHERE external_id IN (SELECT value FROM json_each(:tokens))",
      { tokens: arrived.map((each) => each.external_id) },
    ],
  ]);
  const known = new Set(published.map((each) => each.external_id));
  const fresh = arrived.filter((each) => !known.has(each.external_id));
  const ratings = fresh.map((each) => each.rating).filter(Boolean);
  const rated = totals.rated + ratings.length;
  // The inbox keeps no scale.
  const hasScale = totals.scales === 1 && !ratings.length;
  const byNewest = (a, b) => compare(b.submitted_at, a.submitted_at) || compare(b.id, a.id);
  return {
    items: [...newest.map(response), ...fresh].sort(byNewest).slice(offset - skipped).slice(0, limit),
    total: totals.count + fresh.length,
    // The nudge rounds a mean such as 2.675 up, as SQLite does.
    mean_rating: rated ? round((totals.points + sum(ratings)) / rated + 1e-12, 2) : null,
    stale: false,
    mean_score: hasScale ? totals.score : null,
    scale: hasScale ? [totals.low, totals.high] : null,
  };
}

async function searchResponses(view, { params, rows, isFiltered }, { query, limit }) {
  const ids =
    isFiltered && (await view.all(`SELECT item.id FROM ${rows}`, params)).map((each) => each.id);
  const { found, ...summary } = await find(
    view,
    parseQuery(query),
    { kinds: ["feedback"], ids },
    limit,
  );
  const sql = `SELECT ${COLUMNS} FROM ${RESPONSE_ROWS} WHERE item.id = :id`;
  const results = await view.batch(found.map(({ id }) => [sql, { id }]));
  return { items: results.flat().map(response), ...summary };
}

async function showResponse(view, given) {
  let found = await view.all(
    `SELECT ${COLUMNS} FROM ${RESPONSE_ROWS}
    WHERE :given != '' AND (
      external_id = :given OR item.id >= lower(:given) AND item.id < lower(:given) || '~'
    ) ORDER BY external_id IS :given DESC, item.id LIMIT 5`,
    { given },
  );
  found = found.map(response);
  if (!found.length && given) {
    const isMeant = (each) => each.external_id === given || each.id.startsWith(given.toLowerCase());
    found = (await waiting(view, {})).filter(isMeant).slice(0, 5);
  }
  const item = only(found, given);
  const [answers, attachments] = await view.batch([
    [
      `SELECT question, answer_text AS text FROM feedback_answers
      WHERE feedback_item_id = :id ORDER BY ordinal`,
      item,
    ],
    [
      `SELECT local_path AS path, media_type, byte_size, sha256 FROM attachments
      WHERE item_id = :id ORDER BY id`,
      item,
    ],
  ]);
  return { ...item, answers, attachments };
}

function only(found, given) {
  const exact = found.filter((each) => each.external_id === given);
  const meant = exact.length ? exact : found;
  if (!meant.length) {
    throw new Failure(
      "not_found",
      `No response has the id ${quoted(given)}.`,
      "Use one from a list.",
    );
  }
  if (meant.length > 1) {
    const message = `${quoted(given)} could be any of: ${meant.map((each) => each.id).join(", ")}.`;
    throw new Failure("ambiguous", message, "Give one of those ids.");
  }
  return meant[0];
}

const response = ({ scale_low: low, scale_high: high, ...row }) => ({
  ...row,
  tags: JSON.parse(row.tags),
  scale: low === null ? null : [low, high],
});
