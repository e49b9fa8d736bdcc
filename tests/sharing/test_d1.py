"""Publishing to workerd's D1, whose rows must equal those of a local projection."""

import json

import apsw
import pytest
from loopback.d1 import TOKEN
from planted import INTERNAL, PUBLIC, found_in, planted  # noqa: F401

import cdp_index
from cdp_index.providers.d1 import schema
from cdp_index.providers.d1.client import Statement
from cdp_index.sharing.tables import TABLES

SEARCHED = ("knowledge_items_fts", "passages_fts")


def page(word, sections=3):
    parts = (
        f"## Part {n}\n\n{f'{word} retryPolicy{n} 配送 text. ' * 60}\n" for n in range(sections)
    )
    return f"---\ntags: [{word}, docs]\n---\n# About {word}\n\n" + "\n".join(parts)


def contents(rows):
    """Describe a database by what does not depend on its nums. Text keeps large integers exact."""
    found = {}
    for name, table in TABLES.items():
        shown = [f"hex({column}) || typeof({column})" for column in schema.columns()[name]]
        if table.owner == "item_num":
            shown.append("(SELECT id FROM knowledge_items WHERE num = item_num)")
        found[name] = sorted(rows(f"SELECT {' || '.join(shown)} FROM {name}"))
    for word in ("parcel", "retry", "alpha", "beta", "配送"):
        found[word] = rows(
            "SELECT id || round(bm25(knowledge_items_fts), 9) FROM knowledge_items_fts JOIN"
            f" knowledge_items ON num = knowledge_items_fts.rowid WHERE knowledge_items_fts"
            f" MATCH '{word}' ORDER BY id"
        ) + rows(
            "SELECT round(bm25(passages_fts), 9) FROM passages_fts"
            f" WHERE passages_fts MATCH '{word}' ORDER BY 1"
        )
    return found


@pytest.fixture
def assert_same(d1, kb, tmp_path):
    def check(audience="internal"):
        local = apsw.Connection(str(kb.export(tmp_path / "local.sqlite", audience).path))
        with d1.client(audience) as client:
            hosted = contents(lambda sql: [next(iter(row.values())) for row in client.query(sql)])
            assert hosted == contents(lambda sql: [value for (value,) in local.execute(sql)])
            for table in SEARCHED:
                client.query(f"INSERT INTO {table} ({table}, rank) VALUES ('integrity-check', 1)")
        local.close()

    return check


@pytest.fixture
def pages(repo, d1):
    for word in ("alpha", "beta", "gamma"):
        repo.write(f"{word}.md", page(word))
    d1.configure(repo)


def counts(done):
    return done.added, done.changed, done.removed


def written(d1):
    return sum(request["rows_written"] for request in d1.requests)


def paths(d1):
    return [
        row["path"] for row in d1.rows("internal", "SELECT path FROM knowledge_items ORDER BY 1")
    ]


def test_every_migration_applies_and_each_statement_can_be_repeated(d1, kb, tmp_path):
    steps = [Statement(sql) for each in schema.migrations().values() for sql in each]
    with d1.client("public") as client:
        client.batch([step for step in steps for _ in range(2 - schema.adds_column(step.sql))])

    names = "SELECT name FROM sqlite_master WHERE name != 'migrations'"
    local = apsw.Connection(str(kb.export(tmp_path / "local.sqlite", "public").path))
    hosted = {row["name"] for row in d1.rows("public", names)}
    assert {name for (name,) in local.execute(names)} <= hosted


@pytest.mark.parametrize("audience", ["public", "internal"])
def test_every_kind_of_row_arrives_as_it_is_locally(planted, d1, assert_same, audience):  # noqa: F811
    d1.configure(planted.repo)
    planted.repo.write("odd.md", "# 7\n\nA 'quote'; \\u0041 \"?1\" \x01 😀 -- end\n")
    planted.kb.memory.remember(
        "The parcel limit is 7 kg", title="7", tags=["7"], visibility="public"
    )

    planted.kb.publish.d1(audience)

    assert_same(audience)


