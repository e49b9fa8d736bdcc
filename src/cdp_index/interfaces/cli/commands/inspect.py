"""`inspect`."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import click

from cdp_index.errors import UsageError
from cdp_index.interfaces.cli.frame import Invocation, command
from cdp_index.interfaces.cli.terminal import (
    Part,
    count,
    note,
    one_line,
    say,
    say_table,
    say_text,
    styled,
    warn,
)
from cdp_index.knowledge.collections.checks.inspectors.counts import NAMES
from cdp_index.store.records.text import shortened

if TYPE_CHECKING:
    from cdp_index import Draft, Inspection
    from cdp_index.knowledge.collections.checks.inspectors.bodies import BodyProfile
    from cdp_index.knowledge.collections.checks.inspectors.fields import FieldProfile
    from cdp_index.knowledge.collections.checks.inspectors.shapes import ContentProfile
    from cdp_index.knowledge.collections.items import Diagnostic


@command(reads=True)
@click.argument("target", metavar="[PATH|COLLECTION]", default=".")
@click.option(
    "--inspector",
    "inspectors",
    multiple=True,
    type=click.Choice(NAMES),
    metavar="NAME",
    help=f"Run only this one; repeatable: {', '.join(NAMES)}.",
)
@click.option(
    "--select",
    metavar="FILES",
    help='Only these files: a folder, a glob, `ext = ".csv"` or `path under "dir"`.',
)
@click.option(
    "--max-lines",
    type=click.IntRange(min=0),
    default=20,
    metavar="N",
    help="Rows in each table (20); 0 shows all.",
)
@click.option("--suggest", is_flag=True, help="Draft a schema and a collection that they pass.")
@click.option("--write", is_flag=True, help="With --suggest, save the draft.")
def inspect(
    run: Invocation,
    target: str,
    inspectors: tuple[str, ...],
    select: str | None,
    max_lines: int,
    suggest: bool,
    write: bool,
) -> None:
    """Count the fields, headings and names that files have.

    \b
      cdp-index inspect docs
      cdp-index inspect docs/decisions --suggest --write
    """
    if write and not suggest:
        raise UsageError("--write saves a draft, and there is none.", "Add --suggest.")
    if suggest and (inspectors or select):
        raise UsageError("--suggest reads a whole folder.", "Leave out --inspector and --select.")
    collections = run.open().collections
    if suggest:
        run.emit(collections.suggest(target, write=write), lambda draft: _say_draft(run, draft))
    else:
        found = collections.inspect(target, inspectors=inspectors, select=select)
        run.emit(found, lambda _: _say_inspection(run, found, max_lines or None))


def _say_draft(run: Invocation, draft: "Draft") -> None:
    settings = {"collections": {draft.name: draft.collection}}
    for path, value in (draft.schema_path, draft.schema), (draft.settings_path, settings):
        say(styled(run.place(path), "place"))
        say_text(json.dumps(value, indent=2, ensure_ascii=False))
        say()
    outcome = "Saved. Next: `cdp-index check`." if draft.written else "--write saves both."
    say(f"Drafted from {count(draft.items, 'item')}. {outcome}")
    for text in draft.notes:
        note(text)
    _warn(run, draft.problems, None)


def _say_inspection(run: Invocation, found: "Inspection", limit: int | None) -> None:
    name = f"Collection {found.collection}" if found.collection else run.place(found.path)
    sizes = [count(n, noun) for n, noun in ((found.files, "file"), (found.items, "item")) if n]
    say(styled(name, "place"), f": {', '.join(sizes) or 'nothing to inspect'}")
    if tree := found.file_tree:
        _tally("Folders", tree.folders, found.files, limit)
        _tally("Extensions", tree.extensions, found.files, limit)
        _tally("File names", tree.naming, found.files, limit)
    if found.file_content_shape:
        _say_shapes(run, found.file_content_shape, limit)
    if found.object_fields:
        _say_fields(found.object_fields, found.items, limit)
    if found.markdown_body and found.items:
        _say_bodies(found.markdown_body, found.items, limit)
    _warn(run, found.problems, limit)


def _say_shapes(run: Invocation, content: "ContentProfile", limit: int | None) -> None:
    markdown = content.markdown
    having = {
        "with fields": markdown.with_fields,
        "with headings": markdown.with_headings,
        "with links": markdown.with_links,
        "with no body": markdown.empty,
    }
    _tally("Markdown", having, markdown.files, limit)
    _tally("Sets of fields", markdown.key_sets, markdown.files, limit)
    for title, noun, shapes in ("CSV", "row", content.csv), ("JSON", "element", content.json):
        rows: list[list[Part]] = [
            [
                styled(run.place(shape.path), "place"),
                shape.type if shape.rows is None else count(shape.rows, noun),
                _short(", ".join(shape.keys), 60),
            ]
            for shape in shapes
        ]
        _table(title, rows, limit)


def _say_fields(fields: "list[FieldProfile]", total: int, limit: int | None) -> None:
    # Where every field has the one origin, a column of it would say nothing.
    has_sidecars = any(name.startswith("sidecar") for each in fields for name in each.origins)
    rows: list[list[Part]] = [
        [
            _short(each.field, 32),
            _share(each.present, total),
            _mix(each.types),
            *([_mix(each.origins)] if has_sidecars else []),
            f"{each.distinct:>8,}",
            _values(each),
        ]
        for each in fields
    ]
    header = ["field", "present", "type", *["from"] * has_sidecars, "distinct", "common values"]
    _table("Fields", rows, limit, header)


def _values(field: "FieldProfile") -> Part:
    recurring = [each for each in field.common if each.count > 1]
    if not recurring:
        example = _short(_spell(field.common[0].value), 32) if field.common else ""
        return styled(example and f"such as {example}", "faint")
    shown: list[str] = []
    for each in recurring:
        part = f"{_short(_spell(each.value), 24)} ×{each.count:,}"
        if shown and len(", ".join([*shown, part])) > 44:
            break
        shown.append(part)
    return ", ".join(shown)


def _say_bodies(bodies: "BodyProfile", total: int, limit: int | None) -> None:
    having = {
        "one H1": bodies.one_h1,
        "no H1": bodies.no_h1,
        "several H1s": bodies.several_h1,
        "a skipped level": bodies.level_jumps,
    }
    _tally("Headings", having, total, limit)
    _tally("Heading levels", bodies.shapes, total, limit)
    _tally("Recurring sections", bodies.sections, total, limit)


def _tally(title: str, counts: Mapping[str, int], total: int, limit: int | None) -> None:
    rows = [[_share(number, total), _short(name, 84)] for name, number in counts.items() if number]
    _table(title, rows, limit)


def _table(
    title: str, rows: Sequence[Sequence[Part]], limit: int | None, header: Sequence[str] = ()
) -> None:
    if not rows:
        return
    say()
    say(styled(title, "strong"))
    top = [[styled(name, "faint") for name in header]] if header else []
    say_table([*top, *rows[:limit]], indent="  ")
    if limit and len(rows) > limit:
        say(styled(f"  and {len(rows) - limit:,} more; --max-lines 0 shows all", "faint"))


def _warn(run: Invocation, problems: "list[Diagnostic]", limit: int | None) -> None:
    for problem in problems[:limit]:
        warn(f"{run.place(problem.path, problem.line)}: {problem.message}")
    if limit and len(problems) > limit:
        warn(f"and {len(problems) - limit:,} more; --max-lines 0 shows all.")


def _share(number: int, total: int) -> str:
    # Rounded down, so that 100% means every one.
    percent = str(100 * number // total or "<1")
    return f"{number:>{len(f'{total:,}')},} {percent:>3}%"


def _mix(counts: Mapping[str, int]) -> str:
    if len(counts) == 1:
        return next(iter(counts))
    return ", ".join(f"{name} {number:,}" for name, number in counts.items())


def _spell(value: object) -> str:
    return value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)


def _short(text: str, width: int) -> str:
    return shortened(one_line(text), width)
