"""`kb.transcripts`: consent, and the index's life."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import TypeVar

import apsw
import msgspec

from cdp_index.agents.transcripts import finding
from cdp_index.agents.transcripts.catch_up import HOSTS, catch_up
from cdp_index.agents.transcripts.finding import TranscriptMessages
from cdp_index.agents.transcripts.reading import Places
from cdp_index.answers.search.query import parse_query
from cdp_index.errors import RefusedError, UsageError, require_within
from cdp_index.store.index.access import Access
from cdp_index.store.index.database import DAMAGE, connect, migrate, translating_errors
from cdp_index.store.index.loader import Problem
from cdp_index.store.index.lock import file_lock
from cdp_index.store.repo.root import private_folder
from cdp_index.store.repo.trust import transcripts_consent

T = TypeVar("T")
MAX_HITS = 100
_WAIT_SECONDS = 60


class TranscriptStatus(msgspec.Struct, frozen=True):
    """Whether transcripts are on, and how many logs and messages each host gave."""

    enabled: bool
    path: str
    logs: dict[str, int] = {}
    messages: dict[str, int] = {}
    problems: list[Problem] = []


class Transcripts:
    """What was said in this repository's agent sessions. No log is opened before `enable`."""

    def __init__(self, access: Access) -> None:
        self._repo, self._audience = access.index.repo, access.audience
        self._path = self._repo.local_dir / "transcripts.sqlite"

    @property
    def enabled(self) -> bool:
        """Whether this user has turned transcripts on for this repository."""
        return self._consent.is_file()

    def enable(self) -> TranscriptStatus:
        """Record this user's consent, and index the logs."""
        self._require_owner()
        with translating_errors(self._consent):
            private_folder(self._consent.parent)
            self._consent.touch()
        return self.status()

    def disable(self) -> TranscriptStatus:
        """Withdraw consent and delete the index. The hosts' own logs are left alone."""
        self._require_owner()
        with translating_errors(self._path):
            self._consent.unlink(missing_ok=True)
            if self._path.parent.is_dir():
                with self._lock():
                    self._delete()
        return self.status()

    def status(self) -> TranscriptStatus:
        """Count what is indexed, and name what could not be read."""
        self._require_owner()
        if not self.enabled:
            return TranscriptStatus(False, str(self._path))
        rows, problems = self._read(
            lambda db: list(
                db.execute(
                    "SELECT host, count(DISTINCT log_id), count(*) FROM messages"
                    " JOIN logs ON logs.id = log_id GROUP BY host ORDER BY host"
                )
            )
        )
        logs, messages = ({row[0]: row[at] for row in rows} for at in (1, 2))
        return TranscriptStatus(True, str(self._path), logs, messages, problems)

    def search(
        self, query: str, limit: int = 10, *, host: str | None = None, role: str | None = None
    ) -> TranscriptMessages:
        """Find the messages that best fit `query`. Any text is a valid query.

        :param query: The words to look for.
        :param limit: The most messages to return, up to 100.
        :param host: Only the logs of this agent host.
        :param role: Only what the `user` or the `assistant` said.

        Example::

            found = kb.transcripts.search("retry policy", role="user")
        """
        require_within("limit", limit, 1, MAX_HITS)
        for given, known in ((host, [each.name for each in HOSTS]), (role, ["user", "assistant"])):
            if given is not None and given not in known:
                raise UsageError(f"Cannot filter by {given!r}.", f"Use: {', '.join(known)}.")
        parsed = parse_query(query)
        found, problems = self._read(lambda db: finding.search(db, parsed, limit, host, role))
        return TranscriptMessages(found, problems)

    def show(self, reference: str, around: int = 2) -> TranscriptMessages:
        """Return a hit and `around` messages on each side. Without `:LINE`, the whole log.

        :param reference: A hit's reference, as `search` gives it.
        :param around: How many messages to add before and after it.
        """
        require_within("number of messages around", around, 0)
        return TranscriptMessages(*self._read(lambda db: finding.show(db, reference, around)))

    def _read(self, query: Callable[[apsw.Connection], T]) -> tuple[T, list[Problem]]:
        self._require_owner()
        self._require_consent()
        with translating_errors(self._path), self._lock():
            # Again, or a read that waited behind `disable` would bring the index back.
            self._require_consent()
            try:
                return self._caught_up(query)
            except DAMAGE:
                self._delete()
                return self._caught_up(query)

    def _caught_up(self, query: Callable[[apsw.Connection], T]) -> tuple[T, list[Problem]]:
        with closing(connect(self._path)) as db:
            db.execute("PRAGMA secure_delete = ON").fetchall()
            migrate(db, Path(__file__).with_name("migrations"))
            problems = catch_up(db, Places(self._repo)) + _skipped_lines(db)
            return query(db), problems

    def _lock(self) -> AbstractContextManager[None]:
        return file_lock(private_folder(self._path.parent) / "transcripts.lock", _WAIT_SECONDS)

    def _delete(self) -> None:
        for ending in ("-wal", "-shm", "-journal", ""):
            Path(f"{self._path}{ending}").unlink(missing_ok=True)

    @property
    def _consent(self) -> Path:
        """Beside the approvals of `trust`, where no clone, archive or restore can put it."""
        return transcripts_consent(self._repo)

    def _require_consent(self) -> None:
        if not self.enabled:
            raise RefusedError(
                "Transcripts are off for this repository.",
                "The user can turn them on with `cdp-index transcripts enable`.",
            )

    def _require_owner(self) -> None:
        if self._audience not in ("private", "restricted"):
            raise RefusedError(
                f"Transcripts are private, and this audience is {self._audience}.",
                "Use `--audience private`.",
            )


def _skipped_lines(db: apsw.Connection) -> list[Problem]:
    rows = db.execute(
        "SELECT path, first_skipped, skipped FROM logs WHERE skipped AND is_ours ORDER BY path"
    )
    return [
        Problem(
            path=path,
            line=line,
            severity="warning",
            code="skipped_lines",
            message=f"Lines that are not JSON objects, or are over 16 MB, were skipped: {count:,}.",
            hint="The rest of the log was read.",
        )
        for path, line, count in rows
    ]
