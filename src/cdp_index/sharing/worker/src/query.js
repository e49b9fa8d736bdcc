// Reading any typed text as a query, and writing it in FTS5's syntax. It follows answers/search/query.py.

import {
  LONGEST_LITERAL_WORDS,
  MAX_QUERY_CHARS,
  MAX_SYMBOLS,
  MAX_TERMS,
  NAME_PART,
  OPERATOR,
  SIGNED_NAME,
  STOP_WORDS,
  UNSPACED,
  VERSION,
} from "./constants.js";
import { Failure } from "./errors.js";
import { otherSpellings, symbolTerm } from "./terms.js";
import { isAscii } from "./text.js";

const CHUNK = /(?<!\S)(-?)["“]([^"“”]+)["”](?![\p{L}\p{N}_])|\S+/gu;
const EXCLUSION = /^-\p{L}\S+$/u;
const CODE_LIKE = /[^\p{L}\p{N}\s,'’]|[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]|\d{3}/u;
const WORD = /(?:(?!\ufe0f)[\p{L}\p{N}\p{M}])+/gu;
// Splitting on it leaves the runs of unspaced script at odd positions.
const UNSPACED_RUN = new RegExp(`([${UNSPACED}]+)`, "u");
const SYMBOLS = new RegExp(`${SIGNED_NAME}|${OPERATOR}`, "g");
const ONLY_SIGNED_NAME = new RegExp(`^(?:${SIGNED_NAME})$`);
const VERSIONS = new RegExp(VERSION, "g");
const LEADING_VERSION = new RegExp(`^${VERSION}`);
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
  const symbols = distinct(wanted.match(SYMBOLS) ?? []).slice(0, MAX_SYMBOLS);
  const telling = meaningful.length || symbols.length ? meaningful : words;
  const unique = new Map(telling.map((word) => [word.toLowerCase(), word]));
  const whole = wanted.trim().split(/\s+/).length <= LONGEST_LITERAL_WORDS && literal(wanted);
  const majors = new Set(Array.from(wanted.matchAll(VERSIONS), (each) => each[1]));
  const versions = kept.filter((chunk) => LEADING_VERSION.test(chunk));
  const terms = [...unique.values()].slice(0, MAX_TERMS).map((word) => term(word, majors));
  return {
    terms: [...terms, ...symbols.map(symbol)],
    pairs: distinct([...pairs(words, new Set(telling)), ...versions.map(phrase)]),
    required: distinct(required.map(phrase)),
    excluded: distinct(excluded.map(exclusion)),
    literals: distinct([whole, ...kept.filter(isAscii).map(literal)]).slice(0, 4),
    isLiteral: Boolean(whole),
    hasLooseWords: required.includes(""),
  };
}

/** Return an FTS5 expression for the words of `text` in a row, or "" if it has none. */
export function phrase(text) {
  const spellings = [text, ...otherSpellings(text)];
  const versions = ["$1", "v$1"].flatMap((form) =>
    spellings.map((each) => each.replace(VERSIONS, form)),
  );
  const options = distinct([...new Set([...spellings, ...versions])].map(inARow));
  return options.length > 1 ? `(${options.join(" OR ")})` : options.join("");
}

function inARow(text) {
  const parts = text.split(UNSPACED_RUN).flatMap((piece, at) => {
    const words = at % 2 ? characterPairs(piece) : wordsOf(piece);
    return words.length ? `"${words.join(" ")}"` : at % 2 ? `"${piece}"*` : [];
  });
  return parts.length ? `(${parts.join(" AND ")})` : "";
}

export function wordsOf(text) {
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

function term(word, majors) {
  const number = word.toLowerCase().replace(/^v/, "");
  if (majors.has(number)) return `("${number}" OR "v${number}")`;
  if (!isAscii(word)) return phrase(word);
  const parts = word.match(new RegExp(NAME_PART, "g")) ?? [];
  const isMixed = /[a-z]/.test(word) && /[A-Z]/.test(word);
  return parts.length > 1 && isMixed ? `("${word}" OR "${parts.join(" ")}")` : `"${word}"`;
}

// Helper terms weigh little, and nothing else stands for a symbol, so it is counted twice.
const symbol = (text) => `("${symbolTerm(text)}" OR "${symbolTerm(text)}")`;

function exclusion(text) {
  const name = text.replace(/^-/, "");
  return ONLY_SIGNED_NAME.test(name) ? symbol(name) : phrase(text);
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
  const isExact = CODE_LIKE.test(text) || UNSPACED_RUN.test(text);
  if (LEADING_VERSION.test(text)) text = text.replace(/^v/i, "");
  return isExact && phrase(text) ? text : null;
}

const distinct = (values) => [...new Set(values.filter(Boolean))].slice(0, MAX_TERMS);
