"""The hashes by which atoms meet: the same wording, or the same topic."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

# Raise this with any change to what a text hashes to, here or in the detector's rules. An
# existing index then derives its atoms again.
REVISION = 5
# In `pip install -e .` the dot is an argument.
_CLOSING_STOP = re.compile(r"(?<=[^\s./\\!])[.!。]$")
# Quoted text, or a word that stands alone and is no number's unit.
_WORD = re.compile(
    r"""`[^`]{1,500}`|"[^"]{1,500}"|(?<![^\s(])(?<!\d )"""
    r"(?P<word>[^\W\d_]++(?:'[^\W\d_]++)?+)(?=[,;:.!?)]{0,3}(?: |$))"
)


def normalize(text: str) -> str:
    """Drop letter case, spacing and a closing full stop, as for a key or a title."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("’", "'")
    return " ".join(text.casefold().split()).rstrip(".!。 ") or text


def as_meant(text: str, *, strict: bool = False) -> str:
    """Drop only what cannot change a statement: spacing, a closing stop, and capitals in prose.

    Case tells 500m from 500M, -d from -D and userId from userID. With `strict`, it is kept in
    every word but the first.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("’", "'")
    text = " ".join(text.split())
    if _CLOSING_STOP.match(text, len(text) - 1):
        text = text[:-1]
    if text[1:] != text[1:].lower():
        return _WORD.sub(lambda found: _lowered(found, strict), text)
    # Most statements have one capital, and then only the first word can change.
    first = _WORD.match(text)
    return _lowered(first, strict) + text[first.end() :] if first else text


def _lowered(found: re.Match[str], strict: bool) -> str:
    word = found["word"]
    is_plain = word and (word[1:].islower() or word.isupper())
    is_free = not found.start() or not (strict or len(found[0]) == 1)
    return found[0].lower() if is_plain and is_free else found[0]


# A write asks for one text's number several times in a row.
@lru_cache(maxsize=1)
def wording(project: str, text: str) -> int:
    """Return the number that all atoms of a project with this text share."""
    return _number(f"{project}\0{as_meant(text)}")


def key_topic(project: str, key: str) -> int:
    """Return the topic of the atoms that have this key."""
    return _number(f"{project}\0key\0{normalize(key)}")


# A write asks before it is stored, and again when it is indexed.
@lru_cache(maxsize=8)
def topics(
    project: str, text: str, title: str | None, key: str | None, origins: tuple[str, ...]
) -> Mapping[int, int]:
    """Return what an atom is about, each with the value that it gives."""
    # The grammar's word lists are needed only by writes.
    from cdp_index.knowledge.memory.claims import claims

    found = {
        _number(f"{project}\0claim\0{topic}"): _number(value)
        for topic, value in claims(text).items()
    }
    named = [_number(f"{project}\0origin\0{origin}") for origin in origins]
    if title:
        named.append(_number(f"{project}\0title\0{normalize(title)}"))
    if key:
        named.append(key_topic(project, key))
    return found | dict.fromkeys(named, wording(project, text)) if named else found


def _number(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)
