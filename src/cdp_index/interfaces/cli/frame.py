"""What every command shares: the common options, the knowledge base and the two kinds of output.

A command opens the knowledge base, makes one call and hands the result to `Invocation.emit`:

    @command(reads=True)
    @click.argument("reference")
    def show(run: Invocation, reference: str) -> None:
        run.emit(run.open().show(reference), render)

It reports a failure by raising an error from `cdp_index.errors`, and findings by returning 1.
"""

import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from cdp_index.errors import CdpIndexError, RefusedError, UsageError
from cdp_index.interfaces.cli import terminal
from cdp_index.store.records.audiences import LEVELS
from cdp_index.store.repo.sections import Visibility

if TYPE_CHECKING:
    from cdp_index.api import KnowledgeBase

T = TypeVar("T")
Handler = Callable[..., int | None]
COMPLETE_VARIABLE = "_CDP_INDEX_COMPLETE"
PROBLEMS_SHOWN = 5

yes_option = click.option("-y", "--yes", is_flag=True, help="Go ahead without asking.")
force_option = click.option(
    "--force", is_flag=True, help="Replace a file that cdp-index did not write."
)
allow_sensitive_option = click.option(
    "--allow-sensitive", is_flag=True, help="Write it even if it looks secret or personal."
)
mode_option = click.option(
    "--mode",
    type=click.Choice(["auto", "lexical", "semantic"], case_sensitive=False),
    default="auto",
    help="Match words, meaning, or (auto, the default) both.",
)


class Invocation:
    """One run of a command, with the common options from either side of its name."""

    def __init__(self) -> None:
        self.json = False
        self.directory = Path()
        self.project: str | None = None
        self.all_projects = False
        self.audience: Visibility | None = None
        # Faults that the command has reported itself, as `path:line: message`.
        self.told: set[str] = set()
        self._kb: KnowledgeBase | None = None

    def open(
        self, *, audience: Visibility = "private", patience: float | None = None
    ) -> "KnowledgeBase":
        """Return the knowledge base, which closes with the command. `--audience` wins."""
        if self._kb is None:
            from cdp_index import api

            self._kb = api.open(
                self.directory,
                self.project,
                all_projects=self.all_projects,
                audience=self.audience or audience,
                patience=patience,
            )
        return self._kb

    def emit(self, result: T, render: Callable[[T], object]) -> None:
        """Print `result`: as one object under `--json`, else through `render`."""
        self.told.update(_warnings_of(result))
        if self.json:
            terminal.say_json(result)
        else:
            render(result)

    def confirm(self, question: str, *, yes: bool) -> None:
        """Return only if the user agrees, by `--yes` or at a terminal."""
        if yes:
            return
        if not (sys.stdin and sys.stdin.isatty()):
            raise RefusedError(
                f"This needs your consent, and there is no terminal to ask at. {question}",
                "Nothing was changed. Pass --yes to go ahead.",
            )
        if not click.confirm(terminal.clean(question), err=True):
            raise RefusedError("Cancelled.", "Nothing was changed.")

    def file(self, path: str | Path) -> Path:
        """Return a path that the user typed, which `-C` moves as it does in git."""
        return (self.directory / os.path.expanduser(path)).absolute()

    def place(self, path: str, line: int | None = None) -> str:
        """Return `path:line` from the working directory or `-C`, given a path from the root."""
        place = os.path.join(self.open().root, path)
        try:
            place = os.path.relpath(place, os.path.realpath(os.path.expanduser(self.directory)))
        except (ValueError, OSError):
            place = os.path.normpath(place)  # Another drive, or a deleted working directory.
        return f"{place}:{line}" if line else place

    def close(self) -> None:
        """Mention the files that this run lacked or could not index, and let go of the index."""
        if self._kb is None:
            return
        with self._kb as kb:
            # A warning may quote a file of any visibility.
            problems = [
                each
                for each in kb.unstable.new_problems()
                if kb.audience != "public"
                and not self.told & {each.message, f"{each.path}:{each.line}: {each.message}"}
            ]
            for problem in problems[:PROBLEMS_SHOWN]:
                terminal.warn(f"{self.place(problem.path, problem.line)}: {problem.message}")
            if (more := len(problems) - PROBLEMS_SHOWN) > 0:
                terminal.warn(f"and {more:,} more, which `cdp-index status` lists.")
            if (missing := kb.unstable.missing()) and missing not in self.told:
                terminal.warn(missing)


