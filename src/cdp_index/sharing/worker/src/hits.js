// Reading ranked places as hits. It follows answers/search/hits.py.

import { ITEM_DATE, MAX_HIT_CHARS, MAX_TAGS, MAX_TITLE_CHARS } from "./constants.js";
import { isProse, shownPassages, withItsSection } from "./passages.js";
import { cut, round } from "./text.js";

/** SQL for the tags of `item`, as a JSON array. */
export const TAGS = `(
  SELECT json_group_array(tag) FROM (SELECT tag FROM item_tags WHERE item_num = item.num ORDER BY tag)
)`;
/** SQL for the freshness of `item`. A summary needs review once one of its sources has ended. */
export const FRESHNESS = `iif(item.kind = 'memory' AND EXISTS (
  SELECT 1 FROM json_each(item.payload_json, '$.sources') AS source
  WHERE (SELECT status FROM knowledge_items WHERE id = source.value) IS NOT 'active'
), 'needs_review', 'fresh')`;

const HIT = `
  SELECT item.id, item.kind, item.type, item.project_id AS project, item.title,
    coalesce(passages.text, item.body, '') AS text, item.path,
    coalesce(passages.line, item.line) AS line, passages.end_line,
    nullif(passages.heading, '') AS heading, item.status, ${FRESHNESS} AS freshness,
    item.visibility, ${TAGS} AS tags, iif(item.kind = 'commit', item.id, NULL) AS "commit",
    ${ITEM_DATE} AS at, (SELECT key FROM atoms WHERE item_id = item.id) AS key
  FROM knowledge_items AS item
  LEFT JOIN passages ON passages.item_num = item.num AND passages.ordinal = :ordinal
  WHERE item.id = :id`;

export async function readHits(view, query, found) {
  const ordinals = await shownPassages(
    view,
    query,
    found.map((place) => place.candidate),
  );
  const results = await view.batch(found.map(({ id }, at) => [HIT, { id, ordinal: ordinals[at] }]));
  if (results[0]?.length && isProse(query, found[0].candidate)) {
    Object.assign(results[0][0], await withItsSection(view, found[0].candidate.num, ordinals[0]));
  }
  // An item that was unpublished since it was ranked has no row.
  return results.flatMap((rows, at) => rows.map((row) => hit(row, found[at])));
}

function hit(row, place) {
  return {
    ...row,
    title: row.title && cut(row.title, MAX_TITLE_CHARS),
    text: cut(row.text, MAX_HIT_CHARS),
    score: round(place.candidate.score, 6),
    drift: [],
    tags: JSON.parse(row.tags).slice(0, MAX_TAGS),
    conflicts: place.rivals.map(({ id, text }) => ({ id, text: cut(text, MAX_HIT_CHARS) })),
    later: [],
    via: null,
    owner: null,
    explanation: null,
  };
}