def test_only_differences_are_sent(repo, kb, d1, pages, assert_same):
    assert counts(kb.publish.d1("internal", dry_run=True)) == (4, 0, 0)
    assert written(d1) == 0
    kb.publish.d1("internal")
    d1.behave()
    assert counts(kb.publish.d1("internal")) == (0, 0, 0)
    assert written(d1) == 0

    repo.write("alpha.md", page("delta", 2))
    repo.write("apps/web/knowledge.json", "{}")
    repo.write("apps/web/new.md", page("alpha"))
    (repo.path / "beta.md").unlink()
    assert counts(kb.publish.d1("internal")) == (2, 1, 1)
    assert_same()

    repo.write("apps/web/knowledge.json", '{"title": "Web"}')
    assert counts(kb.publish.d1("internal")) == (0, 1, 0)
    (repo.path / "apps/web/new.md").unlink()
    assert counts(kb.publish.d1("internal")) == (0, 0, 2)
    assert_same()


def test_one_changed_item_writes_only_its_own_rows(repo, kb, d1, pages, monkeypatch):
    monkeypatch.setattr("cdp_index.providers.d1.target.DIGESTS_PER_PAGE", 100)
    for number in range(300):
        repo.write(f"more/{number}.md", page(f"word{number}"))
    kb.publish.d1("internal")
    everything = written(d1)
    others = "SELECT num, id FROM knowledge_items WHERE path != 'alpha.md'"
    before = d1.rows("internal", others)
    repo.write("alpha.md", page("delta"))
    d1.behave()

    assert counts(kb.publish.d1("internal")) == (0, 1, 0)

    assert 0 < written(d1) < everything / 30
    assert d1.rows("internal", others) == before


def test_an_interrupted_first_publish_is_finished_by_the_next(kb, d1, pages, assert_same):
    for stop in (1, 3, 8, 20):
        # Each table that exists by now adds a request before the migration.
        reads = [None] * (1 + (stop > 3) + (stop > 8))
        d1.behave(atomic=False, faults=[*reads, {"stop": stop, "status": 403}])
        with pytest.raises(cdp_index.ServiceError):
            kb.publish.d1("internal")

    kb.publish.d1("internal")

    assert_same()


def test_a_reader_sees_a_large_item_whole_whichever_request_fails(
    repo, kb, d1, pages, assert_same, monkeypatch
):
    monkeypatch.setattr("cdp_index.providers.d1.target.REQUEST_BYTES", 8_000)
    kb.publish.d1("internal")
    watch = """SELECT title, (SELECT count(*) FROM passages WHERE item_num = item.num) AS parts,
        (SELECT count(*) FROM item_tags WHERE item_num = item.num) AS tags,
        (SELECT count(*) FROM passages_fts WHERE passages_fts MATCH 'delta') AS found
        FROM knowledge_items AS item JOIN documents ON item_id = id WHERE path = 'alpha.md'"""
    old = d1.rows("internal", watch)
    repo.write("alpha.md", page("delta", 8))

    seen, writes = [], []
    for answered in range(50):
        d1.behave(atomic=False, watch=watch, faults=[None] * answered + [403])
        try:
            kb.publish.d1("internal")
            break
        except cdp_index.ServiceError:
            continue
        finally:
            seen += [rows for request in d1.requests for rows in request["seen"]]
            writes.append(sum(request["rows_written"] > 0 for request in d1.requests))

    new = seen[-1]
    assert max(writes) > 3
    d1.behave(faults=[], watch=None)
    assert new[0]["parts"] > old[0]["parts"]
    assert {str(rows) for rows in seen} == {str(old), str(new)}
    assert d1.rows("internal", "SELECT * FROM publish_pieces") == []
    assert_same()


def test_requests_whose_replies_are_lost_do_no_harm(repo, kb, d1, pages, assert_same):
    repo.write("large.md", page("delta", 300))
    d1.behave(faults=[{}, 429, None] * 30)

    kb.publish.d1("internal")

    d1.behave(faults=[])
    assert_same()


def test_a_request_that_takes_too_long_is_sent_in_halves(repo, kb, d1, pages, assert_same):
    kb.publish.d1("internal")
    d1.behave()
    kb.publish.d1("internal")
    for word in ("alpha", "beta", "gamma"):
        repo.write(f"{word}.md", page(word, 1))
    d1.behave(faults=[None] * len(d1.requests) + [400])

    kb.publish.d1("internal")

    assert [request["status"] for request in d1.requests[-4:]] == [400, 200, 200, 200]
    assert_same()


def test_an_item_too_large_is_named_and_the_rest_is_published(repo, kb, d1, pages):
    kb.publish.d1("internal")
    repo.write("beta.md", "# Large\n\n" + 'say "this"\n\n' * 160_000)
    repo.write("omega.md", page("omega"))

    done = repo.run("publish", "d1", "--audience", "internal")

    assert done.returncode == 1
    assert "1 added, 0 changed, 1 removed" in done.stdout
    assert "beta.md" in done.stderr and "1,990,000" in done.stderr
    assert paths(d1) == ["alpha.md", "gamma.md", "omega.md"]


