"""Each field of each kind of record, spoiled in turn, and then read by the commands.

The fields come from the stored types, so a new one is fuzzed at once. All spoiled lines of a
stream share one repository. A seeded sample, which FUZZ multiplies, is also used by id.
"""

import json
import os
import random
import re
from itertools import count

import pytest
from msgspec import inspect

from cdp_index.interfaces.cli.app import run
from cdp_index.knowledge.analytics.observations import Observation
from cdp_index.knowledge.feedback.records import Response, TriageEvent
from cdp_index.knowledge.graph.events import GraphEvent
from cdp_index.knowledge.memory.events import MemoryEvent

SAMPLE = 4 * int(os.environ.get("FUZZ", 1))
AT = "2026-03-01T00:00:00.000000Z"
TEXTS = [
    "", " ", "\0", "a\0b", "a.py#\0", "a\nb", "\x1b[2J", "\ud800", "\uffff", "x" * 5000,
    "a/" * 3000, "/", ".", "..", "../a.py", "a.py/b", "a.py#", "a.py::[", "a.py:0", "--all", ":(x)",
    "'\"\\", "*(", "%s{0}", "1e999", "٣", "No/Zone", "99:x", "zz zz",
]  # fmt: skip
TIMES = [
    "0000-00-00T00:00:00.000000Z", "0001-01-01T00:00:00.000000Z", "9999-12-31T23:59:59.999999Z",
    "2026-02-30T25:61:61.000000Z", "٢٠٢٦-03-01T00:00:00.000000Z",
]  # fmt: skip
NUMBERS = [0, -1, 2**31, 2**63, -(2**63) - 1, 10**400, 1e308, 5e-324]
NESTED = json.loads("[" * 300 + "]" * 300)
SELF = "the record that it is about"
USUAL = {
    "v": 1, "period_end": "2026-03-02", "time_zone": "UTC", "clue": "", "sketch": "00aa",
    "metric": "visits", "text": "The port is 80.", "target": "a.py#port", "path": "a.py",
}  # fmt: skip


def usual(kind, name=""):
    """Return an ordinary value of a msgspec type, with every optional field filled in."""
    match kind:
        case inspect.StructType():
            fields = {field.name: usual(field.type, field.name) for field in kind.fields}
            return fields | ({"op": kind.tag} if kind.tag else {})
        case inspect.UnionType():
            return usual(kind.types[0], name)
        case inspect.VarTupleType():
            is_link = name in ("supersedes", "origins", "sources")
            return [] if is_link else [usual(kind.item_type)] * (kind.min_length or 1)
        case inspect.TupleType():
            return ["source", SELF]
        case inspect.DictType():
            return {"key": "port"}
        case inspect.LiteralType():
            liked = ("symbol", "internal", "supports", "api")
            return next((each for each in liked if each in kind.values), kind.values[0])
        case inspect.StrType(pattern=str(pattern)):
            choices = AT, f"{AT}000000001", "a" * 16, "a" * 64, ""
            fits = next(each for each in choices if re.search(pattern, each))
            return SELF if fits == "a" * 16 else fits
        case inspect.DateType():
            return USUAL.get(name, "2026-03-01")
        case inspect.StrType() | inspect.AnyType():
            return SELF if name in ("entity", "item") else USUAL.get(name, "port")
    return False if isinstance(kind, inspect.BoolType) else 1


def spoiled(value):
    """Yield copies of a JSON value in which one part is odd."""
    if isinstance(value, dict):
        for name, part in value.items():
            if name not in ("op", "v"):
                yield from (value | {name: odd} for odd in spoiled(part))
        if "key" in value and len(value) == 1:
            yield from ({odd: "port"} for odd in TEXTS)
            yield from ({"key": odd} for odd in (*NUMBERS, NESTED, None))
    elif isinstance(value, list):
        yield from ([], value * 2, [SELF])
        for place, part in enumerate(value):
            yield from ([*value[:place], odd, *value[place + 1 :]] for odd in spoiled(part))
    elif isinstance(value, str):
        times = [value.replace(AT, odd) for odd in TIMES]
        yield from times if AT in value else [*TEXTS, "0001-01-01", "2999-12-31"]
    else:
        yield from NUMBERS


def kinds(union):
    found = inspect.type_info(union)
    return [usual(each) for each in getattr(found, "types", [found])]


