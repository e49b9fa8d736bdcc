import subprocess

import pytest
from loopback.typeform import response

import cdp_index

TEXT = "The vault phrase is Zqxjvorbling."


@pytest.fixture(params=["atom", "response", "entity"])
def record(request, kb):
    """The id and the file of a record that holds the text."""
    if request.param == "atom":
        kb.memory.remember(TEXT)
    elif request.param == "entity":
        kb.graph.create_entity("Zqxjvorbling", "concept")
    else:
        request.getfixturevalue("typeform").add(response("r1", text=TEXT))
        kb.ingest.typeform()
    [[record_id, path]] = kb.sql(
        "SELECT subject, path FROM events UNION ALL"
        " SELECT subject, path FROM snapshot_lines WHERE stream = 'feedback'"
    ).rows
    assert is_found(kb)
    return record_id, path


def is_found(kb):
    return bool(kb.search("Zqxjvorbling", mode="lexical").hits)


@pytest.mark.parametrize("before", [[], ["add"], ["add", "commit"]])
def test_the_command_commits_the_tombstone_and_nothing_else(repo, kb, record, before):
    if before:
        repo.git("add", "-A")
    if "commit" in before:
        repo.commit()
    repo.write("other.md", "# Other\n")
    repo.git("add", "other.md")
    done = kb.forget(record[0])
    [tombstone] = set(done.to_commit) - {record[1]}
    assert tombstone in done.paths
    assert kb.forget(record[0]).to_commit == done.to_commit
    subprocess.run(done.commit_command, shell=True, check=True)
    assert repo.git("status", "-s", "--", "*.md", ".knowledge").splitlines() == ["A  other.md"]
    assert record[0] in repo.git("show", f"HEAD:{tombstone}")
    assert kb.forget(record[0]).commit_command is None


def test_it_stays_hidden_after_a_stash_and_on_an_older_branch(repo, kb, record):
    repo.commit()
    repo.git("branch", "older")
    kb.forget(record[0])
    repo.git("stash", "-u")
    assert not is_found(kb)
    repo.git("switch", "older")
    assert not is_found(kb)
    assert repo.run("check").returncode == 0
    assert not kb.doctor().ok
    kb.doctor(fix=True)
    repo.commit()
    assert '"op":"forget"' in repo.git("grep", record[0])
    assert "Zqxjvorbling" not in repo.git("grep", "")


@pytest.mark.parametrize("name", ["{}.orig", "{}.rej", "{}~", "{}.swp", "saved/old.ndjson.bak"])
def test_a_copy_of_the_file_is_named(repo, kb, record, name):
    repo.write(".gitignore", "*.orig\nsaved/\n")
    copy = repo.write(name.format(record[1]), (repo.path / record[1]).read_bytes())
    repo.write("empty.orig", "")
    for _ in range(2):
        done = kb.forget(record[0])
        assert (done.complete, done.copies) == (False, [name.format(record[1])])
    copy.unlink()
    assert kb.forget(record[0]).complete


@pytest.mark.parametrize("words", [{"reasoning": "Fraud"}, {"alternatives": ["Redis"]}])
def test_a_revision_that_copied_the_reasons_is_named(kb, words):
    kb.memory.remember("Builds run nightly.", **words)
    first = kb.memory.remember("We dropped the vendor.", **words)
    second = kb.memory.revise(first.id, "We ended the contract.")
    third = kb.memory.revise(second.id, "We ended the contract in March.")
    for _ in range(2):
        done = kb.forget(second.id)
        assert (done.complete, done.items) == (False, sorted([first.id, third.id]))
    assert kb.forget(first.id).items == [third.id]
    assert kb.forget(third.id).complete
    assert kb.forget(second.id).complete


@pytest.mark.parametrize("option", ["--filter=blob:none", "--filter=tree:0", "--depth=1"])
def test_an_incomplete_clone_fetches_nothing_and_says_so(repo, kb, tmp_path, option):
    repo.git("config", "uploadpack.allowFilter", "true")
    gone = kb.memory.remember("Deploys run on Fridays.")
    repo.commit()
    (repo.path / gone.path).unlink()
    atom = kb.memory.remember(TEXT)
    repo.commit()
    clone = tmp_path / "clone"
    repo.git("clone", option, repo.path.as_uri(), str(clone))
    objects = set(clone.glob(".git/objects/*/*"))
    with cdp_index.open(clone) as other:
        done = other.forget(atom.id)
    assert set(clone.glob(".git/objects/*/*")) == objects
    assert (done.commits, done.staged) == (repo.git("rev-parse", "HEAD").split(), [atom.path])
    [warning] = done.warnings
    assert "not searched" in warning


def spare_text(repo):
    return b"".join(file.read_bytes() for file in repo.path.glob(".git/cdp-index/uncommitted/*"))


@pytest.mark.parametrize("record", ["atom", "entity"], indirect=True)
def test_the_spare_copy_goes_even_if_the_file_went_first(repo, kb, record):
    repo.git("clean", "-fd")
    assert b"Zqxjvorbling" in spare_text(repo)
    assert kb.forget(record[0][:10]).complete
    assert b"Zqxjvorbling" not in spare_text(repo)


def test_a_teammates_tombstone_is_kept_and_erases_the_spare_copy(repo, kb, tmp_path):
    atom = kb.memory.remember(TEXT)
    repo.commit()
    clone = repo.clone(tmp_path / "clone")
    clone.run("forget", atom.id, "--yes")
    clone.commit()
    repo.git("pull", str(clone.path), "main")
    assert b"Zqxjvorbling" in spare_text(repo)
    assert kb.doctor(fix=True).ok
    assert b"Zqxjvorbling" not in spare_text(repo)
    repo.git("switch", "--detach", "HEAD~")
    assert not is_found(kb)
