// BM25 over items and their passages, and literal matches. It follows answers/search/lexical.py.

import {
  ITEM_BM25,
  ITEM_PAIR_WEIGHT,
  PASSAGE_BM25,
  PASSAGE_PAIR_WEIGHT,
  PASSAGE_SHARE,
} from "./constants.js";
import { phrase } from "./query.js";
import { greatest, isAscii, sum } from "./text.js";

const MATCHING_ITEMS = `
  knowledge_items_fts CROSS JOIN knowledge_items AS item ON item.num = knowledge_items_fts.rowid
  WHERE knowledge_items_fts MATCH :match`;
const ITEM_SCORES = `
  SELECT rowid AS num, ${ITEM_BM25} AS score FROM knowledge_items_fts
  WHERE knowledge_items_fts MATCH :match AND +rowid IN (SELECT value FROM json_each(:nums))`;
// Without the unary plus, FTS5 would start afresh for each listed passage.
const PASSAGE_SCORES = `
  SELECT passages.item_num AS num, passages.ordinal, ${PASSAGE_BM25} AS score
  FROM passages_fts CROSS JOIN passages ON passages.num = passages_fts.rowid
  WHERE passages_fts MATCH :match AND +passages_fts.rowid IN (
    SELECT num FROM passages WHERE item_num IN (SELECT value FROM json_each(:nums))
  )`;
const TEXT = `(
  coalesce(item.title, '') || char(10) || item.keywords || char(10) || coalesce(item.body, '')
)`;
// A Worker has little memory, so a literal is looked for in so many items and characters.
const ITEMS_READ_FOR_ONE = 4;
const CHARACTERS_READ = 20_000;

/** Score the `count` best items, and those of `also`: `{score, passages}` by item num. */
export async function matchWords(view, scope, query, count, also) {
  const match = query.terms.join(" OR ");
  const best = await view.all(
    `SELECT item.num, ${ITEM_BM25} AS score FROM ${MATCHING_ITEMS} AND ${scope.where}
    ORDER BY item.num IN (SELECT value FROM json_each(:also)) DESC, score DESC, item.id
    LIMIT :count`,
    { ...scope.params, match, also, count: count + also.length },
  );
  const items = new Map(best.map(({ num, score }) => [num, { score, passages: new Map() }]));
  if (!items.size) return items;
  const nums = [...items.keys()];
  const pairs = { nums, match: query.pairs.join(" OR ") };
  const [passages, itemBonuses = [], passageBonuses = []] = await view.batch([
    [PASSAGE_SCORES, { nums, match }],
    ...(pairs.match
      ? [
          [ITEM_SCORES, pairs],
          [PASSAGE_SCORES, pairs],
        ]
      : []),
  ]);
  for (const { num, ordinal, score } of passages) items.get(num).passages.set(ordinal, score);
  for (const { num, score } of itemBonuses) items.get(num).score += ITEM_PAIR_WEIGHT * score;
  for (const { num, ordinal, score } of passageBonuses) {
    const own = items.get(num).passages;
    if (own.size) own.set(ordinal, (own.get(ordinal) ?? 0) + PASSAGE_PAIR_WEIGHT * score);
  }
  blend([...items.values()]);
  return items;
}

// A short record has no passages. Tying the two scales together keeps it comparable.
function blend(items) {
  const documents = items.filter((each) => each.passages.size);
  const bestPassage = (each) => greatest([...each.passages.values()]);
  const topDocument = greatest(documents.map((each) => each.score));
  const topPassage = greatest(documents.map(bestPassage));
  for (const each of documents) {
    each.score += PASSAGE_SHARE * ((bestPassage(each) / topPassage) * topDocument - each.score);
  }
  const top = greatest(items.map((each) => each.score));
  for (const each of items) each.score /= top;
}

/** Match `literal` in any letter case, but not as part of a longer name or number. */
export function literalPattern(literal) {
  const edge = /^\d+\.\d/.test(literal) ? "(?:(?<!\\w)|(?<=\\bv))" : "(?<!\\w)";
  const before = /^[a-z0-9]/i.test(literal) ? edge : "";
  const after = /[a-z0-9]$/i.test(literal) ? "(?!\\w|[.-]\\d)" : "";
  return new RegExp(before + literal.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") + after, "iu");
}

/** Say how much of the query's literal text each item holds, from 0 to 1, by item num. */
export async function matchLiterals(view, scope, query, count) {
  const literals = query.isLiteral ? query.literals.slice(0, 1) : query.literals;
  // Words lead for documents, so they tell identifiers apart without help.
  const where = query.isLiteral ? scope.where : `${scope.where} AND item.kind != 'document'`;
  const sql = `
    SELECT item.num,
      substr(${TEXT}, max(instr(lower(${TEXT}), :needle) - 3, 1), ${CHARACTERS_READ}) AS text
    FROM (
      SELECT item.num, ${ITEM_BM25} AS score
      FROM ${MATCHING_ITEMS} AND ${where} AND instr(lower(${TEXT}), :needle)
      ORDER BY score DESC, item.id LIMIT ${ITEMS_READ_FOR_ONE * count}
    ) AS best CROSS JOIN knowledge_items AS item ON item.num = best.num
    ORDER BY best.score DESC, item.id`;
  const results = await view.batch(
    literals.map((each) => [sql, { ...scope.params, match: phrase(each), needle: needle(each) }]),
  );
  const shares = new Map();
  results.forEach((rows, at) => {
    const pattern = literalPattern(literals[at]);
    const alone = new RegExp(`(?<![\\p{L}\\p{N}_]-)${pattern.source}(?!-[\\p{L}\\p{N}_])`, "iu");
    for (const { num, text } of rows.filter((row) => pattern.test(row.text)).slice(0, count)) {
      shares.set(num, (shares.get(num) ?? 0) + (alone.test(text) ? 1 : 0.5) / literals.length);
    }
  });
  return shares;
}

// SQLite lowers only ASCII, so it cannot look for a literal that has other cased letters.
function needle(literal) {
  const isPlain = [...literal].every(
    (each) => isAscii(each) || each.toLowerCase() === each.toUpperCase(),
  );
  return isPlain ? literal.toLowerCase() : "";
}

/** Return the share of the query that each candidate holds, with rare words counting for more. */
export async function coverages(view, query, candidates) {
  const sql = `
    SELECT
      (SELECT count(*) FROM knowledge_items) AS items,
      (SELECT count(*) FROM knowledge_items_fts WHERE knowledge_items_fts MATCH value) AS holders,
      EXISTS (SELECT 1 FROM knowledge_items_fts WHERE knowledge_items_fts MATCH value
              AND rowid = CAST(:num AS INTEGER)) AS in_item,
      :ordinal IS NULL OR EXISTS (
        SELECT 1 FROM passages_fts WHERE passages_fts MATCH value
        AND rowid = (SELECT num FROM passages WHERE item_num = :num AND ordinal = :ordinal)
      ) AS in_passage
    FROM json_each(:terms)`;
  const { terms } = query;
  const results = await view.batch(
    candidates.map(({ num, ordinal }) => [sql, { terms, num, ordinal }]),
  );
  const weight = (row) => Math.log(1 + (row.items + 1) / (row.holders + 1));
  const held = (row) => (weight(row) * row.in_item * (1 + row.in_passage)) / 2;
  return results.map((rows) => sum(rows.map(held)) / sum(rows.map(weight)));
}
