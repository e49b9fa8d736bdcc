"""`status`."""

from typing import TYPE_CHECKING

from cdp_index.interfaces.cli.frame import Invocation, command
from cdp_index.interfaces.cli.terminal import Part, count, say, say_table, styled, warn

if TYPE_CHECKING:
    from cdp_index import SourceStatus, Status, VectorHealth


@command(reads=True)
def status(run: Invocation) -> None:
    """Say what is indexed, and what needs attention."""
    kb = run.open()
    found = kb.status()
    # The status lists them all, so they need no mention afterwards.
    kb.new_problems()
    run.emit(found, lambda _: _render(run, found))


def _render(run: Invocation, found: "Status") -> None:
    items = ", ".join(f"{kind} {number:,}" for kind, number in found.items.items())
    if found.ended:
        items += f" ({count(found.ended, 'atom')} only in history)"
    facts = {
        "Repository": found.root,
        "Index": run.place(found.index_path),
        "Items": items or "none yet: Markdown files are indexed as you add them",
        "Embeddings": _embedding(found.embedding),
    }
    if found.conflicts:
        facts["Conflicts"] = f"{found.conflicts:,}, which `cdp-index memory conflicts` lists"
    if found.drift:
        facts["Drift"] = f"{count(found.drift, 'atom')}, which `cdp-index memory drift` lists"
    if found.uncommitted:
        facts["Uncommitted"] = f"{count(found.uncommitted, 'record')}; commit to share"
    say_table([styled(name, "strong"), value] for name, value in facts.items())
    say()
    say(styled("Projects", "strong"))
    say_table(
        [
            "*" if project.slug == found.project else " ",
            project.slug,
            project.title,
            project.status,
            count(project.items, "item"),
            styled(run.place(project.path), "place"),
        ]
        for project in found.projects
    )
    if found.sources:
        say()
        say(styled("Sources", "strong"))
    say_table(map(_source, found.sources), indent="  ")
    if found.problems:
        say()
        say(styled("Problems", "strong"))
    for problem in found.problems:
        say(
            styled(f"  {run.place(problem.path, problem.line)}", "place"),
            styled(f": {problem.severity}: ", "bad" if problem.severity == "error" else "warning"),
            problem.message,
            styled(f" {problem.hint}", "faint"),
        )
    if found.untrusted:
        warn("Some settings are ignored until you approve them with `cdp-index trust`.")
    if found.stale:
        warn("The index is still catching up, so these counts may be behind.")


def _source(state: "SourceStatus") -> list[Part]:
    return [
        f"{state.provider} {state.source}",
        state.project,
        f"synced to {state.cursor[:16]}Z" if state.cursor else "",
        f"last run {state.last_run[:16]}Z" if state.last_run else "not run on this machine",
        styled(f"failed: {state.error}" if state.error else "", "bad"),
    ]


def _embedding(health: "VectorHealth") -> str:
    if health.unavailable:
        return health.unavailable
    total = count(health.embedded + health.pending, "item")
    text = f"{health.embedded:,} of {total}, by {health.model}"
    if health.dead:
        return f"{text}; {health.dead:,} failed (see `cdp-index doctor`)"
    return f"{text}; `cdp-index build` does the rest" if health.pending else text
