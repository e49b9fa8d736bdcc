"""Finding the atoms, documents and responses that bear on a place, each with its reason."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

from cdp_index.answers.why.mentions import Mention, module_mentions, path_mentions, symbol_mentions
from cdp_index.answers.why.results import Subject
from cdp_index.knowledge.documents.stored import links_to, successions, whole_text
from cdp_index.knowledge.graph.derived.leads import ties
from cdp_index.knowledge.memory.atoms import read_atoms
from cdp_index.knowledge.memory.lookups import CITATIONS, CITED_PLACES
from cdp_index.knowledge.memory.markdown_rules import applying_to
from cdp_index.store.index.items import as_json
from cdp_index.store.index.kinds import all_of, kinds_sql
from cdp_index.store.index.view import View


class Distance(IntEnum):
    """How closely an item bears on a place."""

    SYMBOL = 0
    FILE = 1
    NAMED = 2
    FOLDER = 3
    INDIRECT = 4


class Lead(NamedTuple):
    """One reason to include an item."""

    id: str
    distance: Distance
    reason: str
    mention: Mention | None = None


def leads_to(view: View, subject: Subject) -> Iterator[Lead]:
    """Yield what cites, names or links to a subject, under its present and former paths."""
    place = subject.place
    if place.symbol:
        is_unique = subject.has_unique_symbol and not subject.shared_name
        mentions = symbol_mentions(view, place.symbol, place.path, is_unique=is_unique)
        yield from named(mentions, place.symbol)
    if shared := subject.shared_name:
        yield from view.once(_naming, shared)
    if place.path:
        ruling = applying_to(view, place.path, is_folder=subject.is_folder)
        yield from (Lead(item_id, Distance.FOLDER, reason) for item_id, reason in ruling)
    given: set[Lead] = set()

    def is_given(lead: Lead) -> bool:
        return lead in given or any(lead.mention == each.mention for each in given if each.mention)

    for path in (place.path, *place.former_paths):
        leads = list(citations(view, subject, path))
        if path and path != ".":
            is_unique = subject.has_unique_path and path == place.path
            mentions = path_mentions(view, path, is_folder=subject.is_folder, is_unique=is_unique)
            if not place.symbol:
                mentions = chain(mentions, module_mentions(view, path))
            links = list(_links(view, path))
            links += _tied(view, path, {lead.id for lead in links})
            linked = {lead.id for lead in links if lead.distance == Distance.NAMED}
            leads += [*links, *(lead for lead in named(mentions, path) if lead.id not in linked)]
        if path == place.path:
            given.update(leads)
            yield from leads
        else:
            for lead in leads:
                if lead.distance != Distance.FOLDER and not is_given(lead):
                    yield lead._replace(reason=f"{lead.reason}, its former path")


def _naming(view: View, name: str) -> list[Lead]:
    return named(symbol_mentions(view, name, None, is_unique="." not in name), name)


def named(mentions: Iterator[Mention], name: str) -> list[Lead]:
    """Return the mentions of `name` as leads."""
    return [Lead(each.id, Distance.NAMED, f"names {name}", each) for each in mentions]


def citations(view: View, subject: Subject, path: str | None) -> Iterator[Lead]:
    """Yield the atoms whose evidence is at, in or above `path`."""
    # An atom's evidence is internal, even when the atom is public.
    if view.audience == "public":
        return
    parts = path.split("/") if path else []
    where = "place IN (SELECT value FROM json_each(:above))"
    if path in (None, "."):
        where = "place IS NOT NULL"
    elif subject.is_folder or subject.missing:
        where += " OR (place > :path || '/' AND place < :path || '0')"
    rows = view.db.execute(
        f"""
        SELECT item.id, cited.place, cited.name, cited.target, cited.now_target, cited.relation
        FROM {CITED_PLACES} AS cited CROSS JOIN knowledge_items AS item ON item.id = cited.item_id
        WHERE ({where}) AND {view.visible("item")}
        ORDER BY item.id, cited.ordinal
        """,
        {"path": path, "above": as_json(["/".join(parts[: n + 1]) for n in range(len(parts))])},
    )
    wanted = subject.place.symbol
    for atom_id, cited, symbol, target, now, relation in rows:
        reason = f"cites {target}" + (" as evidence against" if relation == "contradicts" else "")
        reason += f", now {now}" if now else ""
        if path and path.startswith(f"{cited}/"):
            yield Lead(atom_id, Distance.FOLDER, f"{reason}, a folder above")
        elif wanted and symbol:
            if _overlap(wanted, symbol.replace("::", ".")):
                yield Lead(atom_id, Distance.SYMBOL, reason)
        elif path:
            yield Lead(atom_id, Distance.FILE, reason)


def _overlap(wanted: str, cited: str) -> bool:
    """Say whether one symbol is the other or holds it. Either may lack its outer names."""
    return f".{cited}." in f".{wanted}." or f".{wanted}." in f".{cited}."


def _links(view: View, path: str) -> Iterator[Lead]:
    for item_id, line, text in links_to(view, path):
        yield Lead(item_id, Distance.NAMED, f"links to {path}", Mention(item_id, line, text))


def _tied(view: View, path: str, linked: set[str]) -> Iterator[Lead]:
    """Yield what the graph ties to a file, beyond the plain links of the items in `linked`."""
    for item_id, reason, is_direct, line in ties(view, path):
        if item_id in linked and reason.startswith(("links to", "embeds")):
            continue
        lines = whole_text(view.db, item_id)
        mention = None
        if lines and line:
            mention = Mention(item_id, line, "".join(lines.split("\n")[line - 1 : line]).strip())
        yield Lead(item_id, Distance.NAMED if is_direct else Distance.INDIRECT, reason, mention)


def with_history(view: View, leads: list[Lead]) -> list[Lead]:
    """Add whatever replaced these items, or was replaced by them, however far back."""
    known = {lead.id: lead for lead in sorted(leads, key=lambda lead: -lead.distance)}
    waiting = list(known)
    added: list[Lead] = []
    while waiting:
        related = [
            (atom.id, other, f"{verb} {atom.id}")
            for atom in read_atoms(view, waiting)
            for verb, others in (("replaces", atom.superseded_by), ("replaced by", atom.supersedes))
            for other in others
        ]
        for old, old_path, new, new_path in successions(view, waiting):
            related += [(old, new, f"replaces {old_path}"), (new, old, f"replaced by {new_path}")]
        waiting = []
        for item_id, other, reason in related:
            if other not in known:
                known[other] = Lead(other, known[item_id].distance, reason)
                waiting.append(other)
                added.append(known[other])
    return [*leads, *added]


def cited_by(view: View, leads: list[Lead]) -> Iterator[Lead]:
    """Yield the feedback and documents that the atoms among `leads` rest on."""
    if view.audience == "public":
        return
    rows = view.db.execute(
        f"""
        WITH cited AS (
            SELECT * FROM {CITATIONS} WHERE item_id IN (SELECT value FROM json_each(:ids))
        )
        SELECT item.id, cited.item_id FROM cited JOIN knowledge_items AS item ON item.id = target
        WHERE cited.kind = 'item' AND item.kind NOT IN {kinds_sql(lambda kind: kind.is_statement)}
          AND {view.visible("item")}
        UNION
        SELECT item.id, cited.item_id FROM cited JOIN knowledge_items AS item USING (path)
        WHERE {all_of("item", lambda kind: kind.is_prose)} AND {view.visible("item")}
        ORDER BY 1, 2
        """,
        {"ids": as_json([lead.id for lead in leads])},
    )
    for item_id, atom_id in rows:
        yield Lead(item_id, Distance.INDIRECT, f"cited by {atom_id}")
