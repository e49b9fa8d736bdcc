"""`export`: one audience's projection, as a file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from cdp_index.errors import RefusedError, UsageError
from cdp_index.knowledge.documents.formats import MARKDOWN_SUFFIXES
from cdp_index.sharing.database import write_database
from cdp_index.sharing.formats import write_csv, write_ndjson
from cdp_index.sharing.output import generate
from cdp_index.sharing.projection import METRIC, Unit, project, shared_kinds
from cdp_index.sharing.tables import ITEMS, OBSERVATIONS
from cdp_index.store.index.access import Access
from cdp_index.store.index.view import View
from cdp_index.store.records.audiences import is_tracked, parse_level
from cdp_index.store.records.results import Exported

_SUFFIXES = {
    ".ndjson": "ndjson", ".jsonl": "ndjson", ".csv": "csv", ".sqlite": "sqlite",
    ".sqlite3": "sqlite", ".db": "sqlite",
}  # fmt: skip


def export(
    access: Access,
    file: Path,
    audience: str,
    format: str | None,
    kinds: Sequence[str],
    *,
    force: bool,
) -> Exported:
    """Write what `audience` may read to `file`."""
    access, kinds = outward(access, audience), kinds or shared_kinds()
    if file.suffix.lower() in MARKDOWN_SUFFIXES:
        raise UsageError("An export is not Markdown.", "`cdp-index report` writes Markdown.")
    format = chosen_format(file, format, _SUFFIXES)
    counts: Counter[str] = Counter()

    def write(view: View, draft: Path) -> None:
        units = counted(project(view, access.index.projects(view.db), kinds), counts)
        if format == "sqlite":
            write_database(draft, view.audience, units)
        elif format == "csv":
            write_csv(draft, units, kinds)
        else:
            write_ndjson(draft, units)

    changed = generate(access, file, lambda to: access.read(lambda v: write(v, to)), force=force)
    return Exported(file, format, access.audience, dict(sorted(counts.items())), changed)


def outward(access: Access, audience: str) -> Access:
    """Return `access` for an audience that may be given a file."""
    level = parse_level(audience)
    if not is_tracked(level):
        raise UsageError(
            f"Nothing {level} is exported or reported.",
            "Give the audience public or internal. `cdp-index backup` copies private records.",
        )
    narrowed = access.narrowed(level)
    if narrowed.audience != level:
        raise RefusedError(
            f"This knowledge base was opened for the {access.audience} audience.",
            f"Open it with audience={level!r}.",
        )
    return narrowed


def counted(units: Iterable[Unit], counts: Counter[str]) -> Iterator[Unit]:
    """Pass `units` on, and set `counts` to the number of records of each kind."""
    counts.clear()
    for unit in units:
        if unit.table in (ITEMS.name, OBSERVATIONS.name):
            counts[unit.row.get("kind", METRIC)] += 1
        yield unit


def chosen_format(file: Path, given: str | None, suffixes: Mapping[str, str]) -> str:
    """Return the format that was given, or that the file's name implies. They must agree."""
    implied = suffixes.get(file.suffix.lower())
    format = (given or implied or "").lower()
    if format not in suffixes.values():
        *others, last = dict.fromkeys(suffixes.values())
        raise UsageError(
            f"There is no format {given!r}." if given else f"{file.name} names no format.",
            f"Give the format {', '.join(others)} or {last}, or end the file's name with one.",
        )
    if implied not in (None, format):
        raise UsageError(f"{file.name} is no name for {format}.", f"End it with .{format}.")
    return format
