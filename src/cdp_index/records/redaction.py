"""Taking personal details and secrets out of text that someone else wrote."""

import re
from collections.abc import Iterable, Iterator

from cdp_index.records.secrets import Found, find_secrets

_EMAIL = re.compile(r"(?<![\w.+%-])[\w.+%-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")
_URL_QUERY = re.compile(r"(?<=[\w/])\?[^\s=]{1,200}=[^\s)\]>\"']*")
_DIGITS = re.compile(r"\d[\d ()./-]{5,}\d")


def redact(text: str, own: Iterable[str] = ()) -> str:
    """Return `text` with each detail replaced by its kind, such as `[email]`.

    `own` holds the writer's contact answers, which are removed wherever they recur.
    """
    found = sorted([*_details(text), *_recurring(text, own)], key=lambda f: (f.start, -f.end))
    parts, done = [], 0
    for each in found:
        if each.start >= done:
            parts += [text[done : each.start], f"[{each.kind}]"]
        done = max(done, each.end)
    return "".join(parts) + text[done:]


def emails_in(text: str) -> list[str]:
    """Return every email address in `text`."""
    return _EMAIL.findall(text) if "@" in text else []


def _details(text: str) -> Iterator[Found]:
    yield from (found._replace(kind="secret") for found in find_secrets(text))
    if "@" in text:
        yield from (Found("email", *match.span()) for match in _EMAIL.finditer(text))
    if "?" in text:
        yield from (Found("query", *match.span()) for match in _URL_QUERY.finditer(text))
    if _DIGITS.search(text):
        import phonenumbers

        for match in phonenumbers.PhoneNumberMatcher(text, "US"):
            yield Found("phone", match.start, match.end)


def _recurring(text: str, own: Iterable[str]) -> Iterator[Found]:
    for value in own:
        if len(value) > 2 and value.lower() in text.lower():
            for match in re.finditer(rf"(?i)(?<!\w){re.escape(value)}(?!\w)", text):
                yield Found("contact", *match.span())
