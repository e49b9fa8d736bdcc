"""Taking personal details and secrets out of text that someone else wrote.

A cheap test guards each pattern, and no pattern goes back over a run, so time is linear.
"""

import re
from collections.abc import Iterable, Iterator

from cdp_index.store.records.numerals import find_numerals
from cdp_index.store.records.redaction_prose import find_stated
from cdp_index.store.records.redaction_words import COMMON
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
# Nor does a version, "iOS 17.4", or a page whose path holds no id.
_PRODUCT_FACT = re.compile(
    r"(?:[A-Za-z]{1,12} ){0,2}v?\d{1,4}(?:\.\d{1,6}){1,3}(?:[-+ ]\(?[\w.]{1,20}\)?)?"
    r"|[A-Za-z]{1,12} \d{1,3}|(?!.*/(?:u|users?|profiles?|people|members?)/)(?:/[a-z_-]{1,30})+/?"
)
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
_MARK = re.compile(
    r"\[(email|phone|card|ip|query|secret|contact|name|address|handle|profile|iban|identity"
    r"|birthdate|masked)\]| \[(cut)\]\Z"
)
_NUMERAL = r"[\W\da-fA-F]{1,60}"
# What a mark can have replaced. For the other marks that is a few words.
_REPLACED = {
    "phone": _NUMERAL, "card": _NUMERAL, "ip": _NUMERAL, "query": r"\S+", "handle": r"\S+",
    "profile": r"\S+", "email": r"(?i)\S+(?: \W?(?:at|dot)\W? ?\S+)*+", "masked": r"(?s).+",
    "secret": r"(?s)-----.+|\S+(?: \S+){0,3}", "cut": r"(?s).+", "address": r"(?s).{1,200}",
}  # fmt: skip


class Author:
    """What is known of who wrote a text, to be removed wherever it recurs."""

    def __init__(
        self,
        names: Iterable[str] = (),
        contacts: Iterable[str] = (),
        hidden: Iterable[str] = (),
        screen_names: Iterable[str] = (),
    ) -> None:
        # By lower-case spelling: whether it counts only when capitalised.
        self.terms: dict[str, bool] = {}
        self.phones: set[str] = set()
        for value in hidden:
            if not _ORDINARY.fullmatch(value) and not _is_product_fact(value):
                self._add(value)
        for value in contacts:
            self._add(value)
        for value in names:
            self._add_name(value, is_made_up=False)
        for value in screen_names:
            self._add_name(value, is_made_up=True)

    def _add_name(self, name: str, *, is_made_up: bool) -> None:
        parts = _WORD.findall(name)[:6]
        everyday = [part.lower() in COMMON for part in parts]
        self._add(name, (is_made_up and name.isalpha()) or (len(parts) > 1 and all(everyday)))
        # "Acme Music Fan" is a phrase, and none of its words is a name.
        if not (is_made_up and any(everyday)):
            for part in parts:
                self._add(part, is_made_up or any(everyday))

    def _add(self, value: str, needs_capital: bool = False) -> None:
        term = value.strip().lower()
        if not 2 <= len(term) <= _MAX_TERM or term in COMMON or _NOT_NAMES.fullmatch(term):
            return
        if "@" in term[1:]:
            local = term.partition("@")[0]
            if not local.isalpha() and len(local) > 3:
                self.terms[local] = False
            for part in _WORD.findall(local):
                if len(part) > 2 and part not in COMMON and not _NOT_NAMES.fullmatch(part):
                    self.terms.setdefault(part, True)
        elif term[-1].isdigit():
            if len(term) < 4:
                return
            if len(digits := re.sub(r"\D", "", term)) >= 7:
                self.phones.add(digits[-7:])
        needs_capital = needs_capital and self.terms.get(term, True) and term[0].islower()
        self.terms[term] = needs_capital or bool(_ALSO_WORDS.fullmatch(term))


def redact(text: str, author: Author | None = None, *, prose: bool = False) -> str:
    """Return `text` with each detail replaced by its kind, such as `[email]`.

    `prose` is what a person wrote, unlike a label, and also loses what its sentences state.
    """
    if "\0" in text or not text.isascii():
        text = _UNSTORABLE.sub("\ufffd", text)
    found = [each._replace(kind="secret") for each in find_secrets(text)]
    if "@" in text or "＠" in text or "at]" in text or "at)" in text:
        found += (Found("email", *match.span()) for match in _EMAIL.finditer(text))
    if "/" in text or "=" in text:
        found += _in_addresses(text)
    has_digit = _has_digit(text)
    if prose:
        found += find_stated(text, has_digit)
    if has_digit:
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


def could_be_from(redacted: str, original: str) -> bool:
    """Say whether some rules, perhaps not today's, could have made `redacted` of `original`."""
    original = _UNSTORABLE.sub("\ufffd", original)
    marks = list(_MARK.finditer(redacted))
    if not marks or not original.startswith(redacted[: marks[0].start()]):
        return redacted == original
    done = marks[0].start()
    for mark, following in zip(marks, [*marks[1:], None], strict=True):
        words = redacted[mark.end() : following.start() if following else None]
        if following and words in ("", " "):
            # Nothing shows where one ends, so the next mark answers for both.
            continue
        end = original.find(words, done + 1) if following else len(original) - len(words)
        shape = _REPLACED.get(mark[1] or mark[2], r"\S+(?:\s\S+){0,8}")
        if redacted.endswith(("]", "] "), 0, mark.start()):
            shape = r"(?s).{1,300}"
        gap = original[done:end]
        is_fit = gap == mark[0] or re.fullmatch(shape, gap)
        if end <= done or not is_fit or not original.startswith(words, end):
            return False
        done = end + len(words)
    return True


def _is_product_fact(value: str) -> bool:
    return len(value) <= _MAX_TERM and bool(_PRODUCT_FACT.fullmatch(value))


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
