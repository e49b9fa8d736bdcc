"""Sending a checkout's new records to a branch, and bringing in the team's commits.

The uncommitted record files are the only queue. A commit joins the local branch after the remote
has taken it, so a crash or a rejection leaves nothing to undo.
"""

import random
import re
import threading
import time
from collections.abc import Callable, Iterable
from io import BytesIO

import apsw
import msgspec
from msgspec.structs import replace

from cdp_index.errors import CdpIndexError, RefusedError
from cdp_index.store.index.access import Access
from cdp_index.store.index.database import translating_errors
from cdp_index.store.index.fresh import WRITE_WAIT_SECONDS
from cdp_index.store.index.snapshots import SnapshotLoader
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.files import replace_file
from cdp_index.store.records.snapshots import Merged, Record
from cdp_index.store.records.times import timestamp
from cdp_index.store.repo.following import Follower
from cdp_index.store.repo.git import GitError

# How often to try in one round, while others keep pushing first.
ATTEMPTS = 5


class PushState(msgspec.Struct, frozen=True):
    """How the last round ended."""

    remote: str
    branch: str
    # Record files that the remote does not have yet.
    pending: int = 0
    # When the checkout and the remote last agreed.
    synced_at: str | None = None
    error: str | None = None


class Pusher:
    """Keeps a checkout and a remote branch in step. It commits record files and nothing else.

    `repair` removes forgotten text that has come back, `forgotten` gives the ids with a tombstone,
    and `stray_folders` the folders outside any project's that hold record files.
    """

    def __init__(
        self,
        access: Access,
        branch: str,
        remote: str,
        *,
        repair: Callable[[Writer], object],
        forgotten: Callable[[apsw.Connection], Iterable[str]],
        stray_folders: Callable[[apsw.Connection], Iterable[str]],
    ) -> None:
        self._repair, self._forgotten, self._stray_folders = repair, forgotten, stray_folders
        self._access, self._index, self._root = access, access.index, access.index.repo.root
        self._git = Follower(self._index.repo, remote, branch, self._index.store.folder)
        self.state = PushState(remote, branch)
        # The names that the writer gives files, from a data folder.
        names = [
            re.escape(f"{loader.name}/{loader.file_name}")
            if isinstance(loader, SnapshotLoader)
            else rf"{loader.data_folder}/\d{{4}}-\d\d/[0-9a-f]{{16}}\.ndjson"
            for loader in self._index.loaders
            if loader.data_folder
        ]
        self._record = re.compile(f"(.+)/(?:{'|'.join(names)})")
        self._turn = threading.Lock()

    def push(self) -> PushState:
        """Bring in the branch, and push what waits as one commit. A failure is in `error`."""
        with self._turn:
            try:
                with translating_errors(self._root):
                    self._round()
            except CdpIndexError as error:
                self.state = replace(self.state, error=str(error))
            else:
                self.state = replace(self.state, synced_at=timestamp(), error=None)
            return self.state

    def run(self, stop: threading.Event, seconds: float, report: Callable[[str], None]) -> None:
        """Push now, every `seconds`, and once more after `stop` is set. Report each new failure."""
        while True:
            is_last, before = stop.is_set(), self.state.error
            state = self.push()
            if state.error and (is_last or state.error != before):
                report(f"Record files not yet pushed: {state.pending}. {state.error}")
            if is_last:
                return
            stop.wait(seconds)

    def _round(self) -> None:
        try:
            tip = self._git.fetch()
        except GitError:
            self._access.write(self._waiting)
            raise
        for attempt in range(1, ATTEMPTS + 1):
            self._advance(tip)
            commit, ignored = self._access.write(self._commit)
            if commit is None:
                break
            try:
                self._git.push(commit)
            except GitError:
                # Servers that collided would otherwise collide again.
                time.sleep(random.uniform(0, 0.1 * attempt))
                before, tip = tip, self._git.fetch()
                if tip == before or attempt == ATTEMPTS:
                    raise
            else:
                self._advance(commit)
                self._access.write(self._waiting)
                break
        if ignored:
            raise RefusedError(f"Git ignores {ignored[0]}.", "Change the ignore rule.")

    def _advance(self, target: str) -> None:
        # The bare lock needs no settings, so a commit that mends broken ones can still arrive.
        try:
            with self._index.store.lock(WRITE_WAIT_SECONDS):
                self._git.advance(target, self._is_record, self._join)
        except CdpIndexError:
            self._access.write(self._waiting)
            raise

    def _commit(self, writer: Writer) -> tuple[str | None, list[str]]:
        # The team may have forgotten a record that still waits here.
        self._repair(writer)
        paths, ignored = self._waiting(writer)
        head, seen = self._git.head(), self._git.fetched()
        if head != seen:
            raise RefusedError("The checkout moved during a push.", "The next round tries again.")
        return self._git.commit(head, paths, "Update team knowledge") if paths else None, ignored

    def _waiting(self, writer: Writer) -> tuple[list[str], list[str]]:
        """Count the record files to push. Return them, and those that git ignores."""
        # A write that waited while its project moved is in a stray folder. So may be a file that
        # `forget` has deleted.
        deleted = filter(None, map(self._record.fullmatch, self._git.deleted()))
        folders = sorted(
            {project.data_dir for project in writer.projects.all}
            | set(self._stray_folders(writer.view.db))
            | {named[1] for named in deleted}
        )
        forgotten = {each.encode() for each in self._forgotten(writer.view.db)}
        paths, ignored = [], []
        for path, status in self._git.changed(folders).items():
            named = self._record.fullmatch(path)
            if not (named and named[1] in folders and self._is_record(path)):
                continue
            if status == "!!":
                ignored.append(path)
            elif status == "??" or status[0] == "A" or self._was_written(path, forgotten):
                paths.append(path)
        self.state = replace(self.state, pending=len(paths) + len(ignored))
        return paths, ignored

    def _was_written(self, path: str, forgotten: set[bytes]) -> bool:
        """Say whether a committed file's change can be ours. Only `forget` changes events."""
        if _is_snapshot(path) and (self._root / path).exists():
            return True
        ids = re.findall(rb"[0-9a-f]{8,64}", self._git.content("HEAD", path))
        return not forgotten.isdisjoint(ids)

    def _is_record(self, path: str) -> bool:
        file = self._root / path
        return bool(self._record.fullmatch(path)) and file.resolve() == file and not file.is_dir()

    def _join(self, path: str, base: bytes, theirs: bytes) -> None:
        """Give a file the lines that either side added, less those that either removed."""
        file = self._root / path
        ours = dict.fromkeys(file.read_bytes().splitlines() if file.exists() else ())
        old = set(base.splitlines())
        lines = [line for line in theirs.splitlines() if line in ours or line not in old]
        # Of two accounts of one version of a record, the team's stands.
        versions = set(map(_version, lines)) if _is_snapshot(path) else set(lines)
        added = [line for line in ours if line not in old]
        if _is_snapshot(path):
            lines += [line for line in added if _version(line) not in versions]
            lines = list(Merged(BytesIO(b"\n".join(lines)), {}, ()))
        else:
            lines += [line for line in added if line not in versions]
        if lines:
            replace_file(file, (line + b"\n" for line in lines), scratch=self._index.store.folder)
        else:
            file.unlink(missing_ok=True)


def _is_snapshot(path: str) -> bool:
    return not re.search(r"/\d{4}-\d\d/[^/]*$", path)


def _version(line: bytes) -> bytes:
    try:
        record = msgspec.json.decode(line, type=Record)
    except (ValueError, RecursionError):
        return line
    return f"{record.id} {record.updated_at}".encode()
