// The spellings and made-up words that the index adds to a text. It follows store/index/terms.py.

import { DIGRAPHS, OPTIONAL_MARKS, PLAIN_LETTERS } from "./constants.js";
import { isAscii, utf8 } from "./text.js";

const OPTIONAL = new RegExp(`[${OPTIONAL_MARKS}]`, "gu");

/** Return plain spellings that the tokenizer would miss: `Größe` gives grosse and groesse. */
export function otherSpellings(text) {
  if (isAscii(text)) return [];
  const known = eachCharacter(text, asTokenized);
  const spelt = eachCharacter(text.toLowerCase(), (each) => DIGRAPHS[each] ?? each);
  return [...new Set([fold(text), fold(spelt)])].filter((each) => each !== known);
}

/** Return a made-up word for an operator or a signed name, which the tokenizer leaves whole. */
export function symbolTerm(symbol) {
  return `0q${Array.from(utf8(symbol.toLowerCase()), (byte) => byte.toString(16)).join("")}q`;
}

const eachCharacter = (text, change) => [...text].map(change).join("");
const fold = (text) => eachCharacter(text, plain).normalize();

function plain(character) {
  const lower = character.toLowerCase();
  if (PLAIN_LETTERS[lower]) return PLAIN_LETTERS[lower];
  const isInWord = /[\p{L}\p{N}\p{M}]/u.test(character);
  const pieces = isInWord ? lower.normalize("NFKD").toLowerCase() : character;
  return eachCharacter(pieces.replace(OPTIONAL, ""), (each) => PLAIN_LETTERS[each] ?? each);
}

function asTokenized(character) {
  const [base] = character.normalize("NFD");
  return (isAscii(base) ? base : character).toLowerCase();
}
