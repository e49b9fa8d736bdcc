"""The top-level command, and the one place where a failure becomes a message and a status."""

import io
import os
import sys
from importlib import import_module
from itertools import takewhile

import click

from cdp_index import __version__
from cdp_index.errors import CdpIndexError, UsageError
from cdp_index.interfaces.cli import terminal
from cdp_index.interfaces.cli.commands import SECTIONS
from cdp_index.interfaces.cli.frame import COMPLETE_VARIABLE, Group, Invocation
from cdp_index.interfaces.cli.terminal import styled, tell
from cdp_index.interfaces.encoding import error_object, explain_os_error
from cdp_index.interfaces.failures import explain

PROGRAM = "cdp-index"
_MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}


class Interrupted(CdpIndexError):
    code = "interrupted"
    exit_code = 130


class Root(Group):
    """Loads each command on demand, and lists them by section."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = import_module(f"cdp_index.interfaces.cli.commands.{_MODULES[cmd_name]}")
        found: click.Command = getattr(module, cmd_name)
        return found

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in SECTIONS.items():
            self.format_section(ctx, formatter, heading, names)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        click.Command.format_options(self, ctx, formatter)


@click.group(PROGRAM, cls=Root, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s")
def root() -> None:
    """A knowledge base that lives in your git repository.

    \b
    It needs no set-up. In any repository, try:
      cdp-index search why did we choose postgres
    """


def run(arguments: list[str]) -> int:
    """Run one command line, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        try:
            status = _dispatch(arguments)
        except CdpIndexError as error:
            # Read from the raw arguments, since the failure may have been in parsing them.
            _report(error, as_json="--json" in takewhile("--".__ne__, arguments))
            status = error.exit_code
        sys.stdout.flush()
    except OSError as error:
        # The interpreter flushes again as it exits, and would print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            _report(explain_os_error(error), as_json=False)
        return 1
    return status


def _dispatch(arguments: list[str]) -> int:
    try:
        status = root.main(
            arguments,
            PROGRAM,
            complete_var=COMPLETE_VARIABLE,
            standalone_mode=False,
            obj=Invocation(),
        )
    except click.exceptions.NoArgsIsHelpError as error:
        terminal.say_text(error.format_message())
        return 0
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else PROGRAM
        message = " ".join(error.format_message().split())
        raise UsageError(message, f"See `{path} --help`.") from None
    except click.ClickException as error:
        raise CdpIndexError(error.format_message()) from None
    except click.Abort:
        raise Interrupted("Interrupted.", "Finished work was kept.") from None
    except MemoryError:
        raise CdpIndexError(
            "Memory ran out.", "Give the command less input, or more memory."
        ) from None
    except BrokenPipeError:
        raise
    except Exception as error:  # noqa: BLE001
        raise explain(error) from None
    return status if isinstance(status, int) else 0


def _report(error: CdpIndexError, *, as_json: bool) -> None:
    if as_json:
        terminal.say_json(error_object(error))
        return
    tell(styled("error: ", "bad"), error.message)
    if error.hint:
        tell(styled("hint: ", "faint"), error.hint)
