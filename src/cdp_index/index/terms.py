"""Extra search terms for text that SQLite's tokenizer would keep as one long word."""

import re
from functools import cache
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


def helper_terms(text: str) -> str:
    """Return the words inside camel-case names, and overlapping pairs of unspaced characters.

    The tokenizer already splits `retry_policy` and `retry-policy`.
    """
    terms = [part for name in _camel_names(text) for part in name_parts(name)]
    if not is_normalized("NFC", text):
        # Queries are composed, while macOS often writes kana, Hangul and accents in pieces.
        terms += [normalize("NFC", word) for word in text.split() if not is_normalized("NFC", word)]
        text = normalize("NFC", text)
    if not text.isascii() and len(pieces := split_unspaced(text)) > 1:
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
    return " ".join(terms)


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


def _camel_names(text: str) -> list[str]:
    data = text.encode()
    shape = data.translate(_SHAPES) + b" "
    names, end = [], 0
    while hump := _HUMP.search(shape, end):
        start, end = shape.rfind(b" ", 0, hump.start()) + 1, shape.find(b" ", hump.start())
        if end - start <= _LONGEST_NAME:
            names.append(data[start:end].decode())
    return list(dict.fromkeys(names))
