"""`graph extract`: each part of each document is read once, and a run can stop anywhere."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from cdp_index.answers.ai.chat import ChatModel
from cdp_index.answers.ai.extraction import Found, find_graph, joined
from cdp_index.answers.ai.quotes import Span, parts
from cdp_index.answers.ai.readings import LOADER, STREAM, Fail, Read
from cdp_index.answers.ai.storing import stale_records, store_found
from cdp_index.errors import LimitError, ModelError, ModelOutageError, NotFoundError, UsageError
from cdp_index.knowledge.graph.commit import Commit
from cdp_index.knowledge.graph.inferred import delete_stale
from cdp_index.store.index.access import Access
from cdp_index.store.index.catch_up import Progress
from cdp_index.store.index.items import as_json, stable_id
from cdp_index.store.index.kinds import DOCUMENT
from cdp_index.store.index.view import View
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.audiences import is_tracked, readable_by, strictest
from cdp_index.store.records.checks import SensitiveError, check_record
from cdp_index.store.records.secrets import masked
from cdp_index.store.repo.models import AiSettings
from cdp_index.store.repo.sections import Visibility

# A long document is saved after this many parts, so that a killed run loses little.
_PARTS_AT_ONCE = 10


class DocumentStatus(msgspec.Struct, frozen=True):
    """How far extraction is with a document. `withheld` ones are above the model's audience."""

    id: str
    path: str
    status: Literal["done", "pending", "failed", "withheld"]
    parts_left: int = 0
    reason: str | None = None


class Extraction(msgspec.Struct, kw_only=True):
    """What this run found, and where every chosen document now stands."""

    documents: list[DocumentStatus] = []
    # The number of documents that this run asked the model about.
    read: int = 0
    entity_count: int = 0
    relationship_count: int = 0
    rejected: int = 0
    # The inferred records that have lost their source, and how many such this run deleted.
    stale: int = 0
    pruned: int = 0
    # Why the run stopped early, if it did.
    error: str | None = None
    warnings: list[str] = []


class _Document(msgspec.Struct):
    id: str
    path: str
    project: str
    visibility: Visibility
    # By digest.
    parts: dict[str, Span]
    done: set[str]
    # What the files say is done.
    stored: frozenset[str]
    failure: Fail | None

    @property
    def level(self) -> Visibility:
        """No unreviewed guess is public."""
        return strictest(self.visibility, "internal")

    def left(self) -> list[str]:
        return [digest for digest in self.parts if digest not in self.done]


