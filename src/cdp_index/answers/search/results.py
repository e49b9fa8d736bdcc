"""What a search takes and what it returns."""

import msgspec

from cdp_index.knowledge.memory.nearby import Note
from cdp_index.store.records.results import Mode as Mode
from cdp_index.store.repo.sections import Visibility

# How a notice says that a model was there, and failed.
MODEL_FAILED = "This search was lexical."
# How a notice opens its last part, the advice on getting a model.
NO_MODEL = "Only words were searched."


class Filters(msgspec.Struct, frozen=True):
    """Limits on a search. An item needs every tag, and any one value of each other field."""

    kinds: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    statuses: tuple[str, ...] = ()
    # A folder or file from the repository's root. If there is none, the start of a path.
    path: str | None = None
    # A timestamp: atoms that held then, and other items that are not dated later.
    as_of: str | None = None
    # If given, only these items.
    ids: tuple[str, ...] | None = None
    # The id of an item to leave out.
    without: str | None = None
    # Tests of a document's frontmatter and sidecar fields, such as year>=1966. All must hold.
    fields: tuple[str, ...] = ()
    # Timestamps, both included. An item with no date passes neither.
    since: str | None = None
    until: str | None = None


class Conflict(msgspec.Struct, frozen=True):
    """Another statement that disagrees with a hit."""

    id: str
    text: str


class Via(msgspec.Struct, frozen=True):
    """How a chain reached a hit: atom `id` introduced `name`, at step number `hops`."""

    id: str
    name: str
    hops: int


class Hit(msgspec.Struct, frozen=True, kw_only=True):
    """One item that matched. `text`, `line` and `heading` are those of its best passage."""

    id: str
    kind: str
    type: str | None
    project: str
    title: str | None
    text: str
    path: str | None
    line: int | None
    end_line: int | None = None
    heading: str | None = None
    score: float
    status: str
    freshness: str = "fresh"
    drift: tuple[str, ...] = ()
    visibility: Visibility
    tags: tuple[str, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    via: Via | None = None
    # The linked repository that it comes from, or None for this one.
    owner: str | None = None
    explanation: dict[str, float] | None = None
    # The full hash, for a commit.
    commit: str | None = None
    # When it was written or committed, if that is known.
    at: str | None = None
    # An atom's key.
    key: str | None = None
    # Newer atoms on the same subject, which may correct this one.
    later: tuple[Note, ...] = ()


def companions(hit: Hit) -> list[tuple[Conflict | Note, bool, str | None]]:
    """Return each atom that travels with a hit once: if it disputes it, and its day if later."""
    days = {note.id: note.at[:10] for note in hit.later}
    disputing = {each.id for each in hit.conflicts}
    others: list[Conflict | Note] = [
        *hit.conflicts,
        *(note for note in hit.later if note.id not in disputing),
    ]
    return [(each, each.id in disputing, days.get(each.id)) for each in others]


class SearchResult(msgspec.Struct, frozen=True):
    """Hits, best first, and how far to trust them."""

    hits: list[Hit]
    # How the hits were found: "auto" when words and vectors were both used.
    mode: Mode
    # The number of items that still wait to be embedded.
    pending: int
    # False when the hits are merely the least bad ones.
    confident: bool
    stale: bool = False
    notice: str | None = None
