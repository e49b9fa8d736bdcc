"""A circuit breaker, which leaves a failing server alone for a while."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from cdp_index.errors import ModelError, ModelOutageError


class Breaker:
    """Opens after `limit` failures in a row. After each pause, it lets one call through."""

    pause_seconds = 30.0

    def __init__(self, limit: int) -> None:
        self._limit, self._failures = limit, 0
        self._until, self._cause = 0.0, ""
        self._lock = threading.Lock()

    @contextmanager
    def call(self) -> Iterator[None]:
        """Run a block, or raise `ModelOutageError` at once while the breaker is open."""
        with self._lock:
            if self._failures >= self._limit:
                if time.monotonic() < self._until:
                    raise ModelOutageError(self._cause, "Calls to it are paused for a while.")
                self._until = time.monotonic() + self.pause_seconds
        try:
            yield
        except ModelError as error:
            with self._lock:
                # An outage has been retried already, or is one that retries cannot cure.
                self._failures += self._limit if isinstance(error, ModelOutageError) else 1
                self._until, self._cause = time.monotonic() + self.pause_seconds, error.message
            raise
        with self._lock:
            self._failures = 0