class Extractor:
    """Extraction over the documents that `access` may read."""

    def __init__(self, access: Access, settings: AiSettings, paths: Sequence[str]) -> None:
        self._access, self._settings = access.outward(), settings
        self._sendable = readable_by(access.narrowed(settings.audience).audience)
        self._ids = self._access.read(lambda view: self._choose(view, paths))
        self._result = Extraction()

    def report(self) -> Extraction:
        """Return what was done so far, with each document's status."""

        def read(view: View) -> Extraction:
            documents = filter(None, (self._document(view, each) for each in self._ids))
            self._result.documents = [self._status(each) for each in documents]
            self._result.stale = len(stale_records(view))
            return self._result

        return self._access.read(read)

    def prune(self) -> None:
        """Delete the inferred records that have lost their source."""

        def write(writer: Writer) -> None:
            stale = stale_records(writer.view)
            # If the text ever comes back, it must be read again.
            for item, each in {each.item: each for each in stale}.items():
                now = self._document(writer.view, item)
                done = tuple(sorted(now.done)) if now else ()
                event = Read(**writer.header(), item=item, model=self._settings.model, parts=done)
                level = now.level if now else each.visibility
                writer.append(STREAM, writer.projects.named(each.project), level, [event])
            delete_stale(writer, stale)
            self._result.pruned = len(stale)

        self._access.write(write)

    def run(
        self, model: ChatModel, limit: int | None, *, force: bool, progress: Progress | None
    ) -> None:
        """Read up to `limit` documents. Those that failed before come last."""
        wanted = ("pending", "failed", "done") if force else ("pending", "failed")
        queue = [each for each in self.report().documents if each.status in wanted]
        queue = sorted(queue, key=lambda each: each.status == "failed")[:limit]
        for number, each in enumerate(queue, 1):
            if progress:
                progress("Extracting", number - 1, len(queue))
            try:
                self._read(model, each.id, force)
            except ModelOutageError as error:
                self._result.error = str(error)
                return
        if progress and queue:
            progress("Extracting", len(queue), len(queue))

    def _read(self, model: ChatModel, item: str, force: bool) -> None:
        document = self._access.read(lambda view: self._document(view, item))
        if document is None or document.visibility not in self._sendable:
            return
        self._result.read += 1
        if force:
            document.done.clear()
        found: dict[str, Found] = {}
        failed: dict[str, str] = {}
        try:
            for digest in document.left():
                part, tracked = document.parts[digest], is_tracked(document.level)
                try:
                    found[digest] = find_graph(model, part, self._settings, tracked=tracked)
                except ModelOutageError:
                    raise
                except ModelError as error:
                    failed[digest] = f"From line {part.line}: {error}"
                if len(found) == _PARTS_AT_ONCE:
                    saving, found = found, {}
                    self._save(document, saving, failed)
        finally:
            self._save(document, found, failed)

    def _save(self, document: _Document, found: dict[str, Found], failed: dict[str, str]) -> None:
        def write(writer: Writer) -> None:
            project, item = writer.projects.named(document.project), document.id
            check_record({"model": self._settings.model}, tracked=True)
            # Records go first: if the process dies between the two, the parts are read again.
            if refusal := self._store(Commit(writer, project), document, list(found.values())):
                failed.update(dict.fromkeys(found, refusal))
            document.done |= found.keys() - failed.keys()
            if document.done != document.stored:
                done, document.stored = tuple(sorted(document.done)), frozenset(document.done)
                read = Read(**writer.header(), item=item, model=self._settings.model, parts=done)
                writer.append(STREAM, project, document.level, [read])
            if failed:
                reason = masked(next(iter(failed.values())))
                fail = Fail(**writer.header(), item=item, parts=tuple(failed), reason=reason)
                writer.append(STREAM, project, strictest(document.level, "private"), [fail])
            self._result.warnings = list(dict.fromkeys(self._result.warnings + writer.warnings))

        if found or failed:
            self._access.write(write)

    def _store(self, commit: Commit, document: _Document, found: list[Found]) -> str | None:
        """Write and count the records, or say why this document's are refused."""
        whole = joined(found)
        try:
            store_found(commit, whole, document.level, document.id)
        except (SensitiveError, LimitError, UsageError, NotFoundError) as error:
            return error.message
        self._result.entity_count += len(whole.entities)
        self._result.relationship_count += len(whole.relationships)
        self._result.rejected += whole.rejected
        return None

    def _choose(self, view: View, paths: Sequence[str]) -> list[str]:
        rows = view.db.execute(
            "SELECT id, path FROM knowledge_items AS item"
            f" WHERE kind = :kind AND {view.in_scope('item')} ORDER BY path",
            {"kind": DOCUMENT.name},
        ).fetchall()
        repo, chosen = self._access.index.repo, set()
        for given in paths or [str(repo.root)]:
            start = repo.relative(repo.root / self._access.folder / given)
            under = {
                item for item, path in rows if start == "" or f"{path}/".startswith(f"{start}/")
            }
            if paths and (start is None or not under):
                raise NotFoundError(
                    f"No indexed document is at or under {given}.",
                    "Give a Markdown file or folder. Other documents need `share` in the settings.",
                )
            chosen |= under
        return [str(item) for item, _ in rows if item in chosen]

    def _document(self, view: View, item: str) -> _Document | None:
        row = view.db.execute(
            "SELECT path, project_id, visibility, body, line FROM knowledge_items AS item"
            f" WHERE id = :id AND {view.visible('item')}",
            {"id": item},
        ).get
        if row is None:
            return None
        path, project, visibility, body, line = row
        settings = self._settings
        tier = strictest(visibility, "internal")
        asked = as_json([tier, settings.entity_types, settings.relationship_types])
        spans = parts(masked(body), settings.input_characters, line)
        each = {stable_id(asked, span.text.strip()): span for span in spans}
        events = [logged.event for logged in LOADER.events_of(view.db, [item])[item]]
        reads = [event for event in events if isinstance(event, Read)]
        done = each.keys() & reads[-1].parts if reads else set()
        failure = events[-1] if events and isinstance(events[-1], Fail) else None
        return _Document(item, path, project, visibility, each, done, frozenset(done), failure)

    def _status(self, document: _Document) -> DocumentStatus:
        left, failure = set(document.left()), document.failure
        if document.visibility not in self._sendable:
            return DocumentStatus(document.id, document.path, "withheld")
        if failure and left.intersection(failure.parts):
            return DocumentStatus(document.id, document.path, "failed", len(left), failure.reason)
        return DocumentStatus(document.id, document.path, "pending" if left else "done", len(left))
