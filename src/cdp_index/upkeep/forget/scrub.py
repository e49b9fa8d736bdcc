"""Removing lines from record files, and every trace of them from the derived stores."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Sequence

from cdp_index.knowledge.graph.derived.freshness import refresh_graph
from cdp_index.store.index.scrubbing import roles_of, scrub_index
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.files import replace_file


def remove_lines(writer: Writer, path: str, unwanted: Callable[[bytes], bool]) -> None:
    """Rewrite a record file without some lines, each judged without its ending.

    Every other byte stays, and a file left empty is deleted.
    """
    file = writer.repo.root / path
    content = file.read_bytes()
    mark = BOM_UTF8 if content.startswith(BOM_UTF8) else b""
    lines = content.removeprefix(mark).splitlines(keepends=True)
    kept = b"".join(line for line in lines if not unwanted(line.rstrip(b"\r\n")))
    if kept.strip():
        replace_file(file, mark + kept, scratch=writer.index.store.folder)
    else:
        file.unlink()


def scrub(writer: Writer, paths: Sequence[str], ids: Iterable[str]) -> list[str]:
    """Rid the index and its folders of the records `ids`, which have just left the files `paths`.

    Return the files that another program kept from being scrubbed.
    """
    db = writer.view.db
    _remove_temporary_files(writer)
    writer.index.add(db, roles_of(db, paths))
    # An atom's or a response's entity is named by its first words.
    refresh_graph(db)
    return scrub_index(db, ids)


def still_held(path: str) -> str:
    """Explain a file that could not be scrubbed."""
    return (
        f"Another program is reading {path}, so the text may remain there or in its WAL. "
        "Close that program, then forget again."
    )


def _remove_temporary_files(writer: Writer) -> None:
    """Delete what interrupted writes left behind."""
    repo = writer.repo
    places = [(writer.index.store.folder, ""), (repo.local_dir, ""), (repo.private_dir, "**/")]
    places += [(repo.root / project.data_dir, "*/*/") for project in writer.projects.all]
    for folder, depth in places:
        for file in folder.glob(f"{depth}.{'[0-9a-f]' * 16}.tmp"):
            # A clone's data folder could be a link to anywhere.
            if depth != "*/*/" or repo.holds(file):
                file.unlink(missing_ok=True)
