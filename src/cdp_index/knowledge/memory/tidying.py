"""Keeping memory short: summaries of a tag, and archiving state that has gone stale."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import msgspec

from cdp_index.errors import RefusedError, require_within
from cdp_index.knowledge.memory.atoms import Atom, read_atoms
from cdp_index.knowledge.memory.disputes import sides
from cdp_index.knowledge.memory.drafts import Draft
from cdp_index.knowledge.memory.events import Retire
from cdp_index.knowledge.memory.history import list_atoms
from cdp_index.knowledge.memory.remember import Remembered, remember, store
from cdp_index.store.index.access import Access
from cdp_index.store.index.view import View
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.audiences import is_tracked, strictest
from cdp_index.store.records.text import shortened
from cdp_index.store.records.times import timestamp
from cdp_index.store.repo.sections import Visibility

MAX_SOURCES = 30
_QUOTE_CHARS = 400
_ORDER = ("constraint", "decision", "architecture", "goal", "fact", "skill")


class Collected(msgspec.Struct, frozen=True):
    """The stale atoms, and whether they were archived or only listed."""

    atoms: list[Atom]
    applied: bool


class Basis(msgspec.Struct, frozen=True):
    """The atoms that a tag's summary rests on, in the order that it gives them."""

    tag: str
    atoms: list[Atom]
    disputed: set[str]
    left_out: int
    level: Visibility


def synthesize(writer: Writer, access: Access, tag: str) -> Remembered:
    """Write an atom that quotes and cites what holds under `tag`, replacing an earlier summary."""
    basis, lines = summary_basis(writer.view, tag), []
    for atom in basis.atoms:
        text = " ".join(atom.text.split())
        lines.append((shortened(text, _QUOTE_CHARS), atom))
    # Every line passed the checks, or was let through by a person, when it was first written.
    return remember(writer, access, summary_draft(basis, lines), allow_sensitive=True)


def summary_basis(view: View, tag: str) -> Basis:
    """Choose the lasting atoms with `tag` that lead their disputes."""
    tag = tag.strip().lstrip("#").lower()
    tagged = list_atoms(view, tags=[tag])
    usable = [atom for atom in tagged if atom.type != "state" and not atom.sources]
    # A summary is as guarded as its inputs, so private ones are used only when there are no others.
    shared = [atom for atom in usable if is_tracked(atom.visibility)]
    usable = shared if len(shared) > 1 else usable
    level = strictest("public", *(atom.visibility for atom in usable))
    view = msgspec.structs.replace(view, audience=level)
    disputes = {atom.id: sides(view, atom.id) for atom in usable}
    leading = [atom for atom in usable if disputes[atom.id][0].id == atom.id]
    if len(leading) < 2:
        raise RefusedError(
            f"Fewer than two lasting atoms have the tag {tag[:60]!r}.",
            "There is nothing to summarise.",
        )
    sources = sorted(leading[:MAX_SOURCES], key=lambda atom: (_ORDER.index(atom.type), atom.at))
    disputed = {atom.id for atom in sources if len(disputes[atom.id]) > 1}
    return Basis(tag, sources, disputed, len(leading) - len(sources), level)


def summary_draft(basis: Basis, statements: Sequence[tuple[str, Atom]]) -> Draft:
    """Return the summary that makes each statement and cites its atom."""
    lines = [f"Summary of {basis.tag}:"]
    for text, atom in statements:
        lines.append(f"- {text} [{atom.id}]" + " (disputed)" * (atom.id in basis.disputed))
    if basis.left_out:
        lines.append(f"Older atoms left out: {basis.left_out}.")
    return Draft(
        text="\n".join(lines),
        type="architecture",
        key=f"summary:{basis.tag}",
        tags=(basis.tag,),
        provenance="inferred",
        visibility=basis.level,
        sources=tuple(atom.id for atom in basis.atoms),
    )


def stale_state(view: View, days: int) -> list[Atom]:
    """Return the `state` atoms that no one has written or confirmed for `days`."""
    require_within("age in days", days, 0, 36_500)
    before = timestamp(datetime.now(UTC) - timedelta(days=days))
    return [
        atom for atom in list_atoms(view, type="state") if (atom.confirmed_at or atom.at) < before
    ]


def archive_stale(writer: Writer, days: int) -> list[Atom]:
    """Archive stale state. It leaves search, and stays in history."""
    atoms = stale_state(writer.view, days)
    for slug in sorted({atom.project for atom in atoms}):
        own = [atom for atom in atoms if atom.project == slug]
        events = [
            (atom.visibility, Retire(**writer.header(), atom=atom.id, status="archived"))
            for atom in own
        ]
        store(writer, writer.projects.named(slug), events)
    return read_atoms(writer.view, [atom.id for atom in atoms])
