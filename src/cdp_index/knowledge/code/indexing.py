"""Bringing the code index up to date with the working tree."""

import os
import posixpath
import re

import apsw
import msgspec

from cdp_index.knowledge.code.batches import FileRows, read_batches
from cdp_index.knowledge.code.resolve import Resolver
from cdp_index.knowledge.code.sources import GO_MODULE, list_sources, read_source
from cdp_index.knowledge.code.symbols import digest, language_of
from cdp_index.store.index.catch_up import Progress
from cdp_index.store.index.changes import note_changed_code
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
        note_changed_code(db, gone.union(each["path"] for each in changed))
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
    note_changed_code(db, [file.path])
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
