"""What an agent cannot see in the files that it has in hand, written as in a pack."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from cdp_index.answers.why.mentions import path_mentions
from cdp_index.knowledge.history.touching import commits_named, recent_reverts
from cdp_index.knowledge.memory.lookups import is_any_cited
from cdp_index.store.index.kinds import kind_of
from cdp_index.store.index.view import View
from cdp_index.store.records.text import shortened

if TYPE_CHECKING:
    from cdp_index.answers.context.entries import Entry
    from cdp_index.answers.why.results import WhyItem

_MOST = 20
_MOST_REVERTS = 2
_REVERT_CHARS = 400


def file_entries(view: View, paths: Sequence[str]) -> list["Entry"]:
    """Return what holds for `paths`, the closest first, and then what was tried and undone."""
    reverts = [each for path in paths for each in recent_reverts(view, path)[:_MOST_REVERTS]]
    entries = [*_recorded(view, paths), *(_revert_entry(view, each) for each in reverts)]
    return list({entry.hit.id: entry for entry in entries}.values())


def _recorded(view: View, paths: Sequence[str]) -> list["Entry"]:
    known = [path for path in paths if _may_be_known(view, path)]
    if not known:
        # Most files get no further, and so never load the atoms' types.
        return []
    from cdp_index.answers.why.recorded import why_path

    return [_entry(view, item) for path in known for item in why_path(view, path, _MOST)]


def _revert_entry(view: View, commit_hash: str) -> "Entry":
    from cdp_index.answers.context.entries import Entry, quote
    from cdp_index.answers.search.hits import read_hit
    from cdp_index.answers.search.places import Place
    from cdp_index.answers.why.commits import explanation

    [commit] = commits_named(view, [commit_hash])
    said = filter(None, (commit.subject, explanation(commit.subject, commit.message)))
    text = ": ".join(quote(shortened(" ".join(each.split()), _REVERT_CHARS)) for each in said)
    source = f"{commit.hash[:12]} revert {(commit.at or '')[:10]}".rstrip()
    return Entry(read_hit(view, Place(id=commit.hash, score=0.0)), f"- [{source}] {text}\n")


def _may_be_known(view: View, path: str) -> bool:
    parts = path.split("/")
    above = ["/".join(parts[: n + 1]) for n in range(len(parts))]
    return is_any_cited(view.db, above) or any(path_mentions(view, path, firm=True))


def _entry(view: View, item: "WhyItem") -> "Entry":
    from cdp_index.answers.context.entries import atom_entry, passage_entry
    from cdp_index.answers.search.hits import read_hit
    from cdp_index.answers.search.places import Place, atom_place
    from cdp_index.knowledge.memory.atoms import read_atoms

    if not kind_of(item.kind).is_statement:
        hit = read_hit(view, Place(id=item.id, score=0.0))
        return passage_entry(msgspec.structs.replace(hit, text=item.text, line=item.line))
    hit = read_hit(view, atom_place(view, item.id, 0.0), longest=None)
    [atom] = read_atoms(view, [hit.id])
    return atom_entry(hit, atom)
