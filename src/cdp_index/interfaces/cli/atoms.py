"""How atoms, and the outcome of writing one, look."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from cdp_index.interfaces.cli.frame import Invocation
from cdp_index.interfaces.cli.hits import badges
from cdp_index.interfaces.cli.terminal import (
    count,
    one_line,
    say,
    say_table,
    say_text,
    styled,
    warn,
)

if TYPE_CHECKING:
    from cdp_index import Atom, Remembered

_RELATIONS = {"duplicate": "repeats", "superseded": "replaces", "disputed": "conflicts with"}


def moment(at: str) -> str:
    """Return a stored time to the minute."""
    return f"{at[:10]} {at[11:16]}Z"


def say_atoms(atoms: Iterable["Atom"], indent: str = "") -> None:
    """Print a line for each atom."""
    for atom in atoms:
        is_guess = atom.provenance == "inferred" and not atom.confirmed_at
        say(
            indent,
            styled(atom.id, "place"),
            styled(f"  {atom.at[:10]}  {atom.type:<12}  ", "faint"),
            styled(f"{one_line(atom.title)}: " if atom.title else "", "strong"),
            one_line(atom.text),
            *badges(atom.status, atom.freshness, atom.visibility, *["inferred"] * is_guess),
            styled("".join(f" by {each}" for each in atom.superseded_by), "faint"),
        )
        for reason in atom.drift:
            say(indent, styled("  needs review: ", "warning"), one_line(reason))


def say_atom(run: Invocation, atom: "Atom") -> None:
    """Print all that is known of an atom."""
    title = styled(f"  {atom.title}" if atom.title else "", "strong")
    say(styled(atom.id, "place"), title, *badges(atom.status, atom.freshness, atom.visibility))
    say()
    say_text(atom.text)
    say()
    author = f" by {atom.by}" if atom.by else ""
    facts = [
        ("Type", atom.type),
        ("Key", atom.key),
        ("Tags", ", ".join(atom.tags)),
        ("Reasoning", atom.reasoning),
        *(("Alternative", each) for each in atom.alternatives),
        *(
            ("Evidence" if each.relation == "supports" else "Evidence against", each.target)
            for each in atom.evidence
        ),
        *(("Needs review", reason) for reason in atom.drift),
        ("Provenance", f"{atom.provenance}, confidence {atom.confidence:g}"),
        ("Recorded", f"{moment(atom.at)}{author}, in {run.place(atom.path, atom.line)}"),
        ("Confirmed", atom.confirmed_at and moment(atom.confirmed_at)),
        ("Ended", atom.ended_at and moment(atom.ended_at)),
        ("Supersedes", ", ".join(atom.supersedes)),
        ("Superseded by", ", ".join(atom.superseded_by)),
        ("Summarises", ", ".join(atom.sources)),
    ]
    say_table([styled(name, "faint"), one_line(value)] for name, value in facts if value)


def emit_write(run: Invocation, wrote: "Remembered") -> None:
    """Print what a write came to, and its warnings."""
    run.emit(wrote, _say_write)
    for warning in wrote.warnings:
        warn(warning)


def _say_write(wrote: "Remembered") -> None:
    words: str = wrote.outcome
    if replaced := sum(other.relation == "superseded" for other in wrote.related):
        # A bare "superseded" would read as the fate of the new atom.
        words = f"superseded {count(replaced, 'atom')}" if words == "superseded" else words
    outcome = styled(words, "warning" if wrote.outcome == "disputed" else "good")
    say(styled(wrote.id, "place"), "  ", outcome, *badges(wrote.visibility))
    for other in wrote.related:
        label = "already recorded"
        if other.id != wrote.id:
            label = f"{_RELATIONS[other.relation]} {other.id}"
        say(styled(f"  {label}: ", "faint"), one_line(other.text))
    if wrote.settle:
        say("If this one is right: ", styled(wrote.settle, "strong"), " (or add --both-hold)")
    if wrote.settle_similar:
        for note in wrote.similar:
            say(styled(f"  similar to {note.id} ({note.at[:10]}): ", "faint"), one_line(note.text))
        say("If this replaces one, or both hold: ", styled(wrote.settle_similar, "strong"))
