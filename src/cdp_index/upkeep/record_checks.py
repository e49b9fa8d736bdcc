"""What `check` finds in record files: broken lines, forgotten text and open conflicts."""

import os
from collections.abc import Collection, Iterator

from cdp_index.errors import BusyError
from cdp_index.knowledge.collections.items import Diagnostic
from cdp_index.knowledge.memory.disputes import open_disputes
from cdp_index.knowledge.memory.remember import settle_command
from cdp_index.store.index.access import Access
from cdp_index.store.index.scan import RecordRoot, record_roots
from cdp_index.store.index.view import View
from cdp_index.store.records.audiences import readable_by
from cdp_index.store.repo.projects import Projects
from cdp_index.upkeep.forget.atom_records import lines_about
from cdp_index.upkeep.forget.resurrected import resurrected
from cdp_index.upkeep.status import stored_problems


def check_records(
    access: Access, projects: Projects, *, conflicts: bool, changed: Collection[str] | None
) -> list[Diagnostic]:
    """Return the findings. Only a repository that has records pays for the index."""
    index = access.index
    roots = record_roots(index.repo, index.loaders, projects)
    roots = [root for root in roots if os.path.isdir(index.repo.root / root.prefix)]
    if not roots:
        return []
    private = f"{index.repo.key_of(index.repo.private_dir)}/"

    def find(view: View) -> list[Diagnostic]:
        if view.stale:
            raise BusyError("The index is still being updated.", "Try again shortly.")
        # A broken line has no level of its own, so it takes its folder's.
        levels = readable_by(view.audience)
        readable = [
            root
            for root in roots
            if ("private" if root.prefix.startswith(private) else "internal") in levels
            and root.project.slug in (view.projects or [root.project.slug])
        ]
        found = list(_faults(view, readable, changed))
        return [*found, *_conflicts(view, changed)] if conflicts else found

    found = access.read(find)
    # They are findings now, and would otherwise be told a second time.
    index.new_problems()
    return found


def _faults(
    view: View, roots: list[RecordRoot], changed: Collection[str] | None
) -> Iterator[Diagnostic]:
    # Every use of `kb.collections` imports this module, and few get this far.
    prefixes = tuple(root.prefix for root in roots)
    problems = [p for p in stored_problems(view.db) if changed is None or p.path in changed]
    # Either side of a merge may have brought the text back, so it is always this branch's work.
    for problem in (*problems, *resurrected(view.db)):
        if problem.path.startswith(prefixes):
            yield Diagnostic(
                path=problem.path, line=problem.line or 1, severity=problem.severity,
                message=problem.message, rule=problem.code.replace("_", "-"), hint=problem.hint,
            )  # fmt: skip


def _conflicts(view: View, changed: Collection[str] | None) -> Iterator[Diagnostic]:
    for sides in open_disputes(view):
        order = {side.id: number for number, side in enumerate(sides)}
        lines = [line for line in lines_about(view.db, order) if line.event.id == line.subject]
        lines = [line for line in lines if changed is None or line.path in changed]
        if first := min(lines, key=lambda line: order[line.subject], default=None):
            said = " against ".join(f'"{side.text[:200]}" ({side.id[:8]})' for side in sides[:5])
            yield Diagnostic(
                path=first.path, line=first.number, message=f"Memory disagrees: {said}.",
                rule="conflict", hint=f"To keep the first, run `{settle_command(sides[0].id)}`.",
            )  # fmt: skip
