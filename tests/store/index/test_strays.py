import json
import shutil

import pytest

import cdp_index

HEADER = "#,What could be better?,Submit Date (UTC)\n"


def remember(repo, folder, text, **options):
    with cdp_index.open(repo.path / folder) as kb:
        return kb.memory.remember(text, **options).id


def homes(kb):
    """Return each atom's project, as the open index and a rebuilt one agree on it."""
    found = {atom.text: atom.project for atom in kb.memory.list()}
    kb.build(full=True, embed=False)
    assert {atom.text: atom.project for atom in kb.memory.list()} == found
    return found


def named(kb, **options):
    return [each for each in kb.doctor(**options).findings if each.check == "folders"]


def ingest(repo, *numbers):
    rows = [f"resp{n},The export ZM{n} is far too slow.,2026-01-0{n} 06:27:59\n" for n in numbers]
    file = repo.path.parent / "responses.csv"
    file.write_text(HEADER + "".join(rows))
    assert repo.run("ingest", "typeform", "--file", str(file)).returncode == 0


@pytest.fixture
def web(repo):
    repo.commit()
    repo.git("branch", "old")
    repo.write("apps/web/knowledge.json", "{}")
    repo.write("apps/web/README.md", "# Web\n")
    repo.commit()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("mv apps/web apps/site", {"Retries": "site"}),
        ("switch old", {}),
        ("rm -r apps/web", {}),
        ("rm apps/web/knowledge.json", {"Retries": "root"}),
    ],
)
def test_a_project_can_go(repo, web, command, expected):
    remember(repo, "apps/web", "Retries")
    repo.commit()
    remember(repo, "apps/web", "Retries")
    repo.commit()
    repo.git(*command.split())
    with cdp_index.open(repo.path) as kb:
        assert homes(kb) == expected


def test_a_branch_writes_to_a_project_that_main_has_moved(repo, web, kb):
    repo.on_two_branches(
        lambda: remember(repo, "apps/web", "Retries"),
        lambda: repo.git("mv", "apps/web", "apps/site"),
    )
    assert homes(kb) == {"Retries": "root"}
    [finding] = named(kb)
    assert not finding.ok and "apps/web/data/" in finding.message

    assert named(kb, fix=True)[0].fixed
    assert homes(kb) == {"Retries": "site"}
    assert not named(kb) and not (repo.path / "apps/web").exists()


@pytest.mark.parametrize("ignored", ["", ".*\n"])
def test_records_and_tombstones_outlast_a_change_of_data_dir(repo, kb, ignored):
    repo.write(".gitignore", ignored)
    kb.memory.remember("Jobs are queued in Postgres")
    ingest(repo, 1, 2)
    assert repo.run("forget", "resp2", "--yes").returncode == 0
    repo.write("knowledge.json", '{"data_dir": "kb"}')
    ingest(repo, 2, 3)

    for _ in ("stray", "moved"):
        assert homes(kb) == {"Jobs are queued in Postgres": "root"}
        assert [len(kb.search(f"ZM{n}").hits) for n in (1, 2, 3)] == [1, 0, 1]
        kb.doctor(fix=True)
    assert not list(repo.path.glob(".knowledge/**/*.ndjson"))
    assert len((repo.path / "kb/feedback/responses.ndjson").read_text().splitlines()) == 2


def test_records_are_not_moved_out_of_the_teams_reach(repo, kb):
    kb.memory.remember("Retries")
    repo.write(".gitignore", "kb/\n")
    repo.write("knowledge.json", '{"data_dir": "kb"}')
    [finding] = named(kb, fix=True)
    assert not finding.ok and "Git ignores kb/" in finding.message
    assert list(repo.path.glob(".knowledge/memory/*/*"))


def test_look_alikes_are_left_alone(repo, make_repo, kb):
    remember(other := make_repo("other"), "", "Not ours")
    for place in ("tests/fixtures/.knowledge", "pkg/testdata/kb", "old/data", "build/data"):
        shutil.copytree(other.path / ".knowledge", repo.path / place)
    repo.write("knowledge.json", '{"exclude": ["old/"]}')
    repo.write(".gitignore", "build/\n")
    for name in ("runs/runs", "feedback/responses", "memory/2026-01/0123456789abcdef"):
        repo.write(f"data/{name}.ndjson", json.dumps({"v": 1, "id": "0123456789abcdef"}) + "\n")

    assert homes(kb) == {}
    assert not named(kb) and not kb.status().problems


def test_a_broken_projects_stray_records_stay_out(repo, web, kb):
    remember(repo, "apps/web", "Retries")
    repo.write("apps/web/knowledge.json", "{")
    assert homes(kb) == {} and not named(kb)


def test_private_atoms_stay_when_another_project_takes_the_name(repo, web, kb):
    remember(repo, "apps/web", "First", visibility="private")
    repo.write("libs/web/knowledge.json", "{}")
    remember(repo, "libs/web", "Second", visibility="private")
    assert homes(kb) == {"First": "apps-web", "Second": "libs-web"}

    shutil.rmtree(repo.path / "apps/web")
    remember(repo, "libs/web", "Third", visibility="private")
    assert homes(kb) == {"First": "root", "Second": "web", "Third": "web"}


def test_private_atoms_follow_a_move_that_is_pulled(repo, web, kb, tmp_path):
    remember(repo, "apps/web", "First", visibility="private")
    mate = repo.clone(tmp_path / "mate")
    for move in ("apps/web apps/site", "apps/site apps/shop"):
        mate.git("mv", *move.split())
        mate.commit()
    repo.git("pull", str(mate.path), "main")
    assert homes(kb) == {"First": "shop"}

    repo.git("checkout", "HEAD~2")
    assert homes(kb) == {"First": "web"}
    repo.git("checkout", "main")
    repo.write("apps/web/knowledge.json", "{}")
    remember(repo, "apps/web", "Second", visibility="private")
    assert homes(kb) == {"First": "shop", "Second": "web"}


def test_private_atoms_follow_a_move_in_a_plain_folder(make_repo):
    plain = make_repo("plain", git=False)
    for folder in (".", "web"):
        plain.write(f"{folder}/knowledge.json", "{}")
    remember(plain, "web", "First", visibility="private")
    (plain.path / "web").rename(plain.path / "site")
    with cdp_index.open(plain.path) as kb:
        assert homes(kb) == {"First": "site"}
