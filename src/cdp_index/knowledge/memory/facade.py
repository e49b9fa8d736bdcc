"""`kb.memory`: each call takes the lock or a snapshot, and runs one operation."""

import builtins
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cdp_index.knowledge.memory import acts
from cdp_index.knowledge.memory.atoms import Atom, find_atom
from cdp_index.knowledge.memory.disputes import open_disputes
from cdp_index.knowledge.memory.drafts import read_draft
from cdp_index.knowledge.memory.events import Evidence
from cdp_index.knowledge.memory.nearby import similar
from cdp_index.knowledge.memory.remember import Remembered, remember, with_similar
from cdp_index.store.index.access import Access
from cdp_index.store.index.writer import Writer
from cdp_index.store.vectors.facade import Vectors

if TYPE_CHECKING:
    from cdp_index.knowledge.memory.branch import Diff
    from cdp_index.knowledge.memory.conflicts import Dispute, Suggestion
    from cdp_index.knowledge.memory.drift import Drift
    from cdp_index.knowledge.memory.history import History
    from cdp_index.knowledge.memory.review import Review
    from cdp_index.knowledge.memory.tidying import Collected
    from cdp_index.knowledge.memory.transfer import Imported
    from cdp_index.store.records.json_lines import Source

Texts = str | Sequence[str] | None


