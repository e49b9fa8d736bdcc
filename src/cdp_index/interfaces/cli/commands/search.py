"""`search`."""

from typing import TYPE_CHECKING, Any

import click

from cdp_index.interfaces.cli.frame import Invocation, WordsCommand, command, mode_option
from cdp_index.interfaces.cli.hits import say_hit
from cdp_index.interfaces.cli.terminal import count, note, say, warn

if TYPE_CHECKING:
    from cdp_index import SearchResult


@command(reads=True, cls=WordsCommand)
@click.argument("words", metavar="QUERY...", nargs=-1, required=True)
@mode_option
@click.option("--kind", multiple=True, help="Only this kind: document, code, commit, memory…")
@click.option("--type", multiple=True, help="Only this type, such as decision.")
@click.option("--tag", multiple=True, help="Only items with this tag. Repeat to need several.")
@click.option("--status", multiple=True, help="Only this status, such as superseded.")
@click.option("--path", metavar="PREFIX", help="Only under this path, from the repository root.")
@click.option(
    "--filter",
    metavar="TEST",
    multiple=True,
    help="Only documents whose frontmatter or sidecar fields pass, such as 'year>=1966'.",
)
@click.option("--as-of", metavar="DATE", help="What was believed then: 2026-03-01, or 30d for ago.")
@click.option(
    "--since", metavar="DATE", help="Only what is dated then or later: 2026-03-01, or 30d."
)
@click.option("--until", metavar="DATE", help="Only what is dated then or earlier.")
@click.option("--limit", metavar="N", type=int, default=10, help="At most N hits (10).")
@click.option("--explain", is_flag=True, help="Show what each score is made of.")
def search(run: Invocation, words: tuple[str, ...], **options: Any) -> None:
    """Find the passages, code, commits and facts that answer a question.

    Any text is a valid query. A "quoted phrase" must appear, and a -word must not.

    \b
      cdp-index search why did we choose postgres
      cdp-index search '"job queue"' -redis --type decision
      cdp-index search retries --kind commit --since 90d
    """
    query = " ".join(words)
    found = run.open().search(query, **options)
    run.emit(found, lambda _: _render(run, found, query, options))


def _render(run: Invocation, found: "SearchResult", query: str, options: dict[str, Any]) -> None:
    from cdp_index.answers.search.results import MODEL_FAILED, NO_MODEL

    for number, hit in enumerate(found.hits):
        if number:
            say()
        say_hit(run, hit, query)
    if not found.hits:
        say("No matches.")
        note(_advice(run, options))
    elif not found.confident:
        note("Nothing matches well; these are the nearest.")
    if found.stale:
        warn("The index is still catching up, so recent changes may be missing.")
    # Advice on the model is given once. The rest is about this search, and is news each time.
    news, no_model, advice = (found.notice or "").partition(NO_MODEL)
    if news:
        note(news.strip())
    if no_model and run.open().unstable.first_time(advice):
        note(no_model + advice)
    if found.pending and options["mode"] != "lexical" and not (no_model or MODEL_FAILED in news):
        note(f"{count(found.pending, 'item')} can match only by words until `cdp-index build`.")


def _advice(run: Invocation, options: dict[str, Any]) -> str:
    names = ("kind", "type", "tag", "status", "path", "filter", "as_of", "since", "until")
    filters = [f"--{name.replace('_', '-')}" for name in names if options[name]]
    if filters:
        return f"Try without {' or '.join(filters)}."
    status = run.open().status()
    if not any(project.items for project in status.projects):
        return "Nothing is indexed here yet. Add a file or `remember` a fact, and search again."
    if not run.all_projects and (run.project or status.project != "root"):
        return "Try other words, or --all to search every project."
    return "Try other words."
