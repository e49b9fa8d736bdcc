import hashlib
import json
from contextlib import closing

import apsw
import pytest

import cdp_index
from cdp_index.store.vectors import faiss_file

TEXT = "The vault phrase is Zqxjvorbling, says the runbook."
# Lower-cased and stemmed, less the first letters, which FTS5 may share with the word before.
STEM = b"xjvorbl"


def holding(repo, needle=STEM):
    return [
        file.relative_to(repo.path).as_posix()
        for file in repo.path.rglob("*")
        if file.is_file()
        and "objects" not in file.parts
        and needle.lower() in file.read_bytes().lower()
    ]


def batch(kb, *texts):
    kb.memory.import_([{"text": text} for text in texts])
    atoms = {atom.text: atom for atom in kb.memory.list()}
    return [atoms[text] for text in texts]


@pytest.mark.parametrize("visibility", ["internal", "private"])
def test_no_byte_is_left(repo, model, monkeypatch, visibility):
    monkeypatch.setattr(faiss_file, "FILE_FROM", 2)
    with cdp_index.open(repo.path) as kb, cdp_index.open(repo.path) as other:
        batch(kb, "Deploys run on Fridays.", "Invoices are kept in cold storage.")
        atom = kb.memory.remember(TEXT, visibility=visibility)
        kb.build()
        kb.memory.remember(TEXT, "Zqxjvorbling", tags="zqxjvorbling", visibility=visibility)
        kb.build()
        assert other.search("Zqxjvorbling").hits[0].id == atom.id
        [[vector]] = kb.sql(
            "SELECT hex(vector) FROM item_vectors JOIN knowledge_items AS item"
            " ON item.num = item_num WHERE id = ?",
            [atom.id],
        ).rows
        kb.memory.retire(atom.id, "Zqxjvorbling leaked")
        for folder in (".cdp-index", ".git/cdp-index"):
            repo.write(f"{folder}/.0123456789abcdef.tmp", TEXT)
        needles = [STEM, bytes.fromhex(vector)[:32], hashlib.sha256(TEXT.encode()).digest()]
        assert all(holding(repo, needle) for needle in needles)
        assert list(repo.path.glob(".cdp-index/*.faiss"))

        done = kb.forget(atom.id[:8])

        assert (done.id, done.complete, len(done.paths)) == (
            atom.id,
            True,
            3 + (visibility == "internal"),
        )
        assert [holding(repo, needle) for needle in needles] == [[], [], []]
        assert not list(repo.path.glob(".cdp-index/*.faiss"))
        assert atom.id not in [hit.id for hit in other.search("vault phrase").hits]
        assert other.search("when do we ship", mode="semantic").hits[0].text.startswith("Deploys")
        is_shared = any(path.startswith(".knowledge") for path in holding(repo, atom.id.encode()))
        assert is_shared == (visibility == "internal")
        assert kb.doctor().ok


def test_other_lines_stay_byte_for_byte(repo, kb):
    atom, *_ = batch(kb, TEXT, "Deploys run on Fridays.", "Cafés close at noon.")
    file = repo.path / atom.path
    first, *rest = file.read_bytes().splitlines()
    kept = b"\r\n".join([b"not a record", *rest])
    file.write_bytes(b"\xef\xbb\xbf" + first + b"\r\n" + kept)
    assert kb.forget(atom.id).complete
    assert file.read_bytes() == b"\xef\xbb\xbf" + kept


def test_neighbours_in_history_are_unchanged(kb):
    old = kb.memory.remember("The vault has no phrase.")
    middle = kb.memory.remember(TEXT, supersedes=old.id)
    new = kb.memory.remember("The vault is gone.", supersedes=middle.id)
    ended_at = kb.memory.get(old.id).ended_at
    kb.forget(middle.id)
    assert [atom.id for atom in kb.memory.list()] == [new.id]
    assert (kb.memory.get(old.id).status, kb.memory.get(old.id).ended_at) == (
        "superseded",
        ended_at,
    )


def test_summaries_go_and_other_copies_are_listed(repo, kb):
    atom = kb.memory.remember(TEXT, tags="ops")
    kb.memory.remember("Deploys run on Fridays.", tags="ops")
    summary = kb.memory.synthesize("ops")
    twin = kb.memory.remember(TEXT.upper(), visibility="private")
    note = repo.write("note.md", f"# Note\n\n{TEXT}\n")
    done = kb.forget(atom.id)
    assert done.summaries == [summary.id]
    assert set(done.items) == {twin.id, kb.show("note.md").id}
    with pytest.raises(cdp_index.RefusedError, match="Delete the file"):
        kb.forget("note.md")
    note.unlink()
    kb.forget(twin.id)
    assert holding(repo) == []


