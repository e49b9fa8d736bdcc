import json
import random
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import apsw
import pytest
from planted import INTERNAL, found_in
from planted import planted as planted
from serving import PUBLIC

import cdp_index
from cdp_index.sharing.tables import PARTS
from cdp_index.store.index.lock import file_lock

WORDS = ["zebra", "parcel", "carrier", "label", "retryPolicy", "depot", "late", "van", "東京"]
# Stops for good once the copy has the item's row, and not yet its parts.
STALLED = """
import sys, cdp_index
from cdp_index.sharing import database, sqlite

def stall(*_):
    print("stalled", flush=True)
    sys.stdin.read()

setattr(*{"write": (database, "_insert"), "scrub": (sqlite, "_scrub")}[sys.argv[2]], stall)
cdp_index.open().publish.sqlite(sys.argv[1], "internal")
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "hosted" / "copy.sqlite"


def counts(done):
    return done.added, done.changed, done.removed


def sql(file, statement):
    with closing(sqlite3.connect(file)) as db, db:
        return db.execute(statement).fetchall()


def bytes_of(file):
    # Closing a file here would drop this process's locks on it.
    script = "import sys; [sys.stdout.buffer.write(open(f, 'rb').read()) for f in sys.argv[1:]]"
    return subprocess.check_output([sys.executable, "-c", script, *file.parent.iterdir()])


def answers(file):
    with cdp_index.open_database(file) as served:
        ids = [id for (id,) in sql(file, "SELECT id FROM knowledge_items ORDER BY id")]
        return (
            [served.search(word, 50).hits for word in (*WORDS, "late parcel van")],
            [served.show(id) for id in ids],
            served.context("parcel").text,
            [sql(file, f"SELECT count(*) FROM {t}") for t in ("projects", "sources", "passages")],
        )


def assert_as_exported(kb, file, audience="internal"):
    export = kb.export(file.parent.parent / f"{audience}.sqlite", audience).path
    assert answers(file) == answers(export)
    for table in ("knowledge_items_fts", "passages_fts"):
        sql(file, f"INSERT INTO {table} ({table}, rank) VALUES ('integrity-check', 1)")
    assert sql(file, "PRAGMA foreign_key_check") == []


def change_something(repo, kb, rng):
    text = " ".join(rng.choices(WORDS, k=rng.randint(3, 9)))
    level = rng.choice(["public", "public", "internal", "private"])
    project = rng.choice(["", "projects/shop/", "projects/depot/"])
    name = f"{project}{rng.randrange(3)}.md"
    atoms = (
        "SELECT id FROM knowledge_items WHERE kind = 'memory' AND status = 'active' ORDER BY num"
    )
    atom = rng.choice([None, *(id for (id,) in kb.sql(atoms).rows)])
    act = rng.choice(["write", "write", "delete", "remember", "remember", "retire", "forget"])
    if act == "write":
        repo.write(f"{project}knowledge.json", "{}")
        repo.write(name, f"---\nvisibility: {level}\n---\n# {text}\n\n{text}\n\n## More\n\n{text}")
    elif act == "delete":
        (repo.path / name).unlink(missing_ok=True)
    elif act == "remember" or atom is None:
        kb.memory.remember(text, rng.choice(WORDS[:2]), tags=[rng.choice("ab")], visibility=level)
    elif act == "retire":
        kb.memory.retire(atom)
    else:
        kb.forget(atom)


@pytest.mark.parametrize("audience", ["public", "internal"])
@pytest.mark.parametrize("seed", range(3))
def test_a_published_file_answers_as_a_fresh_export(repo, kb, file, seed, audience):
    rng = random.Random(seed)
    for _ in range(8):
        for _ in range(4):
            change_something(repo, kb, rng)
        kb.publish.sqlite(file, audience)
        assert_as_exported(kb, file, audience)
    assert any(answers(file)[0])


def test_one_changed_item_writes_only_its_own_rows(repo, kb, file):
    for number in range(30):
        repo.write(f"{number}.md", f"---\ntags: [a]\n---\n# Zebra {number}\n\nStripes.\n")
    kb.publish.sqlite(file, "internal")
    content = bytes_of(file)
    assert counts(kb.publish.sqlite(file, "internal")) == (0, 0, 0)
    repo.write("7.md", "---\ntags: [a]\n---\n# Zebra 7\n\nSpots.\n")
    assert counts(kb.publish.sqlite(file, "internal", dry_run=True)) == (0, 1, 0)
    assert bytes_of(file) == content

    # Triggers note which item each written row belongs to.
    owners = {part.name: part.owner for part in PARTS} | {"published_units": "id"}
    owners["knowledge_items"] = "id"
    sql(file, "CREATE TABLE written (owner)")
    for table, column in owners.items():
        for act, row in (("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old")):
            body = f"INSERT INTO written VALUES ({row}.{column})"
            sql(file, f"CREATE TRIGGER {table}_{act} AFTER {act} ON {table} BEGIN {body}; END")
    own = "SELECT id, num FROM knowledge_items WHERE path = '7.md'"
    [before] = sql(file, own)
    assert counts(kb.publish.sqlite(file, "internal")) == (0, 1, 0)

    assert {owner for (owner,) in sql(file, "SELECT * FROM written")} == {
        *before,
        *sql(file, own)[0],
    }


def stalled(repo, file, where):
    command = [sys.executable, "-c", STALLED, file, where]
    process = subprocess.Popen(command, cwd=repo.path, stdin=-1, stdout=-1)
    assert process.stdout.readline().strip() == b"stalled"
    return process


def test_a_killed_publisher_shows_readers_nothing_and_the_next_finishes(repo, kb, file):
    repo.write("a.md", "# Zebra\n")
    with stalled(repo, file, "write") as process:
        process.kill()
    assert counts(kb.publish.sqlite(file, "internal")) == (2, 0, 0)
    before = answers(file)
    (repo.path / "a.md").unlink()
    kb.memory.remember("The zebra is late.")

    with stalled(repo, file, "write") as process:
        during = answers(file)
        process.kill()

    assert during == answers(file) == before
    assert counts(kb.publish.sqlite(file, "internal")) == (1, 0, 1)
    assert_as_exported(kb, file)


def test_forgotten_text_leaves_the_file_its_full_text_index_and_its_log(planted, file):
    kb, places = planted.kb, {"internal atom", "internal response"}
    kb.publish.sqlite(file, "internal")
    # An idle connection keeps the log from being deleted when the publisher closes.
    with closing(apsw.Connection(str(file))) as other:
        other.execute("SELECT * FROM meta").fetchall()
        kb.feedback.triage(planted.ids["internal response"], tags=["late"])
        assert counts(kb.publish.sqlite(file, "internal")) == (0, 1, 0)
        assert found_in(bytes_of(file), INTERNAL) >= places
        kb.forget(planted.ids["internal response"])
        said = planted.repo.run("forget", planted.ids["internal atom"], "--yes").stdout
        done = planted.repo.run("publish", "sqlite", file, "--audience", "internal")

        assert not found_in(bytes_of(file), INTERNAL) & places
    assert "next `publish`" in said
    assert "backups keep what was removed" in done.stderr
    # The full-text index stores a word without the start that it shares with the one before.
    assert b"atom7x" not in bytes_of(file).replace(b"publicatom7x", b"")
    assert_as_exported(kb, file)


def test_a_scrub_that_was_killed_or_held_up_is_finished_later(repo, kb, file, monkeypatch):
    monkeypatch.setattr("cdp_index.sharing.sqlite.LOG_SECONDS", 0)
    repo.write("a.md", "# Zebra\n")
    atom = kb.memory.remember("The word is qqsecret7x.")
    kb.publish.sqlite(file, "internal")
    kb.forget(atom.id)
    with stalled(repo, file, "scrub") as process:
        process.kill()
    with closing(apsw.Connection(str(file))) as reader:
        reader.execute("BEGIN; SELECT * FROM meta").fetchall()
        assert "may remain" in kb.publish.sqlite(file, "internal").warnings[0]
        assert b"qqsecret7x" in bytes_of(file)

    assert kb.publish.sqlite(file, "internal").warnings == []
    assert b"qqsecret7x" not in bytes_of(file)


def test_a_document_that_is_no_longer_public_leaves_the_public_file(repo, kb, file):
    repo.write("a.md", f"{PUBLIC}# Zebra\n")
    repo.write("b.md", f"{PUBLIC}# qqsecret7x\n")
    kb.publish.sqlite(file, "public")
    repo.write("b.md", "# qqsecret7x\n")

    assert counts(kb.publish.sqlite(file, "public")) == (0, 0, 1)
    assert b"qqsecret7x" not in bytes_of(file)


def test_every_project_is_published_from_anywhere(repo, kb, file):
    for slug in ("shop", "depot"):
        repo.write(f"projects/{slug}/knowledge.json", "{}")
        repo.write(f"projects/{slug}/a.md", f"{PUBLIC}# Zebra\n")
    kb.publish.sqlite(file, "public")
    command = ("publish", "sqlite", file, "--audience", "public", "--json")

    done = json.loads(repo.run(*command, cwd=repo.path / "projects/shop").stdout)

    assert (done["removed"], done["unchanged"]) == (0, 4)
    assert counts(kb.scoped("depot").publish.sqlite(file, "public")) == (0, 0, 0)
    assert repo.run(*command, "--project", "shop").returncode == 2


def test_a_file_that_is_not_this_copy_is_refused_and_untouched(repo, kb, file, tmp_path):
    repo.write("a.md", "# Zebra\n")
    folder = file.parent
    kb.publish.sqlite(folder / "public.db", "public")
    kb.publish.sqlite(folder / "newer.db", "internal")
    sql(folder / "newer.db", "INSERT INTO migrations VALUES (9999, 'later', '')")
    kb.export(folder / "export.db", "internal")
    sql(folder / "other.db", "CREATE TABLE migrations (name)")
    (folder / "text.db").write_text("Not a database, but long enough to have a header. " * 9)
    kb.close()
    shutil.copy(repo.path / ".cdp-index/knowledge.sqlite", folder / "index.db")
    before = {each.name: each.read_bytes() for each in folder.iterdir()}
    reasons = {"public": "public audience", "newer": "newer release", "export": "an export"}

    for name in ("public", "newer", "export", "other", "text", "index"):
        for dry_run in (True, False):
            with pytest.raises(cdp_index.CdpIndexError, match=reasons.get(name, "did not publish")):
                kb.publish.sqlite(folder / f"{name}.db", "internal", dry_run=dry_run)

    assert {each.name: each.read_bytes() for each in folder.iterdir()} == before


def test_a_place_that_git_or_the_index_would_pick_up_is_refused(repo, kb, make_repo):
    repo.write(".gitignore", "/hosted/\n*.db\n.knowledge/\n")
    other = make_repo("other").path / "new" / "copy.sqlite"
    names = ["copy.sqlite", "a.db", "hosted/a.md", ".git/a.db", ".knowledge/memory/a.db", other]
    for name in names:
        with pytest.raises((cdp_index.RefusedError, cdp_index.UsageError)):
            kb.publish.sqlite(repo.path / name, "internal")
        assert not (repo.path / name).exists()
    with pytest.raises(cdp_index.UsageError):
        kb.publish.sqlite(repo.path / "hosted/copy.sqlite", "private")

    kb.publish.sqlite(repo.path / "hosted/copy.sqlite", "internal")
    assert repo.git("status", "--porcelain") == "?? .gitignore\n"


def test_publishers_take_turns(repo, kb, file, monkeypatch):
    for number in range(50):
        repo.write(f"{number}.md", f"# Zebra {number}\n")
    command = ("publish", "sqlite", file, "--audience", "internal", "--json")
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: repo.run(*command), range(4)))

    assert sorted(json.loads(run.stdout).get("added", run) for run in runs) == [0, 0, 0, 51]
    assert_as_exported(kb, file)
    monkeypatch.setattr("cdp_index.sharing.sqlite.WAIT_SECONDS", 0)
    with (
        file_lock(file.with_name("copy.sqlite-lock"), 1),
        pytest.raises(cdp_index.BusyError, match="publishing"),
    ):
        kb.publish.sqlite(file, "internal")


def test_an_older_file_is_migrated_and_written_again(repo, kb, file, tmp_path, monkeypatch):
    repo.write("a.md", "# Zebra\n")
    kb.publish.sqlite(file, "internal")
    later = shutil.copytree(cdp_index.sharing.sqlite.MIGRATIONS, tmp_path / "migrations")
    (later / "9000_later.sql").write_text("CREATE TABLE later (id TEXT) STRICT;")
    monkeypatch.setattr("cdp_index.sharing.sqlite.MIGRATIONS", later)

    assert counts(kb.publish.sqlite(file, "internal")) == (0, 2, 0)
    assert sql(file, "SELECT * FROM later") == []
    assert counts(kb.publish.sqlite(file, "internal")) == (0, 0, 0)


def test_init_keeps_an_edited_configuration_and_refuses_bad_input(kb, file):
    written = kb.publish.init_sqlite(file, "s3://bucket/copy")
    assert kb.publish.init_sqlite(file, "s3://bucket/copy") == written
    with pytest.raises(cdp_index.RefusedError):
        kb.publish.init_sqlite(file)
    assert 'url: "s3://bucket/copy"' in written.configuration.read_text()
    for name, replica in (("a.db", "bucket/copy"), ("$a.db", "s3://b/c"), ("a b.db", None)):
        with pytest.raises(cdp_index.UsageError):
            kb.publish.init_sqlite(file.with_name(name), replica)
