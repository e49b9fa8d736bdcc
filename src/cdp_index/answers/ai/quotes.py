"""Preparing a source for a model, and finding the model's quotes in it."""

import re
from collections.abc import Iterator, Sequence

import msgspec

from cdp_index.store.records.secrets import masked

# A shorter quote could be found in any text, and so shows nothing.
MIN_QUOTE_CHARS = 8
MAX_QUOTE_CHARS = 2000
_MIN_EXCERPT_CHARS = 400
# "Port 80" is no quote of "Port 8080". Unspaced scripts have no such edges.
_WORD_EDGE = "(?!(?<=[A-Za-z0-9])[A-Za-z0-9])"
# A number, a character of an unspaced script, or the start of a word of four letters or more.
_STEM = r"\d+|[\u0e00-\u0eff\u3040-\ud7af]|\b[^\W\d]{4}"


class Span(msgspec.Struct, frozen=True):
    """Some text as its source spells it, and the line on which it starts."""

    text: str
    line: int

    def find(self, words: str) -> "Span | None":
        """Return the first place that has `words`, whole, in any letter case and spacing."""
        if not words.strip() or len(words) > MAX_QUOTE_CHARS:
            return None
        pattern = r"\s+".join(map(re.escape, words.split()))
        whole = f"{_WORD_EDGE}{pattern}{_WORD_EDGE}"
        found = re.search(whole, self.text) or re.search(whole, self.text, re.IGNORECASE)
        if found:
            start = self.line + self.text.count("\n", 0, found.start())
            return Span(" ".join(found[0].split()), start)
        return None

    def quoted(self, quote: str) -> "Span | None":
        """Return where `quote` is, if it is here and long enough to be evidence."""
        enough = min(MIN_QUOTE_CHARS, len(self.text.strip()))
        return self.find(quote) if len(quote.strip()) >= enough else None

    def backs(self, statement: str, quote: "Span") -> bool:
        """Say whether `statement` is about `quote`, and has its numbers from this text.

        A true quote can come with a false number, or with words that are about nothing.
        """
        if not set(re.findall(r"\d+", statement)) <= set(re.findall(r"\d+", self.text)):
            return False
        own, quoted = (set(re.findall(_STEM, each.casefold())) for each in (statement, quote.text))
        return bool(own & quoted or quote.find(statement.rstrip(".")))


def excerpts(texts: Sequence[str], room: int) -> list[str]:
    """Return the masked start of each text, so that together they about fit in `room`."""
    share = max(_MIN_EXCERPT_CHARS, room // len(texts))
    return [next(parts(masked(text), share), Span("", 1)).text for text in texts]


def parts(text: str, longest: int, line: int = 1) -> Iterator[Span]:
    """Split `text`, which starts on `line`, at the best breaks. Blank parts are left out."""
    start = 0
    while start < len(text):
        end = start + longest
        if end < len(text):
            breaks = (text.rfind(gap, end - longest // 2, end) for gap in ("\n\n", "\n", ". ", " "))
            end = next((at + 1 for at in breaks if at >= 0), end)
        part = text[start:end]
        if part.strip():
            yield Span(part, line)
        start, line = end, line + part.count("\n")