class Memory:
    """The facts and decisions of a knowledge base."""

    def __init__(self, access: Access, vectors: Callable[[], Vectors]) -> None:
        self._access, self._vectors = access, vectors

    def remember(
        self,
        text: str,
        title: str | None = None,
        *,
        type: str | None = None,
        key: str | None = None,
        supersedes: Texts = None,
        tags: Texts = None,
        reasoning: str | None = None,
        alternatives: Texts = None,
        confidence: float | None = None,
        provenance: str | None = None,
        evidence: str | Sequence[str | Evidence] | None = None,
        visibility: str | None = None,
        allow_sensitive: bool = False,
    ) -> Remembered:
        """Record one statement, and say whether it repeats, supersedes or disputes another.

        The result's `similar` are the nearest earlier atoms. Judge each with `resolve`.

        :param text: The statement. It should say one thing, and make sense alone.
        :param title: A short name for it.
        :param type: What sort of statement it is, such as `fact`, `decision` or `constraint`.
        :param key: A name for the subject. A new atom with the same key supersedes the old one.
        :param supersedes: The ids of atoms that this one replaces.
        :param tags: Words to filter by.
        :param reasoning: Why it holds, or why it was decided.
        :param alternatives: What was considered and rejected.
        :param confidence: How sure the writer is, from 0 to 1.
        :param provenance: `stated`, `observed` or `inferred`. In a dispute, an inferred atom ranks
            last.
        :param evidence: What it rests on: `path`, `path#symbol`, `path::test`, a URL, a commit or
            an item's id. `contradicts:` in front marks evidence against.
        :param visibility: Who may read it: `public`, `internal`, `private` or `restricted`. The
            last two are never tracked by git.
        :param allow_sensitive: Store text even if it looks like a secret. This is for a person to
            decide.

        Example::

            wrote = kb.memory.remember("Deploys run on Tuesdays", type="decision", key="deploy-day")
            print(wrote.outcome)
        """
        draft = read_draft({
            "text": text, "title": title, "type": type, "key": key, "supersedes": supersedes,
            "tags": tags, "reasoning": reasoning, "alternatives": alternatives,
            "confidence": confidence, "provenance": provenance, "evidence": evidence,
            "visibility": visibility,
        })  # fmt: skip
        access = self._access
        return self._write_atom(
            lambda writer: remember(writer, access, draft, allow_sensitive=allow_sensitive)
        )

    def get(self, id: str) -> Atom:
        """Return an atom by its id or an unambiguous prefix.

        :param id: The atom's id, or an unambiguous start of it.
        """
        return self._access.read(lambda view: find_atom(view, id))

    def revise(
        self,
        id: str,
        text: str | None = None,
        *,
        title: str | None = None,
        type: str | None = None,
        key: str | None = None,
        tags: Texts = None,
        reasoning: str | None = None,
        alternatives: Texts = None,
        confidence: float | None = None,
        provenance: str | None = None,
        evidence: str | Sequence[str | Evidence] | None = None,
        visibility: str | None = None,
        allow_sensitive: bool = False,
    ) -> Remembered:
        """Supersede an atom with a copy that differs in the fields that are given.

        :param id: The atom's id, or an unambiguous start of it.
        :param text: The statement. It should say one thing, and make sense alone.
        :param title: A short name for it.
        :param type: What sort of statement it is, such as `fact`, `decision` or `constraint`.
        :param key: A name for the subject. A new atom with the same key supersedes the old one.
        :param tags: Words to filter by.
        :param reasoning: Why it holds, or why it was decided.
        :param alternatives: What was considered and rejected.
        :param confidence: How sure the writer is, from 0 to 1.
        :param provenance: `stated`, `observed` or `inferred`. In a dispute, an inferred atom ranks
            last.
        :param evidence: What it rests on: `path`, `path#symbol`, `path::test`, a URL, a commit or
            an item's id. `contradicts:` in front marks evidence against.
        :param visibility: Who may read it: `public`, `internal`, `private` or `restricted`. The
            last two are never tracked by git.
        :param allow_sensitive: Store text even if it looks like a secret. This is for a person to
            decide.

        Example::

            [atom] = kb.memory.list(limit=1)
            kb.memory.revise(atom.id, "Deploys run on Wednesdays")
        """
        access, changes = self._access, {
            "text": text, "title": title, "type": type, "key": key, "tags": tags,
            "reasoning": reasoning, "alternatives": alternatives, "confidence": confidence,
            "provenance": provenance, "evidence": evidence, "visibility": visibility,
        }  # fmt: skip
        return self._write_atom(
            lambda writer: acts.revise(writer, access, id, changes, allow_sensitive=allow_sensitive)
        )

    def retire(self, id: str, reason: str | None = None) -> Atom:
        """End an atom that no longer holds. It stays in history.

        :param id: The atom's id, or an unambiguous start of it.
        :param reason: Why it no longer holds.
        """
        return self._access.write(lambda writer: acts.retire(writer, id, reason))

    def confirm(self, id: str) -> Atom:
        """Record that an atom still holds, which clears its drift and makes a guess a statement.

        :param id: The atom's id, or an unambiguous start of it.
        """

        def act(writer: Writer) -> Atom:
            view = writer.view
            return find_atom(view, acts.confirm(_editing(writer), id).id)

        return self._access.write(act)

    def resolve(self, id: str, others: Texts = None, verdict: str = "replace") -> acts.Resolved:
        """Settle a dispute, or judge the atoms that `remember` found `similar`.

        :param id: The atom's id, or an unambiguous start of it.
        :param others: The ids of the other atoms. By default, all that dispute it.
        :param verdict: `replace` ends the others; `both-hold` keeps them all and ends the dispute.
        """
        named = [others] if isinstance(others, str) else others or ()
        return self._access.write(lambda writer: acts.resolve(writer, id, named, verdict))

    def list(
        self,
        type: str | None = None,
        tag: Texts = None,
        status: str = "active",
        limit: int | None = None,
    ) -> builtins.list[Atom]:
        """Return atoms, newest first.

        :param type: Only atoms of this type.
        :param tag: Only atoms with this tag, or with all of these.
        :param status: `active`, `superseded`, `retired`, `archived` or `all`.
        :param limit: The most to return. By default, all.

        Example::

            for atom in kb.memory.list(type="decision", limit=5):
                print(atom.id, atom.text)
        """
        from cdp_index.knowledge.memory.history import list_atoms

        tags = [tag] if isinstance(tag, str) else tag or ()
        return self._access.read(
            lambda view: list_atoms(view, type=type, tags=tags, status=status, limit=limit)
        )

    def history(self, id: str) -> "History":
        """Return an atom's predecessors and successors, and all that happened to them.

        :param id: The atom's id, or an unambiguous start of it.
        """
        from cdp_index.knowledge.memory.history import history

        return self._access.read(lambda view: history(view, id))

    def conflicts(self) -> builtins.list["Dispute"]:
        """Return the disputes that wait for a verdict, newest first."""
        from cdp_index.knowledge.memory.conflicts import as_dispute

        return self._access.read(
            lambda view: [as_dispute(view, each) for each in open_disputes(view)]
        )

    def suggest_conflicts(self, limit: int = 20) -> builtins.list["Suggestion"]:
        """Return the pairs of atoms on one subject that nobody has judged, the closest first.

        They share rare words or, if there is an embedding model, are close in meaning.

        :param limit: The most pairs to return.
        """
        from cdp_index.knowledge.memory.conflicts import suggest

        vectors = self._vectors()
        return self._access.read(
            lambda view: suggest(view, vectors, limit), prepare=vectors.embed_records
        )

    def drift(self, since: str | None = None, *, explain: bool = True) -> builtins.list["Drift"]:
        """Return what has become of the code that atoms cite or name.

        Every cause but `changed` marks its atom as needing review.

        :param since: A git ref. Only what changed since this branch left it is reported.
        :param explain: Search git's history for each row's commit and changed lines.
        """
        from cdp_index.knowledge.memory.drift import list_drift, recheck_lost

        index = self._access.index
        return self._access.read(
            lambda view: list_drift(
                view, index.repo, since, index.projects(view.db) if explain else None
            ),
            prepare=lambda db: recheck_lost(index.repo, db),
        )

    def diff(self, ref: str) -> "Diff":
        """Return what this branch adds, replaces and disputes, since it left `ref`.

        :param ref: The branch, tag or commit to compare with.
        """
        from cdp_index.knowledge.memory.branch import diff

        shared = self._access.narrowed("internal")
        return shared.read(lambda view: diff(view, shared.index.repo, ref))

    def review(self, ref: str | None = None) -> "Review":
        """Return a branch's diff and drift, and the open conflicts. Nothing private is in it.

        :param ref: The branch, tag or commit to compare with. Without one there is no diff, and
            all drift is reported.
        """
        from cdp_index.knowledge.memory.drift import recheck_lost
        from cdp_index.knowledge.memory.review import review

        index = self._access.index
        return self._access.narrowed("internal").read(
            lambda view: review(view, index.repo, ref),
            prepare=lambda db: recheck_lost(index.repo, db),
        )

    def import_(
        self,
        source: "Source",
        *,
        more: Sequence[Path] = (),
        allow_sensitive: bool = False,
        visibility: str | None = None,
        dry_run: bool = False,
    ) -> "Imported":
        """Write a batch of JSON lines, all or nothing, or the statements in Markdown files.

        :param source: A file of JSON lines, or an iterable of lines or dicts. Each has the fields
            of `remember`, or is a line of `export`. Or a Markdown file or a folder.
        :param more: Other Markdown files or folders, to read in the same batch.
        :param visibility: The level of what comes from Markdown. By default a file outside the
            repository, or one that git ignores, gives private atoms.
        :param dry_run: Say what would be written, and write nothing.
        :param allow_sensitive: Store text even if it looks like a secret. This is for a person to
            decide.

        Example::

            kb.memory.import_([{"text": "The API listens on port 8080", "tags": ["api"]}])
        """
        from cdp_index.knowledge.memory.transfer import import_source

        write = import_source(
            self._access,
            [Path(str(source)), *more] if more else source,
            visibility=visibility,
            dry_run=dry_run,
            allow_sensitive=allow_sensitive,
        )
        return self._access.write(lambda writer: write(_editing(writer)))

    def export(self, audience: str = "internal") -> Iterator[str]:
        """Yield every atom that `audience` may read, ended or not, as lines that import takes.

        :param audience: The reader's level, such as `public` or `internal`.
        """
        from cdp_index.knowledge.memory.transfer import export_lines

        return iter(self._access.narrowed(audience).read(export_lines))

    def synthesize(self, tag: str) -> Remembered:
        """Write a cited summary of the atoms with this tag. It is flagged when one of them ends.

        :param tag: The tag whose active atoms are summarised.
        """
        from cdp_index.knowledge.memory.tidying import synthesize

        return self._access.write(lambda writer: synthesize(writer, self._access, tag))

    def gc(self, days: int = 60, *, apply: bool = False) -> "Collected":
        """List the stale `state` atoms, or archive them.

        :param days: The age past which a `state` atom is stale.
        :param apply: Archive them. Otherwise nothing is written.
        """
        from cdp_index.knowledge.memory.tidying import Collected, archive_stale, stale_state

        if apply:
            return Collected(self._access.write(lambda writer: archive_stale(writer, days)), True)
        return Collected(self._access.read(lambda view: stale_state(view, days)), False)

    def _write_atom(self, write: Callable[[Writer], Remembered]) -> Remembered:
        """Write one atom and find those like it: by meaning too, if that loads no model."""
        vectors = self._vectors()
        if vectors.is_loaded:
            wrote = self._access.write(lambda writer: write(_editing(writer)))
            # Outside the lock. The vector is kept, so the next search need not make it.
            notes = self._access.read(lambda view: similar(view, wrote.id, vectors), vectors.top_up)
            return with_similar(wrote, notes)

        def by_words(writer: Writer) -> Remembered:
            view = writer.view
            wrote = write(_editing(writer))
            return with_similar(wrote, similar(view, wrote.id))

        return self._access.write(by_words)


def _editing(writer: Writer) -> Writer:
    """Let a write compare and copy whole atoms, even where it looks only at public ones."""
    writer.view = replace(writer.view, is_editing=True)
    return writer
