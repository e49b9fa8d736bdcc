"""Lines of every stream, made from the stored types, so that a new field is fuzzed at once."""

import io
import json
import re
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path

import msgspec
import pytest
from fuzzing import fuzzed, json_values, made_of
from hypothesis import given
from hypothesis import strategies as st
from msgspec import inspect

import cdp_index
from cdp_index.errors import CdpIndexError
from cdp_index.knowledge.analytics.observations import Observation
from cdp_index.knowledge.feedback.records import Response, TriageEvent
from cdp_index.knowledge.graph.events import GraphEvent
from cdp_index.knowledge.memory.events import MemoryEvent
from cdp_index.store.records.snapshots import Merged

# Few, so that records collide and refer to one another.
IDS = ["aaaaaaaa", "bbbbbbbb", "cccccccc"]
TIMES = [f"2026-03-0{day}T00:00:00.000000Z" for day in (1, 2, 3)]
ODD_TIMES = [
    "0000-00-00T00:00:00.000000Z",
    "9999-12-31T23:59:59.999999Z",
    "2026-02-30T25:00:00.000000Z",
]
WORDS = made_of(
    *"\0\n \"'#:/\u2028", "The port is 80", "not ", "source", "a.md", "東京", "1e999",
    others=st.characters(codec="utf-8"), max_size=3,
)  # fmt: skip
TEXT = st.sampled_from([*IDS, "source", "target", "UTC"]) | WORDS
NUMBERS = st.sampled_from([0, 1, 5, -1, 2**63, -(2**63) - 1, 10**30])
ANY = json_values(TEXT, 3) | NUMBERS
STREAMS = {
    "memory": {"memory/2026-03/{}.ndjson": MemoryEvent},
    "graph": {"graph/2026-03/{}.ndjson": GraphEvent},
    "feedback": {"feedback/responses.ndjson": Response, "triage/2026-03/{}.ndjson": TriageEvent},
    "analytics": {"analytics/observations.ndjson": Observation},
}
STREAMS["all"] = {name: kind for files in STREAMS.values() for name, kind in files.items()}
STATE = [
    "SELECT id, kind, type, status, visibility, title, body, payload_json FROM knowledge_items",
    "SELECT * FROM atoms",
    "SELECT * FROM atom_claims",
    "SELECT * FROM feedback_items",
    "SELECT * FROM metric_observations",
    "SELECT * FROM sync_cursors",
    "SELECT uuid, name, type, visibility, properties_json FROM entities",
    "SELECT uuid, relation_type, properties_json FROM edges",
    "SELECT uuid, hyperedge_type FROM hyperedges",
    "SELECT uuid, content FROM observations",
]


def values(kind):
    """Return JSON values of a msgspec type."""
    match kind:
        case inspect.StructType():
            return objects(kind)
        case inspect.UnionType():
            return st.one_of(*map(values, kind.types))
        case inspect.VarTupleType():
            return st.lists(values(kind.item_type), min_size=kind.min_length or 0, max_size=3)
        case inspect.TupleType():
            return st.tuples(st.sampled_from(["source", "target"]) | TEXT, st.sampled_from(IDS))
        case inspect.DictType():
            return st.dictionaries(TEXT, values(kind.value_type), max_size=2)
        case inspect.LiteralType():
            return st.sampled_from(kind.values)
        case inspect.StrType(pattern=str(pattern)):
            turns = [f"{at}000000001" for at in TIMES]
            choices = [*IDS, *TIMES * 3, *turns, *ODD_TIMES, "a" * 64, "", "3:abc"]
            return st.sampled_from([each for each in choices if re.search(pattern, each)])
    return {
        inspect.StrType: TEXT,
        inspect.IntType: st.just(1) | NUMBERS,
        inspect.FloatType: st.floats(0, 1) | NUMBERS,
        inspect.BoolType: st.booleans(),
        inspect.NoneType: st.none(),
        inspect.DateType: st.sampled_from(["2026-03-01", "2026-03-02", "2026-03-09", "2999-12-31"]),
        inspect.AnyType: ANY,
    }[type(kind)]


def objects(kind):
    fields = {field.name: values(field.type) for field in kind.fields}
    required = {field.name: fields.pop(field.name) for field in kind.fields if field.required}
    if "v" in required:
        required["v"] = st.just(1)
    if kind.tag:
        required["op"] = st.just(kind.tag)
        if kind.tag != "remember":
            required["id"] |= st.binary(min_size=4, max_size=4).map(bytes.hex)
    return st.fixed_dictionaries(required, optional=fields)


def lines(kind):
    return spoiled(values(inspect.type_info(kind)))


@st.composite
def spoiled(draw, records):
    """Return a line that is mostly valid, and sometimes has a wrong field or lost its end."""
    record, luck = draw(records), draw(st.integers(0, 9))
    if luck == 8:
        record[draw(st.sampled_from(sorted(record)))] = draw(ANY)
    line = json.dumps(record, ensure_ascii=luck % 2 == 0)
    return line[: draw(st.integers(1, len(line)))] if luck == 9 else line


