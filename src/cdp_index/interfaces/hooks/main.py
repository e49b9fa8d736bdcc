"""One hook process. Whatever happens, it prints one JSON object and exits with 0, in time."""

import json
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from cdp_index.agents.hosts.profiles import PROFILES, Hook, Profile
from cdp_index.errors import CdpIndexError, UsageError
from cdp_index.interfaces.hooks.payloads import Payload, read_payload

if TYPE_CHECKING:
    from cdp_index.store.index.loader import Loader, Source

INPUT_SECONDS = 2.0
# The share of the host's timeout that a hook may use.
_DEADLINE_SHARE = 0.5


class HookRun:
    """An event being answered in another thread, which the process does not have to wait for."""

    def __init__(self, host: str) -> None:
        self.reply: dict[str, object] = {}
        self.failures: list[str] = []
        self._host, self._folder = host, "."
        self._hook: Hook | None = None
        self._has_input = threading.Event()

    def answer(self, payload: Payload) -> None:
        """Work out the reply. An event that we do not know has none."""
        self._folder = payload.folder
        if (profile := PROFILES.get(self._host)) is None:
            raise UsageError("This host is unknown.", f"The hosts are: {', '.join(PROFILES)}.")
        self._hook = profile.hook(payload.event)
        self._has_input.set()
        if self._hook:
            for context, message in _act(profile, self._hook, payload, self.failures):
                # Claude Code's own events have no time; those of the hosts that borrow them do.
                is_guest = profile.has_guests and bool(payload.text("timestamp"))
                self.reply = profile.reply(self._hook, context, message, is_guest=is_guest)

    def run(self) -> None:
        """Read standard input and answer it, or give up at the deadline."""
        worker = threading.Thread(target=self._work, daemon=True)
        worker.start()
        if not self._has_input.wait(INPUT_SECONDS):
            self.failures.append(f"No whole input came within {INPUT_SECONDS:g} seconds.")
            return
        seconds = self._hook.timeout_seconds * _DEADLINE_SHARE if self._hook else INPUT_SECONDS
        worker.join(seconds)
        if worker.is_alive():
            self.failures.append(f"The hook gave up after {seconds:g} seconds.")

    def log(self) -> None:
        """Leave the failures where `doctor` finds them."""
        if not self.failures:
            return
        from cdp_index.agents.hooks.events import hook_repository
        from cdp_index.agents.work.failures import log_failure

        if repo := hook_repository(Path(self._folder)):
            for message in dict.fromkeys(self.failures):
                event = self._hook.name if self._hook else ""
                log_failure(repo.local_dir, self._host, event, message)

    def _work(self) -> None:
        try:
            self.answer(read_payload(0))
        except CdpIndexError as error:
            self.failures.append(str(error))
        except Exception as error:  # noqa: BLE001
            import traceback

            # Its message could quote the input, so only its place is kept.
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{os.path.basename(place.filename)}:{place.lineno}"
            self.failures.append(f"{type(error).__name__} at {where}.")
        finally:
            self._has_input.set()


def run_hook(host: str) -> NoReturn:
    """Answer the event on standard input, and end the process."""
    run = HookRun(host)
    try:
        try:
            run.run()
        finally:
            with suppress(OSError):
                sys.stdout.write(json.dumps(run.reply) + "\n")
                sys.stdout.flush()
        run.log()
    finally:
        # This neither waits for the thread nor lets an error become an exit status.
        os._exit(0)


def _act(
    profile: Profile, hook: Hook, payload: Payload, failures: list[str]
) -> Iterator[tuple[str, str]]:
    """Yield context for the agent and a message for the person. The last in time is sent."""
    from cdp_index.agents.work.commands import check_name

    paths = payload.paths if hook.event == "tool" and not hook.failed else []
    is_command = payload.text("tool_name") == profile.shell
    check = check_name(payload.command) if is_command else None
    if hook.event == "tool" and not (paths or check):
        return
    from cdp_index.agents.hooks.events import Session, hook_repository

    folder = Path(payload.folder)
    if (repo := hook_repository(folder)) is None:
        return
    session = Session(
        repo, folder, payload.session, payload.text("agent_id"), failures.append,
        tokens=profile.context_tokens, loaders=_loaders, sources=_sources,
    )  # fmt: skip
    match hook.event:
        case "start":
            is_blank = payload.text("source") in ("compact", "clear")
            for context in session.start(payload.text("timestamp"), is_blank=is_blank):
                yield context, ""
        case "prompt":
            yield session.prompt(payload.prompt), ""
        case "tool" if paths:
            yield session.files_touched(paths), ""
        case "tool" if check:
            presumed = hook.failed if profile.reports_failures else None
            if (failed := payload.command_failed(presumed=presumed)) is not None:
                session.command_done(check, failed=failed)
        case "turn_end":
            failed = hook.failed or payload.ended_badly
            yield "", session.turn_end(failed=failed, cut_short=payload.cut_short)
        case "session_end":
            session.end(failed=payload.ended_badly)


def _loaders() -> Sequence["Loader"]:
    """Load every subject, which only a hook that has files to index needs."""
    from cdp_index.wiring.loaders import LOADERS

    return LOADERS


def _sources() -> Sequence["Source"]:
    from cdp_index.wiring.loaders import SOURCES

    return SOURCES
