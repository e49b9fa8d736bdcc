"""Memory as Markdown for a pull request. Users' text never starts a line, and is escaped."""

import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from cdp_index.interfaces.cli.terminal import one_line
from cdp_index.store.records.inert import clean

if TYPE_CHECKING:
    from cdp_index import Atom, Diff, Dispute, Drift, Review, Suggestion

NO_CHANGE = "No change to memory."
# GitHub drops a step's whole summary if it passes 1 MiB, and a review has seven sections.
SECTION_BYTES = 140_000
# A zero-width space keeps a forge from reading @name as a mention, or #1 as a reference.
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "@": "@&#8203;", "#": "\\#&#8203;"}
_DRIFT_HEAD = (
    "`cdp-index memory drift` shows each commit and its lines. "
    "Use `memory confirm ID` if an atom still holds, or else `revise` or `retire`.\n"
)
_PAIRS_HEAD = (
    "If the newer note replaces the older, run the command. If both hold, add `--both-hold`.\n\n"
    "| Older | Newer | Command |\n|---|---|---|"
)


def atom_groups(diff: "Diff") -> dict[str, list["Atom"]]:
    """Return the atoms that a branch changes, under their headings."""
    groups = {"Added": diff.added, "Superseded": diff.superseded, "Retired": diff.retired}
    return {heading: atoms for heading, atoms in groups.items() if atoms}


def diff_markdown(diff: "Diff", room: int = sys.maxsize) -> str:
    """Return a branch's changes, with up to `room` bytes of each sort."""
    blocks = ["## Memory"]
    for heading, atoms in atom_groups(diff).items():
        blocks += _section(heading, [_atom(atom) for atom in atoms], room)
    blocks += _section("Disputed", [_dispute(each) for each in diff.disputes], room)
    blocks += _section("Not yet judged", [_pair(each) for each in diff.unjudged], room, _PAIRS_HEAD)
    return "\n\n".join(blocks if blocks[1:] else [*blocks, NO_CHANGE])


def review_markdown(review: "Review") -> str:
    """Return a review that fits in a step's summary."""
    if review.diff:
        blocks = [diff_markdown(review.diff, SECTION_BYTES)]
    else:
        blocks = ["## Memory", "No base was compared, so this branch's changes are not listed."]
    conflicts = [_dispute(each) for each in review.conflicts]
    blocks += _section("Open conflicts", conflicts, SECTION_BYTES)
    drift = [_drift(each) for each in review.drift]
    blocks += list(_section("Drift", drift, SECTION_BYTES, _DRIFT_HEAD)) or ["No drift."]
    return "\n\n".join(blocks)


def _section(heading: str, entries: list[str], room: int, head: str = "") -> Iterator[str]:
    if not entries:
        return
    shown = []
    for entry in entries:
        if (size := len(entry.encode()) + 1) <= room:
            shown.append(entry)
            room -= size
    yield f"### {heading}"
    yield "\n".join(filter(None, [head, *shown]))
    if left_out := len(entries) - len(shown):
        yield f"{left_out:,} more did not fit. `cdp-index memory review` lists them all."


def _atom(atom: "Atom") -> str:
    successors = "".join(f" → `{each}`" for each in atom.superseded_by)
    return f"- `{atom.id}` **{atom.type}** {_escaped(atom.text)}{successors}"


def _dispute(dispute: "Dispute") -> str:
    lines = [f"- `{dispute.id}` {_escaped(dispute.text)}"]
    lines += [f"  - against `{each.id}` {_escaped(each.text)}" for each in dispute.conflicts]
    return "\n".join([*lines, f"  - to keep the first: `{dispute.settle}`"])


def _pair(pair: "Suggestion") -> str:
    older = f"**{pair.other_at[:10]}** {_escaped(pair.other_text)}"
    return f"| {older} | **{pair.at[:10]}** {_escaped(pair.text)} | `{pair.settle}` |"


def _drift(drift: "Drift") -> str:
    return f"- `{drift.id}` {_escaped(drift.text)}\n  - **{drift.cause}** {_escaped(drift.reason)}"


def _escaped(text: str) -> str:
    return re.sub(
        r"[\\`*_\[\]|~$<>&@#]|:(?=\S)|(?<=www)\.",
        lambda found: _ENTITIES.get(found[0], "\\" + found[0]),
        clean(one_line(text)),
        flags=re.IGNORECASE,
    )
