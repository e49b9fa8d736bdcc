"""Why one file of the working tree is not searched."""

from cdp_index.knowledge.code.item import unfit
from cdp_index.knowledge.code.loader import CodeLoader
from cdp_index.knowledge.code.names import may_be_code
from cdp_index.knowledge.code.screen import Screen
from cdp_index.store.index.loader import Problem
from cdp_index.store.index.reading import read_or_fault
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.root import Repository

_FAULTS = {"too_large": "too large", "not_utf8": "not UTF-8"}


def why_passed_over(
    repo: Repository, screen: Screen, owner: Project | None, path: str
) -> str | None:
    """Say why a file gave no item. None means that it will, once the index has caught up."""
    if owner is None or not owner.includes(path):
        return "excluded"
    if reason := screen(path):
        return reason
    if not may_be_code(path):
        return "other format"
    if not owner.settings.index.code:
        return "code is off"
    found = read_or_fault(repo, path, owner, CodeLoader())
    if isinstance(found, Problem):
        return _FAULTS.get(found.code, found.code)
    return unfit(path, found.text) if found else None
