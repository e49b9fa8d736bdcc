"""The kinds of item, each declared once with the traits that readers go by."""

from collections.abc import Callable, Mapping

import msgspec


class WordIndex(msgspec.Struct, frozen=True):
    """A pair of full-text tables: one of whole items, and one of their passages.

    BM25 reads a word's rarity and an item's length against the rest of its table. With tables
    of their own, 50,000 short commit messages do not reorder the documents.
    """

    items: str
    passages: str | None


NOTE_WORDS = WordIndex("knowledge_items_fts", "passages_fts")
CODE_WORDS = WordIndex("code_fts", "code_passages_fts")
COMMIT_WORDS = WordIndex("commits_fts", None)
WORD_INDEXES = (NOTE_WORDS, CODE_WORDS, COMMIT_WORDS)


class Kind(msgspec.Struct, frozen=True, kw_only=True):
    """What search, `show`, exports and the viewer need to know of a kind of item."""

    name: str
    # What a list of such items is called.
    label: str
    words: WordIndex = NOTE_WORDS
    # It stands for the file at its `path`, has that file's lines, and is cut into passages.
    is_file: bool = False
    # Its text is sentences under headings.
    is_prose: bool = False
    # It is an atom: it can be disputed, ended, or be a link in a chain of facts.
    is_statement: bool = False
    # Someone outside the team wrote it, so it must not pass for the team's own note.
    is_response: bool = False
    # The graph has an entity for each item.
    is_in_graph: bool = False
    # It is a part of the graph itself, and has no text of its own to quote.
    is_graph_record: bool = False
    # Exports and hosted copies hold it, unless it is held back.
    may_leave: bool = False
    # The word of the `share` setting that lets it leave the machine, if it needs one.
    shared_as: str | None = None
    # Its id is a commit's hash.
    is_commit: bool = False
    is_embedded: bool = True
    # False for a kind that a search returns only when asked for it.
    is_searched: bool = True
    # True when an item that is not active is returned only to those who ask for its status.
    hides_ended: bool = False
    # Multiplies an item's score, as does the entry for its `type`, if there is one.
    weight: float = 1.0
    type_weights: Mapping[str, float] = {}
    # Lifts its whole full-text table against the others, when it is among that table's best.
    precedence: float = 1.0
    # It is more likely than other kinds to answer a question that asks why.
    gives_reasons: bool = False

    @property
    def is_note(self) -> bool:
        """The team wrote it to be read, so it can record a decision."""
        return self.is_prose or self.is_statement


KINDS: dict[str, Kind] = {}


def declare(kind: Kind) -> Kind:
    """Make a kind known, and return it."""
    KINDS[kind.name] = kind
    return kind


def kind_of(name: str) -> Kind:
    """Return the kind of this name. One from a later release has the default traits."""
    return KINDS.get(name) or Kind(name=name, label=name.title())


def kinds_where(has_trait: Callable[[Kind], object]) -> tuple[str, ...]:
    """Return the names of the kinds that have a trait."""
    return tuple(kind.name for kind in KINDS.values() if has_trait(kind))


def kinds_sql(has_trait: Callable[[Kind], object]) -> str:
    """Return the kinds that have a trait as a SQL list, to follow `IN`.

    Call it as the query runs, since a kind can be declared after a module is imported.
    """
    return f"({', '.join(map(repr, kinds_where(has_trait)))})"


def all_of(item: str, has_trait: Callable[[Kind], object]) -> str:
    """Return a SQL condition for listing the items whose kind has a trait.

    Naming the projects lets an index pass over the other kinds, such as a long history.
    """
    projects = f"{item}.project_id IN (SELECT id FROM projects)"
    return f"{item}.kind IN {kinds_sql(has_trait)} AND {projects}"


DOCUMENT = declare(
    Kind(
        name="document",
        label="Documents",
        may_leave=True,
        is_file=True,
        is_prose=True,
        is_in_graph=True,
    )
)
MEMORY = declare(
    Kind(
        name="memory",
        label="Memory",
        may_leave=True,
        is_statement=True,
        is_in_graph=True,
        hides_ended=True,
        precedence=1.3,
    )
)
FEEDBACK = declare(
    Kind(
        name="feedback",
        label="Feedback",
        may_leave=True,
        is_response=True,
        is_in_graph=True,
        hides_ended=True,
    )
)
ENTITY = declare(Kind(name="entity", label="Entities", is_graph_record=True, is_in_graph=True))
# A hub has many, and each repeats its name.
RELATIONSHIP = declare(
    Kind(name="relationship", label="Relationships", is_graph_record=True, is_searched=False)
)
CODE = declare(
    Kind(
        name="code",
        label="Code",
        may_leave=True,
        words=CODE_WORDS,
        shared_as="code",
        is_file=True,
        is_embedded=False,
        type_weights={"data": 0.6},
    )
)
COMMIT = declare(
    Kind(
        name="commit",
        label="Commits",
        may_leave=True,
        words=COMMIT_WORDS,
        shared_as="history",
        is_commit=True,
        is_embedded=False,
        weight=0.7,
        gives_reasons=True,
        type_weights={"merge": 0.7, "minor": 0.7, "bot": 0.5},
    )
)
