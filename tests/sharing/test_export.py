import csv
import json
import os
import sqlite3
from contextlib import closing

import apsw
import pytest
from planted import PRIVATE_DOCUMENT, PUBLIC
from planted import planted as planted

import cdp_index
from cdp_index.sharing import database, projection

NAMES = ("out.ndjson", "out.csv", "out.sqlite", "out.md")


def write(kb, file, audience="internal", **options):
    if file.suffix == ".md":
        return kb.report(file, audience=audience, **options)
    return kb.export(file, audience, **options)


def lines(kb, file, audience):
    written = kb.export(file, audience).path.read_text("utf-8").splitlines()
    return {line["id"]: line for line in map(json.loads, written)}


def test_a_fresh_clone_writes_the_same_bytes(planted, tmp_path):
    clone = planted.repo.clone(tmp_path / "another-name")
    for file in clone.path.rglob("*.md"):
        os.utime(file, (1e9, 1e9))
    with cdp_index.open(clone.path) as other:
        for audience in ("public", "internal"):
            for name in NAMES:
                ours = write(planted.kb, tmp_path / "ours" / name, audience)
                theirs = write(other, tmp_path / "theirs" / name, audience)
                assert ours.path.read_bytes() == theirs.path.read_bytes(), (audience, name)
                assert not write(other, theirs.path, audience).changed


def test_a_line_holds_a_record_with_its_parts(planted, tmp_path):
    found = lines(planted.kb, tmp_path / "out.ndjson", "internal")
    response, atom = found[planted.ids["public response"]], found[planted.ids["public atom"]]

    assert (response["feedback_items"]["rating"], response["visibility"]) == (2, "public")
    assert "Tracking" in [answer["answer_text"] for answer in response["feedback_answers"]]
    assert "attachments" not in response
    assert sorted(atom["payload"]) == ["alternatives", "evidence", "reasoning"]
    assert atom["payload"]["evidence"][0]["kind"] == "url"
    assert PRIVATE_DOCUMENT not in json.dumps(found)


def test_a_visible_row_names_no_hidden_one(repo, kb, tmp_path):
    repo.write("a.md", "---\nvisibility: public\nsuperseded_by: b.md\n---\nOld\n")
    repo.write("b.md", "New\n")
    old = kb.memory.remember("Tea is at four.", visibility="public").id
    new = kb.memory.remember("Tea is at five.", supersedes=old, visibility="public").id
    hidden = kb.memory.remember("Tea is at two.", visibility="internal").id
    kb.memory.resolve(new, [hidden])
    team, anyone = (lines(kb, tmp_path / "out.ndjson", level) for level in ("internal", "public"))

    assert sorted(team[new]["payload"]["supersedes"]) == sorted([old, hidden])
    assert team[kb.show("a.md").id]["documents"]["superseded_by"] == "b.md"
    assert anyone[new]["payload"]["supersedes"] == [old]
    assert hidden not in json.dumps(anyone)
    assert "b.md" not in json.dumps(anyone)


def test_only_a_changed_unit_changes_its_digest_and_replaces_itself(planted):
    access = planted.kb._access.narrowed("internal")

    def units():
        projects = access.projects()
        return access.read(lambda view: list(projection.project(view, projects)))

    before = units()
    planted.kb.feedback.triage(planted.ids["internal response"], status="done")
    known = {unit.digest() for unit in before}
    changed = [unit for unit in units() if unit.digest() not in known]

    assert [unit.id for unit in changed] == [planted.ids["internal response"]]
    with database.projected("internal", before) as db:
        database.put_units(db, changed)
        statuses = "SELECT triage_status FROM feedback_items ORDER BY 1"
        assert db.execute(statuses).get == ["done", "new"]


def test_any_sqlite_can_search_the_export(planted, tmp_path):
    file = planted.kb.export(tmp_path / "out.db", "public").path
    with closing(sqlite3.connect(file)) as db:
        search = "SELECT body FROM knowledge_items_fts WHERE knowledge_items_fts MATCH 'parcel'"
        assert len(db.execute(search).fetchall()) == 3
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []
        db.execute(
            "INSERT INTO knowledge_items_fts (knowledge_items_fts, rank)"
            " VALUES ('integrity-check', 1)"
        )
    with closing(apsw.Connection(str(file))) as db:
        assert db.pragma("integrity_check") == "ok"


def test_cells_stay_text_and_numbers_stay_numbers(kb, tmp_path):
    texts = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", 'a;=1 "b",\nc 🎉']
    for text in texts:
        kb.memory.remember(text)
    (tmp_path / "in.csv").write_text("metric,date,value\nprofit,2026-02-03,-5\n")
    kb.ingest.posthog(tmp_path / "in.csv")
    with kb.export(tmp_path / "out.csv", "internal").path.open(encoding="utf-8-sig") as file:
        *atoms, metric = csv.DictReader(file)

    assert {row["body"] for row in atoms} == {*(f"'{text}" for text in texts[:4]), texts[4]}
    assert metric["numeric_value"] == "-5.0"


@pytest.mark.parametrize("name", NAMES)
def test_a_file_is_renewed_but_never_indexed_and_a_users_own_is_kept(repo, kb, name):
    kb.memory.remember("Tea is at four.", type="decision")
    file = repo.write(f"docs/{name}", "My zebra notes\n")
    with pytest.raises(cdp_index.RefusedError, match="--force"):
        write(kb, file)
    assert file.read_text() == "My zebra notes\n"

    write(kb, file, force=True)
    kb.memory.remember("Lunch is in the garden.", type="decision")

    assert write(kb, file).counts == {"memory": 2}
    assert {hit.kind for hit in kb.search("tea zebra").hits} == {"memory"}
    assert os.listdir(file.parent) == [name]
    assert kb.unstable.new_problems() == []


@pytest.mark.parametrize(
    ("name", "audience", "words"),
    [
        (".knowledge/memory/out.ndjson", "internal", "its own data"),
        (".git/out.csv", "internal", "its own data"),
        (".cdp-index/knowledge.sqlite", "internal", "its own data"),
        ("out.md", "internal", "not Markdown"),
        ("out.txt", "internal", "names no format"),
        ("out.csv", "private", "public or internal"),
        (".", "internal", "names no format"),
    ],
)
def test_a_wrong_place_or_audience_is_refused(repo, kb, name, audience, words):
    with pytest.raises(cdp_index.CdpIndexError, match=words):
        kb.export(repo.path / name, audience, force=True)


def test_forget_deletes_the_files_that_hold_the_record(planted, tmp_path):
    holding = [write(planted.kb, tmp_path / name).path for name in NAMES]
    other = planted.kb.export(tmp_path / "public.csv", "public").path
    planted.kb.forget(planted.ids["internal response"])

    assert [file for file in holding if file.exists()] == []
    assert PUBLIC["public response"] in other.read_text("utf-8")


def test_the_command_needs_an_audience_and_names_its_file(repo, kb):
    kb.memory.remember("Tea is at four.")

    assert repo.run("export").returncode == 2
    done = json.loads(repo.run("export", "--audience", "internal", "--json").stdout)
    assert done["counts"] == {"memory": 1}
    assert done["path"] == str(repo.path / "knowledge-internal.ndjson")
    assert "Wrote decisions-report.md" in repo.run("report", "decisions").stdout
