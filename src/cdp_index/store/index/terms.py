"""Extra search terms for what SQLite's tokenizer would not split, not fold, or not keep."""

import re
from functools import cache, lru_cache
from itertools import filterfalse
from operator import add
from unicodedata import category, is_normalized, normalize

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul (which joins particles to its words).
UNSPACED = (
    "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3\u3005\u3041-\u3096"
    "\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
)
# Maps ASCII letters to their case and digits to "0", so that bytes.find can spot a hump.
_SHAPES = bytes(
    ord("a" if "a" <= c <= "z" else "A" if "A" <= c <= "Z" else "0" if "0" <= c <= "9" else " ")
    for c in map(chr, range(256))
)
_HUMP = re.compile(rb"A(?:(?<=aA)|(?<=[A0]A)(?=aa))")
NAME_PART = re.compile(r"[A-Z]+(?![a-z]{2})[a-z]?[0-9]*|[A-Z]?[a-z]+[0-9]*")
# Anything longer is encoded data, not a name.
_LONGEST_NAME = 64

# Accents, the vowel marks of Hebrew and Arabic, and invisible characters inside a word.
OPTIONAL_MARKS = (
    "\u00ad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640"
    "\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e4\u200c\u200d\u2060"
)
# Letters that Unicode does not take apart, and Persian or final forms that keyboards mix up.
PLAIN_LETTERS = {
    "ß": "ss", "æ": "ae", "œ": "oe", "þ": "th", "ð": "d", "đ": "d", "ħ": "h", "ı": "i", "ł": "l",
    "ø": "o", "ŧ": "t", "ς": "σ", "\u0671": "\u0627", "\u0629": "\u0647", "\u0649": "\u064a",
    "\u06cc": "\u064a", "\u06a9": "\u0643",
    # Taking these vowels of Thai and Lao apart would make nothing easier to type.
    "\u0e33": "\u0e33", "\u0eb3": "\u0eb3",
}  # fmt: skip
# How German and the Nordic languages are written on a keyboard that lacks their letters.
DIGRAPHS = {"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"}
_DIGRAPHS = str.maketrans(DIGRAPHS)

SIGN = r"[!#$%&*+\-./:<=>?@\\^|~]"
LONGEST_OPERATOR = 4
_ONLY_SIGNS = re.sub(f"(?s)(?!{SIGN}).".encode(), b" ", bytes(range(256)))
# One sign alone is punctuation, except between backticks.
_QUOTED_SIGN = re.compile(f"`({SIGN})`")
# Names that are another word without their signs: C++, g++, F#, .NET.
SIGNED_NAME = (
    r"(?<![A-Za-z0-9_])(?:[A-Za-z]+\+\+(?!\+)|[A-Za-z]#(?![A-Za-z0-9#])|\.[Nn]et(?![A-Za-z0-9]))"
    r"|\.NET(?![A-Za-z0-9])"
)
_SIGNED_NAME = re.compile(SIGNED_NAME)
_LONGEST_SIGNED_NAME = 16
# Starting at the sign is many times faster than trying each word.
_SIGNS_OF_NAMES = tuple(map(re.compile, [r"\+\+", r"#(?<=\b[A-Za-z]#)", r"\.(?:NET|[Nn]et)\b"]))
# Whatever has a symbol has one of these, and most statements have none.
_ANY_SYMBOL = re.compile(rf"[`{SIGN[1:]}(?:{SIGN}|(?<=[`#])|(?<=\.)[Nn])")


def helper_terms(text: str) -> str:
    """Return more terms by which `text` should be found.

    They are the words inside camel-case names, operators and names such as C++, plain spellings,
    and overlapping pairs of unspaced characters. The tokenizer already splits `retry_policy`.
    """
    terms = [part for name in _camel_names(text) for part in name_parts(name)]
    terms += map(symbol_term, _symbols(text))
    if text.isascii():
        return " ".join(terms)
    text = "\n".join(filterfalse(str.isascii, text.split("\n")))
    if not is_normalized("NFC", text):
        # Queries are composed, while macOS often writes kana, Hangul and accents in pieces.
        terms += [normalize("NFC", word) for word in text.split() if not is_normalized("NFC", word)]
        text = normalize("NFC", text)
    odd = set(filter(_is_respelt, set(text)))
    words = filterfalse(odd.isdisjoint, text.split() if odd else [])
    plain = " ".join(piece for word in words for piece in _respelt_pieces(word))
    return " ".join(filter(None, [*terms, *_unspaced_terms(text), plain, *_unspaced_terms(plain)]))


