"""Counting tokens without a tokenizer, erring on the high side."""

import re

# Three letters to a token covers names in code. Letters that are rare in English start a new one,
# as vocabularies hold fewer runs with them. Every other byte is a token, which is the most that a
# byte-level tokenizer can spend on it.
_TOKEN = re.compile(rb" ?(?:[A-Za-z][a-il-pr-vy]{0,2}|[!-/:-~])|.", re.DOTALL)


def count_tokens(text: str) -> int:
    """Return an estimate on the high side. The counts of lines add up."""
    return len(_TOKEN.findall(text.encode(errors="replace")))


def cut_to(text: str, tokens: int) -> str:
    """Return the start of `text` that fits in `tokens`."""
    return b"".join(_TOKEN.findall(text.encode(errors="replace"))[:tokens]).decode(errors="ignore")
