import json
import os
import subprocess
from contextlib import closing

import apsw
import pytest
from conftest import Repo

import cdp_index
from cdp_index.knowledge.history import log, update
from cdp_index.store.repo.git import run_git
from cdp_index.store.repo.root import find_repository

ITEMS = "SELECT {} FROM knowledge_items WHERE kind = 'commit' ORDER BY title, id"
PATHS = """
    SELECT title, p.path, change, old_path FROM commit_paths AS p
    JOIN knowledge_items ON num = item_num ORDER BY 1, 2
"""


def rows(repo, query, **options):
    with cdp_index.open(repo.path, **options) as kb:
        return [tuple(row) for row in kb.sql(query).rows]


def titles(repo, **options):
    return [title for (title,) in rows(repo, ITEMS.format("title"), **options)]


def notices(repo):
    with cdp_index.open(repo.path) as kb:
        return [(problem.code, problem.severity) for problem in kb.status().problems]


def change(repo, message, *paths, date=None):
    for path in paths:
        repo.write(path, f"{path} {message}\n")
    repo.git("add", "--all")
    dated = [f"--date={date}"] if date else []
    repo.git("commit", "--allow-empty", "--message", message, *dated)
    return repo.git("rev-parse", "HEAD").strip()


def clone(repo, path, *options):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", *options, repo.path.as_uri(), str(path))
    return Repo(path, git=False)


@pytest.fixture
def three(repo):
    lines = "".join(f"line {number}\n" for number in range(20))
    repo.write("src/a.txt", lines)
    change(repo, "One", "b.txt")
    (repo.path / "src/a.txt").unlink()
    repo.write("src/moved.txt", lines + "more\n")
    change(repo, "Two")
    change(repo, "Three", "src/moved.txt")
    return repo


def test_a_commit_has_its_message_author_date_and_paths_but_no_address(repo, kb):
    repo.git("config", "user.name", "tester tester@example.com")
    message = (
        "Retry on a reset\n\nAsked for by ops <me@laptop> and a.b@example.org, for pkg@1.2.3.\n"
        f"It used ghp_{'a1B2' * 9}.\n\nSigned-off-by: tester <tester@example.com>"
    )
    commit = change(repo, message, "net.txt", date="2021-03-04T01:00:00+02:00")
    shown = kb.show(commit[:10])
    assert (shown.id, shown.kind, shown.title) == (commit, "commit", "Retry on a reset")
    assert shown.text.endswith("Asked for by ops and , for pkg@1.2.3.\nIt used [secret].")
    assert shown.occurred_at == "2021-03-03T23:00:00.000000Z"
    assert (shown.details["author"], shown.details["paths"]) == ("tester", ["net.txt"])


def test_renames_are_noticed(three):
    assert ("Two", "src/moved.txt", "R", "src/a.txt") in rows(three, PATHS)


def test_only_new_commits_are_read_and_lost_ones_go(three):
    before = rows(three, ITEMS.format("title, num"))
    change(three, "Wrong", "b.txt")
    assert rows(three, ITEMS.format("title, num"))[:3] == before
    three.git("commit", "--amend", "--message", "Zed")
    three.git("reflog", "expire", "--expire=now", "--all")
    three.git("gc", "--prune=now")
    assert titles(three) == ["One", "Three", "Two", "Zed"]
    three.git("checkout", "--detach", "HEAD~2")
    assert rows(three, ITEMS.format("title, num")) == [before[0], before[2]]
    three.git("checkout", "--orphan", "empty")
    assert titles(three) == notices(three) == []


def test_a_path_is_dated_by_its_newest_commit(repo):
    change(repo, "One", "a.md", "b.md", date="2020-01-01T00:00:00Z")
    change(repo, "Two", "a.md", "c.md", date="2021-01-01T00:00:00Z")
    dates = "SELECT path, substr(at, 1, 4) FROM path_dates ORDER BY 1"
    assert rows(repo, dates) == [("a.md", "2021"), ("b.md", "2020"), ("c.md", "2021")]
    repo.git("reset", "--hard", "HEAD~")
    assert rows(repo, dates) == [("a.md", "2020"), ("b.md", "2020")]


def test_a_revert_of_a_revert_restores_the_commit(repo, kb):
    change(repo, "Start", "a.txt")
    commit = change(repo, "Cache the answers", "a.txt")
    for status in ("reverted", "active", "reverted"):
        repo.git("revert", "--no-edit", "HEAD")
        assert kb.show(commit).status == status
    assert kb.show(commit).details["reverted_by"] == repo.git("rev-parse", "HEAD~2").strip()
    repo.git("reset", "--hard", commit)
    assert (kb.show(commit).status, "reverted_by" in kb.show(commit).details) == ("active", False)


