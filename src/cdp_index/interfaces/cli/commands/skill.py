"""`skill`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from cdp_index.interfaces.cli.frame import Invocation, group
from cdp_index.interfaces.cli.terminal import (
    note,
    one_line,
    say,
    say_table,
    say_text,
    styled,
    tell,
    warn,
)

if TYPE_CHECKING:
    from cdp_index import Problem, Skill, SkillRun


@group()
def skill() -> None:
    """Keep procedures for agents as Agent Skills."""


@skill.command("list", reads=True)
def list_skills(run: Invocation) -> int:
    """List the skills. Exits with 1 if one is not valid."""
    found = run.open().skills.list()

    def render(_: object) -> None:
        for each in found.skills:
            say(styled(each.name, "strong"), styled(f"  {_approval(each)}".rstrip(), "faint"))
            say("    ", one_line(each.description))
        if not found.skills:
            note("There are no skills here. `cdp-index skill create` starts one.")
        _warn(run, found.problems + [problem for each in found.skills for problem in each.problems])

    run.emit(found, render)
    return int(any(problem.severity == "error" for problem in found.problems))


@skill.command(reads=True)
@click.argument("name")
def show(run: Invocation, name: str) -> None:
    """Print a skill's instructions and name its scripts."""
    found = run.open().skills.show(name)

    def render(_: object) -> None:
        say(styled(found.name, "strong"), "  ", styled(run.place(found.path), "place"))
        say_text("\n\n".join(dict.fromkeys([found.description, (found.text or "").strip()])))
        if found.scripts:
            say()
            say(f"{_approval(found)}: {', '.join(found.scripts)}")
        _warn(run, found.problems)

    run.emit(found, render)


@skill.command()
@click.argument("name")
@click.option("--description", help="What it does, and when to use it.")
@click.option("--text", default="", help="Its instructions, in Markdown.")
def create(run: Invocation, name: str, description: str | None, text: str) -> None:
    """Write .agents/skills/NAME/SKILL.md.

    `skill create cdp-index` writes a skill that teaches an agent to use this tool.
    """
    made = run.open().skills.create(name, description, text)
    next_step = ". Claude Code sees it after `cdp-index skill install`."
    run.emit(made, lambda _: say("Created ", styled(run.place(made.path), "place"), next_step))


@skill.command("run")
@click.argument("name")
@click.argument("arguments", nargs=-1)
@click.option("--script", help="Which file of scripts/, if there are several.")
@click.option("--timeout", type=float, default=60, show_default=True, help="Seconds to allow.")
def run_script(
    run: Invocation, name: str, arguments: tuple[str, ...], script: str | None, timeout: float
) -> int:
    """Run a script that `trust` has approved. Exits with 1 if it fails.

    Arguments that start with a hyphen go after a lone --.
    """
    done = run.open().skills.run(name, script, arguments, timeout)
    run.emit(done, _render_run)
    return 0 if done.exit_code == 0 else 1


@skill.command()
@click.argument("hosts", nargs=-1)
@click.option("--remove", is_flag=True, help="Delete what was installed.")
@click.option("--dry-run", is_flag=True, help="Only say what would change.")
def install(run: Invocation, hosts: tuple[str, ...], remove: bool, dry_run: bool) -> None:
    """Put a pointer to each skill where HOSTS look; by default, every host."""
    from cdp_index.agents.hosts.catalog import host_named

    names = [host_named(host) for host in hosts]
    changes = run.open().skills.install(names, remove=remove, dry_run=dry_run)

    def render(_: object) -> None:
        say_table([each.action, styled(run.place(each.path), "place")] for each in changes)
        if any(each.action == "kept" for each in changes):
            note("A file or link of your own is never replaced.")
        if dry_run or not changes:
            say("Nothing was changed.")

    run.emit({"changes": changes, "dry_run": dry_run}, render)


def _approval(found: "Skill") -> str:
    if not found.scripts:
        return ""
    return "scripts approved" if found.approved else "scripts need `cdp-index trust`"


def _warn(run: Invocation, problems: "Iterable[Problem]") -> None:
    for problem in problems:
        warn(f"{run.place(problem.path, problem.line)}: {problem.message} {problem.hint}")


def _render_run(done: "SkillRun") -> None:
    for line in done.stdout.splitlines():
        say(line)
    for line in done.stderr.splitlines():
        tell(line)
    if done.truncated:
        warn("The output was cut short.")
    if done.timed_out:
        warn(f"{done.script} was stopped at the time limit, which --timeout sets.")
    elif done.exit_code:
        warn(f"{done.script} exited with {done.exit_code}.")
