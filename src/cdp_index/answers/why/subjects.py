"""Reading what `why` was asked about as places in the code."""

import os
import posixpath
import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence

from cdp_index.answers.why.results import Place, Subject
from cdp_index.errors import AmbiguousError, UsageError
from cdp_index.knowledge.code.facade import Code
from cdp_index.knowledge.code.lookup import checked, dotted, find_symbols, typed_path
from cdp_index.knowledge.code.names import type_of
from cdp_index.knowledge.code.outlined import outlined_symbols, symbols_named
from cdp_index.knowledge.code.sources import list_sources, read_source
from cdp_index.knowledge.code.symbols import Symbol, language_of, parse
from cdp_index.knowledge.history.lines import Tracer
from cdp_index.store.index.access import Access
from cdp_index.store.index.items import stable_id
from cdp_index.store.index.kinds import CODE, all_of
from cdp_index.store.index.view import View
from cdp_index.store.records.text import double_quoted
from cdp_index.store.repo.root import Repository

_MAX_PLACES = 10
_REFERENCE = re.compile(r"(.+?)(?:(?::|#L)(\d{1,9})(?:-L?(\d{1,9})|[-:]L?\d+)?|(?:#|::)(.*))?")
_MAX_FILES = 200
# The most parts of a qualified name that are tried after a namespace.
_MAX_NESTING = 4
# PHP may start a name at the global namespace.
_FROM_THE_TOP = re.compile(r"^\\(?=[A-Z][\w\\:]*$)")
# Elixir writes a function with its module and the number of its arguments.
_ARITY = re.compile(r"((?:[A-Z]\w*\.)+[a-z_]\w*[?!]?)/\d{1,2}")


def read_subjects(access: Access, reference: str) -> list[Subject]:
    """Read a path, `path#symbol`, `path:line` or a bare symbol. The code need not still exist."""
    parts = _REFERENCE.fullmatch(reference := _FROM_THE_TOP.sub("", checked(reference)))
    if not parts:
        raise UsageError("There is nothing to explain.", "Give a path or a symbol.")
    repo = access.index.repo
    typed, line, end, name = parts.groups()
    if access.audience == "public" or not repo.root.is_dir():
        # An export has no working tree, and the public may not learn what is in one.
        if "/" in typed or language_of(typed):
            path = posixpath.normpath(typed)
            return [Subject(Place(path, name and dotted(name)), is_folder=not language_of(path))]
        return [Subject(Place(None, dotted(reference)), has_unique_symbol=True)]
    sources = sorted({*list_sources(repo), *access.read(_indexed_paths)})
    if os.path.exists(repo.root / (whole := typed_path(repo, access.folder, reference))):
        return _subjects(access, whole, None, None, sources)
    if function := _ARITY.fullmatch(reference):
        typed = reference = function[1]
    path = typed_path(repo, access.folder, typed)
    if not os.path.exists(repo.root / path):
        alike = [each for each in sources if each.endswith(f"/{typed}")]
        is_path = "/" in typed or language_of(typed) or (alike and "." in typed)
        if not is_path:
            return _by_name(access, dotted(reference), path, sources)
        if len(alike) > 1:
            raise AmbiguousError(
                f"Several files are named {typed}: {', '.join(alike[:5])}.",
                "Give more of the path.",
            )
        path = alike[0] if alike else path
    lines = (int(line), max(int(line), int(end or 0))) if line and int(line) else None
    return _subjects(access, path, name and dotted(name), lines, sources)


def _indexed_paths(view: View) -> list[str]:
    rows = view.db.execute(
        f"""
        SELECT path FROM knowledge_items AS item
        WHERE {all_of("item", lambda kind: kind.is_file)} AND path > '' AND {view.visible("item")}
        ORDER BY num
        """
    )
    return [path for (path,) in rows]


