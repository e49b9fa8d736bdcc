"""What an atom names without citing it: found at the write, and looked for again afterwards.

A record keeps only the atom's own words. Which file has one is noted in the index alone.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import apsw
import msgspec

from cdp_index.knowledge.code.names import may_be_code, unwanted
from cdp_index.knowledge.memory.atoms import Atom
from cdp_index.knowledge.memory.events import Evidence, Named
from cdp_index.knowledge.memory.naming import (
    MAX_NAMES,
    capitalised_in,
    code_in,
    holds,
    identifiers_in,
    lines_with,
    paths_in,
    places_of,
    versions_in,
    words_in,
)
from cdp_index.knowledge.memory.values import Literal, absent, literals, present
from cdp_index.store.index.backlog import unread_paths
from cdp_index.store.index.items import as_json, stable_id
from cdp_index.store.index.kinds import CODE, DOCUMENT
from cdp_index.store.records.audiences import is_tracked

if TYPE_CHECKING:
    from cdp_index.knowledge.memory.checkout import Checkout
    from cdp_index.store.index.writer import Writer

# How many of the files that the index offers for a name are read.
_CANDIDATES = 8
_UNREAD_FILES = 1000
_DEFINERS = ("class", "struct", "enum", "interface", "trait", "type", "func", "function", "module")
_ASSIGNS = re.compile(r"""["']?[ \t]*[:=]""")
# Read once for all the statements of one write.
_UNREAD: "WeakKeyDictionary[Writer, dict[str, str]]" = WeakKeyDictionary()


class Standing(NamedTuple):
    """The file that bears a name out, or why none does."""

    path: str | None
    reason: str | None = None


def named_in(
    writer: "Writer", statement: str, evidence: Sequence[Evidence], replaced: Sequence[Atom] = ()
) -> tuple[Named, ...]:
    """Return what `statement` names in the shared files of the index, beyond its `evidence`."""
    # The same words under another tag are not a new look at the code.
    if same := next((old for old in replaced if old.text == statement), None):
        rows = writer.view.db.execute(
            "SELECT named_json FROM atom_names WHERE item_id = :id ORDER BY ordinal",
            {"id": same.id},
        )
        return tuple(msgspec.json.decode(row, type=Named) for (row,) in rows)
    seen = [each.seen for each in evidence if each.seen]
    valued = {value.text for each in seen for value in each.values}
    watched = valued.union(*(each.names for each in seen))
    paths = [Named(path, is_path=True) for path in paths_in(statement) if _is_shared(writer, path)]
    identifiers = identifiers_in(statement)
    found = [
        _in_code(writer, statement, name, is_code=name in identifiers, has_values=not seen)
        for name in dict.fromkeys([*identifiers, *capitalised_in(statement)])
        if name not in watched
    ]
    found += [
        _pinned(writer, statement, each) for each in versions_in(statement) if each not in valued
    ]
    return tuple(dict.fromkeys([*paths, *filter(None, found)]))[:MAX_NAMES]


def examine_names(
    db: apsw.Connection, checkout: "Checkout", touched: Collection[str], is_late: Callable[[], bool]
) -> dict[str, Standing | None]:
    """Look again for the names that are new, lost or in `touched` files. None is "no time"."""
    wanted = "is_due OR reason IS NOT NULL OR path IN (SELECT value FROM json_each(:touched))"
    rows: list[Any] = db.execute(
        "SELECT named_json, max(path), min(reason IS NOT NULL AND NOT is_due) FROM atom_names"
        f" WHERE {wanted if touched else 'is_due'} GROUP BY +named_json",
        {"touched": as_json(list(touched))},
    ).fetchall()
    return {
        row: None
        if is_late()
        else _standing(db, checkout, msgspec.json.decode(row, type=Named), path, was_lost)
        for row, path, was_lost in rows
    }


def store_standings(db: apsw.Connection, found: Mapping[str, Standing | None]) -> None:
    """Note what `examine_names` found, for every atom that names the same."""
    db.executemany(
        "UPDATE atom_names SET is_due = :is_due,"
        " path = iif(:is_due, path, :path), reason = iif(:is_due, reason, :reason)"
        " WHERE named_json = :named AND (:is_due OR is_due OR path IS NOT :path"
        " OR reason IS NOT :reason)",
        [
            {"named": row, "is_due": now is None, **(now or Standing(None))._asdict()}
            for row, now in found.items()
        ],
    )


def lacking(checkout: "Checkout", named: Named, path: str) -> list[str]:
    """Return what the file at `path` lacks of `named`: the name, some of its values, or nothing."""
    if named.is_path:
        return [] if checkout.exists(path) else [named.text]
    if named.text not in checkout.text(path) or not holds(checkout.code(path), named.text):
        return [named.text]
    if not named.values and not named.version:
        return []
    lines = "\n".join(lines_with(checkout.code(path), named.text))
    lost = absent(named.values, literals(lines))
    return [*lost, named.version] if named.version and not holds(lines, named.version) else lost


def is_searched(path: str) -> bool:
    """Say whether a name in this file counts. One in a changelog or a lock file does not."""
    return may_be_code(path) and not unwanted(path)


