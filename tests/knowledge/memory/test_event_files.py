import hashlib
import json
import random
from pathlib import Path

import pytest

import cdp_index
from cdp_index.knowledge.memory.fold import LOADER
from cdp_index.knowledge.memory.topics import REVISION, topics

FILE = ".knowledge/memory/2026-01/events.ndjson"
PAIRS = Path(__file__).parents[3] / "benchmarks" / "pairs" / "development.jsonl"


def line(number, **fields):
    event = {"op": "remember", "v": 1, "id": f"{number:016x}", "by": "tester"}
    event |= {"at": f"2026-01-01T00:00:{number:02}.000000Z", "text": f"note{number}"}
    return json.dumps(event | fields, ensure_ascii=False)


def texts(kb):
    return sorted(atom.text for atom in kb.memory.list())


def problems(kb):
    return [tuple(row) for row in kb.sql("SELECT path, line, code FROM problems").rows]


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_line_ends_and_a_bom_do_not_matter(repo, kb, start, end):
    repo.write(FILE, start + end.join([line(1), " ", line(2, text="a\u2028b")]))
    assert (texts(kb), problems(kb)) == (["a\u2028b", "note1"], [])
    assert kb.memory.get(f"{2:016x}").line == 3


@pytest.mark.parametrize(
    ("bad", "code"),
    [
        (line(2)[:40], "bad_record"),
        ("[]", "bad_record"),
        ("[" * 100_000, "bad_record"),
        (line(2, at="yesterday"), "bad_record"),
        (line(2, visibility="secret"), "bad_record"),
        (line(2, v=0), "bad_record"),
        (line(2).replace("note2", "\\ud800"), "bad_record"),
        (line(2, v=2), "newer_record"),
        (line(2, v=2, text={"rich": True}), "newer_record"),
        (line(2, op="ponder"), "newer_record"),
    ],
    ids=lambda value: ascii(value)[-20:],
)
def test_a_bad_line_is_named_is_left_in_place_and_stops_nothing(repo, kb, bad, code):
    content = "\n".join([line(1), bad, line(3)]).encode()
    file = repo.write(FILE, content)
    kb.memory.remember("note4")
    assert (texts(kb), problems(kb)) == (["note1", "note3", "note4"], [(FILE, 2, code)])
    assert file.read_bytes() == content
    repo.write(FILE, line(2))
    assert (texts(kb), problems(kb)) == (["note2", "note4"], [])


def test_a_file_in_another_encoding_is_named_and_stops_no_other(repo, kb):
    repo.write(FILE, f"{line(1)}\n{line(2, text='café')}".encode("latin-1"))
    kb.memory.remember("note3")
    assert (texts(kb), problems(kb)) == (["note3"], [(FILE, 2, "not_utf8")])


def test_both_sides_of_a_git_conflict_are_read(repo, kb):
    repo.write(FILE, "\n".join(["<<<<<<< HEAD", line(1), "=======", line(2), ">>>>>>> side"]))
    assert texts(kb) == ["note1", "note2"]
    assert problems(kb) == [(FILE, number, "conflict_marker") for number in (1, 3, 5)]


def test_order_repeats_and_late_parents_do_not_matter(repo, kb, make_repo):
    first = kb.memory.remember("Port is 7070", key="port")
    kb.memory.remember("Port is 7070", tags="net")
    second = kb.memory.revise(first.id, "Port is 8080")
    kb.memory.confirm(kb.memory.remember("Port is 9090", provenance="inferred").id)
    kb.memory.resolve(second.id)
    events = [file.read_text() for file in sorted(repo.path.glob(".knowledge/memory/*/*"))] * 2
    random.Random(1).shuffle(events)
    other = make_repo("other")
    with cdp_index.open(other.path) as there:
        for number, event in enumerate(events):
            other.write(f".knowledge/memory/{number}.ndjson", event)
            there.memory.list()
        assert list(there.memory.export()) == list(kb.memory.export())


def test_a_file_that_arrives_or_leaves_beside_a_write_is_noticed(repo, kb):
    written = repo.path / kb.memory.remember("note1").path
    kb.close()
    written.with_name("pulled.ndjson").write_text(line(2))
    assert texts(kb) == ["note1", "note2"]
    kb.close()
    written.unlink()
    written.with_name("other.ndjson").write_text(line(3))
    assert texts(kb) == ["note2", "note3"]


def test_an_index_from_before_a_change_of_rules_derives_its_atoms_again(repo, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(LOADER, "revision", REVISION - 1)
        with cdp_index.open(repo.path) as kb:
            kb.memory.import_([{"text": "Port is 8080"}, {"text": "Port is 9090"}])
            # As left by rules that saw no claim in these texts.
            kb._index.use(lambda db: db.execute("DELETE FROM atom_claims"))
            assert kb.memory.conflicts() == []
    with cdp_index.open(repo.path) as kb:
        assert len(kb.memory.conflicts()) == 1


def test_a_change_of_rules_comes_with_a_new_revision():
    pairs = map(json.loads, PAIRS.read_text("utf-8").splitlines()[:228])
    found = [topics("root", p[side], "t", "k", "o") for p in pairs for side in ("first", "second")]
    digest = hashlib.sha256(json.dumps(found, sort_keys=True).encode()).hexdigest()[:12]
    assert (REVISION, digest) == (5, "3a932eff3cea"), "Raise REVISION, then update both here."


@pytest.mark.parametrize("given", ["batch.ndjson", "-"])
def test_an_import_takes_bare_carriage_returns(repo, kb, given):
    content = b'\xef\xbb\xbf{"text": "note1"}\r\r{"text": "note2"}\r'
    repo.write("batch.ndjson", content)
    done = repo.run("memory", "import", given, input=content, encoding=None)
    assert done.returncode == 0, done.stderr
    assert texts(kb) == ["note1", "note2"]
