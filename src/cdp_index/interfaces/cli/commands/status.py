"""`status`."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from cdp_index.interfaces.cli.frame import Invocation, command
from cdp_index.interfaces.cli.terminal import Part, count, say, say_table, styled, warn

if TYPE_CHECKING:
    from cdp_index import PassedOver, SourceStatus, Status, Timing, VectorHealth


@command(reads=True)
def status(run: Invocation) -> None:
    """Say what is indexed, and what needs attention."""
    found = run.open().status()
    run.emit(found, lambda _: _render(run, found))


def _render(run: Invocation, found: "Status") -> None:
    items = ", ".join(f"{kind} {number:,}" for kind, number in found.items.items())
    if found.ended:
        items += f" ({count(found.ended, 'atom')} only in history)"
    facts = {
        "Repository": found.root,
        "Index": run.place(found.index_path),
        "Items": items or "none yet: files are indexed as you add them",
        "Embeddings": _embedding(found.embedding),
    }
    facts |= _model_use(found.embedding) | _monitoring(found)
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
    if found.passed_over:
        say()
        say(styled("Passed over", "strong"))
    say_table(map(_passed_over, found.passed_over), indent="  ")
    _dead_letters(run, found.embedding)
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


def _passed_over(group: "PassedOver") -> list[Part]:
    shown = list(group.suffixes.items())[:6]
    suffixes = [f"{suffix or 'no suffix'} {number:,}" for suffix, number in shown]
    if others := group.files - sum(number for _, number in shown):
        suffixes.append(f"others {others:,}")
    return [group.reason, count(group.files, "file"), styled(", ".join(suffixes), "faint")]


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
    total = count(health.embedded + health.pending + health.withheld, "item")
    text = f"{health.embedded:,} of {total}, by {health.model}"
    if health.withheld:
        text += f"; {health.withheld:,} above `embedding.audience`, and so not sent"
    return f"{text}; `cdp-index build` does the rest" if health.pending > health.dead else text


def _model_use(health: "VectorHealth") -> dict[str, str]:
    facts = {}
    if health.pooling_source:
        source = {
            "settings": "from `embedding.pooling`",
            "model": "the model's own",
            "assumed": "a guess: the model does not say, so set `embedding.pooling`",
        }[health.pooling_source]
        facts["Pooling"] = f"{health.pooling}, {source}"
    if health.pooling or health.query_prefix or health.passage_prefix:
        prefixes = {"queries": health.query_prefix, "passages": health.passage_prefix}
        used = [f"{prefix!r} for {texts}" for texts, prefix in prefixes.items() if prefix]
        facts["Prefixes"] = ", ".join(used) or "none"
    return facts


def _monitoring(found: "Status") -> dict[str, str]:
    health, facts = found.embedding, {}
    if health.oldest_pending_at and not health.unavailable:
        age = _age(health.oldest_pending_at)
        facts["Outbox"] = f"{count(health.pending, 'item')}, the oldest for {age}"
    if health.advice:
        facts["Speed"] = health.advice
    if health.last_error:
        facts["Last failure"] = health.last_error
    if found.transactions:
        facts["Transactions"] = _timing(found.transactions)
    if found.lock_waits:
        facts["Lock waits"] = _timing(found.lock_waits)
    return facts


def _age(since: str) -> str:
    seconds = max(0, int((datetime.now(UTC) - datetime.fromisoformat(since)).total_seconds()))
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size:
            return count(seconds // size, unit)
    return count(seconds, "second")


def _timing(timing: "Timing") -> str:
    median, p95, longest = (f"{s * 1e3:,.1f} ms" for s in (timing.median, timing.p95, timing.max))
    return f"median {median}, p95 {p95}, max {longest}, of the last {timing.count:,}"


def _dead_letters(run: Invocation, health: "VectorHealth") -> None:
    if not health.dead:
        return
    say()
    say(styled("Dead letters", "strong"))
    for letter in health.dead_letters:
        place = f" {run.place(letter.path)}" if letter.path else ""
        say(f"  {letter.id}", styled(place, "place"), ": ", styled(letter.error, "bad"))
    say(f"  {count(health.dead, 'item')} in all. `cdp-index build --retry` tries again.")