def _by_name(access: Access, name: str, path: str, sources: Sequence[str]) -> list[Subject]:
    Code(access).index()
    name = name.replace("\\", ".")
    places = _defined_as(access, name) or _in_namespace(access, name)
    if len(places) > _MAX_PLACES:
        first = sorted(places, key=lambda place: type_of(place[0]) == "test")[:5]
        raise AmbiguousError(
            f"{name} is defined in {len(places):,} places.",
            f"Name one, such as {', '.join('#'.join(place) for place in first)}.",
        )
    if not places:
        # It may be a deleted symbol or a deleted file.
        off = _turned_off(access, path, False)
        return [
            Subject(Place(None, name), has_unique_symbol=True, missing=True, turned_off=off),
            Subject(Place(path), missing=True, turned_off=off),
        ]
    found = [each for file, own in places for each in _subjects(access, file, own, None, sources)]
    return [each._replace(shared_name=name) for each in found] if places[1:] else found


def _defined_as(access: Access, name: str) -> list[tuple[str, str]]:
    found = access.index.use(lambda db: find_symbols(db, name, exact=True, limit=1000))
    places = list(dict.fromkeys((each.path, each.qualified) for each in found.symbols))
    return places or access.read(lambda view: outlined_as(view, name))


def _in_namespace(access: Access, name: str) -> list[tuple[str, str]]:
    """Find a name that starts with its package or module, which no qualified name includes."""
    parts = name.split(".")
    for cut in range(max(len(parts) - _MAX_NESTING, 1), len(parts)):
        outer, inner = parts[cut - 1], ".".join(parts[cut:])
        defined = [place for place in _defined_as(access, inner) if place[1] == inner]
        if places := [place for place in defined if _is_within(access, place[0], outer)]:
            return places
    return []


def _is_within(access: Access, path: str, namespace: str) -> bool:
    if namespace in posixpath.splitext(path)[0].split("/"):
        return True
    declared = rf"^\s*(?:namespace|package) +(?:[\w.:\\]*[.:\\])?{re.escape(namespace)}\b"
    return bool(re.search(declared, access.read(lambda view: _body(view, path)), re.M))


def _subjects(
    access: Access,
    path: str,
    name: str | None,
    lines: tuple[int, int] | None,
    sources: Sequence[str],
) -> list[Subject]:
    """Return one subject, or one for each run of a name's overloads."""
    repo = access.index.repo
    is_folder = os.path.isdir(repo.root / path)
    line = lines[0] if lines else None
    symbols = _symbols(repo, path) if name or line else None
    # An outline is a guess, so a name that it lacks may still be there.
    is_parsed = symbols is not None
    if (name or line) and not language_of(path):
        symbols = access.read(lambda view: outlined_in(view, path))
    symbol = _chosen(path, symbols or (), name, line)
    former = () if is_folder else _former_paths(repo, path)
    names = Counter(map(posixpath.basename, sources))
    name = symbol.qualified if symbol else name or None
    last = (name or "").rpartition(".")[2]
    is_alone = len({each.qualified for each in symbols or () if each.name == last}) < 2
    subject = Subject(
        Place(path or ".", name, former_paths=former),
        is_folder=is_folder,
        has_unique_path=path in sources and names[posixpath.basename(path)] == 1,
        has_unique_symbol=is_alone
        and not (last and access.read(lambda view: _is_defined_elsewhere(view, last, path))),
        missing=not os.path.exists(repo.root / path) or bool(name and is_parsed and not symbol),
        lines=lines,
        repo=repo,
        turned_off=_turned_off(access, path, is_folder),
    )
    if not symbol:
        return [subject]
    spans = [(symbol.line, symbol.end_line)] if line else _runs(symbols or (), symbol.qualified)
    return [
        subject._replace(place=Place(path, name, first, end, former))
        for first, end in spans[:_MAX_PLACES]
    ]


