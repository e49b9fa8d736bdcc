// One score for each item, from its words and its status. It follows answers/search/fusion.py.

import { JUST_BELOW, LITERAL_BONUS, RETIRED, RETIRED_FACTOR } from "./constants.js";
import { matchLiterals, matchWords } from "./lexical.js";
import { greatest } from "./text.js";

const CANDIDATES = `
  SELECT item.num, item.id, item.kind, item.type, item.status,
    EXISTS (SELECT 1 FROM passages WHERE item_num = item.num) AS has_passages,
    (SELECT min(next.num) FROM documents
     JOIN knowledge_items AS next ON next.path = documents.superseded_by
     WHERE documents.item_id = item.id AND next.kind = 'document'
       AND next.num IN (SELECT value FROM json_each(:nums))) AS successor
  FROM knowledge_items AS item
  WHERE item.num IN (SELECT value FROM json_each(:nums))
  ORDER BY item.id`;

/** Return about `pool` candidates, the best first. `ordinal` is each one's best passage. */
export async function rank(view, scope, query, pool) {
  if (!query.terms.length) return [];
  const verbatim = await matchLiterals(view, scope, query, pool);
  const words = await matchWords(view, scope, query, pool, [...verbatim.keys()]);
  const rows = await view.all(CANDIDATES, { nums: [...words.keys()] });
  // When the query is one literal, each step of `verbatim` outweighs any other score.
  const bonus = verbatim.size ? (query.isLiteral ? 2 : LITERAL_BONUS) : 0;
  const candidates = rows.map((row) => {
    const { score: lexical, passages } = words.get(row.num);
    const share = verbatim.get(row.num) ?? 0;
    const score = (lexical + bonus * share) / (1 + bonus);
    const ordinal = row.has_passages ? bestPassage(passages) : null;
    return { ...row, lexical, verbatim: share, score, ordinal, passages };
  });
  lowerRetired(candidates, bonus);
  return candidates.sort((a, b) => b.score - a.score);
}

function bestPassage(scores) {
  return [...scores].sort((a, b) => b[1] - a[1] || a[0] - b[0])[0]?.[0] ?? 0;
}

// A retired item leads neither its successor nor a current item that matches as literally.
function lowerRetired(candidates, bonus) {
  const isRetired = (each) => RETIRED.includes(each.status) && each.kind !== "memory";
  const retired = candidates.filter(isRetired);
  const current = candidates.filter((each) => !isRetired(each));
  for (const each of retired) {
    const rivals = current.filter((rival) => rival.verbatim >= each.verbatim);
    const lowered = each.score - ((1 - RETIRED_FACTOR) * each.lexical) / (1 + bonus);
    const top = rivals.length ? greatest(rivals.map((rival) => rival.score)) : 1;
    each.score = Math.min(lowered, top * (JUST_BELOW + lowered / 200));
  }
  const byNum = new Map(candidates.map((each) => [each.num, each]));
  for (let each of retired) {
    const seen = new Set([each]);
    for (let next; isRetired(each) && (next = byNum.get(each.successor)) && !seen.has(next);) {
      next.score = Math.max(next.score, each.score);
      each.score = Math.min(each.score, next.score * JUST_BELOW);
      seen.add((each = next));
    }
  }
}
