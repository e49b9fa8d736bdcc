"""What a commit's message says: its text without addresses, its type, and what it reverts."""

import re
from functools import lru_cache

from cdp_index.store.records.secrets import masked

_MOST_CLAIMS = 100

_SIGN_OFF = re.compile(
    r"^[ \t]*+(?:[\w-]{1,40}-by:|cc:|change-id:|git-svn-id:|--HG--$|(?:branch|extra|rename) : )"
    r".*\n?",
    re.IGNORECASE | re.MULTILINE,
)
# In brackets, even `<me@laptop>` is an address. Outside them, `pkg@1.2.3` and `a@2x.png` are not.
_ADDRESS = re.compile(
    r" ?<[^\s<>@]{1,100}+@[^\s<>]{1,200}+>"
    r"|(?<![\w.%+-])[\w.%+-]++(?:\[bot\])?@(?!\dx\.)(?:[\w-]++\.)+[^\W\d_]{2}[\w-]*+"
)
_BOT = re.compile(
    r"(?i:\[bot\]|(?:^|[ _-])(?:ro)?bot$|^(?:dependabot|renovate|greenkeeper|github.actions)\b)"
    r"|[a-z]Bot$"
)
# What git, a forge or a person in a hurry writes on a merge.
_MERGING = re.compile(
    r"(?i)(?:\w+: )?(?:auto(?:mated|matic)? ?)?merg(?:e|ed|ing)\b(?!.*: \S+ \S+ \S+)|\W*$"
)
_MERGE_NOTES = re.compile(
    r"(?m)^(?:#(?:\s.*)?|Conflicts:|\t\S+|(?:See merge request|Merge (?:pull request|branch)) .*)$"
)
# A label, a tag or a reference around the subject proper.
_TRIMMINGS = re.compile(
    r"^(?:\[[^]]*\] *)+|^(?!style|release|typo)[\w./-]+(?:\([^)]*\))?!?: +"
    r"|\(#\d+\)|\[(?:skip|no|ci)[^]]*\]|[.!]+$"
)
_VERSION = r"v?\d+(?:\.[\dx]+)+\S*"
_FIX = r"(?:(?:fix|correct|appl|run|ran|remov|clean|updat|improv)\w* )"
_SLIGHT = r"(?:(?:a|an|the|some|more|few|another|minor|small|little|tiny|trailing|code|\d+) )*"
_MINOR = re.compile(
    "|".join(
        [
            r"(?:\S+ ){0,4}(?:typos?|misspell\w*)\b",
            rf"{_FIX}?{_SLIGHT}(?:spelling|grammar|wording|punctuation|white ?space|indentation"
            r"|(?:re-?)?format(?:ting|ted)?|(?:coding )?style|lint(?:ing|er)?|pep-?8|cosmetics?"
            r"|nits?|tweaks?|clean-? ?ups?|black|prettier|isort|flake8|gofmt|rustfmt|clang-format)"
            r"(?: (?:fix|change|error|warning|issue|violation|tweak)\w*)?(?:$| (?:in|with) \S+$)",
            r"style(?:\([^)]*\))?:|re-?format(?:ted)? |(?:fixup|squash)! ",
            r"bump(?:ed|ing)?(?:$| .*(?:version|dep|\d\.\d))",
            r"(?:\S+ ){1,2}(?:tweaks?|auto-?update)$",
            rf"(?:(?:prepar\w+|start\w*|begin|tag\w*|for|to|new|next|releas\w+|version):? ?)*"
            rf"(?:{_VERSION}(?: \w+)?|release|version)$",
            rf"(?:updat|upgrad)\w+ (?:\S+ ){{1,3}}(?:from \S+ )?to {_VERSION}$",
            r"(?:updat|upgrad|add)\w* (?:\w+ )?(?:change ?log|changes|news|authors|readme|deps"
            r"|dependencies|requirements|copyright|translations|lock ?file)\S*(?: entry)?"
            r"(?:$| for (?:pr ?)?[#v]?\d\S*$)",
            r"update \S+\.\w+$|(?:wip|oops|minor|updates?|fix(?:es)?|\W*)$",
        ]
    )
)
# A longer body than this gives a reason, whatever the subject says.
_MOST_MINOR_WORDS = 25
_FEWEST_MERGE_WORDS = 3
_REVERTED_HASH = re.compile(r"(?i)\bthis\s+reverts\s+commit\s+([0-9a-f]{7,64})\b")
_REVERTED_MERGE = re.compile(
    r"This reverts commit ([0-9a-f]{40,64}), reversing\s+changes made to ([0-9a-f]{40,64})"
)
_REVERTED_SUBJECT = re.compile(r'(?i)(revert|reapply):? "(.+)"(?: \(#\d+\))?\.?')


