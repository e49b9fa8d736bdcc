"""How disputes and a branch's changes look to a reviewer, as text or as Markdown."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from cdp_index.interfaces.cli.atoms import say_atoms
from cdp_index.interfaces.cli.terminal import one_line, say, styled

if TYPE_CHECKING:
    from cdp_index import Atom, Diff, Dispute

_NO_CHANGE = "No change to memory."
# A zero-width space keeps a forge from reading @name as a mention, or #1 as a reference.
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "@": "@&#8203;", "#": "\\#&#8203;"}


def say_disputes(disputes: Iterable["Dispute"], indent: str = "") -> None:
    """Print the sides of each dispute, and the command that settles it."""
    for number, dispute in enumerate(disputes):
        if number:
            say()
        leads = styled(" [leads]", "good")
        say(indent, styled(dispute.id, "place"), "  ", one_line(dispute.text), leads)
        for other in dispute.conflicts:
            say(indent, styled(other.id, "place"), "  ", one_line(other.text))
        say(
            indent, styled(f"  {dispute.settle}  (or name another id, or add --both-hold)", "faint")
        )


def say_diff(diff: "Diff") -> None:
    """Print a branch's changes for a terminal."""
    groups = _groups(diff)
    for heading, atoms in groups.items():
        say(styled(heading, "strong"))
        say_atoms(atoms, indent="  ")
    if diff.disputes:
        say(styled("Disputed", "strong"))
        say_disputes(diff.disputes, indent="  ")
    elif not groups:
        say(_NO_CHANGE)


def say_markdown_diff(diff: "Diff") -> None:
    """Print a branch's changes for a pull request."""
    groups = _groups(diff)
    lines = ["## Memory"]
    for heading, atoms in groups.items():
        lines += ["", f"### {heading}", "", *map(_bullet, atoms)]
    if diff.disputes:
        lines += ["", "### Disputed", ""]
    elif not groups:
        lines += ["", _NO_CHANGE]
    for dispute in diff.disputes:
        lines.append(f"- `{dispute.id}` {_escaped(dispute.text)}")
        lines += [f"  - against `{each.id}` {_escaped(each.text)}" for each in dispute.conflicts]
    for line in lines:
        say(line)


def _groups(diff: "Diff") -> dict[str, list["Atom"]]:
    groups = {"Added": diff.added, "Superseded": diff.superseded, "Retired": diff.retired}
    return {heading: atoms for heading, atoms in groups.items() if atoms}


def _bullet(atom: "Atom") -> str:
    successors = "".join(f" → `{each}`" for each in atom.superseded_by)
    return f"- `{atom.id}` **{atom.type}** {_escaped(atom.text)}{successors}"


def _escaped(text: str) -> str:
    return re.sub(
        r"[\\`*_\[\]|~$<>&@#]|:(?=\S)|(?<=www)\.",
        lambda found: _ENTITIES.get(found[0], "\\" + found[0]),
        one_line(text),
    )
