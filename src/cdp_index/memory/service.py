"""`kb.memory`: each call takes the lock or a snapshot, and runs one operation."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cdp_index.index.access import Access
from cdp_index.memory import acts
from cdp_index.memory.atoms import Atom, find_atom
from cdp_index.memory.drafts import read_draft
from cdp_index.memory.events import Evidence
from cdp_index.memory.remember import Remembered, remember
from cdp_index.vectors.service import Vectors

if TYPE_CHECKING:
    from collections.abc import Callable

Texts = str | Sequence[str] | None


class Memory:
    """The facts and decisions of a knowledge base."""

    def __init__(self, access: Access, vectors: "Callable[[], Vectors]") -> None:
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
        """Record one statement. `allow_sensitive` lets a person overrule the secret checks."""
        draft = read_draft({
            "text": text, "title": title, "type": type, "key": key, "supersedes": supersedes,
            "tags": tags, "reasoning": reasoning, "alternatives": alternatives,
            "confidence": confidence, "provenance": provenance, "evidence": evidence,
            "visibility": visibility,
        })  # fmt: skip
        access = self._access
        return access.write(
            lambda writer: remember(writer, access, draft, allow_sensitive=allow_sensitive)
        )

    def get(self, id: str) -> Atom:
        """Return an atom by its id or an unambiguous prefix."""
        return self._access.read(lambda view: find_atom(view, id))

    def revise(
        self, id: str, text: str | None = None, *, allow_sensitive: bool = False, **fields: object
    ) -> Remembered:
        """Supersede an atom with a copy that has new text, or any other field of `remember`."""
        access, changes = self._access, {"text": text, **fields}
        return access.write(
            lambda writer: acts.revise(writer, access, id, changes, allow_sensitive=allow_sensitive)
        )

    def retire(self, id: str, reason: str | None = None) -> Atom:
        """End an atom that no longer holds. It stays in history."""
        return self._access.write(lambda writer: acts.retire(writer, id, reason))

    def confirm(self, id: str) -> Atom:
        """Record that an atom still holds. A confirmed guess counts as a statement."""
        return self._access.write(lambda writer: acts.confirm(writer, id))

    def resolve(self, id: str, others: Texts = None, verdict: str = "replace") -> acts.Resolved:
        """Rule that an atom replaces `others` (by default, its rivals), or that `both-hold`."""
        named = [others] if isinstance(others, str) else others or ()
        return self._access.write(lambda writer: acts.resolve(writer, id, named, verdict))
