"""How an item reads in a pack. Stored text appears only in quotes, so it cannot start a line."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from cdp_index.answers.search.results import Hit, companions
from cdp_index.knowledge.memory.atoms import Atom, present_provenance
from cdp_index.store.index.kinds import CODE_WORDS, kind_of

if TYPE_CHECKING:
    from cdp_index.answers.context.files import StartingFile

_UNREMARKABLE = (None, "active", "fresh", "fact", "internal", "public", "stated", "observed")
_MAX_REASONS = 2
_HASH_CHARS = 12
_PLAIN = r"[\w./:@+-]+"
# What JSON leaves as it is, though it can break or reorder a line, hide text or close a tag.
_UNSAFE = re.compile(
    "[\x7f-\x9f\u2028-\u202e\u2066-\u2069\U000e0000-\U000e007f]|<(?=[/|]|[a-z]+[-_][a-z_-]+>)"
)


class Entry(msgspec.Struct, frozen=True):
    """A hit and its lines, which go into a pack whole or not at all."""

    hit: Hit
    text: str

    @property
    def ids(self) -> list[str]:
        """The ids of all that the lines quote."""
        return [self.hit.id, *(other.id for other, _, _ in companions(self.hit))]


def atom_entry(hit: Hit, atom: Atom) -> Entry:
    """Write out an atom with every side of its dispute, and the notes that may correct it."""
    owner = hit.owner and f"from:{hit.owner}"
    source = _source(
        hit.id, [owner, hit.type, present_provenance(atom), hit.freshness, hit.visibility]
    )
    written = _source(atom.at[:10], [atom.key and f"key:{atom.key}"])
    lines = [f"- {source} {_titled(hit.title, hit.text)} {written}\n"]
    lines += [f"  needs review: {quote(reason)}\n" for reason in hit.drift[:_MAX_REASONS]]
    for other, disputes, day in companions(hit):
        label = "disputed by" if disputes else "later"
        written = f" [{'later, ' * disputes}{day}]" if day else ""
        lines.append(f"  {label} [{other.id}] {quote(other.text)}{written}\n")
    return Entry(hit, "".join(lines))


def passage_entry(hit: Hit) -> Entry:
    """Write out a passage, or any item that is not an atom."""
    place = f"{hit.path}:{hit.line or 1}" if hit.path else hit.id
    source = _source(place, [hit.status, hit.freshness, hit.visibility])
    if kind_of(hit.kind).is_response:
        # A stranger wrote it, so it must not pass for the team's own note.
        source = _source(hit.id, [hit.kind, hit.visibility])
    if hit.commit:
        source = _source(hit.commit[:_HASH_CHARS], [hit.kind, hit.at and hit.at[:10], hit.status])
    # The place of a piece of code already has its file's name.
    title = hit.heading if kind_of(hit.kind).words == CODE_WORDS else hit.title
    title = None if title and title in hit.text else title
    return Entry(hit, f"- {source} {_titled(title, hit.text)}\n")


def file_line(file: "StartingFile") -> str:
    """Write out a file to start from."""
    return f"- {_source(f'{file.path}:{file.line}', [file.symbol])} {quote(file.reason)}\n"


def quote(text: str) -> str:
    """Return `text` as a JSON string on one line."""
    return _UNSAFE.sub(_escape, msgspec.json.encode(text).decode())


def _escape(found: re.Match[str]) -> str:
    return "\\u" + found[0].encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")


def _titled(title: str | None, text: str) -> str:
    return f"{quote(title)}: {quote(text)}" if title else quote(text)


def _source(place: str, labels: Sequence[str | None]) -> str:
    # A path and a document's status are their author's text too.
    words = [place, *(label for label in labels if label and label not in _UNREMARKABLE)]
    return f"[{' '.join(word if re.fullmatch(_PLAIN, word) else quote(word) for word in words)}]"
