"""`publish`: bringing a hosted copy of a projection up to date, by sending what differs."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Protocol

import msgspec

from cdp_index.sharing.export import outward
from cdp_index.sharing.projection import Unit, project
from cdp_index.sharing.tables import PROJECTS, SOURCES
from cdp_index.store.index.access import Access
from cdp_index.store.index.view import View

# A publish that changes nothing renews the copy's time, unless that is more recent than this.
RENEW_AFTER = timedelta(minutes=1)


class Key(NamedTuple):
    """What names a unit in a hosted copy."""

    table: str
    id: str


class Target(Protocol):
    """A hosted copy. It keeps each unit's digest beside the unit, and changes the two together."""

    @property
    def name(self) -> str:
        """Say where the copy is, with no credential."""

    def digests(self, audience: str) -> dict[Key, str]:
        """Return what the copy holds, changing nothing. Another audience's copy is refused."""

    def prepare(self, audience: str) -> None:
        """Create or migrate the copy's tables."""

    def put(self, units: Iterable[Unit]) -> None:
        """Add or replace `units`, in order. A reader sees each one whole, or as it was."""

    def remove(self, keys: Sequence[Key]) -> None:
        """Delete these units, in order, each with all its parts."""


class Published(msgspec.Struct, frozen=True):
    """How many projects, sources, items and observations differed, and how many did not."""

    target: str
    audience: str
    added: int
    changed: int
    removed: int
    unchanged: int
    dry_run: bool
    warnings: list[str] = []
    # Why each unit that the target cannot hold was left out.
    refused: list[str] = []


def is_time_due(done: Published, published_at: str | None) -> bool:
    """Say whether to write the copy's time, by which a quiet copy is told from a stranded one."""
    if done.dry_run:
        return False
    if done.added or done.changed or done.removed or published_at is None:
        return True
    return abs(datetime.now(UTC) - datetime.fromisoformat(published_at)) >= RENEW_AFTER


def publish(access: Access, target: Target, audience: str, *, dry_run: bool = False) -> Published:
    """Make `target` hold what `audience` may read. After an interruption, run it again."""
    # Every project, or a run from inside one would delete the others.
    access = msgspec.structs.replace(outward(access, audience), project=None, all_projects=True)

    def send(view: View) -> Published:
        def units() -> Iterator[Unit]:
            return project(view, access.index.projects(view.db))

        wanted = {Key(unit.table, unit.id): unit.digest() for unit in units()}
        held = target.digests(view.audience)
        differing = {key for key, digest in wanted.items() if held.get(key) != digest}
        gone = sorted(held.keys() - wanted.keys())
        if not dry_run:
            target.prepare(view.audience)
            # What was hidden or forgotten goes first, in case this run does not finish. Sources
            # and projects go last, when no row names them.
            owners = (SOURCES.name, PROJECTS.name)
            target.remove([key for key in gone if key.table not in owners])
            if differing:
                target.put(unit for unit in units() if (unit.table, unit.id) in differing)
            target.remove([key for table in owners for key in gone if key.table == table])
        added = len(differing - held.keys())
        return Published(
            target=target.name,
            audience=view.audience,
            added=added,
            changed=len(differing) - added,
            removed=len(gone),
            unchanged=len(wanted) - len(differing),
            dry_run=dry_run,
        )

    return access.read(send)
