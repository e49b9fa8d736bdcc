"""The commands that settle a dispute. Each names its atoms, so none ends what a page hides."""

from collections.abc import Sequence
from typing import NamedTuple

from cdp_index.answers.browse.facade import Browse
from cdp_index.knowledge.memory.atoms import Atom
from cdp_index.knowledge.memory.remember import settle_command
from cdp_index.store.records.audiences import is_tracked


class Verdict(NamedTuple):
    """`keep` ends `losers`. `retired` are those that the team shares, if it cannot see `keep`."""

    keep: Atom
    losers: Sequence[Atom]

    @property
    def retired(self) -> list[Atom]:
        shared = [each for each in self.losers if is_tracked(each.visibility)]
        return [] if is_tracked(self.keep.visibility) else shared

    @property
    def command(self) -> str:
        steps = [f"cdp-index memory retire {each.id}" for each in self.retired]
        if replaced := [each.id for each in self.losers if each not in self.retired]:
            steps.append(" ".join([settle_command(self.keep.id), *replaced]))
        return " && ".join(steps)

    @property
    def both_hold(self) -> str:
        others = (each.id for each in self.losers)
        return " ".join([settle_command(self.keep.id), *others, "--both-hold"])


def verdicts(browse: Browse, sides: Sequence[Atom]) -> list[Verdict]:
    """Return, for each side, the verdict that ends those of the others that dispute it."""
    found = []
    for side in sides:
        rivals = {each.id for each in browse.rivals(side.id)}
        found.append(Verdict(side, [each for each in sides if each.id in rivals]))
    return found


def replacing(browse: Browse, older: str, newer: str) -> Verdict:
    """Return the verdict by which a later note ends an atom."""
    atoms = {each.id: each for each in browse.atoms([older, newer])}
    return Verdict(atoms[newer], [atoms[older]])
