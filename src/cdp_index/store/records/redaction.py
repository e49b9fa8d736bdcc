"""Taking personal details and secrets out of text that someone else wrote.

A cheap test guards each pattern, and no pattern goes back over a run, so time is linear.
"""

import re
from collections.abc import Iterable, Iterator

from cdp_index.store.records.numerals import find_numerals
from cdp_index.store.records.secrets import Found, find_secrets

_EMAIL = re.compile(
    r"(?<![\w.+%-])(?:[^\W\d]')?[\w.+%-]++(?:[@＠]| ?[\[(]at[\])] ?)"
    r"(?:[\w-]{1,63}+\.){1,8}[^\W\d_]{2,63}"
)
_ADDRESS = re.compile(r"(?<![^\s<>\"])[^\s<>\"/?#]*+[/?#][^\s<>\"]*+")
_HOST = re.compile(r"://|\w\.[a-z]{2,24}(?:[/:]|\Z)")
_GENERATED = re.compile(r"(?a)(?<![\w-])(?=[A-Za-z_-]*+\d)(?=[\w-]*?[A-Za-z0-9]{12})[\w-]{24,}+")
_DIGIT = re.compile(r"\d")
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_WORD = re.compile(r"[^\W\d_]{2,}")
# A value such as "pro", "iOS" or "free trial" says nothing of who wrote it.
_ORDINARY = re.compile(r"[A-Z]?[a-z]{1,10}(?: [a-z]{1,10})?|[A-Za-z]{1,4}|[a-z]{2}[-_]\w\w|.{,3}")
_NOT_NAMES = re.compile(
    "n/?a|no|none|nope|not|yes|me|my|the|and|of|to|is|it|in|on|at|am|mrs?|ms|dr|de|der|la|le|van"
    "|von|da|di|anonymous|unknown|test|user|admin|info|hello|mail|contact|support|sales|team"
    "|billing|office|help|inc|ltd"
)
_ALSO_WORDS = re.compile(
    "will|may|mark|bill|page|max|grant|hope|rose|art|long|young|white|black|brown|green|day|an|do"
    "|he|so|price|rich|case|love|best|good|new|read|field|post|key|low|short|strong"
)
_MAX_TERM = 300


class Author:
    """What is known of who wrote a text, to be removed wherever it recurs."""

    def __init__(
        self, names: Iterable[str] = (), contacts: Iterable[str] = (), hidden: Iterable[str] = ()
    ) -> None:
        # By lower-case spelling: whether it counts only when capitalised.
        self.terms: dict[str, bool] = {}
        self.phones: set[str] = set()
        for value in hidden:
            if not _ORDINARY.fullmatch(value):
                self._add(value)
        for value in contacts:
            self._add(value)
        for value in names:
            self._add(value)
            for part in _WORD.findall(value)[:6]:
                self._add(part)

    def _add(self, value: str) -> None:
        term = value.strip().lower()
        if not 2 <= len(term) <= _MAX_TERM or _NOT_NAMES.fullmatch(term):
            return
        if "@" in term[1:]:
            local = term.partition("@")[0]
            if not local.isalpha() and len(local) > 3:
                self.terms[local] = False
            for part in _WORD.findall(local):
                if len(part) > 2 and not _NOT_NAMES.fullmatch(part):
                    self.terms.setdefault(part, True)
        elif term[-1].isdigit():
            if len(term) < 4:
                return
            if len(digits := re.sub(r"\D", "", term)) >= 7:
                self.phones.add(digits[-7:])
        self.terms[term] = bool(_ALSO_WORDS.fullmatch(term))


def redact(text: str, author: Author | None = None) -> str:
    """Return `text` with each detail replaced by its kind, such as `[email]`."""
    if "\0" in text or not text.isascii():
        text = _UNSTORABLE.sub("\ufffd", text)
    found = [each._replace(kind="secret") for each in find_secrets(text)]
    if "@" in text or "＠" in text or "at]" in text or "at)" in text:
        found += (Found("email", *match.span()) for match in _EMAIL.finditer(text))
    if "/" in text or "=" in text:
        found += _in_addresses(text)
    if _has_digit(text):
        found += find_numerals(text, author.phones if author else ())
    if author and author.terms:
        # The one letter whose lower case is longer would shift every offset.
        lower = text.replace("İ", "i").lower()
        for term in author.terms:
            if term in lower:
                found += _recurrences(text, lower, term, author.terms[term])
    return _replaced(text, found) if found else text


def emails_in(text: str) -> list[str]:
    """Return every email address in `text`."""
    return _EMAIL.findall(text) if "@" in text else []


def _has_digit(text: str) -> bool:
    if text.isascii():
        # Several times faster than the pattern.
        return len(text.encode().translate(None, b"0123456789")) < len(text)
    return bool(_DIGIT.search(text))


def _in_addresses(text: str) -> Iterator[Found]:
    for match in _ADDRESS.finditer(text):
        address, start = match[0].rstrip(".,;:!?)]'*`"), match.start()
        path = re.split(r"[?#]|;(?=\w{1,30}=)", address, maxsplit=1)[0]
        rest, has_host = address[len(path) :], bool(_HOST.search(path))
        if "=" in rest or (has_host and ("?" in rest or _GENERATED.search(rest))):
            yield Found("query", start + len(path) + 1, start + len(address))
        for token in _GENERATED.finditer(path) if has_host else ():
            yield Found("secret", start + token.start(), start + token.end())


def _recurrences(text: str, lower: str, term: str, needs_capital: bool) -> Iterator[Found]:
    start = lower.find(term)
    while start >= 0:
        end = start + len(term)
        is_inside = _joins(lower[start - 1 : start]) or _joins(lower[end : end + 1])
        if not is_inside and (text[start].isupper() or not needs_capital):
            yield Found("contact", start, end)
        start = lower.find(term, start + 1 if is_inside else end)


def _joins(character: str) -> bool:
    # Scripts from Thai onwards mostly put no space between words.
    return character.isalnum() and (character < "\u0e00" or "\u1e00" <= character < "\u2000")


def _replaced(text: str, found: list[Found]) -> str:
    parts, done = [], 0
    for each in sorted(found, key=lambda each: (each.start, -each.end)):
        if each.start >= done:
            parts += [text[done : each.start], f"[{each.kind}]"]
        done = max(done, each.end)
    return "".join(parts) + text[done:]
