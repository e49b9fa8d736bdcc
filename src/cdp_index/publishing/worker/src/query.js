// Reading any typed text as a query, and writing it in FTS5's syntax. It follows search/query.py.

import {
  LONGEST_LITERAL_WORDS,
  MAX_QUERY_CHARS,
  MAX_TERMS,
  NAME_PART,
  STOP_WORDS,
  UNSPACED,
} from "./constants.js";
import { Failure } from "./errors.js";
import { isAscii } from "./text.js";

const CHUNK = /(?<!\S)(-?)["“]([^"“”]+)["”](?![\p{L}\p{N}_])|\S+/gu;
const EXCLUSION = /^-\p{L}\S+$/u;
const CODE_LIKE = /[^\p{L}\p{N}\s,'’]|[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]|\d{3}/u;
const WORD = /(?:(?!\ufe0f)[\p{L}\p{N}\p{M}])+/gu;
// Splitting on it leaves the runs of unspaced script at odd positions.
const UNSPACED_RUN = new RegExp(`([${UNSPACED}]+)`, "u");
const STOPS = new Set(STOP_WORDS);

/** Read `text`, in which only `"a phrase"` and `-word` are special. */
export function parseQuery(text) {
  if ([...text].length > MAX_QUERY_CHARS) {
    const message = `A query may have ${MAX_QUERY_CHARS} characters.`;
    throw new Failure("limit", message, "Search for its most telling sentence.");
  }
  let [kept, required, excluded] = [[], [], []];
  for (const [chunk, minus, quoted] of text.normalize().replaceAll("\0", " ").matchAll(CHUNK)) {
    if (minus || EXCLUSION.test(chunk)) {
      excluded.push(quoted ?? chunk);
    } else {
      kept.push(quoted ?? chunk);
      required.push(quoted ?? "");
    }
  }
  // With nothing to exclude from, `-Wall` can only be the thing wanted.
  if (!kept.length) [kept, excluded] = [excluded, []];
  const wanted = kept.join(" ");
  const words = wordsOf(wanted);
  const isShouted = isUpper(wanted);
  const meaningful = words.filter((word) => !isStopWord(word, isShouted));
  const telling = meaningful.length ? meaningful : words;
  const unique = new Map(telling.map((word) => [word.toLowerCase(), word]));
  const whole = wanted.trim().split(/\s+/).length <= LONGEST_LITERAL_WORDS && literal(wanted);
  return {
    terms: [...unique.values()].slice(0, MAX_TERMS).map(term),
    pairs: distinct(pairs(words, new Set(telling))),
    required: distinct(required.map(phrase)),
    excluded: distinct(excluded.map(phrase)),
    literals: distinct([whole, ...kept.filter(isAscii).map(literal)]).slice(0, 4),
    isLiteral: Boolean(whole),
    hasLooseWords: required.includes(""),
  };
}

/** Return an FTS5 expression for the words of `text` in a row, or "" if it has none. */
export function phrase(text) {
  const parts = text.split(UNSPACED_RUN).flatMap((piece, at) => {
    const words = at % 2 ? characterPairs(piece) : wordsOf(piece);
    return words.length ? `"${words.join(" ")}"` : at % 2 ? `"${piece}"*` : [];
  });
  return parts.length ? `(${parts.join(" AND ")})` : "";
}

function wordsOf(text) {
  return text.split(UNSPACED_RUN).flatMap((piece, at) => {
    if (at % 2 === 0) return piece.match(WORD) ?? [];
    return [...piece].length > 1 ? characterPairs(piece) : piece;
  });
}

function characterPairs(run) {
  const characters = [...run];
  return characters.slice(1).map((second, at) => characters[at] + second);
}

const isUpper = (text) => text === text.toUpperCase() && text !== text.toLowerCase();

function isStopWord(word, isShouted) {
  const isAcronym = word.length > 1 && isUpper(word) && !isShouted;
  return STOPS.has(word.toLowerCase()) && !isAcronym;
}

function term(word) {
  if (!isAscii(word)) return phrase(word);
  const parts = word.match(new RegExp(NAME_PART, "g")) ?? [];
  const isMixed = /[a-z]/.test(word) && /[A-Z]/.test(word);
  return parts.length > 1 && isMixed ? `("${word}" OR "${parts.join(" ")}")` : `"${word}"`;
}

function pairs(words, telling) {
  return words.slice(1).map((second, at) => {
    return (
      telling.has(words[at]) && telling.has(second) && `"${words[at]} ${second}"`.toLowerCase()
    );
  });
}

// Returns `text` without a sentence's punctuation, if it looks like code or is unspaced.
function literal(text) {
  text = text.replace(/(?<![?!.,;:])[?!.,;:]+$/, "").replace(/^[`']+|(?<![`'])[`']+$/g, "");
  return (CODE_LIKE.test(text) || UNSPACED_RUN.test(text)) && phrase(text) ? text : null;
}

const distinct = (values) => [...new Set(values.filter(Boolean))].slice(0, MAX_TERMS);