def test_holders_are_listed(repo, kb, tmp_path):
    repo.commit()
    kb.backup(tmp_path / "before")
    atom = kb.memory.remember(TEXT)
    repo.commit()
    repo.commit("Later")
    commits = repo.git("rev-list", "-2", "HEAD").split()
    side = repo.worktree(tmp_path / "side")
    backup = kb.backup(tmp_path / "during")
    done = kb.forget(atom.id)
    assert (set(done.commits), done.staged) == (set(commits), [atom.path])
    assert (done.worktrees, done.backups) == ([str(side.path)], [backup.path])

    repo.commit("Forget")
    kb.backup(tmp_path / "after")
    assert side.run("forget", atom.id, "--yes").returncode == 0
    again = kb.forget(atom.id)
    assert (set(again.commits), again.staged, again.worktrees) == (set(commits), [], [])
    assert (again.paths, again.backups) == ([], [backup.path])


def test_a_teammate_scrubs_after_pulling(repo, model, tmp_path):
    with cdp_index.open(repo.path) as kb:
        atom, kept = batch(kb, TEXT, "Deploys run on Fridays.")
        repo.commit()
        clone = repo.clone(tmp_path / "clone")
        kb.forget(atom.id)
        repo.commit()
    with cdp_index.open(clone.path) as kb:
        kb.build()
        clone.git("pull")
        assert kb.forget(atom.id).complete
    assert holding(clone) == holding(clone, hashlib.sha256(TEXT.encode()).digest()) == []
    assert ".git/cdp-index/vectors.sqlite" in holding(
        clone, hashlib.sha256(kept.text.encode()).digest()
    )


def test_a_reader_that_keeps_the_wal_is_reported(repo, kb, monkeypatch):
    monkeypatch.setattr("cdp_index.store.index.database.BUSY_MS", 50)
    atom = kb.memory.remember(TEXT)
    with closing(apsw.Connection(str(repo.path / ".cdp-index/knowledge.sqlite"))) as reader:
        reader.execute("BEGIN; SELECT count(*) FROM atoms").fetchall()
        done = kb.forget(atom.id)
    assert not done.complete
    assert "WAL" in done.warnings[0]
    assert kb.forget(atom.id).complete
    assert holding(repo) == []


@pytest.mark.parametrize("step", ["rewrite", "scrub"])
def test_an_interrupted_forget_is_finished_by_the_next(repo, kb, monkeypatch, step):
    def interrupt(*_):
        raise KeyboardInterrupt

    atom = kb.memory.remember(TEXT)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(f"cdp_index.upkeep.forget.forgetting.{step}", interrupt)
        kb.forget(atom.id)
    assert holding(repo)
    assert kb.memory.list() == []
    assert kb.forget(atom.id).complete
    assert holding(repo) == []


def test_a_broken_copy_is_reported(repo, kb):
    atom = kb.memory.remember(TEXT)
    repo.write(atom.path.replace(".nd", "-cut.nd"), (repo.path / atom.path).read_bytes()[:-5])
    done = kb.forget(atom.id)
    assert not done.complete
    assert "-cut.ndjson" in done.warnings[0]


@pytest.mark.parametrize("by_doctor", [True, False])
def test_text_that_a_merge_brings_back(repo, kb, by_doctor):
    first, second, kept = batch(kb, TEXT, "The mascot is Zqxjvorbling.", "Deploys run on Fridays.")
    repo.commit()
    repo.git("switch", "-c", "side")
    kb.forget(first.id)
    repo.commit()
    repo.git("switch", "main")
    kb.forget(second.id)
    repo.commit()
    with pytest.raises(AssertionError, match="CONFLICT"):
        repo.git("merge", "side")
    assert [atom.id for atom in kb.memory.list()] == [kept.id]
    assert "records" in [finding.check for finding in kb.doctor().findings if not finding.ok]
    if not by_doctor:
        assert kb.forget(first.id).staged == kb.forget(second.id).staged == [kept.path]
        assert holding(repo) == []
    assert kb.doctor(fix=True).ok
    assert holding(repo) == []
    assert json.loads((repo.path / kept.path).read_text())["id"] == kept.id


def test_the_command_asks_first(make_repo):
    folder = make_repo("plain", git=False)
    with cdp_index.open(folder.path) as kb:
        atom = kb.memory.remember(TEXT)
        guarded = kb.memory.remember("Payroll runs monthly.", visibility="restricted")
    assert folder.run("forget", atom.id, input="").returncode == 1
    assert holding(folder)
    assert json.loads(folder.run("forget", atom.id, "--yes", "--json").stdout)["complete"]
    assert holding(folder) == []
    assert "No record" in folder.run("forget", guarded.id, "--yes").stderr
    assert "Forgot" in folder.run("forget", guarded.id, "-y", "--audience", "restricted").stdout


def test_a_commit_message_or_a_comment_that_repeats_the_text_is_named(repo, kb):
    repo.write("vault.py", f"# {TEXT}\nOPEN = False\n")
    repo.commit("Shut the vault\n\n" + TEXT.replace(", ", ",\n"))
    commit, code = repo.git("rev-parse", "HEAD").strip(), kb.show("vault.py").id

    assert kb.forget(kb.memory.remember(TEXT).id).items == sorted([commit, code])
    for reference, place in ((commit, "from git"), ("vault.py", "from vault.py")):
        with pytest.raises(cdp_index.RefusedError, match=place):
            kb.forget(reference)
    assert kb.doctor().ok