def test_forgotten_text_leaves_the_tables_and_the_full_text_index(planted, d1, assert_same):  # noqa: F811
    kb = planted.kb
    d1.configure(planted.repo)
    kb.publish.d1("internal")
    # FTS5 stores a word without the letters that it shares with the one before.
    ends = {"atom": "atom7x", "response": "response7x"}
    assert found_in(d1.dump("internal", "knowledge_items_fts_data"), ends) == set(ends)

    kb.feedback.triage(planted.ids["internal response"], status="triaged")
    kb.publish.d1("internal")
    places = {"internal atom", "public atom", "internal response", "public response"}
    for place in places:
        kb.forget(planted.ids[place])
    assert kb.publish.d1("internal").removed >= len(places)

    left = d1.dump("internal")
    assert found_in(left, ends) == set()
    assert found_in(left, INTERNAL | PUBLIC) >= {"internal document", "public document"}
    assert_same()


def test_a_copy_from_an_older_release_is_migrated_and_written_again(kb, d1, pages, assert_same):
    kb.publish.d1("internal")
    d1.rows("internal", "DROP TABLE sidecar_fields")
    d1.rows("internal", "DELETE FROM migrations WHERE version = 9")
    d1.rows("internal", "UPDATE meta SET value = 'old' WHERE key = 'published_schema'")
    d1.rows("internal", "UPDATE documents SET header = 'old'")

    assert counts(kb.publish.d1("internal")) == (0, 4, 0)

    assert d1.rows("internal", "SELECT * FROM sidecar_fields") == []
    assert_same()


def test_a_database_that_is_not_this_copy_is_left_alone(repo, kb, d1, pages):
    kb.publish.d1("public")
    d1.rows("public", "INSERT INTO migrations VALUES (9999, 'later', '')")
    d1.rows("internal", "CREATE TABLE migrations (version)")
    d1.behave()

    with pytest.raises(cdp_index.TooNewError):
        kb.publish.d1("public")
    with pytest.raises(cdp_index.RefusedError, match="did not make"):
        kb.publish.d1("internal")
    assert written(d1) == 0

    d1.rows("public", "DELETE FROM migrations WHERE version = 9999")
    d1.configure(repo, internal_database_id=d1.ids["public"], public_database_id=None)
    with pytest.raises(cdp_index.RefusedError, match="for the public audience"):
        kb.publish.d1("internal")


@pytest.mark.parametrize(
    "key", ["account_id", "internal_database_id", "token_env", "base_url", "swap"]
)
def test_a_pulled_setting_sends_nothing_until_it_is_trusted(repo, kb, d1, pages, key):
    other = {
        "account_id": {key: "f" * 32},
        "internal_database_id": {key: d1.ids["inbox"], "inbox_database_id": None},
        "token_env": {key: "HOME"},
        "base_url": {key: d1.url + "/other"},
        "swap": {
            "internal_database_id": d1.ids["public"],
            "public_database_id": d1.ids["internal"],
        },
    }
    repo.write("knowledge.json", json.dumps({"publish": {"d1": d1.settings(**other[key])}}))

    with pytest.raises(cdp_index.UntrustedError):
        kb.publish.d1("internal")

    assert d1.requests == []


def test_wrong_settings_and_tokens_say_what_to_change(repo, d1, pages, monkeypatch):
    def fails(code, said, audience="internal"):
        done = repo.run("publish", "d1", "--audience", audience)
        assert (done.returncode, done.stdout) == (code, "")
        assert said in done.stderr and "Traceback" not in done.stderr

    fails(2, "public or internal", "private")
    monkeypatch.setenv("CLOUDFLARE_API_TOKEN", "wrong")
    fails(1, "needs D1 Write")
    monkeypatch.delenv("CLOUDFLARE_API_TOKEN")
    fails(2, "CLOUDFLARE_API_TOKEN is not set")
    monkeypatch.setenv("CLOUDFLARE_API_TOKEN", TOKEN)
    d1.configure(repo, internal_database_id="00000000-0000-0000-0000-000000000000")
    fails(1, "wrangler d1 list")
    d1.configure(repo, internal_database_id=None)
    fails(2, "publish.d1.internal_database_id")
    d1.configure(repo, internal_database_id=d1.ids["public"].upper())
    fails(2, "same D1 database")
