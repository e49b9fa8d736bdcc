import importlib
import json
import subprocess
import sys
import time
from pathlib import Path

import apsw
import pytest

import cdp_index
from cdp_index.store.index.stamps import TICK_NS

NET = "TIMEOUT = 30\nPORT = 8080\n"
REASON = "net.py#TIMEOUT no longer has 30 seconds"


@pytest.fixture
def atom(repo, kb):
    repo.write("net.py", NET)
    text = "Requests time out after 30 seconds"
    return kb.memory.remember(text, evidence="net.py#TIMEOUT", visibility="public").id


def settle(kb):
    """Read once the files' stamps can be trusted."""
    time.sleep(2 * TICK_NS / 1e9)
    kb.memory.list()


def test_drift_shows_everywhere_with_no_command_run_first(repo, kb, atom):
    repo.write("net.py", NET.replace("30", "60"))
    [hit] = kb.search("requests", mode="lexical").hits

    for each in (hit, kb.show(atom), *kb.memory.list()):
        assert (each.freshness, each.drift) == ("needs_review", (REASON,))
    assert f'needs review: "{REASON}"' in kb.context("requests time out").text
    assert kb.status().drift == 1
    with cdp_index.open(repo.path, audience="public") as public:
        assert (public.show(atom).freshness, public.show(atom).drift) == ("needs_review", ())

    repo.write("net.py", NET)
    assert kb.memory.get(atom).freshness == "fresh"


def test_a_clone_derives_it_and_git_stores_none_of_it(repo, kb, atom, tmp_path):
    repo.write("net.py", NET.replace("30", "60"))
    repo.commit()

    with cdp_index.open(repo.clone(tmp_path / "clone").path) as clone:
        assert clone.memory.get(atom).drift == kb.memory.get(atom).drift == (REASON,)
    assert repo.git("status", "--porcelain") == ""


def test_a_symbol_is_found_when_it_turns_up_later_and_watched_there(repo, kb, atom):
    repo.write("deep/limits.py", "OTHER = 1\n")
    repo.write("net.py", "PORT = 8080\n")
    settle(kb)
    assert kb.memory.get(atom).drift == ("net.py#TIMEOUT is gone",)

    repo.write("deep/limits.py", "OTHER = 1\nTIMEOUT = 30\n")
    settle(kb)
    assert kb.memory.get(atom).freshness == "fresh"

    repo.write("deep/limits.py", "OTHER = 1\nTIMEOUT = 45\n")
    assert [each.now for each in kb.memory.drift()] == ["deep/limits.py#TIMEOUT"]


@pytest.mark.parametrize(
    ("files", "cites"),
    [
        ({"net.py": "TIMEOUT = 60 / 2\n"}, ["net.py#TIMEOUT"]),
        ({"net.py": "WAIT = 30\n"}, ["net.py#WAIT"]),
        ({"net.py": "", "limits.py": "TIMEOUT = 60 / 2\n"}, ["limits.py#TIMEOUT"]),
        ({"net.py": ""}, []),
    ],
)
def test_confirming_records_what_is_there_now(repo, kb, atom, files, cites):
    for name, text in files.items():
        repo.write(name, text)

    assert [each.target for each in kb.memory.confirm(atom).evidence] == cites
    assert kb.memory.drift() == []
    for name in files:
        repo.write(name, "TIMEOUT = 1\n")
    assert len(kb.memory.drift()) == len(cites)


def test_only_new_words_clear_it_in_a_revision(repo, kb, atom):
    repo.write("net.py", NET.replace("30", "60"))
    again = kb.memory.remember(
        kb.memory.get(atom).text, evidence="net.py#TIMEOUT", visibility="public"
    )
    assert "needs review" in again.warnings[0]
    tagged = kb.memory.revise(atom, tags="net")
    assert [each.id for each in kb.memory.drift()] == [tagged.id]

    kb.memory.revise(tagged.id, "Requests time out after a minute")
    assert kb.memory.drift() == []


def test_the_command_can_fail_ci_for_what_a_branch_changed(repo, kb, atom):
    repo.write("net.py", NET.replace("30", "60"))
    repo.commit()
    repo.git("checkout", "-b", "side")
    failed = repo.run("memory", "drift", "--check")
    assert (failed.returncode, REASON in failed.stdout) == (1, True)

    passed = repo.run("memory", "drift", "--check", "--since", "main", "--json")
    assert (passed.returncode, json.loads(passed.stdout)["drift"]) == (0, [])
    (repo.path / "net.py").unlink()
    assert [each.cause for each in kb.memory.drift("main")] == ["gone"]
    with pytest.raises(cdp_index.UsageError):
        kb.memory.drift("nowhere")


def test_an_unchanged_tree_needs_no_write_lock_and_no_parser(repo, kb, atom):
    repo.write("net.py", NET.replace("30", "60"))
    settle(kb)
    script = (
        "import cdp_index, sys; shown = cdp_index.open().show(sys.argv[1]);"
        "print(shown.freshness, shown.stale, 'ast_grep_py' in sys.modules)"
    )
    holder = apsw.Connection(str(repo.path / ".cdp-index/knowledge.sqlite"))
    holder.execute("BEGIN IMMEDIATE")

    printed = subprocess.check_output([sys.executable, "-c", script, atom], cwd=repo.path)
    assert printed.split() == [b"needs_review", b"False", b"False"]

    repo.write("net.py", NET)
    with cdp_index.open(repo.path, patience=0.05) as hurried:
        assert hurried.show(atom).stale
    holder.close()
    assert kb.show(atom).freshness == "fresh"


def test_an_export_needs_no_checkout(repo, kb, atom, tmp_path):
    kb.export(tmp_path / "out.sqlite", "internal")
    (repo.path / "net.py").unlink()

    with cdp_index.open_database(tmp_path / "out.sqlite") as exported:
        assert [hit.id for hit in exported.search("requests").hits] == [atom]
        assert exported.memory.drift() == []


def test_a_plain_folder_follows_a_move(tmp_path):
    (tmp_path / "net.py").write_text(NET)
    with cdp_index.open(tmp_path) as kb:
        atom = kb.memory.remember("It listens on 8080", evidence="net.py")
        (tmp_path / "net.py").rename(tmp_path / "http.py")

        assert kb.memory.drift() == []
        assert kb.memory.confirm(atom.id).evidence[0].target == "http.py"


def test_a_sample_of_the_scripted_changes(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    cases = list(importlib.import_module("drift_cases").cases())[::5]
    results = list(importlib.import_module("drift").replay(tmp_path, cases))

    assert [case.name for case, flagged in results if flagged != case.drifts] == []
