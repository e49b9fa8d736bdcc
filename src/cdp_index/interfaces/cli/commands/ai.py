"""The commands that call a language model: `ask`, `graph extract` and `ingest text`."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from cdp_index.interfaces.cli.commands.remember import read_text
from cdp_index.interfaces.cli.frame import Invocation, WordsCommand, command
from cdp_index.interfaces.cli.hits import badges, say_later
from cdp_index.interfaces.cli.progress import progress_bars
from cdp_index.interfaces.cli.terminal import count, note, one_line, say, styled, tell, warn
from cdp_index.store.index.kinds import kind_of

if TYPE_CHECKING:
    from cdp_index import Answer, Extraction, IngestedText, Verdict


@command(reads=True, cls=WordsCommand)
@click.argument("words", metavar="QUESTION...", nargs=-1, required=True)
def ask(run: Invocation, words: tuple[str, ...]) -> None:
    """Answer with citations, using the configured model.

    It declines when nothing matches well enough, or when the model cannot quote its sources.
    """
    run.emit(run.open().ai.ask(" ".join(words)), lambda answer: _say_answer(run, answer))


@command(reads=True)
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--limit", metavar="N", type=int, help="Read at most N documents.")
@click.option("--force", is_flag=True, help="Read again what is done, as for a new model.")
@click.option("--prune", is_flag=True, help="Delete inferred records whose source has gone.")
@click.option("--dry-run", is_flag=True, help="List each document's status, and send nothing.")
def extract(run: Invocation, paths: tuple[str, ...], **options: Any) -> int:
    """Find entities and relationships in documents, using the configured model.

    It reads what is new, changed or failed, so run it again to resume.
    """
    with progress_bars() as progress:
        done = run.open().ai.extract(
            [str(run.file(p)) for p in paths], progress=progress, **options
        )
    run.emit(done, lambda _: _say_extraction(run, done, options["dry_run"]))
    failed = any(each.status == "failed" for each in done.documents)
    return int(bool(done.error) or (failed and not options["dry_run"]))


@command()
@click.argument("file")
@click.option("--visibility", metavar="LEVEL", default="internal", help="The atoms' level.")
@click.option("--dry-run", is_flag=True, help="Ask the model, show the atoms, and write none.")
def text(run: Invocation, file: str, **options: Any) -> None:
    """Turn raw notes into inferred atoms, using the configured model.

    FILE is UTF-8 text, or - for standard input.
    """
    ai = run.open().ai
    if file == "-":
        done = ai.ingest_text(read_text([file]), **options)
    else:
        done = ai.ingest_text(file=run.file(file), **options)
    run.emit(done, _say_notes)


def say_verdicts(verdicts: Sequence["Verdict"]) -> None:
    """Print each proposal, with the command that accepts it."""
    for each in verdicts:
        say()
        say(styled(each.id, "place"), f"  {each.model} proposes: ", styled(each.verdict, "strong"))
        say("  ", one_line(each.reason))
        if each.settle:
            say(f'  Keep {each.keep}: "{each.quote}"')
            say("  To accept: ", each.settle)


def _say_answer(run: Invocation, answer: "Answer") -> None:
    if not answer.answered:
        say(f"No answer. {answer.reason}")
        note("`cdp-index search` shows the nearest matches.")
        return
    say(answer.text or "")
    say()
    for each in answer.citations:
        place = each.id
        if kind_of(each.kind).is_prose and each.path and not each.owner:
            place = run.place(each.path, each.line)
        doubts = ["disputed"] * each.disputed + ["inferred"] * each.inferred
        marks = badges(each.status, each.freshness, *doubts)
        owner = f" in {each.owner}" if each.owner else ""
        say(f"[{each.number}] ", styled(place, "place"), owner, *marks, f'  "{each.quote}"')
        say_later(each.later, "    ")
    if answer.rejected:
        warn(f"Left out {count(answer.rejected, 'statement')} that the sources do not back.")
    note(f"Inferred by {answer.model}. The quotes were checked; the wording is the model's.")


def _say_extraction(run: Invocation, done: "Extraction", dry_run: bool) -> None:
    for each in done.documents:
        if dry_run or each.status == "failed":
            reason = f"  {each.reason}" if each.reason else ""
            say(f"{each.status:<9}", styled(run.place(each.path), "place"), reason)
    if not dry_run:
        entities = count(done.entity_count, "entity", "entities")
        links = count(done.relationship_count, "relationship")
        say(f"Read {count(done.read, 'document')}, and inferred {entities} and {links}.")
    if done.rejected:
        say(f"Left out {count(done.rejected, 'proposal')} that failed the checks.")
    if done.pruned:
        say(f"Deleted {count(done.pruned, 'stale record')}.")
    totals = Counter(each.status for each in done.documents)
    say("Documents: ", ", ".join(f"{n:,} {word}" for word, n in totals.items()) or "none", ".")
    if done.stale:
        note(f"No longer backed: {count(done.stale, 'inferred record')}, which --prune deletes.")
    for warning in done.warnings:
        warn(warning)
    if done.error:
        tell(styled("error: ", "bad"), f"{done.error} What was done is kept.")


def _say_notes(done: "IngestedText") -> None:
    for atom in done.atoms:
        say(styled(atom.id or f"line {atom.line}", "place"), f"  {atom.type}  ", atom.text)
    if done.dry_run:
        note("This was a dry run; nothing was written.")
    else:
        say(f"{done.added:,} added, {done.duplicate:,} duplicate, {done.disputed:,} disputed.")
        if done.atoms:
            note("They are inferred. Review them with `cdp-index memory confirm` or `retire`.")
    for warning in (*(f"Left out: {each}" for each in done.rejected), *done.warnings):
        warn(warning)
