"""Listing and reading the files that collections and scopes are made of."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from cdp_index.knowledge.collections.items import Diagnostic, DiagnosticError, Item, Origin, Pointer
from cdp_index.knowledge.documents.codecs import frontmatter
from cdp_index.knowledge.documents.codecs.positions import locate
from cdp_index.store.records.text import undecodable_line, with_lf
from cdp_index.store.repo.root import NEVER_LISTED, Repository

MAX_FILE_BYTES = 2_000_000


def list_files(repo: Repository, folder: str, starting: str = "") -> list[str]:
    """Return the files below `folder` that git does not ignore, by their paths from there.

    With `starting`, only the paths that start so are looked at.
    """
    import rignore

    top = repo.root / folder
    start = len(str(top)) + 1

    def is_elsewhere(entry: Path) -> bool:
        path = str(entry)[start:].replace(os.sep, "/")
        return bool(path) and not (path.startswith(starting) or starting.startswith(f"{path}/"))

    walk = iter(
        rignore.walk(
            top,
            ignore_hidden=False,
            read_ignore_files=False,
            require_git=repo.git_dir is not None,
            overrides=[f"!{name}" for name in NEVER_LISTED],
            should_exclude_entry=is_elsewhere if starting else None,
        )
    )
    found: list[str] = []
    while True:
        # The walk goes on after a folder that it cannot read or a name that is not UTF-8.
        with suppress(OSError, ValueError):
            found += map(str, walk)
            break
    return sorted(path[start:].replace(os.sep, "/") for path in found if not os.path.isdir(path))


def read_text(repo: Repository, path: str) -> str:
    """Return a file's text, without a BOM and with LF line ends."""

    def fault(message: str, hint: str, line: int = 1) -> DiagnosticError:
        return DiagnosticError(
            Diagnostic(path=path, line=line, message=message, rule="unreadable", hint=hint)
        )

    place = os.path.join(repo.root, path)
    try:
        status = os.lstat(place)
        if stat.S_ISLNK(status.st_mode):
            if not repo.holds(path):
                raise fault("The link leads out of the repository.", "Copy its target in.")
            status = os.stat(place)
        if not stat.S_ISREG(status.st_mode):
            raise fault("This is not a regular file.", "Replace it with one.")
        if status.st_size > MAX_FILE_BYTES:
            raise fault(f"The file is over {MAX_FILE_BYTES / 1e6:.0f} MB.", "Split it.")
        with open(place, "rb", buffering=0) as file:
            text = file.read().decode("utf-8-sig")
    except OSError as error:
        raise fault(
            f"The file cannot be read: {error.strerror}.", "Check its permissions."
        ) from None
    except UnicodeDecodeError as error:
        line = undecodable_line(error)
        raise fault("The file is not UTF-8 text.", "Save it as UTF-8.", line) from None
    except ValueError:
        raise fault("This is not a file's name.", "Remove its NUL character.") from None
    return with_lf(text)


def parse_item(text: str, *, collection: str, item_id: str, path: str, file: str) -> Item:
    """Split a Markdown file's text into an item."""
    found = frontmatter.split(text)
    try:
        metadata = frontmatter.decode(found) if found else {}
    except frontmatter.FrontmatterError as error:
        raise DiagnosticError(
            Diagnostic(
                path=path, line=error.line, message=error.message, rule="frontmatter",
                hint=error.hint, item=f"{collection}/{item_id}" if collection else "",
            )
        ) from None  # fmt: skip

    def position(pointer: Pointer) -> tuple[int, int]:
        if not (found and pointer):
            return 1, 1
        line, column = locate(found.source, found.format, pointer)
        return found.line + line - 1, column

    header = found.header if found else ""
    return Item(
        collection=collection,
        id=item_id,
        metadata=metadata,
        body=text[len(header) :],
        body_line=header.count("\n") + 1,
        origin=Origin(path, position=position),
        file=file,
    )
