"""What each event of an agent's session does. Each imports only what it needs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cdp_index.errors import CdpIndexError
from cdp_index.store.repo.root import INDEX_FOLDER, Repository, find_repository
from cdp_index.store.repo.settings import SETTINGS_NAME

if TYPE_CHECKING:
    from cdp_index.agents.work.journal import Journal
    from cdp_index.answers.context.entries import Entry
    from cdp_index.store.index.loader import Loader, Source
    from cdp_index.store.index.shortcut import Shortcut
    from cdp_index.store.index.view import View

# Kinds of session event.
_GIVEN, _GIVEN_FOR_FILE, _FAILED, _TOLD = "given", "given for a file", "failed", "told"
_STARTED = "started"


def hook_repository(folder: Path) -> Repository | None:
    """Return the repository around `folder`. A hook never starts indexing just any folder."""
    if not folder.is_dir():
        return None
    repo = find_repository(folder)
    is_ours = any((repo.root / name).exists() for name in (SETTINGS_NAME, INDEX_FOLDER))
    return repo if repo.git_dir or is_ours else None


class Session:
    """One session, during one event. `agent` names a subagent, which has its own context."""

    def __init__(
        self,
        repo: Repository,
        folder: Path,
        id: str,
        agent: str,
        report: Callable[[str], None],
        *,
        tokens: int,
        loaders: Callable[[], Sequence["Loader"]],
        sources: Callable[[], Sequence["Source"]],
    ) -> None:
        self._loaders, self._other_sources = loaders, sources
        self._repo, self._folder, self._id, self._agent = repo, folder, id, agent[:100]
        self._report, self._tokens = report, tokens

    def start(self, moment: str, *, is_blank: bool) -> Iterator[str]:
        """Yield the handoff and the task, and then the same with a pack.

        The first stands if the index outlasts the deadline. A blank context may be given
        anything again. A host may run two sets of our hooks, so a `moment` is answered once.
        """
        from cdp_index.agents.hooks.briefing import work_text
        from cdp_index.agents.work import sessions
        from cdp_index.agents.work.handoffs import hold_handoff
        from cdp_index.agents.work.tasks import active_tasks
        from cdp_index.answers.context.pack import PREAMBLE, build_pack
        from cdp_index.answers.context.tokens import count_tokens
        from cdp_index.knowledge.memory.freshness import refresh_evidence

        work, half = "", self._tokens // 2
        with self._reporting(), self._journal() as journal:
            if moment and not self._note(journal, _STARTED, [moment[:40]]):
                return
            sessions.recover(journal)
            for kind in (_GIVEN, _GIVEN_FOR_FILE) if is_blank else ():
                sessions.drop_events(journal, self._id, kind)
            task = next(iter(active_tasks(journal)), None)
            work = work_text(hold_handoff(journal, self._id), task, half - count_tokens(PREAMBLE))
        yield work and PREAMBLE + work
        with self._shortcut() as index, index.view(rebuild=True, derive=refresh_evidence) as view:
            if index.may_show_too_much(view):
                return
            pack = build_pack(view, None, None, half, tour=False)
        if pack.items or view.missing:
            yield pack.text + work
            with self._journal() as journal:
                self._note(journal, _GIVEN, [hit.id for hit in pack.items])

    def prompt(self, text: str) -> str:
        """Return the confident matches that this session has not been given."""
        from cdp_index.agents.hooks.prompted import prompt_entries

        budget = self._tokens // 3
        entries = self._read([], lambda view: prompt_entries(view, text, budget))
        return self._give("Relevant", entries, _GIVEN, budget)

    def files_touched(self, names: Sequence[str]) -> str:
        """Return what bears on some files, unless a file has brought it up already."""
        from cdp_index.agents.hooks.touched import file_entries

        places = (self._repo.relative(self._folder.absolute() / name) for name in names)
        paths, budget = [path for path in places if path], self._tokens // 2
        if not paths:
            return ""
        entries = self._read(paths, lambda view: file_entries(view, paths))
        return self._give("About the files just touched", entries, _GIVEN_FOR_FILE, budget)

    def command_done(self, check: str, *, failed: bool) -> None:
        """Note that a check failed, or propose what made it pass."""
        from cdp_index.agents.work.sessions import drop_events, note_events

        with self._journal() as journal:
            if failed:
                note_events(journal, self._id, _FAILED, [check])
                return
            failures = drop_events(journal, self._id, _FAILED, check)
        if failures:
            from cdp_index.agents.work.candidates import propose_fix
            from cdp_index.agents.work.checkout import changed_since

            files = changed_since(self._repo, failures[0])
            with self._journal() as journal:
                propose_fix(journal, check, files)

    def turn_end(self, *, failed: bool, cut_short: bool) -> str:
        """Record a checkpoint and new commits' reasons. Return a word for the person, once.

        Only a turn that neither failed nor was cut short spends the handoff.
        """
        from cdp_index.agents.work.candidates import propose
        from cdp_index.agents.work.checkout import changed_files, stated_reasons
        from cdp_index.agents.work.handoffs import spend_handoff
        from cdp_index.agents.work.sessions import end_turn, note_events, touch_session

        files: list[str] = []
        memory = 0
        with self._reporting():
            files, memory = changed_files(self._repo)
        with self._journal() as journal:
            started = touch_session(journal, self._id)
            end_turn(journal, self._id, files, failed=failed)
            if not (failed or cut_short):
                spend_handoff(journal, self._id)
            is_news = memory and note_events(journal, self._id, _TOLD, ["uncommitted memory"])
        if reasons := stated_reasons(self._repo, started):
            with self._journal() as journal:
                for commit, reason in reasons.items():
                    propose(journal, "commit", reason, [f"commit:{commit}"])
        if not is_news:
            return ""
        counted = "1 memory file is" if memory == 1 else f"{memory:,} memory files are"
        return f"cdp-index: {counted} not committed. `git status` lists what to commit."

    def end(self, *, failed: bool) -> None:
        """Close the session. One that failed leaves a handoff."""
        from cdp_index.agents.work.sessions import end_session

        with self._journal() as journal:
            end_session(journal, self._id, failed=failed)

    def _read(self, paths: list[str], query: Callable[["View"], list["Entry"]]) -> list["Entry"]:
        """Run `query`, and give nothing from a file that changed since: it may be private now."""
        with self._shortcut() as index:
            with index.view(paths) as view:
                entries = query(view)
            if not entries:
                return []
            from cdp_index.knowledge.memory.freshness import refresh_evidence

            # Only with something to say is it worth a look at its sources and its evidence.
            with index.view(_sources(entries), derive=refresh_evidence) as view:
                entries = [] if index.may_show_too_much(view) else query(view)
                outdated = index.outdated(view.db, _sources(entries))
        return [entry for entry in entries if entry.hit.path not in outdated]

    def _give(self, heading: str, entries: list["Entry"], kind: str, budget: int) -> str:
        if not entries:
            return ""
        from cdp_index.answers.context.pack import PREAMBLE
        from cdp_index.answers.context.tokens import count_tokens

        opening, text = f"{PREAMBLE}## {heading}\n", ""
        with self._journal() as journal:
            for entry in entries:
                fits = count_tokens(opening + text + entry.text) <= budget
                # A new side or a later note makes an atom news again.
                if fits and self._note(journal, kind, entry.ids):
                    self._note(journal, _GIVEN, entry.ids)
                    text += entry.text
        return text and opening + text

    def _note(self, journal: "Journal", kind: str, ids: list[str]) -> bool:
        from cdp_index.agents.work.sessions import note_events

        return bool(note_events(journal, self._id, kind, [self._agent + each for each in ids]))

    def _shortcut(self) -> "closing[Shortcut]":
        from cdp_index.knowledge.documents.formats import format_of
        from cdp_index.store.index.shortcut import Shortcut

        folder = self._repo.relative(self._folder.resolve()) or ""
        return closing(Shortcut(self._repo, folder, self._loaders, self._other_sources, format_of))

    @contextmanager
    def _journal(self) -> Iterator["Journal"]:
        from cdp_index.agents.work.journal import open_journal
        from cdp_index.agents.work.sessions import touch_session

        with open_journal(self._repo) as journal:
            touch_session(journal, self._id)
            yield journal

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """Carry on after a failure, so that one part does not cost the session the others."""
        try:
            yield
        except CdpIndexError as error:
            self._report(str(error))


def _sources(entries: list["Entry"]) -> list[str]:
    return [entry.hit.path for entry in entries if entry.hit.path]