def fold(text: str) -> str:
    """Return `text` in lower case and plain letters: `Łódź` gives lodz, and `ﬁ` gives fi."""
    return text.lower() if text.isascii() else normalize("NFC", "".join(map(_plain, text)))


def other_spellings(text: str) -> list[str]:
    """Return plain spellings that the tokenizer would miss: `Größe` gives grosse and groesse."""
    if text.isascii():
        return []
    known = "".join(map(_as_tokenized, text))
    plain = dict.fromkeys([fold(text), fold(text.lower().translate(_DIGRAPHS))])
    return [each for each in plain if each != known]


@lru_cache(maxsize=1024)
def symbol_term(symbol: str) -> str:
    """Return a made-up word for an operator or a signed name, which the tokenizer leaves whole."""
    return f"0q{symbol.lower().encode().hex()}q"


def name_parts(name: str) -> list[str]:
    """Split an ASCII name at its humps: `parseHTTPHeader` gives parse, HTTP and Header."""
    return NAME_PART.findall(name)


def split_unspaced(text: str) -> list[str]:
    """Cut `text` so that the pieces at odd positions are its runs of unspaced script."""
    return [text] if text.isascii() else _unspaced_run().split(text)


def character_pairs(run: str) -> list[str]:
    """Return each two neighbouring characters of `run`."""
    return list(map(add, run, run[1:]))


@cache
def _unspaced_run() -> re.Pattern[str]:
    # Compiling these ranges takes milliseconds, which an ASCII query need not pay.
    return re.compile(f"([{UNSPACED}]+)")


def _unspaced_terms(text: str) -> list[str]:
    pieces, terms = split_unspaced(text), []
    for before, run, after in zip(pieces[:-1:2], pieces[1::2], pieces[2::2], strict=True):
        # A Latin word that touches a run is part of the same token, so it is set free. It may
        # end in a combining accent.
        if before and category(before[-1])[0] in "LNM":
            terms.append(before.rsplit(None, 1)[-1])
        terms += character_pairs(run)
        # With the last one added, every character starts a term and a prefix finds it.
        terms.append(run[-1])
        if after[:1].isalnum():
            terms.append(after.split(None, 1)[0])
    return terms


@cache
def _plain(character: str) -> str:
    lower = character.lower()
    if lower in PLAIN_LETTERS:
        return PLAIN_LETTERS[lower]
    # Spelt out, a sign such as ™ would join the word before it.
    pieces = normalize("NFKD", lower).lower() if category(character)[0] in "LNM" else character
    return "".join(PLAIN_LETTERS.get(c, c) for c in re.sub(f"[{OPTIONAL_MARKS}]", "", pieces))


@cache
def _as_tokenized(character: str) -> str:
    # The tokenizer takes accents off Latin letters only.
    base = normalize("NFD", character)[0]
    return (base if base.isascii() else character).lower()


@cache
def _is_respelt(character: str) -> bool:
    return bool(other_spellings(character))


@lru_cache(maxsize=20_000)
def _respelt_pieces(word: str) -> list[str]:
    # Of a line of unspaced script, only the pieces that change are repeated.
    pieces = set(split_unspaced(word.lower()))
    changed = (piece for each in other_spellings(word) for piece in split_unspaced(each))
    return [piece for piece in changed if piece and piece not in pieces]


def _symbols(text: str) -> list[str]:
    if not _ANY_SYMBOL.search(text):
        return []
    runs = set(text.encode().translate(_ONLY_SIGNS).split())
    symbols = {run.decode() for run in runs if 1 < len(run) <= LONGEST_OPERATOR}
    # The last sign may be the end of a sentence.
    symbols |= {run[:-1] for run in symbols if run[2:] and run[-1] in ".?:" and run[-1] != run[-2]}
    if "`" in text:
        symbols.update(_QUOTED_SIGN.findall(text))
    for sign in _SIGNS_OF_NAMES:
        for found in sign.finditer(text):
            start, end = max(found.start() - _LONGEST_SIGNED_NAME, 0), found.end()
            names = _SIGNED_NAME.finditer(text, start, end + 1)
            symbols.update(name[0] for name in names if name.end() == end)
    return sorted(symbols)


def _camel_names(text: str) -> list[str]:
    data = text.encode()
    shape = data.translate(_SHAPES) + b" "
    names, end = [], 0
    while hump := _HUMP.search(shape, end):
        start, end = shape.rfind(b" ", 0, hump.start()) + 1, shape.find(b" ", hump.start())
        if end - start <= _LONGEST_NAME:
            names.append(data[start:end].decode())
    return list(dict.fromkeys(names))
