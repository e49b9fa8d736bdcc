"""`memory`: looking back, changing atoms, settling disputes, and moving memory in and out."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click
import msgspec

from cdp_index.errors import UsageError
from cdp_index.interfaces.cli.atoms import emit_write, moment, say_atoms
from cdp_index.interfaces.cli.commands.ai import say_verdicts
from cdp_index.interfaces.cli.commands.remember import field_options, read_text
from cdp_index.interfaces.cli.frame import Invocation, WordsCommand, allow_sensitive_option, group
from cdp_index.interfaces.cli.summaries import (
    NO_CHANGE,
    atom_groups,
    diff_markdown,
    review_markdown,
)
from cdp_index.interfaces.cli.terminal import (
    count,
    note,
    one_line,
    say,
    say_json,
    say_table,
    say_text,
    styled,
    warn,
)
from cdp_index.store.records.files import replace_file

if TYPE_CHECKING:
    from cdp_index import (
        Atom,
        Collected,
        Diff,
        Dispute,
        Drift,
        History,
        Imported,
        Resolved,
        Review,
        Suggestion,
    )


_markdown_option = click.option(
    "--markdown", is_flag=True, help="Print Markdown, for a pull request."
)


@group()
def memory() -> None:
    """List, revise, review and move what was remembered.

    An atom is one remembered statement. `cdp-index remember` adds one.
    """


@memory.command("list", reads=True)
@click.option("--type", help="Only this type, such as decision.")
@click.option("--tag", multiple=True, help="Only atoms with this tag. Repeat to need several.")
@click.option(
    "--status", default="active", help="active (the default), superseded, retired, archived, all."
)
@click.option("--limit", metavar="N", type=int, help="Only the newest N.")
def list_(run: Invocation, **options: Any) -> None:
    """List atoms, newest first."""
    atoms = run.open().memory.list(**options)
    run.emit({"atoms": atoms}, lambda _: say_atoms(atoms) if atoms else say("No atoms."))


@memory.command(reads=True)
@click.argument("id")
def history(run: Invocation, id: str) -> None:
    """Show what came before and after an atom."""
    run.emit(run.open().memory.history(id), _say_history)


@memory.command(cls=WordsCommand)
@click.argument("id")
@click.argument("words", metavar="[TEXT]...", nargs=-1)
@field_options
def revise(run: Invocation, id: str, words: tuple[str, ...], **fields: Any) -> None:
    """Replace an atom with a changed copy.

    Fields that are not given are kept. A repeatable option replaces the whole list.
    """
    changes = {name: value for name, value in fields.items() if value != ()}
    emit_write(run, run.open().memory.revise(id, read_text(words) if words else None, **changes))


@memory.command()
@click.argument("id")
@click.option("--reason", help="Why it no longer holds.")
def retire(run: Invocation, id: str, reason: str | None) -> None:
    """End an atom that no longer holds. It stays in history."""
    run.emit(run.open().memory.retire(id, reason), lambda atom: _say_done(atom, "retired"))


@memory.command()
@click.argument("id")
def confirm(run: Invocation, id: str) -> None:
    """Record that an atom still holds.

    This clears its drift. It then cites what has moved in its new place, and not what is gone.
    """
    run.emit(run.open().memory.confirm(id), lambda atom: _say_done(atom, "confirmed"))


@memory.command(reads=True)
@click.option("--check", is_flag=True, help="Exit with 1 if there are any, for CI.")
@click.option("--suggest", is_flag=True, help="Add the pairs that nobody has judged.")
@click.option("--limit", metavar="N", type=click.IntRange(1), default=20, help="Suggest N (20).")
@click.option("--assist", is_flag=True, help="Have the configured model propose verdicts.")
def conflicts(run: Invocation, check: bool, suggest: bool, limit: int, assist: bool) -> int:
    """List the atoms that dispute one another."""
    found = run.open().memory.conflicts()
    suggestions = run.open().memory.suggest_conflicts(limit) if suggest else []
    verdicts = run.open().ai.verdicts() if assist else []

    def render(_: object) -> None:
        say_disputes(found)
        if not found:
            say("No conflicts.")
        if suggest and not suggestions:
            say("No suggestions.")
        _say_suggestions(suggestions)
        if len(suggestions) == limit:
            note("There may be more: raise --limit.")
        say_verdicts(verdicts)

    result: dict[str, object] = {"conflicts": found}
    if suggest:
        result["suggestions"] = suggestions
    if assist:
        result["verdicts"] = verdicts
    run.emit(result, render)
    return int(check and bool(found))


@memory.command(reads=True)
@click.option("--since", metavar="REF", help="Only in files changed since this branch left REF.")
@click.option("--check", is_flag=True, help="Exit with 1 if there are any, for CI.")
@click.option(
    "--cause",
    "causes",
    multiple=True,
    type=click.Choice(["gone", "value", "named", "changed"]),
    help="Only this cause. Repeat for several. Without it, --check passes over named.",
)
def drift(run: Invocation, since: str | None, check: bool, causes: tuple[str, ...]) -> int:
    """List the atoms whose evidence, or something that they name, has changed or gone."""
    found = [e for e in run.open().memory.drift(since) if not causes or e.cause in causes]
    run.emit({"drift": found}, lambda _: _say_drift(found))
    return int(check and any(causes or each.cause != "named" for each in found))


@memory.command()
@click.argument("keep")
@click.argument("others", metavar="[OTHERS]...", nargs=-1)
@click.option("--both-hold", is_flag=True, help="Keep them all: they do not conflict.")
def resolve(run: Invocation, keep: str, others: tuple[str, ...], both_hold: bool) -> None:
    """Settle a dispute: KEEP replaces the others.

    With no OTHERS, they are all the atoms that dispute it.
    """
    verdict = "both-hold" if both_hold else "replace"
    run.emit(run.open().memory.resolve(keep, others, verdict), _say_resolved)


@memory.command(reads=True)
@click.argument("ref")
@_markdown_option
def diff(run: Invocation, ref: str, markdown: bool) -> None:
    """Show what this branch adds, replaces and disputes.

    It is compared with the commit at which it left REF, such as main.
    """
    _require_one_format(run, markdown)
    found = run.open().memory.diff(ref)
    run.emit(found, lambda _: say_text(diff_markdown(found)) if markdown else say_diff(found))


@memory.command(reads=True)
@click.argument("ref", required=False)
@_markdown_option
def review(run: Invocation, ref: str | None, markdown: bool) -> None:
    """Show this branch's diff and drift, and the open conflicts.

    It is compared with the commit at which it left REF. Without REF there is no diff, and all
    drift is shown. Private atoms are left out.
    """
    _require_one_format(run, markdown)
    found = run.open().memory.review(ref)
    run.emit(found, lambda _: say_text(review_markdown(found)) if markdown else _say_review(found))


@memory.command("import")
@click.argument("file")
@click.argument("more", nargs=-1)
@click.option("--dry-run", is_flag=True, help="Show what would be written, and write nothing.")
@click.option("--visibility", metavar="LEVEL", help="The level of what comes from Markdown.")
@allow_sensitive_option
def import_(run: Invocation, file: str, more: tuple[str, ...], **options: Any) -> None:
    """Bring in Markdown notes and rules, or a batch of JSON lines.

    Markdown files and folders give an atom for each bullet, citing its line. The repository's
    root stands for its CLAUDE.md, AGENTS.md and rule files. A file outside the repository, or
    one that git ignores, gives private atoms.

    Any other FILE, or - for standard input, has a JSON object on each line, with `text` and any
    other field of `remember`. It is written whole or not at all.
    """
    source = sys.stdin.buffer if file == "-" else run.file(file)
    paths = [run.file(each) for each in (file, *more)]
    imported = run.open().memory.import_(source, more=paths[1:], **options)
    run.emit(imported, _say_imported)
    for reason in filter(None, (each.reason for each in imported.notes)):
        warn(reason)
    for warning in imported.warnings:
        warn(warning)


@memory.command(reads=True)
@click.option("-o", "--output", metavar="FILE", help="Write to FILE, not standard output.")
def export(run: Invocation, output: str | None) -> None:
    """Print every atom as JSON lines, which `memory import` reads.

    Private atoms are left out, unless --audience lets them in.
    """
    lines = list(run.open().memory.export(run.audience or "internal"))
    if output in (None, "-"):
        atoms = [msgspec.Raw(line) for line in lines]
        for result in [{"atoms": atoms}] if run.json else atoms:
            say_json(result)
        return
    file = run.file(output)
    if file.is_dir():
        raise UsageError(f"{output} is a folder.", "Give --output the name of a file.")
    content = "".join(f"{line}\n" for line in lines).encode()
    replace_file(file, content, scratch=file.parent, durable=True)
    done = f"Exported {count(len(lines), 'atom')} to {output}."
    run.emit({"path": file, "exported": len(lines)}, lambda _: say(done))


@memory.command()
@click.argument("tag")
@click.option("--assist", is_flag=True, help="Have the configured model word it.")
def synthesize(run: Invocation, tag: str, assist: bool) -> None:
    """Write a cited summary of the atoms that have a tag."""
    kb = run.open()
    emit_write(run, kb.ai.synthesize(tag) if assist else kb.memory.synthesize(tag))


@memory.command()
@click.option("--days", metavar="N", type=int, default=60, help="Stale after N days (60).")
@click.option("--apply", is_flag=True, help="Archive them. They stay in history.")
def gc(run: Invocation, days: int, apply: bool) -> None:
    """List stale `state` atoms, and with --apply archive them."""
    run.emit(run.open().memory.gc(days, apply=apply), _say_collected)


def _require_one_format(run: Invocation, markdown: bool) -> None:
    if markdown and run.json:
        raise UsageError("--markdown and --json are two formats.", "Give one of them.")


def _say_review(found: "Review") -> None:
    if found.diff:
        say_diff(found.diff)
    if found.conflicts:
        say(styled("Open conflicts", "strong"))
        say_disputes(found.conflicts, indent="  ")
    if found.drift:
        say(styled("Drift", "strong"))
    _say_drift(found.drift)


def _say_done(atom: "Atom", done: str) -> None:
    say(styled(atom.id, "place"), "  ", styled(done, "good"), "  ", one_line(atom.text))


def _say_drift(found: list["Drift"]) -> None:
    for each in found:
        say(styled(each.id, "place"), "  ", one_line(each.text))
        reason = f"{each.cause}: {one_line(each.reason)}"
        say("  ", styled(reason, "faint" if each.cause == "changed" else "warning"))
        if each.commit:
            say("  ", styled(each.commit[:10], "place"), " ", one_line(each.subject or ""))
        elif each.lines:
            say("  not committed yet")
        for line in each.lines:
            say("    ", line[:1], " ", one_line(line[1:]))
    if found:
        note("Use `cdp-index memory confirm ID` if it still holds, or else `revise` or `retire`.")
    else:
        say("No drift.")


def _say_history(found: "History") -> None:
    say_table(
        [
            styled(moment(change.at), "faint"),
            change.by,
            styled(change.action, "strong"),
            styled(change.atom, "place"),
            one_line(change.text + (f" ({change.detail})" if change.detail else "")),
        ]
        for change in found.changes
    )


def _say_suggestions(suggestions: list["Suggestion"]) -> None:
    if suggestions:
        say(styled("Not yet judged", "strong"))
    for number, pair in enumerate(suggestions):
        if number:
            say()
        for id, at, text in (
            (pair.other_id, pair.other_at, pair.other_text),
            (pair.id, pair.at, pair.text),
        ):
            say("  ", styled(id, "place"), styled(f"  {at[:10]}  ", "faint"), one_line(text))
        say(styled(f"    {pair.settle}  (the newer replaces it; or add --both-hold)", "faint"))


def _say_resolved(resolved: "Resolved") -> None:
    verb = "replaces" if resolved.verdict == "replace" else "holds beside"
    say(styled(resolved.id, "place"), f" {verb}:")
    say_atoms(resolved.others, indent="  ")


def _say_imported(imported: "Imported") -> None:
    outcomes = ("added", "duplicate", "superseded", "disputed")
    for each in imported.notes if imported.dry_run else ():
        if each.text:
            say(one_line(f"{each.outcome:<9}  {each.path}:{each.line}  {each.text}"))
    counts = [f"{getattr(imported, outcome):,} {outcome}" for outcome in outcomes]
    say(", ".join(counts + [f"{imported.refused:,} refused"] * bool(imported.refused)))
    if any(each.text and each.visibility == "private" for each in imported.notes):
        note("Personal files give private atoms. `--visibility internal` shares them.")
    if imported.dry_run:
        note("Nothing was written.")
    elif imported.disputed:
        note("`cdp-index memory conflicts` lists the disputes.")


def _say_collected(collected: "Collected") -> None:
    say_atoms(collected.atoms)
    atoms = count(len(collected.atoms), "atom")
    if not collected.atoms:
        say("Nothing is stale.")
    elif collected.applied:
        say(f"Archived {atoms}.")
    else:
        say(f"Nothing was changed. Pass --apply to archive {atoms}.")


def say_disputes(disputes: Iterable["Dispute"], indent: str = "") -> None:
    """Print the sides of each dispute, and the command that settles it."""
    for number, dispute in enumerate(disputes):
        if number:
            say()
        leads = styled(" [leads]", "good")
        say(indent, styled(dispute.id, "place"), "  ", one_line(dispute.text), leads)
        for other in dispute.conflicts:
            say(indent, styled(other.id, "place"), "  ", one_line(other.text))
        say(
            indent, styled(f"  {dispute.settle}  (or name another id, or add --both-hold)", "faint")
        )


def say_diff(diff: "Diff") -> None:
    """Print a branch's changes for a terminal."""
    groups = atom_groups(diff)
    for heading, atoms in groups.items():
        say(styled(heading, "strong"))
        say_atoms(atoms, indent="  ")
    if diff.disputes:
        say(styled("Disputed", "strong"))
        say_disputes(diff.disputes, indent="  ")
    elif not groups:
        say(NO_CHANGE)
    _say_suggestions(diff.unjudged)