def _standing(
    db: apsw.Connection, checkout: "Checkout", named: Named, last: str | None, was_lost: bool
) -> Standing:
    if named.is_path:
        return Standing(named.text, None if checkout.exists(named.text) else _gone(named))

    def places() -> Iterator[Iterable[str]]:
        yield [last] if last else []
        yield (path for path, _ in _files_with(db, named.text, named.version))
        # The index may be behind, so only the files themselves can show that a name has gone.
        yield () if was_lost else filter(is_searched, checkout.files)

    changed = []
    for path in chain.from_iterable(places()):
        lost = lacking(checkout, named, path)
        if not lost:
            return Standing(path)
        if lost != [named.text]:
            changed.append(path)
    if not changed:
        return Standing(last, _gone(named))
    values = ", ".join(filter(None, [*(each.text for each in named.values), named.version]))
    return Standing(changed[0], f"{named.text} no longer has {values}")


def _gone(named: Named) -> str:
    return f"{named.text} is gone" if named.is_path else f"{named.text} is no longer in the code"


def _in_code(
    writer: "Writer", statement: str, name: str, *, is_code: bool, has_values: bool
) -> Named | None:
    """Return `name` if the code has it. A word that is only capitalised must be defined there."""
    found, has_values = None, has_values and any(each.isdigit() for each in statement)
    for code in _code_with(writer, name, is_defined=not is_code):
        if not is_code and not any(holds(code, f"{kind} {name}") for kind in _DEFINERS):
            continue
        given = _given(code, name) if has_values else []
        values = present(statement, given) if given else ()
        found = Named(name, values=values)
        if values or not has_values:
            break
    return found


@lru_cache(maxsize=64)
def _given(code: str, name: str) -> list[Literal]:
    """Return the values that `code` gives to `name`."""

    def assigns(text: str) -> bool:
        return next(places_of(text, name, _ASSIGNS), None) is not None

    lines = filter(assigns, lines_with(code, name)) if assigns(code) else ()
    return [each for each in literals("\n".join(lines)) if each.name == name]


def _pinned(writer: "Writer", statement: str, version: str) -> Named | None:
    """Return the word of `statement` that stands just before `version` in some file."""
    words = words_in(statement)
    for code in _code_with(writer, version):
        before = re.findall(
            rf"([^\W\d][\w-]{{2,79}})[\W ]{{1,8}}v?{re.escape(version)}(?!\d)",
            "\n".join(line[:400] for line in lines_with(code, version)),
        )
        for word in before:
            if word.lower() in map(str.lower, words):
                return Named(word, version=version)
    return None


def _code_with(writer: "Writer", name: str, *, is_defined: bool = False) -> Iterator[str]:
    """Yield, without their comments, some shared files of code that hold `name`."""
    db, unread = writer.view.db, _unread(writer)

    def texts() -> Iterator[tuple[str, str]]:
        yield from unread.items()
        kinds = _DEFINERS if is_defined else [""]
        for path, num in _matches(db, " OR ".join(_phrase(f"{kind} {name}") for kind in kinds)):
            if path not in unread:
                yield path, db.execute("SELECT body FROM knowledge_items WHERE num = ?", (num,)).get

    for path, text in texts():
        if name in text and holds(code := code_in(path, text), name):
            yield code


def _unread(writer: "Writer") -> dict[str, str]:
    """Return the shared code that the index has yet to read, such as what was just edited."""
    if writer not in _UNREAD:
        _UNREAD[writer] = texts = {}
        for path in unread_paths(writer.view.db, CODE.name, _UNREAD_FILES):
            from cdp_index.knowledge.memory.checkout import Checkout

            if is_tracked(writer.projects.at(path).settings.visibility):
                texts[path] = Checkout(writer.repo).text(path)
    return _UNREAD[writer]


def _files_with(db: apsw.Connection, *names: str) -> list[tuple[str, int]]:
    return _matches(db, " AND ".join(_phrase(name) for name in names if name))


def _matches(db: apsw.Connection, query: str) -> list[tuple[str, int]]:
    """Return the path and number of some shared files of code that match, tests last."""
    rows: list[Any] = db.execute(
        f"""
        SELECT item.path, item.num, item.visibility
        FROM (SELECT rowid FROM {CODE.words.items}(:query) LIMIT 100) AS found
        CROSS JOIN knowledge_items AS item ON item.num = found.rowid
        ORDER BY item.type IN ('test', 'data'), item.path
        """,
        {"query": query},
    ).fetchall()
    return [(path, num) for path, num, level in rows if is_tracked(level)][:_CANDIDATES]


def _phrase(text: str) -> str:
    return '"' + " ".join(re.findall(r"[^\W_]+", text)) + '"'


def _is_shared(writer: "Writer", path: str) -> bool:
    """Say whether the index has this file, so that a teammate's checkout should have it too."""
    levels: Any = writer.view.db.execute(
        "SELECT visibility FROM knowledge_items WHERE id IN (:code, :document)",
        {"code": stable_id(CODE.name, path), "document": stable_id(DOCUMENT.name, path)},
    )
    return any(is_tracked(level) for (level,) in levels.fetchall()) or path in _unread(writer)
