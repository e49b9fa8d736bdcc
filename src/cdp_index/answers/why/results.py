"""What `why` is asked about, and what it returns."""

from typing import NamedTuple

import msgspec

from cdp_index.knowledge.memory.nearby import Note
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.sections import Visibility


class Place(msgspec.Struct, frozen=True):
    """A file, a folder or a symbol. `former_paths` are the file's earlier names."""

    path: str | None
    symbol: str | None = None
    line: int | None = None
    end_line: int | None = None
    former_paths: tuple[str, ...] = ()


class Subject(NamedTuple):
    """A place, and what the working tree says of it."""

    place: Place
    is_folder: bool = False
    # Whether the last part of its path, or of its symbol, is enough to name it.
    has_unique_path: bool = False
    has_unique_symbol: bool = False
    # The name that was asked about, if other subjects answer to it too.
    shared_name: str | None = None
    missing: bool = False
    # The first and last line, if lines were asked about.
    lines: tuple[int, int] | None = None
    # The checkout that it was read in. An export has none, and the public may not look.
    repo: Repository | None = None
    # Which of `code` and `history` the settings keep out of the index here.
    turned_off: tuple[str, ...] = ()


class WhyItem(msgspec.Struct, frozen=True, kw_only=True):
    """An atom, a document, a response, a comment (of kind `code`) or a commit.

    A document's `text` is the line that names the code. A commit's is what follows its subject.
    """

    id: str
    kind: str
    type: str | None
    title: str | None
    text: str
    path: str | None
    line: int | None
    status: str
    visibility: Visibility
    at: str | None
    # Why it was included.
    reasons: tuple[str, ...]
    freshness: str = "fresh"
    drift: tuple[str, ...] = ()
    provenance: str | None = None
    reasoning: str | None = None
    alternatives: tuple[str, ...] = ()
    superseded_by: tuple[str, ...] = ()
    end_line: int | None = None
    # A commit's full hash, and its author's name.
    commit: str | None = None
    author: str | None = None
    # An atom's key, and the newer atoms on its subject.
    key: str | None = None
    later: tuple[Note, ...] = ()


class Companion(msgspec.Struct, frozen=True):
    """A file that changed `together` times with a place, out `of` that place's small commits."""

    path: str
    together: int
    of: int


class Why(msgspec.Struct, frozen=True, kw_only=True):
    """What holds now, closest first, and what once did, newest first."""

    places: list[Place]
    items: list[WhyItem]
    history: list[WhyItem]
    omitted: int
    stale: bool = False
    notice: str | None = None
    changes_with: list[Companion] = []
