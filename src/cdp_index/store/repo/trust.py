"""This user's consent to what a repository's tracked files ask for."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from cdp_index.errors import UntrustedError
from cdp_index.store.repo.root import Repository, config_folder, private_folder


class Request(msgspec.Struct, frozen=True):
    """Something that needs consent. Approval covers this exact `kind` and `subject`."""

    kind: str
    subject: str
    description: str


def approvals_folder(repo: Repository) -> Path:
    """Return the folder of this user's approvals for a repository and its worktrees."""
    return config_folder() / "trust" / repo.identity[:32]


def transcripts_consent(repo: Repository) -> Path:
    """Return the file whose presence says that this user turned transcripts on."""
    return config_folder() / "transcripts" / repo.identity[:32]


class Trust:
    """Approvals, kept in the user's config folder, where no clone can put them."""

    def __init__(self, repo: Repository, requests: Callable[[], Iterable[Request]]) -> None:
        self._repo, self._requests = repo, requests

    def pending(self) -> list[Request]:
        """Return what the repository asks for that has not been approved."""
        return [request for request in self._requests() if not self.allows(request)]

    def allows(self, request: Request) -> bool:
        """Internal: say whether this user approved exactly this."""
        return self._approval(request).is_file()

    def require(self, request: Request) -> None:
        """Internal: raise unless this user approved exactly this."""
        if not self.allows(request):
            raise UntrustedError(
                f"This repository wants to {request.description}, which you have not approved.",
                "Run `cdp-index trust` to review it.",
            )

    def approve(self, requests: Iterable[Request]) -> None:
        """Approve requests, for this repository and its worktrees.

        :param requests: Some or all of what `pending` returned.

        Example::

            kb.trust.approve(kb.trust.pending())
        """
        for request in requests:
            private_folder(self._folder)
            self._approval(request).write_bytes(msgspec.json.encode(request))

    def revoke(self) -> int:
        """Withdraw every approval given to this repository, and return how many there were."""
        approvals = list(self._folder.glob("*.json"))
        for approval in approvals:
            approval.unlink()
        return len(approvals)

    @property
    def _folder(self) -> Path:
        return approvals_folder(self._repo)

    def _approval(self, request: Request) -> Path:
        digest = hashlib.sha256(msgspec.json.encode((request.kind, request.subject)))
        return self._folder / f"{digest.hexdigest()}.json"