@pytest.mark.parametrize(
    ("message", "status"),
    [
        ('Revert "Cache the answers (#1)" (#2)', "reverted"),
        ('Revert "Cache the answers (#1)"\n\nThis reverts commit ' + "f" * 40, "reverted"),
        ("Stop caching\n\nThis reverts commit {:.8}.", "reverted"),
        ("Partially revert the cache\n\nThis reverts commit {}.", "active"),
        ("Tune the cache\n\nSee commit {}.", "active"),
    ],
)
def test_a_revert_is_known_by_hash_or_by_subject(repo, kb, message, status):
    commit = change(repo, "Cache the answers (#1)", "a.txt")
    change(repo, message.format(commit), "a.txt")
    assert kb.show(commit).status == status


def test_reverting_a_merge_reverts_what_it_brought(repo):
    repo.on_two_branches(lambda: repo.write("a.txt", "a"), lambda: repo.write("b.txt", "b"))
    repo.git("revert", "--no-edit", "--mainline=1", "HEAD")
    reverted = rows(repo, "SELECT id FROM knowledge_items WHERE status = 'reverted'")
    assert {each for (each,) in reverted} == set(repo.git("rev-parse", "HEAD~", "side").split())


def test_settings_decide_what_is_listed_and_who_sees_it(repo):
    repo.write("knowledge.json", '{"visibility": "public", "exclude": ["gen"]}')
    repo.write("hr/knowledge.json", "{}")
    change(repo, "Set up")
    change(repo, "Mixed", "a.txt", ".env", "gen/x.txt", ".knowledge/memory/1.ndjson")
    change(repo, "Records", ".knowledge/memory/2.ndjson", "hr/data/memory/3.ndjson")
    repo.git("switch", "--create", "side")
    change(repo, "Pay", "hr/pay.txt")
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "--message", "Merge the pay rise", "side")
    assert titles(repo) == ["Merge the pay rise", "Mixed", "Pay", "Set up"]
    assert [row[1] for row in rows(repo, PATHS) if row[0] == "Mixed"] == ["a.txt"]
    repo.write("hr/knowledge.json", '{"visibility": "private"}')
    assert rows(repo, ITEMS.format("title, visibility")) == [
        ("Merge the pay rise", "private"),
        ("Mixed", "public"),
        ("Pay", "private"),
        ("Set up", "private"),
    ]
    repo.write("hr/knowledge.json", "{")
    assert rows(repo, ITEMS.format("title, visibility")) == [
        ("Mixed", "public"),
        ("Set up", "restricted"),
    ]


def test_a_write_does_not_read_the_history_but_applies_new_settings_to_it(three, kb):
    def stored():
        db = apsw.Connection(str(three.path / ".cdp-index/knowledge.sqlite"))
        with closing(db):
            return {level for (level,) in db.execute(ITEMS.format("visibility"))}

    kb.memory.remember("Deploys run on Fridays")
    assert stored() == set()
    kb.search("deploys")
    assert stored() == {"internal"}
    three.write("knowledge.json", '{"visibility": "private"}')
    kb.memory.remember("Releases are signed")
    assert stored() == {"private"}


def test_a_merge_of_our_records_alone_is_no_item(repo):
    change(repo, "Start", "a.txt")
    repo.git("switch", "--create", "side")
    change(repo, "Remember a thing", ".knowledge/memory/1.ndjson")
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "--message", "Remember a thing (#1)", "side")
    assert titles(repo) == ["Start"]


def test_history_is_held_back_until_shared_and_can_be_turned_off(three):
    held = "SELECT count(*) FROM held_back_items JOIN commits USING (item_num)"
    assert rows(three, held) == [(3,)]
    three.write("knowledge.json", json.dumps({"share": ["history"]}))
    assert rows(three, held) == [(0,)]
    three.write("knowledge.json", json.dumps({"index": {"history": False}}))
    assert titles(three) == rows(three, "SELECT * FROM path_dates") == []


def test_a_shallow_clone_claims_no_files_until_it_is_deepened(three, tmp_path):
    shallow = clone(three, tmp_path / "shallow", "--depth=2")
    assert titles(shallow) == ["Three", "Two"]
    assert rows(shallow, PATHS) == [("Three", "src/moved.txt", "M", None)]
    shallow.git("fetch", "--unshallow")
    assert rows(shallow, PATHS) == rows(three, PATHS)


@pytest.mark.parametrize(("left_out", "paths"), [("blob:none", 5), ("tree:0", 0)])
def test_a_partial_clone_is_read_without_a_fetch(three, tmp_path, left_out, paths):
    partial = clone(three, tmp_path / "partial", f"--filter={left_out}")
    packs = sorted((partial.path / ".git/objects/pack").iterdir())
    assert titles(partial) == ["One", "Three", "Two"]
    assert len(rows(partial, PATHS)) == paths
    assert notices(partial) == ([] if paths else [("history_without_paths", "warning")])
    assert sorted((partial.path / ".git/objects/pack").iterdir()) == packs