def _runs(symbols: Sequence[Symbol], qualified: str) -> list[tuple[int, int]]:
    """Return the lines of a name's overloads or clauses, with neighbours taken as one."""
    others = sorted(
        each.line
        for each in symbols
        if not f"{each.qualified}.".startswith(f"{qualified}.") and each.kind != "constant"
    )
    runs: list[tuple[int, int]] = []
    for first, end in sorted((s.line, s.end_line) for s in symbols if s.qualified == qualified):
        if runs and bisect(others, first) <= bisect(others, runs[-1][1]):
            first, end = runs[-1][0], max(end, runs.pop()[1])
        runs.append((first, end))
    return runs


def _is_defined_elsewhere(view: View, name: str, path: str) -> bool:
    """Say whether another file, and no test, has a passage with this name."""
    rows = view.db.execute(
        f"""
        SELECT 1 FROM code_passages_fts
        CROSS JOIN passages ON passages.num = code_passages_fts.rowid
        CROSS JOIN knowledge_items AS item ON item.num = passages.item_num
        WHERE code_passages_fts.heading MATCH :phrase AND item.path != :path
          AND substr('.' || passages.heading, -length(:name) - 1) = '.' || :name
          AND item.type = 'source' AND {view.visible("item")}
        LIMIT 1
        """,
        {"phrase": double_quoted(name), "name": name, "path": path},
    )
    return bool(rows.get)


def _turned_off(access: Access, path: str, is_folder: bool) -> tuple[str, ...]:
    projects = access.projects()
    project = projects.at(path if is_folder else posixpath.dirname(path))
    is_on = {"code": project.settings.index.code, "history": projects.root.settings.index.history}
    return tuple(name for name in is_on if not is_on[name])


def _symbols(repo: Repository, path: str) -> Sequence[Symbol] | None:
    language = language_of(path)
    if not language or not repo.holds(path) or not os.path.isfile(repo.root / path):
        return None
    source = read_source(repo, path)
    return None if source.skipped else parse(source.text, language).symbols


def _chosen(
    path: str, symbols: Sequence[Symbol], name: str | None, line: int | None
) -> Symbol | None:
    if line:
        around = [each for each in symbols if each.line <= line <= each.end_line]
        return min(around, key=lambda each: each.end_line - each.line, default=None)
    named = symbols_named(path, symbols, name)
    return named[0] if named else None


def _former_paths(repo: Repository, path: str) -> tuple[str, ...]:
    """Return the names that git knows the file by, newest first, unless another file took one."""
    return tuple(
        old
        for old in dict.fromkeys(Tracer(repo).former_paths(path))
        if old.isprintable() and not os.path.exists(repo.root / old)
    )


def outlined_in(view: View, path: str) -> list[Symbol]:
    """Return the definitions of one file, if the reader may see it."""
    body = _body(view, path)
    return list(outlined_symbols(path, body)) if body else []


def _body(view: View, path: str) -> str:
    body: str | None = view.db.execute(
        f"SELECT body FROM knowledge_items AS item WHERE id = :id AND {view.visible('item')}",
        {"id": stable_id(CODE.name, path)},
    ).get
    return body or ""


def outlined_as(view: View, name: str) -> list[tuple[str, str]]:
    """Return the path and the qualified name of each definition whose name ends in `name`."""
    last = name.rpartition(".")[2]
    rows = view.db.execute(
        f"""
        SELECT item.path, item.body FROM code_fts
        CROSS JOIN knowledge_items AS item ON item.num = code_fts.rowid
        WHERE code_fts MATCH :phrase AND instr(item.body, :last) AND {view.visible("item")}
        ORDER BY item.type IS NOT NULL, code_fts.rank, item.id LIMIT :limit
        """,
        {"phrase": double_quoted(last), "last": last, "limit": _MAX_FILES},
    )
    found = {
        (path, symbol.qualified)
        for path, body in list(rows)
        if not language_of(path)
        for symbol in outlined_symbols(path, body)
        if f".{symbol.qualified}".endswith(f".{name}")
    }
    return sorted(found)
