// Choosing the passage that a hit shows. It follows answers/search/passages.py.

import {
  COMPARED,
  DECISION_PASSAGES,
  FULL_CHARS,
  LEAST_SUBSTANCE,
  MAX_HIT_CHARS,
  OUTCOME,
  OUTCOME_WEIGHT,
  PROSE_KINDS,
  SIGNPOST,
} from "./constants.js";
import { literalPattern } from "./lexical.js";

const WITH_LITERAL = `
  SELECT ordinal, text FROM passages
  WHERE item_num = :num AND :ordinal IS NOT NULL AND instr(lower(text), lower(:literal))
  ORDER BY substr('.' || heading, -length(:literal) - 1) != '.' || :literal,
    ordinal != :ordinal, ordinal LIMIT 20`;
const SURVEY = `
  SELECT EXISTS (
    SELECT 1 FROM knowledge_items_fts
    WHERE knowledge_items_fts MATCH :others AND rowid = CAST(:num AS INTEGER)
  ) AS beyond_title, (
    SELECT json_group_array(heading) FROM (
      SELECT heading FROM passages WHERE item_num = :num AND :type = 'decision'
      ORDER BY ordinal LIMIT ${DECISION_PASSAGES}
    )
  ) AS headings`;
const TEXTS = `
  SELECT ordinal, text FROM json_each(:ordinals)
  CROSS JOIN passages ON item_num = :num AND ordinal = value ORDER BY key`;
const NEAR = `
  SELECT ordinal, line, end_line, heading, text FROM passages
  WHERE item_num = :num AND ordinal BETWEEN :ordinal - 1 AND :ordinal + 1`;

/** Say whether a candidate is shown by a part of its prose, and not by a literal in it. */
export function isProse(query, each) {
  const isLiteral = query.isLiteral && each.verbatim;
  return each.ordinal !== null && PROSE_KINDS.includes(each.kind) && !isLiteral;
}

/** Return the ordinal of the passage to show for each candidate. */
export async function shownPassages(view, query, candidates) {
  const shown = new Map();
  const prose = candidates.filter((each) => isProse(query, each));
  const literal = candidates.filter((each) => query.isLiteral && each.verbatim);
  (await answering(view, query, prose)).forEach((ordinal, at) => shown.set(prose[at], ordinal));
  (await holding(view, query, literal)).forEach((ordinal, at) => shown.set(literal[at], ordinal));
  return candidates.map((each) => shown.get(each) ?? each.ordinal);
}

async function holding(view, query, candidates) {
  if (!candidates.length) return [];
  const [literal] = query.literals;
  const pattern = literalPattern(literal);
  const results = await view.batch(candidates.map((each) => [WITH_LITERAL, { ...each, literal }]));
  return results.map((rows) => rows.find((row) => pattern.test(row.text))?.ordinal);
}

async function answering(view, query, candidates) {
  if (!candidates.length) return [];
  const others = query.terms.map((term) => `(${term} NOT title: ${term})`).join(" OR ");
  const surveys = await view.batch(candidates.map((each) => [SURVEY, { ...each, others }]));
  const scored = candidates.map((each, at) => scoresOf(each, surveys[at][0]));
  const results = await view.batch(
    candidates.map(({ num }, at) => {
      const order = [...scored[at].scores].sort((a, b) => b[1] - a[1] || a[0] - b[0]);
      return [TEXTS, { num, ordinals: order.slice(0, COMPARED).map(([ordinal]) => ordinal) }];
    }),
  );
  return results.map((rows, at) => {
    const { scores, outcome } = scored[at];
    let [top, shown] = [0, undefined];
    for (const { ordinal, text } of rows) {
      const score = scores.get(ordinal) * (ordinal === outcome ? 1 : substance(text));
      if (score > top) [top, shown] = [score, ordinal];
    }
    return shown;
  });
}

function scoresOf(candidate, survey) {
  const level = Array.from({ length: COMPARED }, (_, ordinal) => [ordinal, 1]);
  const scores = new Map(survey.beyond_title ? candidate.passages : level);
  const outcome = JSON.parse(survey.headings).findIndex((each) => RegExp(OUTCOME, "i").test(each));
  if (outcome >= 0) {
    scores.set(outcome, Math.max(scores.get(outcome) ?? 0, scores.get(0) ?? 0) * OUTCOME_WEIGHT);
  }
  return { scores, outcome };
}

function substance(text) {
  const own = [...text.replace(RegExp(SIGNPOST, "gim"), "").trim()].length;
  return LEAST_SUBSTANCE + (1 - LEAST_SUBSTANCE) * Math.min(1, own / FULL_CHARS);
}

/** Return `{line, end_line, text}` of a passage with the neighbours under its heading that fit. */
export async function withItsSection(view, num, ordinal) {
  const near = new Map((await view.all(NEAR, { num, ordinal })).map((row) => [row.ordinal, row]));
  if (!near.has(ordinal)) return {};
  let { heading, line, end_line, text } = near.get(ordinal);
  for (const at of [ordinal + 1, ordinal - 1]) {
    if (near.get(at)?.heading !== heading) continue;
    const whole = { line, end_line, text };
    const [first, last] = at > ordinal ? [whole, near.get(at)] : [near.get(at), whole];
    const joined = first.text + ("\n".repeat(last.line - first.end_line) || " ") + last.text;
    if ([...joined].length <= MAX_HIT_CHARS) [line, end_line, text] = [first.line, last.end_line, joined];
  }
  return { line, end_line, text };
}