def write_stream(repo, file, union, born):
    """Write every spoiled line, each about a record of its own. Return those records' ids."""
    numbers, ids, lines = count(1), [], {}
    for record in (odd for kind in kinds(union) for odd in spoiled(kind)):
        ids.append(subject := f"{next(numbers):08x}" * 2)
        is_own = record.get("op") in (None, "remember")
        pairs = [(file, record)]
        if not is_own:
            pairs.append(born)
            if record["id"] == SELF:
                pairs[0] = file, record | {"id": f"{next(numbers):016x}"}
        for name, each in pairs:
            if each.get("op") == "add" and each["id"] == SELF:
                each = each | {"id": f"{next(numbers):016x}"}
            # Alike records would make one dispute of thousands of sides.
            line = json.dumps(each).replace(SELF, subject).replace('"port"', f'"p{subject}"')
            lines.setdefault(name, []).append(line.replace("The port", f"The p{subject}"))
    # Only so many bad lines of one file are reported.
    for name, written in lines.items():
        for start in range(0, len(written), step := 90 if "{}" in name else len(written)):
            repo.write(f".knowledge/{name.format(start)}", "\n".join(written[start : start + step]))
    return ids


MEMORY, GRAPH, TRIAGE = (f"{name}/2026-03/{{}}.ndjson" for name in ("memory", "graph", "triage"))
RESPONSES = "feedback/responses.ndjson"
RESPONSE = RESPONSES, kinds(Response)[0] | {"deleted_at": None}
FEEDBACK = ["feedback list --limit 9999", "feedback themes", "feedback search port"]
ONE_RESPONSE = ["feedback show {}", "show {}", "feedback triage {} --status done"]
# The file, its type, the record that an event needs, commands for all, and commands for one id.
STREAMS = {
    "memory": (
        MEMORY, MemoryEvent, (MEMORY, kinds(MemoryEvent)[0]),
        ["memory list --status all", "memory conflicts", "memory drift", "memory export",
         "memory diff HEAD", "memory gc", "why a.py", "why a.py#port", "workspace list"],
        ["show {}", "memory history {}", "graph neighbors {}", "memory confirm {}",
         "memory revise {} --tag new", "memory retire {}"],
    ),
    "graph": (
        GRAPH, GraphEvent, (GRAPH, kinds(GraphEvent)[0]),
        ["graph relationships", *(f"graph export --audience internal -o ../graph.{suffix}"
                                  for suffix in ("json", "graphml", "dot"))],
        ["graph get {} --history", "graph neighbors {}", "graph observe {} Slow",
         "graph delete {}"],
    ),
    "feedback": (RESPONSES, Response, None, FEEDBACK, ONE_RESPONSE),
    "triage": (TRIAGE, TriageEvent, RESPONSE, FEEDBACK, ONE_RESPONSE),
    "analytics": (
        "analytics/observations.ndjson", Observation, None,
        ["analytics list --since 1970-01-01", "analytics show visits --since 2026-01-01"],
        ["show {}"],
    ),
}  # fmt: skip
FOR_ANY = [
    "status", "search port --limit 500", "context port", "context", "graph find", "check",
    "report --audience internal -o ../report.md", "export --audience internal -o ../out.sqlite",
    "export --audience internal -o ../out.csv", "doctor --fix", "remember Later",
]  # fmt: skip


@pytest.mark.parametrize("stream", STREAMS)
def test_no_field_breaks_a_command(repo, stream, monkeypatch, capsys):
    file, union, born, for_all, for_one = STREAMS[stream]
    repo.write("a.py", "def port():\n    return 80\n")
    repo.commit()
    ids = write_stream(repo, file, union, born)
    monkeypatch.chdir(repo.path)
    monkeypatch.setenv("CDP_INDEX_DEBUG", "1")
    chosen = random.Random(0).sample(ids, min(SAMPLE, len(ids)))
    by_id = [command.format(id) for id in chosen for command in [*for_one, "forget {} --yes"]]

    # Most lines are odd but valid, and so reach the commands.
    assert run(["sql", "SELECT count(*) FROM problems", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rows"][0][0] < len(ids) * 0.8

    crashes = {}
    for command in [*for_all, *FOR_ANY, *by_id]:
        status = run(command.split())
        said = capsys.readouterr().err
        if "failed unexpectedly" in said or (status and command in for_all) or status == 2:
            crashes[said[-900:]] = command
    assert not crashes, "\n".join(f"{command}\n{said}" for said, command in crashes.items())


def test_a_nul_in_an_evidence_path_is_one_bad_record(repo, kb):
    good = kb.memory.remember("The port is 80.").id
    line = {"op": "remember", "v": 1, "id": "a" * 16, "at": AT, "by": "", "text": "x"}
    line["evidence"] = [{"kind": "file", "target": "a\0b"}]
    repo.write(f".knowledge/{MEMORY.format(0)}", json.dumps(line))

    assert [problem.code for problem in kb.status().problems] == ["bad_record"]
    assert [atom.id for atom in kb.memory.list()] == [good]
