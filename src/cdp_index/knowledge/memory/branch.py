"""Memory as git sees it: what a branch changes, and what is not committed yet."""

from collections.abc import Collection
from contextlib import suppress

import msgspec

from cdp_index.errors import UsageError
from cdp_index.knowledge.memory.atoms import Atom, read_atoms
from cdp_index.knowledge.memory.conflicts import Dispute, Suggestion, as_dispute, as_suggestions
from cdp_index.knowledge.memory.disputes import open_disputes, sides
from cdp_index.knowledge.memory.events import STREAM
from cdp_index.knowledge.memory.fold import LOADER, fold_atom
from cdp_index.knowledge.memory.nearby import unjudged_pairs
from cdp_index.store.index.view import View
from cdp_index.store.repo.git import GitError, git_paths, run_git
from cdp_index.store.repo.root import Repository


class Diff(msgspec.Struct, frozen=True):
    """What the working tree's memory has that the merge base `base` did not."""

    base: str
    added: list[Atom]
    superseded: list[Atom]
    retired: list[Atom]
    disputes: list[Dispute]
    # The pairs that an added atom is in, and that nobody has judged.
    unjudged: list[Suggestion] = []


def diff(view: View, repo: Repository, ref: str) -> Diff:
    """Compare memory with the point where this branch left `ref`, as a pull request does."""
    base = merge_base(repo, ref)
    old = set(git_paths(repo, "ls-tree", "-r", "--name-only", base))
    touched = {
        subject: None
        for path, subject in view.db.execute(
            "SELECT path, subject FROM events WHERE stream = :stream AND NOT is_private",
            {"stream": STREAM},
        )
        if path not in old
    }
    logs = LOADER.events_of(view.db, list(touched))
    atoms = [
        atom
        for atom in read_atoms(view, list(touched))
        if view.projects is None or atom.project in view.projects
    ]
    changed: dict[str, list[Atom]] = {"active": [], "superseded": [], "retired": [], "archived": []}
    for atom in sorted(atoms, key=lambda atom: (atom.at, atom.id)):
        before = fold_atom(atom.id, [each for each in logs[atom.id] if each.path in old])
        # An atom that came and went within the branch changes nothing for its reviewer.
        if (before is not None and before.status == "active") != (atom.status == "active"):
            changed[atom.status].append(atom)
    new = {side.id for atom in changed["active"] for side in sides(view, atom.id)}
    disputes = [as_dispute(view, each) for each in open_disputes(view) if each[0].id in new]
    return Diff(
        base,
        changed["active"],
        changed["superseded"],
        changed["retired"] + changed["archived"],
        disputes,
        list(as_suggestions(view, unjudged_pairs(view, [atom.id for atom in changed["active"]]))),
    )


def merge_base(repo: Repository, ref: str) -> str:
    """Return the commit where this branch left `ref`."""
    try:
        return run_git(repo, "merge-base", "--end-of-options", ref, "HEAD").decode().strip()
    except GitError:
        if repo.git_dir is None:
            raise
        raise UsageError(
            f"{ref[:80]!r} is not a branch or commit that shares history with HEAD.",
            "Check its name. In a shallow clone, fetch more history first.",
        ) from None


def uncommitted(view: View, repo: Repository) -> int:
    """Count the shared events that are in no commit of this branch."""
    counts = dict(
        view.db.execute(
            "SELECT path, count(DISTINCT line) FROM events WHERE NOT is_private GROUP BY path"
        )
    )
    if not counts or repo.git_dir is None:
        return 0
    committed: Collection[str] = ()
    with suppress(GitError):
        committed = set(git_paths(repo, "ls-tree", "-r", "--name-only", "HEAD"))
    return sum(count for path, count in counts.items() if path not in committed)
