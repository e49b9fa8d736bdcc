"""The one way that observations get into a snapshot, from a sync or a file."""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from functools import lru_cache
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from cdp_index.knowledge.analytics.observations import OBSERVATIONS, Observation, canonical
from cdp_index.store.index.access import Access
from cdp_index.store.index.items import stable_id
from cdp_index.store.index.runs import Synced
from cdp_index.store.index.snapshots import Stored, source_id
from cdp_index.store.index.view import View
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.audiences import is_tracked, readable_by
from cdp_index.store.records.checks import check_record
from cdp_index.store.records.events import FORMAT_VERSION
from cdp_index.store.records.redaction import redact
from cdp_index.store.records.times import timestamp
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.sections import Visibility

MAX_LABEL = 300
# An observation's first day, the day after its last, and its canonical dimensions.
Key = tuple[date, date, str]
_IDENTIFYING = re.compile(
    r"(?:(?:distinct|person|user|device|session|window|anon|customer|event)_?id|uuid|timestamp"
    r"|(?:user|first|last|full)_?name|e_?mail(?:_address)?|phone(?:_number)?|ip(?:_address)?"
    r"|id|person|user)"
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)


class Reading(msgspec.Struct, frozen=True, kw_only=True):
    """The fields of an `Observation` that its source decides."""

    period_start: date
    period_end: date
    value: float | None = None
    text: str | None = None
    unit: str | None = None
    dimensions: dict[str, str]
    additive: bool
    time_zone: str
    query_hash: str | None = None


@lru_cache(maxsize=4096)
def cleaned(label: str) -> str:
    """Return text from outside, such as a path, without personal details or secrets."""
    # A path spells an address as ann%40example.com, which redaction would miss.
    plain = unquote(unquote(label[: MAX_LABEL * 10])).replace("\0", "")
    redacted = redact(without_ids(plain))
    return (label if redacted == plain and "\0" not in label else redacted)[:MAX_LABEL]


class Intake:
    """Gathers one source's observations, and stores them at `commit`."""

    def __init__(self, access: Access, project: Project, level: Visibility, synced: Synced) -> None:
        self._access, self._project, self._level = access, project, level
        self.synced, self._now = synced, timestamp()
        # Lines to write, by whether they are tracked. None removes a line.
        self._lines: dict[bool, dict[str, bytes | None]] = {True: {}, False: {}}
        self._loosened = 0
        self._known: dict[str, dict[Key, Stored[Observation]]] = {}
        for stored in access.read(self._stored):
            self._known.setdefault(stored.record.metric, {})[_key(stored.record)] = stored

    def known(self, metric: str) -> list[Observation]:
        """Return what is stored of `metric` from this source."""
        return [stored.record for stored in self._known.get(metric, {}).values()]

    def add(self, metric: str, readings: Iterable[Reading], whole_from: date | None = None) -> None:
        """Take a metric's readings, or raise and take none.

        With `whole_from`, they are all that there is from that day on, so the rest are removed.
        """
        fresh = self._redacted(metric, readings)
        old = self._known.setdefault(metric, {})
        for key, reading in fresh.items():
            self._offer(metric, reading, old.pop(key, None))
        for key in [key for key in old if whole_from and key[0] >= whole_from]:
            gone = old.pop(key)
            self._lines[not gone.is_private][gone.record.id] = None
            self.synced.deleted += 1

    def commit(self) -> None:
        """Write the snapshots and index them."""
        # A change of the source's visibility also covers the days that were not read again.
        for rest in self._known.values():
            for stored in rest.values():
                if stored.record.visibility != self._level:
                    self._put(stored.record, stored)
        if self._loosened:
            self.synced.warnings.append(
                f"`sources.posthog.visibility` is now {self._level}, which also applies to the "
                f"observations that were stored as more guarded: {self._loosened:,}. "
                "To undo that, set it back and run this again before you commit."
            )

        def write(writer: Writer) -> None:
            # The file that gains lines goes first, so a crash between the two loses nothing.
            for tracked in (is_tracked(self._level), not is_tracked(self._level)):
                if lines := self._lines[tracked]:
                    level: Visibility = "internal" if tracked else "private"
                    path = writer.rewrite(OBSERVATIONS, self._project, level, lines)
                    self.synced.paths += [path] if path and tracked else []
            self.synced.warnings += writer.warnings

        if not self.synced.dry_run and any(self._lines.values()):
            self._access.write(write)

    def _stored(self, view: View) -> list[Stored[Observation]]:
        source = source_id(self._project.slug, self.synced.provider, self.synced.source)
        sql = "SELECT id FROM metric_observations WHERE source_id = :source ORDER BY id"
        ids = [each for (each,) in view.db.execute(sql, {"source": source})]
        return [copies[-1] for copies in OBSERVATIONS.stored(view.db, ids).values()]

    def _redacted(self, metric: str, readings: Iterable[Reading]) -> dict[Key, Reading]:
        """Redact and check `readings`, and join those that redaction makes alike."""
        groups: dict[Key, list[Reading]] = {}
        for given in readings:
            labels = {name: cleaned(label) for name, label in sorted(given.dimensions.items())}
            reading = replace(given, dimensions=labels, text=given.text and cleaned(given.text))
            groups.setdefault(_key(reading), []).append(reading)
        fresh = {}
        for key, (first, *others) in groups.items():
            _check(metric, first.dimensions, first.text, first.unit, first.time_zone)
            if not others:
                fresh[key] = first
            elif first.additive:
                fresh[key] = replace(first, value=sum(r.value or 0.0 for r in (first, *others)))
        if left_out := len(groups) - len(fresh):
            self.synced.warnings.append(
                f"{metric}: {left_out:,} left out, where redaction made dimensions alike "
                "and the values do not add up."
            )
        return fresh

    def _offer(self, metric: str, reading: Reading, old: Stored[Observation] | None) -> None:
        names = self._project.slug, self.synced.provider, self.synced.source, metric
        seen = Observation(
            FORMAT_VERSION,
            old.record.id if old else stable_id("observation", *names, *map(str, _key(reading))),
            f"{reading.period_start}T00:00:00.000000Z",
            old.record.updated_at if old else self._now,
            self.synced.provider,
            self.synced.source,
            self._level,
            metric=metric,
            **msgspec.structs.asdict(reading),
        )
        if old and old.record == seen:
            self.synced.unchanged += 1
        else:
            self._put(seen, old)

    def _put(self, seen: Observation, old: Stored[Observation] | None) -> None:
        if old:
            self._lines[not old.is_private][seen.id] = None
            self.synced.changed += 1
            self._loosened += old.record.visibility not in readable_by(self._level)
        else:
            self.synced.added += 1
        line = msgspec.json.encode(replace(seen, updated_at=self._now, visibility=self._level))
        self._lines[is_tracked(self._level)][seen.id] = line


def _key(each: Reading | Observation) -> Key:
    return each.period_start, each.period_end, canonical(each.dimensions)


def _check(metric: str, dimensions: Mapping[str, str], *labels: str | None) -> None:
    check_record({"metric": metric, "dimensions": dimensions, "labels": labels}, tracked=True)


def names_a_person(column: str) -> bool:
    """Say whether a column of this name tells people, visits or events apart."""
    return bool(_IDENTIFYING.fullmatch(column.rpartition(".")[2].lstrip("$").lower()))


def is_an_id(label: str) -> bool:
    """Say whether `label` is the kind of id that PostHog gives people, visits and events."""
    return bool(_UUID.fullmatch(label))


def without_ids(label: str) -> str:
    """Return `label`, such as a path, with `[id]` for each such id in it."""
    return _UUID.sub("[id]", label)
