"""`open()` and `KnowledgeBase`: the wiring of features, providers and the index."""

import os
import threading
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec

from cdp_index.answers.search.results import Filters, Mode, SearchResult
from cdp_index.errors import CdpIndexError, RefusedError, UsageError
from cdp_index.knowledge.graph.derived.freshness import for_any_read, with_code, with_graph
from cdp_index.store.index.access import Access
from cdp_index.store.index.catch_up import Progress
from cdp_index.store.index.database import translating_errors
from cdp_index.store.index.fresh import Index
from cdp_index.store.records.arguments import output_path, several
from cdp_index.store.records.audiences import parse_level
from cdp_index.store.records.moments import Moment, read_moment
from cdp_index.store.repo.root import Repository, find_repository
from cdp_index.store.repo.trust import Request, Trust
from cdp_index.store.vectors.embedder import Embedder
from cdp_index.store.vectors.facade import Vectors
from cdp_index.wiring.loaders import LOADERS, SOURCES
from cdp_index.wiring.retrieval import Retrieval, WordsOnly
from cdp_index.wiring.unstable import Unstable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from cdp_index.agents.hosts.setup import Connected
    from cdp_index.agents.skills.facade import Skills
    from cdp_index.agents.transcripts.facade import Transcripts
    from cdp_index.agents.work.facade import Work
    from cdp_index.answers.ai.facade import Ai
    from cdp_index.answers.context.pack import Pack
    from cdp_index.answers.search.show import Shown
    from cdp_index.answers.why.gather import Why
    from cdp_index.answers.workspace.facade import Workspace
    from cdp_index.answers.workspace.peers import Peers
    from cdp_index.knowledge.analytics.facade import Analytics
    from cdp_index.knowledge.code.facade import Code
    from cdp_index.knowledge.collections.facade import Collections
    from cdp_index.knowledge.feedback.facade import Feedback
    from cdp_index.knowledge.graph.facade import Graph
    from cdp_index.knowledge.memory.facade import Memory
    from cdp_index.providers.facade import Ingest
    from cdp_index.sharing.facade import Publish
    from cdp_index.store.index.sql import Table
    from cdp_index.store.records.results import Exported
    from cdp_index.store.repo.init import Initialized
    from cdp_index.upkeep.backups import Backup, Restored
    from cdp_index.upkeep.build import BuildReport
    from cdp_index.upkeep.doctor import Diagnosis
    from cdp_index.upkeep.forget.forgetting import Forgotten
    from cdp_index.upkeep.metrics import Metrics
    from cdp_index.upkeep.status import Status

Names = str | Sequence[str] | None


def open(
    path: str | os.PathLike[str] = ".",
    project: str | None = None,
    *,
    all_projects: bool = False,
    audience: str = "private",
    embedder: Embedder | None = None,
    patience: float | None = None,
) -> "KnowledgeBase":
    """Open the knowledge base of a repository or folder. Nothing is indexed until the first read.

    :param path: Any place inside the repository or folder.
    :param project: The slug of the project to work in. By default, the nearest one above the opened
        path.
    :param all_projects: Read from every project, rather than from one.
    :param audience: The most guarded visibility that reads may return: `public`, `internal`,
        `private` or `restricted`.
    :param embedder: A model to use in place of the one that the settings name.
    :param patience: About how many seconds a read may spend catching up before it answers with
        `stale` set. By default it finishes the job.

    Example::

        with cdp_index.open(".") as kb:
            print(kb.status().items)
    """
    start = Path(path).expanduser()
    with translating_errors(start):
        repo = find_repository(start)
    access = Access(
        index=Index(repo, LOADERS, SOURCES),
        audience=parse_level(audience),
        folder=repo.relative(start.resolve()) or "",
        project=project,
        all_projects=all_projects,
        patience=patience,
        derive=for_any_read,
    )
    return KnowledgeBase(access, Retrieval(access.index, embedder))


def open_database(
    path: str | os.PathLike[str], project: str | None = None, *, audience: str = "internal"
) -> "KnowledgeBase":
    """Open a SQLite export for reading. It needs no repository, git or model.

    :param path: A file that `export` wrote in the `sqlite` format.
    :param project: The slug of the project to read.
    :param audience: The most guarded visibility that reads may return: `public`, `internal`,
        `private` or `restricted`.

    Example::

        with cdp_index.open_database("public.sqlite") as kb:
            print(kb.search("pricing").hits)
    """
    from cdp_index.store.index.exported import ExportedIndex

    index = ExportedIndex(Path(path).expanduser().absolute())
    access = Access(index=index, audience=parse_level(audience), project=project)
    # A wrong file or project fails now, not at the first read.
    access.projects()
    return KnowledgeBase(access, WordsOnly(index))


