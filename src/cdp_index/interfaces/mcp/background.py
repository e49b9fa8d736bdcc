"""What a serving process does beside answering: upkeep, and leaving on time."""

import gc
import os
import threading
from collections.abc import Callable

from cdp_index.api import KnowledgeBase
from cdp_index.errors import CdpIndexError

Report = Callable[[CdpIndexError], None]

# Indexing competes for the interpreter, so a client's opening messages get a head start.
HEAD_START_SECONDS = 0.5
GRACE_SECONDS = 1.0


class Background:
    """Indexes and embeds on a thread, if there is a `report` for its failures."""

    def __init__(self, kb: KnowledgeBase, report: Report | None) -> None:
        self._kb, self._report = kb, report
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._maintain, name="maintain", daemon=True)

    def start(self) -> None:
        """Begin, once the server is built."""
        # The SDK's objects last as long as the process; scanning them again would stall calls.
        gc.freeze()
        self._thread.start()

    def finish(self) -> None:
        """Wait for the upkeep to stop. The process ends within the grace period, regardless."""
        self._stop.set()
        # A download or a batch of embeddings cannot be cancelled. Every write is atomic, so
        # leaving in the middle of one loses nothing that was acknowledged.
        deadline = threading.Timer(GRACE_SECONDS, os._exit, (0,))
        deadline.daemon = True
        deadline.start()
        self._thread.join()

    def _maintain(self) -> None:
        if self._report and not self._stop.wait(HEAD_START_SECONDS):
            self._kb.maintain(self._stop, self._report)
