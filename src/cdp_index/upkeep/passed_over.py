"""Which files of the working tree are not searched, and why."""

from collections import Counter, defaultdict

import apsw
import msgspec

from cdp_index.knowledge.code.names import suffix_of
from cdp_index.store.index.fresh import Index
from cdp_index.store.index.scan import indexed_paths

_MAX_SUFFIXES = 10


class PassedOver(msgspec.Struct, frozen=True):
    """The files that are not searched for one reason. `suffixes` counts the ten commonest."""

    reason: str
    files: int
    suffixes: dict[str, int]


def passed_over(index: Index, db: apsw.Connection) -> list[PassedOver]:
    """Count the files that git would track and the index left out, other than `problems`."""
    from cdp_index.knowledge.code.reasons import why_passed_over
    from cdp_index.knowledge.code.screen import Screen
    from cdp_index.knowledge.code.sources import list_own_files

    projects = index.projects(db)
    screen = Screen(index.repo, projects)
    found: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for path in set(list_own_files(index.repo)) - indexed_paths(db):
        if reason := why_passed_over(index.repo, screen, projects.owner(path), path):
            suffix = suffix_of(path)
            found[reason][f".{suffix[:20]}" if suffix else ""] += 1
    groups = [
        PassedOver(reason, counts.total(), dict(sorted(counts.items(), key=_most)[:_MAX_SUFFIXES]))
        for reason, counts in found.items()
    ]
    return sorted(groups, key=lambda group: _most((group.reason, group.files)))


def _most(counted: tuple[str, int]) -> tuple[int, str]:
    return -counted[1], counted[0]
