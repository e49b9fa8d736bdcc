"""All that the reviewer of a branch should know of memory, read at one moment."""

import msgspec

from cdp_index.knowledge.memory.branch import Diff, diff
from cdp_index.knowledge.memory.conflicts import Dispute, as_dispute
from cdp_index.knowledge.memory.disputes import open_disputes
from cdp_index.knowledge.memory.drift import Drift, list_drift
from cdp_index.store.index.view import View
from cdp_index.store.repo.root import Repository


class Review(msgspec.Struct, frozen=True):
    """A branch's `diff` and `drift`, and the open `conflicts` that the diff does not have."""

    diff: Diff | None
    conflicts: list[Dispute]
    drift: list[Drift]


def review(view: View, repo: Repository, ref: str | None) -> Review:
    """Review the work done since leaving `ref`. Without one there is no diff, and all drift."""
    changes = None if ref is None else diff(view, repo, ref)
    shown = {dispute.id for dispute in changes.disputes} if changes else set()
    others = [as_dispute(view, each) for each in open_disputes(view) if each[0].id not in shown]
    return Review(changes, others, list_drift(view, repo, ref))
