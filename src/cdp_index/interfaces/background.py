"""What a serving process does beside answering: upkeep, and leaving on time."""

import gc
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from cdp_index.api import KnowledgeBase
from cdp_index.errors import CdpIndexError
from cdp_index.interfaces.failures import explain

Report = Callable[[CdpIndexError], None]
Work = Callable[[threading.Event], None]

# Indexing competes for the interpreter, so a client's opening messages get a head start.
HEAD_START_SECONDS = 0.5
GRACE_SECONDS = 1.0
# The rest after a crash doubles from the first to the longest.
FIRST_REST_SECONDS = 1.0
LONGEST_REST_SECONDS = 60.0
# Work that has run this long since its last crash counts as well again.
RECOVERY_SECONDS = 10.0


class Worker:
    """A thread that starts its work again after any error, until it is told to stop."""

    def __init__(self, name: str, work: Work, report: Report | None) -> None:
        self.name, self._work, self._report = name, work, report
        self.crashes = 0
        self.last_error: str | None = None
        self._well_at = 0.0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    @property
    def is_failing(self) -> bool:
        """Whether it has crashed, and not yet run for a while since."""
        return time.monotonic() < self._well_at

    def finish(self) -> None:
        """Tell the work to stop, and wait until it has."""
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        rest = FIRST_REST_SECONDS
        while True:
            # Work that was resting still gets its last turn, such as a final push.
            is_last = self._stop.is_set()
            try:
                return self._work(self._stop)
            except Exception as error:  # noqa: BLE001
                longer = min(2 * rest, LONGEST_REST_SECONDS)
                rest = longer if self.is_failing else FIRST_REST_SECONDS
                self._note(explain(error), rest)
            if is_last:
                return None
            self._stop.wait(rest)

    def _note(self, error: CdpIndexError, rest: float) -> None:
        is_new = str(error) != self.last_error or not self.is_failing
        self.crashes, self.last_error = self.crashes + 1, str(error)
        self._well_at = time.monotonic() + rest + RECOVERY_SECONDS
        if self._report and is_new:
            # The log may be on a full disk, or a pipe that nobody reads.
            with suppress(OSError):
                self._report(error)


class Background:
    """A server's threads. It indexes and embeds on one, if there is a `report` for failures."""

    def __init__(self, kb: KnowledgeBase, report: Report | None) -> None:
        self._kb, self._report = kb, report
        self.workers: list[Worker] = []

    def start(self) -> None:
        """Begin, once the server is built."""
        # The SDK's objects last as long as the process; scanning them again would stall calls.
        gc.freeze()
        if self._report:
            self.run("maintain", self._maintain)

    def run(self, name: str, work: Work) -> Worker:
        """Keep `work` going on a thread of its own. It must return once its event is set."""
        worker = Worker(name, work, self._report)
        self.workers.append(worker)
        return worker

    def finish(self) -> None:
        """Wait for the threads to stop. The process ends within the grace period, regardless."""
        # A download or a batch of embeddings cannot be cancelled. Every write is atomic, so
        # leaving in the middle of one loses nothing that was acknowledged.
        deadline = threading.Timer(GRACE_SECONDS, os._exit, (0,))
        deadline.daemon = True
        deadline.start()
        for worker in self.workers:
            worker.finish()

    def _maintain(self, stop: threading.Event) -> None:
        if not stop.wait(HEAD_START_SECONDS):
            self._kb.maintain(stop, self._report)