@cache
def placed_lines(stream):
    files = STREAMS[stream].items()
    return st.lists(st.one_of(st.tuples(st.just(n), lines(k)) for n, k in files), max_size=8)


def store(root, placed):
    """Write each event to a file of its own, and snapshots' lines together."""
    shutil.rmtree(root / ".knowledge", ignore_errors=True)
    for number, (name, line) in enumerate(placed):
        file = root / ".knowledge" / name.format(number)
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("ab") as opened:
            opened.write(f"{line}\n".encode())


def state(kb):
    return {(query[-20:], *row) for query in STATE for row in kb.sql(query).rows}


def read_everything(kb, folder):
    reads = [
        kb.status, kb.context, kb.memory.list, kb.memory.conflicts, kb.memory.drift, kb.memory.gc,
        kb.feedback.list, kb.feedback.themes, kb.graph.find_entities, kb.graph.find_relationships,
        lambda: kb.analytics.list("2026-01-01"), lambda: kb.search("port source"),
        lambda: list(kb.memory.export()), lambda: kb.report(folder / "report.md"),
        lambda: kb.export(folder / "out.sqlite", "internal"),
    ]  # fmt: skip
    for read in reads:
        read()
    (folder / "report.md").unlink()
    by_id = [
        kb.show,
        kb.memory.history,
        kb.feedback.show,
        kb.graph.get_entity,
        kb.graph.get_neighbors,
    ]
    for read, id in product(by_id, IDS):
        with suppress(CdpIndexError):
            read(id)


@pytest.mark.parametrize("stream", STREAMS)
@fuzzed(6)
@given(data=st.data())
def test_lines_load_or_are_reported_and_neither_order_nor_history_matters(stream, data):
    placed = data.draw(placed_lines(stream))
    with tempfile.TemporaryDirectory() as name, cdp_index.open(root := Path(name)) as kb:
        store(root, placed)
        first = state(kb)
        seen = " UNION ".join(
            f"SELECT path, line FROM {table}" for table in ("events", "snapshot_lines", "problems")
        )
        assert len(kb.sql(seen).rows) >= len(set(placed))
        read_everything(kb, root)
        store(root, placed[::2])
        state(kb)
        store(root, data.draw(st.permutations(placed)))
        assert not (apart := state(kb) ^ first), apart


@fuzzed(60)
@given(st.lists(lines(Response), max_size=5), st.data())
def test_merging_a_snapshot_is_stable_and_drops_only_older_copies(given_lines, data):
    def merged(texts, end=b"\n"):
        return list(Merged(io.BytesIO(end.join(texts)), {}, (), Response))

    encoded = [line.encode() for line in given_lines]
    result = merged(encoded)
    assert set(merged(result, b"\r\n")) == set(result)
    assert set(merged(data.draw(st.permutations(encoded)))) == set(result)

    def newest(texts):
        times = {}
        for text in texts:
            with suppress(msgspec.DecodeError):
                record = msgspec.json.decode(text, type=Response)
                times[record.v, record.id] = max(record.updated_at, times.get((1, record.id), ""))
        return times

    assert newest(result) == newest(encoded)


def test_a_broken_newer_line_does_not_push_out_a_good_one():
    good = Response(
        1, IDS[0], TIMES[0], TIMES[0], "p", "s", "internal", external_id="x", origin="api"
    )
    broken = msgspec.structs.replace(good, updated_at=TIMES[1], rating=9)
    both = [msgspec.json.encode(each) for each in (good, broken)]
    assert list(Merged(io.BytesIO(b"\n".join(both)), {}, (), Response)) == both


def event(stream, op, id, **fields):
    line = {"op": op, "v": 1, "id": id * 8, "at": TIMES[0], "by": "", **fields}
    return f"{stream}/2026-03/{{}}.ndjson", json.dumps(line)


def test_a_tombstone_holds_against_another_event_with_its_id(repo, kb):
    atom = event("memory", "remember", "a", text="The port is 80.")
    rivals = [
        event("memory", "confirm", "b", atom=IDS[0]),
        event("memory", "forget", "b", target=IDS[0]),
    ]
    store(repo.path, [atom, *rivals])
    assert state(kb) == set()


def test_an_entity_is_forgotten_though_an_observation_has_its_id(repo, kb):
    entity = event("graph", "add", "1", target=IDS[0], type="service", name="Billing")
    store(repo.path, [entity])
    assert state(kb)
    rival = event("graph", "observe", "2", target=IDS[0], entity=IDS[1], content="Slow.")
    store(repo.path, [entity, rival, event("graph", "forget", "3", target=IDS[0])])
    assert state(kb) == set()