def readable(raw: bytes) -> str:
    """Return a message without sign-offs, addresses or secrets."""
    text = raw.decode(errors="replace").removeprefix("\ufeff").replace("\r\n", "\n")
    subject, newline, body = text.lstrip().partition("\n")
    if ":" in body:
        text = subject + newline + _SIGN_OFF.sub("", body)
    # First, since a password in a URL is known by the @ after it.
    text = masked(text)
    return (_ADDRESS.sub("", text) if "@" in text else text).strip()


def is_garbled(raw: bytes) -> bool:
    """Say whether a message is not UTF-8."""
    return not raw.isascii() and raw.decode(errors="replace").encode() != raw


@lru_cache(maxsize=10_000)
def author_of(raw: bytes) -> str:
    """Return an author's name, which some set to their address."""
    name = re.sub(r"\S*@\S*", "", raw[:200].decode(errors="replace"))
    return " ".join(name.split()) or "unknown"


@lru_cache(maxsize=10_000)
def is_bot(name: str, address: bytes) -> bool:
    """Say whether an author is a program."""
    return bool(_BOT.search(name)) or b"[bot]@" in address


def is_bare_merge(subject: str, body: str) -> bool:
    """Say whether a merge's message tells no more than what was merged."""
    if not _MERGING.match(subject):
        return False
    said = _MERGE_NOTES.sub("", body).strip()
    # A list of the merged commits repeats what they say themselves.
    if len(said.split(None, _FEWEST_MERGE_WORDS)) < _FEWEST_MERGE_WORDS or said.startswith("* "):
        return True
    first, _, rest = said.partition("\n")
    return is_minor(first, rest)


def is_minor(subject: str, body: str) -> bool:
    """Say whether a commit is a chore, such as a typo or a version bump, with no reason given."""
    if len(body.split(None, _MOST_MINOR_WORDS)) > _MOST_MINOR_WORDS:
        return False
    return bool(_MINOR.match(_TRIMMINGS.sub("", subject.lower()).strip()))


def revert_claims(subject: str, body: str) -> list[tuple[str | None, str | None]]:
    """Return the hash and the subject, as far as they are given, of each commit that is undone."""
    if "evert" not in body and subject[:2].lower() != "re":
        return []
    if re.search(r"(?i)\bpart(?:ial(?:ly)?|ly)\b", subject.partition('"')[0]):
        return []
    hashes = [found.lower() for found in _REVERTED_HASH.findall(body)[:_MOST_CLAIMS]]
    named = _REVERTED_SUBJECT.fullmatch(subject)
    if not named:
        return [(each, None) for each in hashes]
    # A rebase or a squash leaves a hash that leads nowhere, and the subject still does.
    title = named[2] if named[1].lower() == "revert" else f'Revert "{named[2]}"'
    return [(hashes[0] if hashes else None, title), *((each, None) for each in hashes[1:])]


def reverted_merge(text: str) -> tuple[str, str] | None:
    """Return the merge that a message undoes, if any, and the parent that it goes back to."""
    found = _REVERTED_MERGE.search(text)
    return (found[1], found[2]) if found else None
