"""The `extraction` stream: which parts of each document a model has read.

It is tracked beside the graph, so it follows the branch and a teammate does not pay again.
"""

from collections.abc import Sequence

from cdp_index.store.index.events import EventLoader
from cdp_index.store.records.events import Event, Id

STREAM = "extraction"


class Read(Event, frozen=True):
    """The digests of all the parts of document `item` that are done. The newest event counts."""

    item: Id
    model: str
    parts: tuple[str, ...]

    def subjects(self) -> Sequence[str]:
        return (self.item,)


class Fail(Event, frozen=True):
    """Why `parts` of a document are not done. It is kept in the local folder."""

    item: Id
    parts: tuple[str, ...]
    reason: str

    def subjects(self) -> Sequence[str]:
        return (self.item,)


# The events are read as they are, so there are no rows to derive.
LOADER: EventLoader[Read | Fail] = EventLoader(STREAM, Read | Fail, lambda db, logs: None)
