"""Reading evidence as people type it, and recording what it shows."""

import re
from collections.abc import Sequence

from cdp_index.errors import RefusedError
from cdp_index.knowledge.memory.atoms import Atom
from cdp_index.knowledge.memory.events import Evidence, merged
from cdp_index.store.index.kinds import kinds_sql
from cdp_index.store.index.view import View
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.audiences import is_tracked
from cdp_index.store.repo.git import GitError, run_git
from cdp_index.store.repo.root import Repository


def read_evidence(
    view: View, repo: Repository, folder: str, given: str | Evidence, *, tracked: bool
) -> Evidence:
    """Turn `path`, `path#symbol`, `path::test`, a URL, a commit or an item's id into evidence.

    `contradicts:` in front marks it as evidence against. A path is tried from `folder`, the
    working directory, and then from the root.
    """
    if isinstance(given, Evidence):
        evidence = given
        if path := evidence.path:
            _inside(repo, "", path)
    else:
        if "\0" in given:
            raise RefusedError(
                f"The evidence {given[:200]!r} holds a NUL character.", "Take it out."
            )
        target = given.strip().removeprefix("supports:")
        against = target.startswith("contradicts:")
        found = _classify(view, repo, folder, target.removeprefix("contradicts:").strip())
        evidence = Evidence(found.kind, found.target, "contradicts" if against else "supports")
    if tracked and evidence.kind == "item":
        level = view.db.execute(
            "SELECT visibility FROM knowledge_items WHERE id = :id", {"id": evidence.target}
        ).get
        if level is not None and not is_tracked(level):
            raise RefusedError(
                "A shared atom cannot cite a private item.",
                "Leave that evidence out, or make the atom private.",
            )
    return evidence


def with_sightings(
    writer: Writer, statement: str, evidence: Sequence[Evidence]
) -> tuple[Evidence, ...]:
    """Record what each new citation shows now, and warn of those that are not there."""
    if not any(each.path and not each.seen for each in evidence):
        return tuple(evidence)
    from cdp_index.knowledge.memory.checkout import Checkout
    from cdp_index.knowledge.memory.sighting import not_found, sighted

    checkout, recorded = Checkout(writer.repo), []
    for each in evidence:
        found = each if each.seen else sighted(checkout, statement, each)
        if found is None:
            writer.warnings.append(not_found(checkout, each))
        recorded.append(found or each)
    return merged(recorded)


def followed(repo: Repository, atom: Atom, statement: str) -> dict[Evidence, Evidence | None]:
    """Map each file or symbol that `atom` cites to itself as it is now, or to None if gone."""
    from cdp_index.knowledge.memory.checkout import Checkout
    from cdp_index.knowledge.memory.sighting import examine, sighted

    checkout = Checkout(repo)
    return {
        each: sighted(checkout, statement, examine(checkout, each).now or each)
        for each in atom.evidence
        if each.path
    }


def _classify(view: View, repo: Repository, folder: str, target: str) -> Evidence:
    if re.match(r"[a-z][a-z0-9+.-]+://", target, re.I):
        return Evidence("url", target)
    if target.startswith("commit:"):
        return Evidence("commit", _commit(repo, target.removeprefix("commit:").strip()))
    if (
        re.fullmatch(r"[0-9a-f]{6,64}", target.lower())
        and not (repo.root / folder / target).exists()
    ):
        ids = view.db.execute(
            f"SELECT id FROM knowledge_items AS item WHERE id >= :id AND id < :id || '~'"
            f" AND kind NOT IN {kinds_sql(lambda kind: kind.is_commit)}"
            f" AND {view.visible('item')} LIMIT 2",
            {"id": target.lower()},
        ).fetchall()
        return (
            Evidence("item", str(ids[0][0]))
            if len(ids) == 1
            else Evidence("commit", target.lower())
        )
    name, *rest = re.split(r"(#|::|:(?=\d))", target.removeprefix("test:"), maxsplit=1)
    whole = _inside(repo, folder, name) + "".join(rest)
    if target.startswith("test:") or rest[:1] == ["::"]:
        return Evidence("test", whole)
    return Evidence("symbol" if rest[:1] == ["#"] else "file", whole)


def _commit(repo: Repository, name: str) -> str:
    """Return a hash as it is, and the hash of a name such as HEAD, whose meaning will move."""
    if re.fullmatch(r"[0-9a-fA-F]{4,64}", name):
        return name
    try:
        found = run_git(repo, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except (GitError, ValueError):
        raise RefusedError(
            f"The evidence {name[:200]!r} is not a commit here.", "Give a hash, a branch or a tag."
        ) from None
    return found.decode().strip()


def _inside(repo: Repository, folder: str, name: str) -> str:
    path = repo.typed(folder, name)
    if not name or path is None:
        raise RefusedError(
            f"The evidence {name[:200]!r} is not in this repository.",
            "Cite a path inside it, a commit, a URL or an item's id.",
        )
    return path or "."