def test_each_worktree_has_its_own_history_through_packed_refs(three, tmp_path):
    other = three.worktree(tmp_path / "other")
    three.git("pack-refs", "--all")
    assert titles(other) == titles(three)
    change(other, "Aside")
    three.git("pack-refs", "--all")
    assert titles(other) == ["Aside", *titles(three)]


def test_replace_refs_change_nothing(three):
    three.git("replace", "--graft", "HEAD")
    assert titles(three) == ["One", "Three", "Two"]


def test_odd_commits_give_a_notice_and_are_still_read(repo, kb):
    tree = repo.git("write-tree").strip()
    for date, message in [
        (10**17, b"Caf\xe9 opens"),
        (1, b"Long\n\n" + b"word " * 10**6),
        (2, b""),
    ]:
        parent = repo.git("rev-parse", "--revs-only", "HEAD").strip()
        who = f"tester <> {date} +0000"
        header = f"tree {tree}\n{f'parent {parent}' + chr(10) if parent else ''}"
        made = subprocess.run(
            ["git", "hash-object", "-w", "--literally", "-t", "commit", "--stdin"],
            input=f"{header}author {who}\ncommitter tester <> 5 +0000\n\n".encode() + message,
            cwd=repo.path,
            capture_output=True,
            check=True,
        )
        repo.git("update-ref", "HEAD", made.stdout.decode().strip())
    assert "is not UTF-8" in repo.run("sql", "SELECT 1").stderr
    assert titles(repo) == ["", "Caf\ufffd opens", "Long"]
    assert max(rows(repo, ITEMS.format("length(body)"))) <= (log.MAX_MESSAGE_BYTES,)
    assert notices(repo) == [("not_utf8", "warning")]


def test_without_git_the_files_answer_until_it_is_back(repo, monkeypatch):
    change(repo, "Zebra", "a.md")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        with cdp_index.open(repo.path) as kb:
            assert [hit.path for hit in kb.search("zebra").hits] == ["a.md"]
        assert notices(repo) == [("history_unreadable", "warning")]
    assert (titles(repo), notices(repo)) == (["Zebra"], [])


def test_past_the_limit_the_newest_commits_are_kept(three, monkeypatch):
    monkeypatch.setattr(update, "MAX_COMMITS", 3)
    assert (titles(three), notices(three)) == (["One", "Three", "Two"], [])
    change(three, "Four")
    assert titles(three) == ["Four", "Three", "Two"]
    assert notices(three) == [("history_too_long", "warning")]
    three.git("reset", "--hard", "HEAD~")
    assert (titles(three), notices(three)) == (["One", "Three", "Two"], [])


def test_a_reader_in_a_hurry_gets_the_newest_and_the_next_goes_on(three, monkeypatch):
    three.git("checkout", "--orphan", "empty")
    assert titles(three) == []
    three.git("symbolic-ref", "HEAD", "refs/heads/main")
    monkeypatch.setattr(update, "_BATCH_COMMITS", 1)
    monkeypatch.setattr(log, "_BATCH", 1)
    assert titles(three, patience=0) == ["Three"]
    assert titles(three, patience=0) == ["Three", "Two"]
    assert titles(three) == ["One", "Three", "Two"]


def test_no_setting_runs_a_program_or_reshapes_the_history(three, tmp_path):
    three.write(".gitattributes", "* diff=x filter=x\n")
    change(three, "Attributes")
    signed = three.git("cat-file", "commit", "HEAD").replace(
        "\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n -----END PGP SIGNATURE-----\n\n", 1
    )
    (tmp_path / "signed").write_text(signed)
    made = three.git("hash-object", "-w", "-t", "commit", str(tmp_path / "signed"))
    three.git("update-ref", "HEAD", made.strip())
    three.git("notes", "add", "--message", "A note")
    expected = rows(three.clone(tmp_path / "plain"), PATHS)
    program, trace = tmp_path / "program", tmp_path / "ran"
    program.write_text(f"#!/bin/sh\ntouch '{trace}'\n")
    program.chmod(0o755)
    for name in [
        "core.fsmonitor",
        "core.pager",
        "gpg.program",
        "diff.external",
        "diff.x.textconv",
        "diff.x.command",
        "filter.x.clean",
        "filter.x.process",
    ]:
        three.git("config", name, str(program))
    for name in ("log.showSignature", "log.follow", "filter.x.required", "diff.renames"):
        three.git("config", name, "true")
    for name in ("blame.ignoreRevsFile", "diff.orderFile", "mailmap.file"):
        three.git("config", name, str(tmp_path / "missing"))
    three.git("config", "i18n.logOutputEncoding", "UTF-16")
    three.write("b.txt", "edited\n")
    os.utime(three.path / "src/moved.txt", (1, 1))

    assert rows(three, PATHS) == expected
    found = find_repository(three.path)
    for command in ("log -p", "log -L1,1:b.txt", "blame b.txt", "diff HEAD", "status", "show"):
        assert b"A note" not in run_git(found, *command.split())
    assert not trace.exists()
