import csv
import io
import json
import subprocess

import pytest


def answer(repo, *arguments, **options):
    done = repo.run("--json", *arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def found(repo, *arguments, **options):
    return sorted(hit["path"] for hit in answer(repo, "search", *arguments, **options)["hits"])


@pytest.fixture
def shop(repo):
    repo.write("docs/queue.md", "# Queue\n\nIntroduction.\n\nThe job queue runs on Postgres.\n")
    repo.write(
        "docs/adr/0001-old.md",
        "---\nstatus: superseded\ntags: [infra]\n---\n# Old\n\nA queue on Redis, the Cache.\n",
    )
    for name in ("web", "api"):
        repo.write(f"{name}/knowledge.json", "{}")
        repo.write(f"{name}/notes.md", f"A zebra in {name}.\n")
    return repo


def test_search_prints_the_matching_line_and_a_badge(shop):
    text = shop.run("search", "job", "queue", "redis").stdout

    assert "     5  The job queue runs on Postgres.\n" in text
    assert "  Old [superseded]\n" in text


def test_a_printed_place_opens_from_the_working_directory(shop):
    folder = shop.path / "web"
    place = shop.run("search", "postgres", cwd=folder).stdout.split()[0]

    assert place.replace("\\", "/") == "../docs/queue.md:5"
    assert answer(shop, "show", place, cwd=folder)["text"] == "The job queue runs on Postgres."


@pytest.mark.parametrize(
    "line",
    [
        ["queue", "-redis"],
        ["-Cache", "--limit", "5", "queue"],
        ["queue -redis", "--limit=5"],
        ['"job queue"'],
        ["queue", "--path", "docs/queue"],
    ],
)
def test_words_and_options_mix(shop, line):
    assert found(shop, *line) == ["docs/queue.md"]


def test_a_flag_can_be_searched_for(repo):
    repo.write("a.md", "Pass --json to it.\n")

    assert repo.run("search", "--", "--json").stdout.startswith("a.md:1")


def test_filters_and_explain(shop):
    assert found(shop, "queue", "--tag", "infra") == ["docs/adr/0001-old.md"]
    assert found(shop, "queue", "--status", "superseded") == ["docs/adr/0001-old.md"]
    assert "score " in shop.run("search", "queue", "--explain").stdout


def test_projects_scope_a_search(shop, tmp_path):
    web = str(shop.path / "web")

    assert found(shop, "zebra", "-C", web, cwd=tmp_path) == ["web/notes.md"]
    assert found(shop, "zebra", "-C", web, "--project", "api") == ["api/notes.md"]
    assert found(shop, "zebra", "-C", web, "--all") == ["api/notes.md", "web/notes.md"]


def test_audience_hides_private_items(repo):
    repo.write("a.md", "---\nvisibility: private\n---\nzebra\n")

    assert found(repo, "zebra") == ["a.md"]
    assert found(repo, "zebra", "--audience", "internal") == []


def test_empty_results_succeed_and_advise(shop, make_repo):
    done = shop.run("search", "unicorn", "-C", "web")

    assert (done.returncode, done.stdout) == (0, "No matches.\n")
    assert "--all" in done.stderr
    assert "without --tag" in shop.run("search", "queue", "--tag", "x").stderr
    assert "Nothing is indexed" in make_repo("empty").run("search", "x").stderr


def test_the_missing_model_is_mentioned_once_but_always_in_json(shop):
    notice = answer(shop, "search", "queue")["notice"]

    assert notice in shop.run("search", "queue").stderr
    assert notice not in shop.run("search", "queue").stderr
    assert answer(shop, "search", "queue")["notice"] == notice


def test_skipped_files_are_named_briefly_and_listed_by_status(repo):
    for number in range(8):
        repo.write(f"{number}.md", b"caf\xe9\n")
    done = repo.run("search", "x", "--json")

    assert json.loads(done.stdout)["hits"] == []
    assert done.stderr.count("warning:") == 6
    assert "3 more" in done.stderr
    assert repo.run("status").stdout.count(": error: ") == 8


def test_init_then_build_then_status(shop):
    assert answer(shop, "init")["created"] == ["knowledge.json"]
    assert "Already set up" in shop.run("init").stdout
    assert "holds 4 items" in shop.run("build", "--full", "--no-embed").stdout
    assert answer(shop, "status")["items"] == {"document": 4}
    assert "*  web" in shop.run("status", "-C", "web").stdout


def test_build_enables_semantic_search(shop, model):
    assert answer(shop, "build")["pending"] == 0
    assert found(shop, "striped animal", "--mode", "semantic", "--limit", "2") == [
        "api/notes.md",
        "web/notes.md",
    ]


def test_doctor_fails_until_a_fault_is_mended(shop):
    assert answer(shop, "doctor")["ok"]
    shop.write("web/knowledge.json", "{")
    done = shop.run("doctor")

    assert done.returncode == 1
    assert "FAULT" in done.stdout


def test_restore_needs_consent(shop, tmp_path):
    copy = str(tmp_path / "copy")
    assert copy in shop.run("backup", copy).stdout
    refused = shop.run("restore", copy, stdin=subprocess.DEVNULL)

    assert refused.returncode == 1
    assert "--yes" in refused.stderr
    assert answer(shop, "restore", copy, "--yes")
    assert found(shop, "postgres") == ["docs/queue.md"]


def test_trust_is_given_and_withdrawn(repo, tmp_path):
    repo.write("knowledge.json", json.dumps({"embedding": {"model": str(tmp_path / "model")}}))

    assert repo.run("trust", stdin=subprocess.DEVNULL).returncode == 1
    assert len(answer(repo, "trust", "--yes")["approved"]) == 1
    assert not answer(repo, "status")["untrusted"]
    assert answer(repo, "trust", "--revoke")["revoked"]
    assert answer(repo, "status")["untrusted"]


def test_sql_as_a_table_and_as_json(repo):
    line = ["sql", "SELECT ? AS name, NULL AS gap, x'00ff' AS raw", "数据"]

    assert repo.run(*line).stdout == "name  gap   raw\n数据  NULL  00ff\n"
    assert answer(repo, "sql", "SELECT 1 AS n") == {"columns": ["n"], "rows": [[1]]}


def test_csv_cells_are_not_formulas(repo):
    statement = """SELECT '=1+1' AS "@a", ' -2', -3, 'a,"b' || char(10) || 'c', NULL"""
    header, row = csv.reader(io.StringIO(repo.run("sql", statement, "--csv").stdout))

    assert header[0] == "'@a"
    assert row == ["'=1+1", "' -2", "-3", 'a,"b\nc', ""]


def test_doctor_does_not_call_a_missing_model_ok(repo):
    repo.write("knowledge.json", '{"embedding": {"model": "./nowhere"}}')

    assert "\nnote   model " in repo.run("doctor").stdout
