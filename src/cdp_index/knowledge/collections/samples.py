"""Reading a folder or a collection for the inspectors, as one audience may see it."""

import os
import posixpath
from collections.abc import Callable, Sequence

from cdp_index.errors import InputError, LimitError, NotFoundError, UsageError
from cdp_index.knowledge.collections.catalog import Declared, select
from cdp_index.knowledge.collections.checks.inspectors.counts import NAMES
from cdp_index.knowledge.collections.checks.inspectors.inspection import (
    Inspection,
    Sample,
    extension,
    run_inspectors,
    selection,
)
from cdp_index.knowledge.collections.checks.inspectors.shapes import DataShape, json_shape
from cdp_index.knowledge.collections.files import list_files, parse_item, read_text
from cdp_index.knowledge.collections.items import Diagnostic, DiagnosticError
from cdp_index.knowledge.collections.reach import Reach, is_markdown
from cdp_index.knowledge.collections.storage import Collection
from cdp_index.store.index.access import Access
from cdp_index.store.records.sheets import read_sheet
from cdp_index.store.repo.root import Repository


def inspect(
    access: Access, target: Declared | str, inspectors: Sequence[str], selected: str | None
) -> Inspection:
    """Run `inspectors`, or all of them, on a collection or a path from the root."""
    for name in inspectors:
        if name not in NAMES:
            raise UsageError(f"There is no inspector {name[:80]!r}.", f"Use: {', '.join(NAMES)}.")
    names = inspectors or NAMES
    return run_inspectors(read_sample(access, target, names, selected), names)


def find_target(access: Access, known: list[Declared], given: str) -> Declared | str:
    """Return the collection named `given`, else that path from the repository's root."""
    if any(each.name == given for each in known):
        return select(known, given, access.current(access.projects()))[0]
    repo = access.index.repo
    place = repo.root / access.folder / os.path.expanduser(given.replace("\\", "/"))
    path = None if "\0" in given else repo.relative(place)
    if path is None or not repo.holds(path):
        raise UsageError(
            f"{given[:200]!r} is outside this repository.", "Use -C to inspect another one."
        )
    if not os.path.exists(place) or (os.path.isfile(place) and not _audience(access)(path)):
        names = ", ".join(sorted({each.name for each in known}))
        raise NotFoundError(
            f"There is no folder, file or collection {given[:200]!r}.",
            f"The collections are: {names}." if names else "Give a path from the working folder.",
        )
    return path


def read_sample(
    access: Access, target: Declared | str, names: Sequence[str], selected: str | None = None
) -> Sample:
    """Read as much of `target` as the inspectors in `names` need."""
    wanted = selection(selected or ".")
    if isinstance(target, Declared):
        return _collection(access, target, wanted)
    repo, visible = access.index.repo, _audience(access)
    if os.path.isdir(repo.root / target):
        folder, files = target, list_files(repo, target)
    else:
        folder, files = posixpath.dirname(target), [posixpath.basename(target)]
    files = [file for file in files if wanted(file) and visible(posixpath.join(folder, file))]
    sample = Sample(path=folder, files=files)
    for file in files if set(names) != {"file_tree"} else ():
        try:
            _read_file(repo, sample, file, with_data="file_content_shape" in names)
        except DiagnosticError as error:
            sample.problems.append(error.diagnostic)
    return sample


def _audience(access: Access) -> Callable[[str], bool]:
    """Return a test of paths. A data file states no level, so only its owner has it counted."""
    reach = Reach(access, access.projects())
    return lambda path: (reach.is_owner or is_markdown(path)) and reach.admits_file(path)


def _collection(access: Access, declared: Declared, wanted: Callable[[str], bool]) -> Sample:
    sample = Sample(path=declared.path, collection=declared.name)
    for each in Reach(access, access.projects()).items(Collection(declared)):
        if isinstance(each, Diagnostic):
            sample.problems.append(each)
        elif wanted(each.file or each.id):
            sample.items.append(each)
            sample.files += [each.file] if each.file else []
    return sample


def _read_file(repo: Repository, sample: Sample, file: str, *, with_data: bool) -> None:
    path, suffix = posixpath.join(sample.path, file), extension(file)
    if is_markdown(path):
        text, item_id = read_text(repo, path), posixpath.splitext(file)[0]
        sample.items.append(parse_item(text, collection="", item_id=item_id, path=path, file=file))
    elif with_data and suffix == ".json":
        sample.json.append(json_shape(path, read_text(repo, path)))
    elif with_data and suffix in (".csv", ".tsv"):
        sample.csv.append(_table_shape(repo, path))


def _table_shape(repo: Repository, path: str) -> DataShape:
    # This also holds a table to the limits on size and links that other files have.
    text = read_text(repo, path)
    if not text.strip():
        return DataShape(path, "table", [], 0)
    # A row with one cell, above rows with several, is a title and not the header.
    fewest = 2 if any(mark in text for mark in ",;\t|") else 1
    file = repo.root / path
    try:
        sheet = read_sheet(file, lambda cells: sum(map(bool, cells)) >= fewest, "column names")
    except (InputError, LimitError) as error:
        place, _, cause = error.message.removeprefix(str(file)).rpartition(": ")
        line = place.removeprefix(", line ")
        raise DiagnosticError(
            Diagnostic(
                path=path, line=int(line) if line.isdecimal() else 1, rule="unreadable",
                message=f"The table cannot be read: {cause.strip()}", hint=error.hint,
            )
        ) from None  # fmt: skip
    return DataShape(path, "table", list(filter(None, sheet.header)), len(sheet.rows))
