"""Bringing the code index up to date with the working tree."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import apsw
import msgspec

from cdp_index.knowledge.code.batches import FileRows, read_batches
from cdp_index.knowledge.code.for_graph import announce
from cdp_index.knowledge.code.sources import GO_MODULE, list_sources, read_source
from cdp_index.knowledge.code.symbols import digest, language_of
from cdp_index.store.index.catch_up import Progress
from cdp_index.store.index.database import transaction
from cdp_index.store.index.fresh import Index
from cdp_index.store.index.lock import file_lock
from cdp_index.store.index.meta import get_meta, set_meta
from cdp_index.store.index.stamps import UNSETTLED, stamp
from cdp_index.store.repo.root import Repository

# Raise it when a file would be parsed differently.
REVISION = "3"
_WAIT_SECONDS = 120
_GO_MODULE_NAME = re.compile(r'^\W*module\s+"?([^\s"]+)', re.M)
_SCRIPT_SUFFIXES = (".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mjs", ".cjs")
# TypeScript imports a file by the name that it will have once compiled.
_COMPILED_FROM = {".js": (".ts", ".tsx"), ".jsx": (".tsx",), ".mjs": (".mts",), ".cjs": (".cts",)}
_RUST_ROOTS = ("lib.rs", "main.rs")


class Resolver:
    """Resolves imports among `paths`. `go_modules` gives each Go module's folder."""

    def __init__(self, paths: Sequence[str], go_modules: Mapping[str, str]) -> None:
        self._paths, self._go_modules = frozenset(paths), go_modules
        self._folders = {posixpath.dirname(path) for path in paths}

    def target(self, source: str, module: str, name: str | None) -> str | None:
        """Return the file or package folder that `source` imports, unless that is in doubt."""
        folder = posixpath.dirname(source)
        match language_of(source):
            case "python":
                return self._python(folder, module, name)
            case "go":
                return self._go(module)
            case "rust":
                return self._rust(source, module.split("::"))
            case "java":
                return self._java(folder, module.split("."))
            case _:
                return self._script(folder, module)

    def _first(self, paths: Iterable[str]) -> str | None:
        return next(filter(self._paths.__contains__, map(posixpath.normpath, paths)), None)

    def _python(self, folder: str, module: str, name: str | None) -> str | None:
        dotted = module.lstrip(".")
        stem = dotted.replace(".", "/")
        if dots := len(module) - len(dotted):
            roots = [posixpath.join(folder, *[".."] * (dots - 1))]
        else:
            roots = [each for each in _upwards(folder) if not self._is_package(each)]
            roots += ["src", *self._python_roots.get(dotted.partition(".")[0], ())]
        return self._first(
            posixpath.join(root, stem, *more) + ending
            for root in roots
            for more in ([name] if name else [], [])
            for ending in ("/__init__.py", ".py", ".pyi")
        ) or (self._first(["__init__.py"]) if roots == [""] and not stem else None)

    def _is_package(self, folder: str) -> bool:
        return bool(folder) and f"{folder}/__init__.py" in self._paths

    @cached_property
    def _python_roots(self) -> dict[str, list[str]]:
        """The folder that holds each top-level package whose name is unique."""
        roots = defaultdict(list)
        for parent, name in map(posixpath.split, filter(self._is_package, self._folders)):
            if not any(map(self._is_package, _upwards(parent))):
                roots[name].append(parent)
        return {name: found for name, found in roots.items() if len(found) == 1}

    def _script(self, folder: str, module: str) -> str | None:
        if not module.startswith("."):
            return None
        path = posixpath.join(folder, module)
        stem, suffix = posixpath.splitext(path)
        return self._first(
            [
                path,
                *(stem + each for each in _COMPILED_FROM.get(suffix, ())),
                *(start + each for start in (path, f"{path}/index") for each in _SCRIPT_SUFFIXES),
            ]
        )

    def _go(self, module: str) -> str | None:
        for prefix in _upwards(module):
            if prefix in self._go_modules:
                folder = (self._go_modules[prefix] + module[len(prefix) :]).strip("/")
                return (folder or ".") if folder in self._folders else None
        return None

    def _rust(self, source: str, parts: list[str]) -> str | None:
        folder, file = posixpath.split(source)
        here = folder if file in (*_RUST_ROOTS, "mod.rs") else source.removesuffix(".rs")
        # A path that starts with a plain name, or with `self`, must name a module below this one.
        least = 0 if parts[0] in ("crate", "super") else 1
        if parts[0] == "crate":
            root = self._first(posixpath.join(a, b) for a in _upwards(folder) for b in _RUST_ROOTS)
            here = posixpath.dirname(root or source)
        here = posixpath.join(here, *[".."] * parts.count("super"))
        names = [part for part in parts if part not in ("crate", "self", "super")]
        return self._first(
            posixpath.join(here or ".", *names[:size]) + ending
            for size in range(len(names), least - 1, -1)
            for ending in (".rs", "/mod.rs", "/lib.rs", "/main.rs")
        )

    def _java(self, folder: str, parts: list[str]) -> str | None:
        # The last parts may name a nested class or a static member.
        for size in range(len(parts), 1, -1):
            ending = "/" + "/".join(parts[:size])
            files = self._java_files.get(parts[size - 1], ())
            if found := [path for path in files if f"/{path}".endswith(f"{ending}.java")]:
                return _nearest(folder, found)
        if parts[-1] != "*":
            return None
        ending = "/" + "/".join(parts[:-1])
        return _nearest(folder, [each for each in self._folders if f"/{each}".endswith(ending)])

    @cached_property
    def _java_files(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for path in self._paths:
            files[posixpath.basename(path).removesuffix(".java")].append(path)
        return files


def _upwards(folder: str) -> list[str]:
    parts = folder.split("/") if folder else []
    return ["/".join(parts[:size]) for size in range(len(parts), -1, -1)]


def _nearest(folder: str, paths: list[str]) -> str | None:
    for above in _upwards(folder):
        if near := [path for path in paths if not above or f"{path}/".startswith(f"{above}/")]:
            return near[0] if len(near) == 1 else None
    return None


class CodeReport(msgspec.Struct, frozen=True, kw_only=True):
    """What the code index holds, and how many files this run parsed or removed."""

    files: int
    symbols: int
    imports: int
    parsed: int
    removed: int
    # The reason for each path.
    skipped: dict[str, str]
    # Indexed as far as they could be understood.
    syntax_errors: list[str]


def update(index: Index, db: apsw.Connection, progress: Progress | None = None) -> CodeReport:
    """Parse the source files that changed, and drop those that are gone."""
    with file_lock(index.store.folder / "code.lock", _WAIT_SECONDS):
        repo = index.repo
        listed = list_sources(repo)
        paths = [path for path in listed if language_of(path)]
        modules = _go_modules(repo, listed)
        resolver = Resolver(paths, modules)
        removed = _reconcile(db, paths, digest(repr((paths, modules))), resolver)
        rows = db.execute("SELECT path, stamp, digest FROM code_files")
        known = dict.fromkeys(paths, (UNSETTLED, None)) | {row[0]: row[1:] for row in rows}
        moved = [
            (path, content)
            for path, (old, content) in known.items()
            if old != stamp(os.path.join(repo.root, path))
        ]
        done = parsed = 0
        # Files are parsed outside a transaction, so other writers barely wait.
        for files in read_batches(repo, moved):
            with transaction(db):
                for file in files:
                    _store(db, file, resolver)
            done += len(files)
            parsed += sum(file.is_parsed for file in files)
            if progress:
                progress("parsing", done, len(moved))
        return _report(db, parsed, removed)


def _go_modules(repo: Repository, listed: list[str]) -> dict[str, str]:
    return {
        found[1]: posixpath.dirname(path)
        for path in listed
        if path.endswith(GO_MODULE)
        and (found := _GO_MODULE_NAME.search(read_source(repo, path).text))
    }


def _reconcile(db: apsw.Connection, paths: list[str], layout: str, resolver: Resolver) -> int:
    """Drop the files that are gone, and resolve imports again if any file came or went."""
    is_current = get_meta(db, "code_revision") == REVISION
    if is_current and get_meta(db, "code_layout") == layout:
        return 0
    rows = db.execute(
        "SELECT path, module, name, target, file_num, ordinal"
        " FROM code_imports JOIN code_files ON num = file_num"
    )
    changed = [
        {"target": new, "num": num, "ordinal": ordinal, "path": path}
        for path, module, name, old, num, ordinal in rows
        if (new := resolver.target(path, module, name)) != old
    ]
    gone = {path for (path,) in db.execute("SELECT path FROM code_files")}.difference(paths)
    with transaction(db):
        db.executemany(
            "UPDATE code_imports SET target = :target WHERE file_num = :num AND ordinal = :ordinal",
            changed,
        )
        db.executemany("DELETE FROM code_files WHERE path = ?", [(path,) for path in gone])
        announce(db, gone.union(each["path"] for each in changed))
        if not is_current:
            db.execute("DELETE FROM code_files")
        set_meta(db, "code_revision", REVISION)
        set_meta(db, "code_layout", layout)
    return len(gone)


def _store(db: apsw.Connection, file: FileRows, resolver: Resolver) -> None:
    row = msgspec.structs.asdict(file) | {"language": language_of(file.path)}
    if not file.is_parsed and not file.skipped:
        db.execute("UPDATE code_files SET stamp = :stamp WHERE path = :path", row)
        return
    announce(db, [file.path])
    num = db.execute(
        """
        DELETE FROM code_files WHERE path = :path;
        INSERT INTO code_files (path, language, stamp, digest, skipped, has_errors)
        VALUES (:path, :language, :stamp, :digest, :skipped, :has_errors) RETURNING num
        """,
        row,
    ).get
    db.executemany(
        "INSERT INTO code_symbols VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [(num, n, *symbol) for n, symbol in enumerate(file.symbols)],
    )
    db.executemany(
        "INSERT INTO code_imports VALUES (?, ?, ?, ?, ?, ?)",
        [
            (num, n, module, name, line, resolver.target(file.path, module, name))
            for n, (module, name, line) in enumerate(file.imports)
        ],
    )


def _report(db: apsw.Connection, parsed: int, removed: int) -> CodeReport:
    files, symbols, imports = db.execute(
        """
        SELECT (SELECT count(*) FROM code_files WHERE skipped IS NULL),
               (SELECT count(*) FROM code_symbols), (SELECT count(*) FROM code_imports)
        """
    ).get
    faulty = db.execute(
        "SELECT path, skipped FROM code_files WHERE skipped IS NOT NULL OR has_errors ORDER BY path"
    )
    reasons: dict[str, str | None] = dict(faulty)
    return CodeReport(
        files=files,
        symbols=symbols,
        imports=imports,
        parsed=parsed,
        removed=removed,
        skipped={path: reason for path, reason in reasons.items() if reason},
        syntax_errors=[path for path, reason in reasons.items() if not reason],
    )