class Command(click.Command):
    """A command with the common options. One that `reads` also takes --all and --audience."""

    def __init__(self, *args: Any, reads: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.reads = reads
        self.params += common_options(reads=reads)

    def invoke(self, ctx: click.Context) -> Any:
        run: Invocation = ctx.obj
        if not self.reads and (run.all_projects or run.audience):
            ctx.fail(f"{'--audience' if run.audience else '--all'} does not apply to this command.")
        if run.all_projects and run.project:
            ctx.fail("Give --project or --all, not both.")
        for value in (run.project, *ctx.params.values()):
            _require_text(value)
        assert self.callback is not None
        try:
            return self.callback(run, **ctx.params)
        except CdpIndexError as error:
            run.told.add(error.message)
            raise
        finally:
            run.close()


class Group(click.Group):
    """Commands under one name. Add each with `@name.command()`, passing `reads` as needed."""

    command_class = Command
    group_class = type

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += common_options(reads=True)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_section(ctx, formatter, "Commands", self.list_commands(ctx))

    def format_section(
        self, ctx: click.Context, formatter: click.HelpFormatter, heading: str, names: Iterable[str]
    ) -> None:
        """List commands with their summaries whole, which click would cut to fit one line."""
        width = max(map(len, self.list_commands(ctx)))
        commands = ((name, self.get_command(ctx, name)) for name in names)
        with formatter.section(heading):
            formatter.write_dl(
                [
                    (name.ljust(width), each.get_short_help_str(100))
                    for name, each in commands
                    if each
                ]
            )

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing and self.get_command(ctx, args[0]) is None:
            from difflib import get_close_matches

            close = get_close_matches(args[0], self.list_commands(ctx), n=1)
            ctx.fail(f"No such command {args[0]!r}." + "".join(f" Try {c!r}." for c in close))
        return super().resolve_command(ctx, args)


class WordsCommand(Command):
    """A command whose argument is free text, so that `-word` is a word and not an option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        takes_value = {
            name: not param.is_flag
            for param in self.get_params(ctx)
            if isinstance(param, click.Option)
            for name in (*param.opts, *param.secondary_opts)
        }
        options: list[str] = []
        words: list[str] = []
        rest = iter(args)
        for arg in rest:
            if arg == "--":
                words += list(rest)
            elif takes_value.get(arg):
                if (value := next(rest, None)) is None:
                    return super().parse_args(ctx, [*options, arg])
                options += [arg, value]
            elif arg in takes_value or (arg[:2] == "--" and " " not in arg.partition("=")[0]):
                options.append(arg)
            else:
                words.append(arg)
        try:
            return super().parse_args(ctx, [*options, "--", *words])
        except click.NoSuchOption as error:
            raise UsageError(
                error.format_message(),
                f"See `{ctx.command_path} --help`. Text that starts with -- goes after a lone --.",
            ) from None


def command(*, reads: bool = False, cls: type[Command] = Command) -> Callable[[Handler], Command]:
    """Declare a top-level command, whose function takes the `Invocation` first."""
    return click.command(cls=cls, reads=reads)


def group() -> Callable[[Callable[[], None]], Group]:
    """Declare a top-level group, whose function is only its docstring."""
    return click.group(cls=Group)


def together(*parameters: Callable[[Handler], Handler]) -> Callable[[Handler], Handler]:
    """Return one decorator for the options and arguments that several commands share."""

    def add(handler: Handler) -> Handler:
        for parameter in reversed(parameters):
            handler = parameter(handler)
        return handler

    return add


def common_options(*, reads: bool) -> list[click.Parameter]:
    """Return the options that land on the `Invocation`, and not in a command's arguments."""

    def option(*names: str, **settings: Any) -> click.Option:
        return click.Option(names, expose_value=False, callback=_keep, **settings)

    common: list[click.Parameter] = [
        option("--json", is_flag=True, help="Print one JSON object."),
        option("--project", metavar="SLUG", help="Use this project, not the nearest."),
        option(
            "-C",
            "directory",
            metavar="DIR",
            type=click.Path(exists=True, file_okay=False, path_type=Path),
            help="Run as if started in DIR.",
        ),
    ]
    if reads:
        common += [
            option("--all", "all_projects", is_flag=True, help="Read every project."),
            option(
                "--audience",
                metavar="LEVEL",
                type=click.Choice(LEVELS, case_sensitive=False),
                help=f"Read up to this visibility: {', '.join(LEVELS)}.",
            ),
        ]
    return common


def _warnings_of(result: object) -> list[str]:
    warnings = getattr(result, "warnings", None)
    listed = warnings if isinstance(warnings, list | tuple) else [getattr(result, "notice", "")]
    return [str(each) for each in listed]


def _keep(ctx: click.Context, param: click.Parameter, value: object) -> None:
    if value and param.name and not ctx.resilient_parsing:
        setattr(ctx.obj, param.name, value)


def _require_text(value: object) -> None:
    for part in value if isinstance(value, tuple) else (value,):
        if isinstance(part, str):
            try:
                part.encode()
            except UnicodeEncodeError:
                raise UsageError(
                    f"The argument {part[:60]!a} is not valid text.",
                    "Set the terminal and the locale to UTF-8.",
                ) from None
