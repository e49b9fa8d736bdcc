"""`kb.ai`: all that calls a language model, behind one gate of settings, consent and audience."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from cdp_index.answers.ai.answers import Answer, answer, is_inferred, summarise
from cdp_index.answers.ai.chat import ChatModel
from cdp_index.answers.ai.documents import Extraction, Extractor
from cdp_index.answers.ai.notes import IngestedText, ingest_notes, read_notes
from cdp_index.answers.ai.storing import ExtractedText, extract_string
from cdp_index.answers.ai.verdicts import Verdict, propose_all
from cdp_index.answers.search.results import Hit, SearchResult
from cdp_index.answers.workspace.peers import Peers
from cdp_index.errors import LimitError, RefusedError, SettingsError, UsageError, require_within
from cdp_index.knowledge.memory.remember import Remembered
from cdp_index.store.index.access import Access
from cdp_index.store.index.catch_up import Progress
from cdp_index.store.records.arguments import several
from cdp_index.store.records.audiences import parse_level, readable_by, strictest
from cdp_index.store.records.text import well_formed, with_lf
from cdp_index.store.repo.models import AiSettings
from cdp_index.store.repo.projects import root_settings
from cdp_index.store.repo.sections import Visibility

MAX_QUESTION = 2000
MAX_TEXT = 1_000_000


class Ai:
    """The model of the `ai` settings. It reads no more than its audience and this caller may."""

    def __init__(
        self,
        access: Access,
        make_model: Callable[[AiSettings], ChatModel],
        search: Callable[[Access, str], SearchResult],
        peers: Peers,
    ) -> None:
        self._access, self._make_model = access, make_model
        self._search, self._peers = search, peers

    def ask(self, question: str) -> Answer:
        """Answer with citations, or decline. Nothing is stored.

        :param question: What to answer from the knowledge base, in at most 2,000 characters.

        Example::

            answer = kb.ai.ask("Why did we choose SQLite?")
        """
        question = _text(question, "question", MAX_QUESTION)
        settings, model, access = self._gate()

        def inferred(hit: Hit) -> bool:
            return access.read(lambda view: is_inferred(view, self._peers, hit))

        found = self._search(access, question)
        return answer(model, question, found, settings.input_characters, inferred)

    def extract(
        self,
        paths: str | Sequence[str] = (),
        *,
        limit: int | None = None,
        force: bool = False,
        prune: bool = False,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Extraction:
        """Record the entities and relationships in the documents that are new, changed or failed.

        A document that fails has a `reason`, and the rest go on. An outage stops the run, and
        sets `error`.

        :param paths: Files or folders to read. By default, every document.
        :param limit: The most documents to read in this run.
        :param force: Read again the documents that are done.
        :param prune: First delete the inferred records that have lost their source.
        :param dry_run: Only give each document's status. The model is not asked.
        :param progress: Called with (stage, done, total) as the work goes on.

        Example::

            report = kb.ai.extract("docs", limit=10)
        """
        if limit is not None:
            require_within("limit", limit, 0)
        settings = self._settings()
        extractor = Extractor(self._access, settings, several(paths))
        if not dry_run:
            model = self._make_model(settings)
            if prune:
                extractor.prune()
            extractor.run(model, limit, force=force, progress=progress)
        return extractor.report()

    def extract_text(
        self, text: str, *, visibility: str = "internal", dry_run: bool = False
    ) -> ExtractedText:
        """Record the entities and relationships in a string, all or none, and count them.

        :param text: The text to read.
        :param visibility: Who may read what is recorded. It must be within what the model may read.
        :param dry_run: Ask the model, but write nothing.
        """
        text = _text(text, "text", MAX_TEXT)
        settings, model, access = self._gate()
        level = _sendable(access, parse_level(visibility))
        return extract_string(access, model, settings, text, level, dry_run=dry_run)

    def ingest_text(
        self,
        text: str | None = None,
        *,
        file: str | os.PathLike[str] | None = None,
        visibility: str = "internal",
        dry_run: bool = False,
    ) -> IngestedText:
        """Turn notes into inferred atoms: all or none.

        :param text: The notes. Give this or `file`.
        :param file: A file of notes.
        :param visibility: Who may read what is recorded. It must be within what the model may read.
        :param dry_run: Ask the model, but write nothing.
        """
        if (text is None) == (file is None):
            raise UsageError("Notes come as text or as a file.", "Give one of the two.")
        settings, model, access = self._gate()
        level, path = parse_level(visibility), None
        if file is not None:
            text, path, own = read_notes(access, Path(file))
            level = strictest(level, own)
        return ingest_notes(
            access,
            model,
            _text(text or "", "text", MAX_TEXT),
            level=_sendable(access, level),
            path=path,
            part_chars=settings.input_characters,
            dry_run=dry_run,
        )

    def verdicts(self, limit: int = 20) -> list[Verdict]:
        """Propose a verdict on each of the newest disputes. None is stored.

        :param limit: The most disputes to judge.
        """
        require_within("limit", limit, 0)
        settings, model, access = self._gate()
        return propose_all(access, model, limit, settings.input_characters)

    def synthesize(self, tag: str) -> Remembered:
        """Write a summary of the atoms with this tag, each statement citing one.

        :param tag: The tag whose atoms are summarised.
        """
        settings, model, access = self._gate()
        return summarise(access, model, tag, settings.input_characters)

    def _gate(self) -> tuple[AiSettings, ChatModel, Access]:
        settings = self._settings()
        model = self._make_model(settings)
        return settings, model, self._access.narrowed(settings.audience)

    def _settings(self) -> AiSettings:
        if settings := root_settings(self._access.index.repo).ai:
            return settings
        raise SettingsError(
            "This needs a language model, and none is configured.",
            'Add "ai": {"provider": "ollama", "model": "NAME"} (or "openai") to the '
            "knowledge.json at the root, then run `cdp-index trust`.",
        )


def _text(text: str, name: str, longest: int) -> str:
    if len(text) > longest:
        raise LimitError(f"The {name} has over {longest:,} characters.", "Give less at a time.")
    if not text.strip():
        raise UsageError(f"The {name} is empty.", "Give some text.")
    return with_lf(well_formed(text))


def _sendable(access: Access, level: Visibility) -> Visibility:
    if level not in readable_by(access.audience):
        raise RefusedError(
            f"This text is {level}, and the model may read only up to {access.audience}.",
            "Nothing was sent. `ai.audience` and the caller's audience must both allow it.",
        )
    return level