class KnowledgeBase:
    """A repository's knowledge, for one audience and project. Safe to share between threads.

    `open` and `open_database` make one.
    """

    def __init__(self, access: Access, retrieval: Retrieval) -> None:
        self._access, self._retrieval = access, retrieval
        self._index = access.index
        self._repo: Repository = access.index.repo

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release files and connections. A later call opens them again."""
        self._retrieval.close()
        self._index.close()

    @property
    def root(self) -> Path:
        """The repository's root. Paths in results start from here."""
        return self._repo.root

    @property
    def audience(self) -> str:
        """The most guarded visibility that reads may return."""
        return self._access.audience

    @cached_property
    def trust(self) -> Trust:
        """What the repository's settings ask for, and this user's approvals."""
        return Trust(self._repo, self._requests)

    @cached_property
    def unstable(self) -> Unstable:
        """Internal: what only our own interfaces need. Any release may change it."""
        return Unstable(self._access)

    @cached_property
    def memory(self) -> "Memory":
        """Facts and decisions."""
        from cdp_index.knowledge.memory.facade import Memory

        return Memory(self._access, self._vectors)

    @cached_property
    def analytics(self) -> "Analytics":
        """Metrics and their trends."""
        from cdp_index.knowledge.analytics.facade import Analytics

        return Analytics(self._access)

    @cached_property
    def feedback(self) -> "Feedback":
        """What users said."""
        from cdp_index.wiring.feedback import make_feedback

        return make_feedback(self._access, self._vectors, self.trust)

    @cached_property
    def ingest(self) -> "Ingest":
        """Feedback and metrics from outside services."""
        from cdp_index.providers.facade import Ingest

        return Ingest(self._access, self.trust)

    @cached_property
    def collections(self) -> "Collections":
        """Checked sets of Markdown files or table rows."""
        from cdp_index.knowledge.collections.facade import Collections
        from cdp_index.upkeep.record_checks import check_records

        return Collections(self._access, check_records)

    @cached_property
    def publish(self) -> "Publish":
        """Hosted copies."""
        from cdp_index.providers.d1.hosts import connect
        from cdp_index.providers.typeform.webhooks import MAX_DELIVERY_BYTES
        from cdp_index.sharing.facade import Publish
        from cdp_index.sharing.publish import Published
        from cdp_index.store.repo.projects import root_settings

        def send_to_d1(audience: str, dry_run: bool) -> Published:
            from cdp_index.providers.d1.target import publish_d1

            settings = root_settings(self._access.index.repo).publish.d1
            with connect(settings, self.trust, audience) as client:
                return publish_d1(self._access, client, audience, dry_run=dry_run)

        return Publish(self._access, send_to_d1, MAX_DELIVERY_BYTES)

    @cached_property
    def workspace(self) -> "Workspace":
        """Linked repositories, and the atoms offered to them."""
        from cdp_index.answers.workspace.facade import Workspace

        return Workspace(self._access, self._peers())

    @cached_property
    def code(self) -> "Code":
        """Source files and their definitions."""
        from cdp_index.knowledge.code.facade import Code

        return Code(self._access)

    @cached_property
    def transcripts(self) -> "Transcripts":
        """What was said in this user's agent sessions, once they have turned it on."""
        from cdp_index.agents.transcripts.facade import Transcripts

        return Transcripts(self._access)

    @cached_property
    def skills(self) -> "Skills":
        """Procedures for agents, and their scripts."""
        from cdp_index.agents.skills.facade import Skills

        return Skills(self._access, self.trust)

    @cached_property
    def work(self) -> "Work":
        """Tasks, handoffs and candidates for memory."""
        from cdp_index.agents.work.facade import Work

        return Work(self._access, self.memory)

    @cached_property
    def graph(self) -> "Graph":
        """Entities and relationships, recorded and derived."""
        from cdp_index.answers.search.similar import similar
        from cdp_index.knowledge.graph.facade import Graph

        if isinstance(self._retrieval, WordsOnly):
            raise RefusedError(
                "An export, which is what anonymous readers are served, holds no graph.",
                "Read the repository itself, or share a `cdp-index graph export`.",
            )
        access = self._access.deriving(partial(with_code, self._index))

        def export(*args: Any, **options: Any) -> "Exported":
            from cdp_index.sharing.graph import export_graph

            return export_graph(*args, **options)

        return Graph(access, self._vectors, similar, export)

    @cached_property
    def ai(self) -> "Ai":
        """Answers, extraction and proposals from a language model, once one is configured."""
        from cdp_index.answers.ai.facade import Ai
        from cdp_index.providers.chat import make_chat_model

        def search(access: Access, query: str) -> SearchResult:
            return KnowledgeBase(access, self._retrieval).search(query)

        return Ai(self._access, partial(make_chat_model, trust=self.trust), search, self._peers())

    def scoped(self, project: str | None = None, *, all_projects: bool = False) -> "KnowledgeBase":
        """Return the same knowledge base as another project sees it. Close only the original.

        :param project: The slug of the project to work in. By default, the nearest one above the
            opened path.
        :param all_projects: Read from every project, rather than from one.
        """
        access = msgspec.structs.replace(self._access, project=project, all_projects=all_projects)
        return KnowledgeBase(access, self._retrieval)

    def projected(self) -> "KnowledgeBase":
        """Return what a public export would hold, read-only and kept up to date. Close both."""
        from cdp_index.sharing.mirror import PublicMirror

        if isinstance(self._index, PublicMirror):
            return self
        mirror = PublicMirror(self._access)
        access = msgspec.structs.replace(
            self._access, index=mirror, audience="public", project=None
        )
        return KnowledgeBase(access, WordsOnly(mirror))

    def outward(self, client: str = "") -> "KnowledgeBase":
        """Return this without what `share` keeps on this machine. Close only the original.

        :param client: The name of whoever is served. It is the author of what they write, and
            their tasks and handoffs are their own. By default, they act as this user.
        """
        access = msgspec.structs.replace(self._access, client=client or self._access.client)
        return KnowledgeBase(access.outward(), self._retrieval)

    def search(
        self,
        query: str,
        limit: int = 10,
        mode: Mode = "auto",
        *,
        kind: Names = None,
        type: Names = None,
        tag: Names = None,
        status: Names = None,
        path: str | None = None,
        filter: Names = None,
        as_of: Moment | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        explain: bool = False,
    ) -> SearchResult:
        """Find the items that best answer a query.

        `kind`, `type`, `tag`, `status` and `filter` each take one text or several.

        :param query: Words or a question. Any text is a valid query.
        :param limit: The most hits to return.
        :param mode: `lexical` goes by words and `semantic` by meaning. `auto` uses both when a
            model is ready, and else words.
        :param kind: Keep these kinds of item, such as `document`, `memory`, `code` or `commit`.
        :param type: Keep these types, such as `decision`.
        :param tag: Keep the items that have all of these tags.
        :param status: Keep these statuses. Atoms that have ended are returned only when asked for.
        :param path: Keep this folder or file, or if there is none, the paths that start with this.
        :param filter: Tests of documents' frontmatter and sidecar fields, as in `year>=1966`.
        :param as_of: Search memory as it was believed then. A bare date means the end of that UTC
            day.
        :param since: Keep the items whose `at` is this day or time, or later.
        :param until: Keep the items whose `at` is this day or time, or earlier.
        :param explain: Say of each hit how it was ranked.

        Example::

            for hit in kb.search("why do we retry", kind=["memory", "commit"]).hits:
                print(hit.id, hit.title)
        """
        filters = Filters(
            kinds=_names(kind),
            types=_names(type),
            tags=_names(tag),
            statuses=_names(status),
            path=path,
            as_of=None if as_of is None else read_moment(as_of, end_of_day=True),
            fields=several(filter),
            since=None if since is None else read_moment(since),
            until=None if until is None else read_moment(until, end_of_day=True),
        )
        return self._retrieval.find(
            self._access,
            self.trust,
            lambda view, vectors: self._peers().search(
                view, vectors, query, limit=limit, mode=mode, filters=filters, explain=explain
            ),
            mode,
        )

    def context(self, task: str | None = None, budget: int = 1500) -> "Pack":
        """Return the constraints, and whatever bears on a task.

        :param task: What you are about to do. Without it, the pack is a general briefing.
        :param budget: The most tokens that the pack may take.

        Example::

            pack = kb.context("Add retries to the uploader", budget=800)
            print([file.path for file in pack.files])
        """
        from cdp_index.answers.context.pack import build_pack

        return self._retrieval.find(
            self._access,
            self.trust,
            lambda view, vectors: build_pack(view, vectors, task, budget, self._peers()),
            "auto" if task else "lexical",
        )

    def why(self, reference: str, limit: int = 20) -> "Why":
        """Return what bears on a place in the repository, with its history.

        :param reference: A path, `path#symbol`, `path:line` or a symbol.
        :param limit: The most items to return.

        Example::

            found = kb.why("src/upload.py#retry")
        """
        from cdp_index.answers.why.gather import why
        from cdp_index.answers.why.subjects import read_subjects

        with translating_errors(self.root):
            subjects = read_subjects(self._access, reference)
        access = self._access.deriving(with_graph)
        return access.read(lambda view: why(view, subjects, limit))

    def show(self, reference: str, lines: tuple[int, int | None] | None = None) -> "Shown":
        """Return an item, or some of its lines.

        :param reference: An id, the start of one, a path, or `path#symbol`.
        :param lines: The first and last line, counted from 1. A last line of None means the end.

        Example::

            shown = kb.show("README.md", lines=(1, 20))
        """
        base = self._access.folder
        if os.path.isabs(reference):
            base, reference = "", self._repo.relative(reference) or reference
        return self._access.read(lambda view: self._peers().show(view, reference, base, lines))

    def sql(self, statement: str, params: Sequence[object] = (), timeout: float = 10) -> "Table":
        """Run one read-only SQL statement over the whole index, whatever the audience.

        :param statement: The statement, in the dialect of SQLite.
        :param params: A value for each `?` in it.
        :param timeout: The seconds after which it is stopped.

        Example::

            table = kb.sql("SELECT title FROM knowledge_items WHERE kind = ?", ["document"])
        """
        from cdp_index.store.index.sql import run_sql

        path = self._index.store.path
        access = self._access.deriving(with_graph)
        return access.read(lambda _: run_sql(path, statement, params, timeout=timeout))

    def forget(self, id: str) -> "Forgotten":
        """Remove a record's text for good, and say who still holds it.

        :param id: The id of the record.
        """
        from cdp_index.upkeep.forget.forgetting import forget

        done = forget(self._access, self._vectors(), id)
        return msgspec.structs.replace(done, transcripts=self.transcripts.enabled)

    def forget_email(self, email: str) -> "Forgotten":
        """Forget every response that gave this address, which is itself stored nowhere.

        :param email: The address that the respondent gave.
        """
        from cdp_index.knowledge.feedback.originals import authored_by
        from cdp_index.upkeep.forget.forgetting import forget_author
        from cdp_index.wiring.feedback import feedback_sources

        found = authored_by(self._access, feedback_sources(self.trust), email)
        done = forget_author(self._access, self._vectors(), found)
        return msgspec.structs.replace(done, transcripts=self.transcripts.enabled)

    def export(
        self,
        path: str | os.PathLike[str],
        audience: str,
        *,
        format: str | None = None,
        kind: Names = None,
        force: bool = False,
    ) -> "Exported":
        """Write what an audience may read to one file.

        :param path: The file to write.
        :param audience: `public` or `internal`.
        :param format: `ndjson`, `csv` or `sqlite`. By default, the suffix of `path` decides.
        :param kind: Write only these kinds of record.
        :param force: Replace a file that cdp-index did not write.

        Example::

            kb.export("public.sqlite", "public")
        """
        from cdp_index.sharing.export import export

        file = output_path(path)
        return export(self._access, file, audience, format, _names(kind), force=force)

    def report(
        self,
        path: str | os.PathLike[str],
        subjects: Names = None,
        *,
        audience: str = "internal",
        since: Moment | None = None,
        force: bool = False,
        until: Moment | None = None,
        full: bool = False,
    ) -> "Exported":
        """Write a report in Markdown.

        :param path: The file to write.
        :param subjects: Any of `feedback`, `analytics` and `decisions`. By default, all three.
        :param audience: Who will read it: `public` or `internal`.
        :param since: The day, time or span to start from. It is compared with the period before.
        :param force: Replace a file that cdp-index did not write.
        :param until: The last day or time. By default, now.
        :param full: Hold every response whole, and every slice of a metric.
        """
        from cdp_index.sharing.dates import read_dates
        from cdp_index.sharing.report import report

        file, names, dates = output_path(path), _names(subjects), read_dates(since, until)
        return report(
            self._access, self._vectors(), file, names, audience, dates, full=full, force=force
        )

    def init(self) -> "Initialized":
        """Write a `knowledge.json` at the root, or in the `projects/SLUG` named or open."""
        from cdp_index.store.repo.init import initialize

        projects = self.scoped()._access.projects()
        with translating_errors(self.root):
            return initialize(self._repo, projects, self._access.project, self._access.folder)

    def build(
        self,
        *,
        full: bool = False,
        embed: bool = True,
        retry: bool = False,
        progress: Progress | None = None,
    ) -> "BuildReport":
        """Index and embed everything now.

        :param full: Start from an empty index, rather than from what changed.
        :param embed: False leaves the vectors for later.
        :param retry: Try the passages that failed again now, dead letters too.
        :param progress: Called with the stage, how much of it is done, and its total.
        """
        from cdp_index.upkeep.build import build

        vectors = self._vectors()
        return build(self._index, vectors, full=full, embed=embed, retry=retry, progress=progress)

    def embed(self, texts: str | Sequence[str], *, query: bool = False) -> "NDArray[np.float32]":
        """Return a row of unit length for each text. Nothing is stored.

        :param texts: One text or several.
        :param query: Embed them as queries, rather than as passages.
        """
        given = list(several(texts))
        if not given:
            raise UsageError("There is no text to embed.", "Give at least one.")
        return self._vectors().embed(given, query=query)

    def fetch_model(self) -> str | None:
        """Download the embedding model if it is missing. Return why not, if that fails."""
        from cdp_index.upkeep.build import fetch_model

        return fetch_model(self._vectors())

    def maintain(
        self, stop: threading.Event, report: Callable[[CdpIndexError], None] | None = None
    ) -> None:
        """Index and embed in the calling thread, for long-lived programs.

        :param stop: Set it to make the call return.
        :param report: Called with an error that the work met. The work goes on.
        """
        from cdp_index.upkeep.build import maintain

        maintain(self._index, self._vectors, stop, report)

    def status(self) -> "Status":
        """Describe what is indexed and what needs attention."""
        from cdp_index.upkeep.status import status

        return status(self._access, self._vectors(), self.trust)

    def metrics(self) -> "Metrics":
        """Return the figures that a monitor polls, without the slower parts of `status`."""
        from cdp_index.upkeep.metrics import metrics

        return metrics(self._access, self._vectors())

    def doctor(
        self, *, fix: bool = False, recover: bool = False, discard: bool = False
    ) -> "Diagnosis":
        """Check the index, the vectors and the set-up.

        :param fix: Repair what can be repaired.
        :param recover: Bring back records that git discarded before a commit.
        :param discard: Delete the spare copies of those records.
        """
        from cdp_index.upkeep.doctor import doctor
        from cdp_index.wiring.keys import approved_keys

        keys = approved_keys(self._repo, self.trust)
        return doctor(
            self._index,
            self._vectors(),
            self.trust,
            keys,
            fix=fix,
            recover=recover,
            discard=discard,
        )

    def connect(
        self, host: str, *, remove: bool = False, dry_run: bool = False, user: bool = False
    ) -> "Connected":
        """Set up an agent host, or undo that.

        :param host: The name of the host, as `cdp-index connect` takes it.
        :param remove: Take our entries out of the host's files.
        :param dry_run: Say what would change, and write nothing.
        :param user: Use this user's own settings of the host, which serve every repository.
        """
        from cdp_index.agents.hosts.setup import connect
        from cdp_index.wiring.keys import approved_keys

        keys = approved_keys(self._repo, self.trust)
        return connect(
            self._repo, self.skills, host, keys, remove=remove, dry_run=dry_run, user=user
        )

    def backup(self, destination: str | os.PathLike[str] | None = None) -> "Backup":
        """Copy the index and the local folder to a new folder, with checksums.

        :param destination: A new or empty folder. By default, one in the user's data directory.

        Example::

            saved = kb.backup()
            kb.restore(saved.path)
        """
        from cdp_index.upkeep.backups import back_up

        return back_up(self._access, Path(destination) if destination else None)

    def restore(self, source: str | os.PathLike[str]) -> "Restored":
        """Bring back a backup, after saving what it overwrites.

        :param source: A folder that `backup` made.
        """
        from cdp_index.upkeep.backups import restore

        self.close()
        return restore(self._index, Path(source))

    def _peers(self) -> "Peers":
        return self._retrieval.peers(self._access.patience)

    def _vectors(self) -> Vectors:
        return self._retrieval.vectors(self.trust)

    def _requests(self) -> list[Request]:
        from cdp_index.wiring.approvals import trust_requests

        return trust_requests(self._access, self.skills)


def _names(given: Names) -> tuple[str, ...]:
    return tuple(name.strip().lower() for name in several(given))
