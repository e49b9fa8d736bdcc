import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import apsw
import pytest
from conftest import Repo
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cdp_index


@pytest.fixture(params=["one process", "a process for each read"])
def paths(request, repo, kb):
    """Search through a watched, long-lived knowledge base, or through a new one each time."""

    def search(query="zebra"):
        if request.param == "one process":
            return sorted(hit.path for hit in kb.search(query).hits)
        with cdp_index.open(repo.path) as fresh:
            return sorted(hit.path for hit in fresh.search(query).hits)

    repo.write("seed.md", "nothing")
    for _ in range(3):
        search()
    return search


def test_a_deleted_file_is_gone_without_a_build(repo, paths):
    file = repo.write("a.md", "zebra")
    assert paths() == ["a.md"]
    file.unlink()
    assert paths() == []


def test_a_rewrite_of_the_same_size_and_time_is_seen(repo, paths):
    file = repo.write("a.md", "zebra")
    before = file.stat()
    for word in ("zebra", "okapi", "zebra", "tapir"):
        file.write_text(word)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert paths(word) == ["a.md"]


def test_a_renamed_file_is_found_under_its_new_path_only(repo, paths):
    repo.write("Untitled.md", "zebra")
    repo.commit()
    assert paths() == ["Untitled.md"]
    repo.git("mv", "Untitled.md", "auth.md")
    assert paths() == ["auth.md"]


def test_similar_names_are_different_items(repo, paths):
    names = ["a b.md", "a-b.md", "a_b.md"]
    for number, name in enumerate(names):
        repo.write(name, f"zebra word{number}")
    assert paths() == names


def test_a_file_in_a_folder_that_was_empty_is_seen(repo, paths):
    (repo.path / "a/b").mkdir(parents=True)
    assert paths() == paths() == []
    repo.write("a/b/c.md", "zebra")
    assert paths() == ["a/b/c.md"]
    (repo.path / "a").rename(repo.path / "z")
    assert paths() == ["z/b/c.md"]


@pytest.mark.parametrize(
    "rules", [".gitignore", "docs/.gitignore", ".git/info/exclude", "~/.config/git/ignore"]
)
def test_ignore_rules_apply_as_soon_as_they_change(repo, paths, rules):
    repo.write("docs/out/a.md", "zebra")
    assert paths() == paths() == ["docs/out/a.md"]
    file = repo.write(os.path.expanduser(rules), "out/\n")
    assert paths() == []
    repo.write("docs/out/b.md", "zebra")
    assert paths() == []
    file.write_text("")
    assert paths() == ["docs/out/a.md", "docs/out/b.md"]


def test_a_tracked_file_is_indexed_whatever_the_ignore_rules_say(repo, paths):
    repo.write(".gitignore", "out/\n")
    repo.write("out/kept.md", "zebra")
    assert paths() == []
    repo.git("add", "--force", "out/kept.md")
    assert paths() == ["out/kept.md"]
    repo.write("out/other.md", "zebra")
    assert paths() == ["out/kept.md"]


def test_bad_files_are_named_and_the_rest_are_indexed(repo, kb, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/x.md").write_text("zebra")
    repo.write("ok.md", "zebra")
    repo.write("🙂.md", "zebra")
    repo.write("binary.md", b"zebra\0\1")
    repo.write("latin.md", b"zebra\ncaf\xe9")
    repo.write("huge.md", "zebra " * 2_000_000)
    repo.write(os.fsdecode(b"caf\xe9.md"), "zebra")
    os.mkfifo(repo.path / "pipe.md")
    (repo.path / "dangling.md").symlink_to("nowhere.md")
    (repo.path / "same.md").symlink_to("ok.md")
    (repo.path / "out.md").symlink_to(tmp_path / "outside/x.md")
    (repo.path / "outdir").symlink_to(tmp_path / "outside")

    assert sorted(hit.path for hit in kb.search("zebra").hits) == ["ok.md", "🙂.md"]
    assert {(problem.path, problem.code, problem.line) for problem in kb.status().problems} == {
        ("binary.md", "binary", None),
        ("latin.md", "not_utf8", 2),
        ("huge.md", "too_large", None),
        ("caf\\xe9.md", "not_utf8", None),
        ("pipe.md", "unreadable", None),
        ("dangling.md", "dangling_link", None),
        ("out.md", "outside_link", None),
        ("outdir", "outside_link", None),
    }


def test_a_problem_goes_when_its_file_is_mended_or_removed(repo, kb):
    repo.write("a.md", b"\xff")
    (repo.path / "b.md").symlink_to("nowhere.md")
    assert len(kb.status().problems) == len(kb.status().problems) == 2
    repo.write("a.md", "zebra")
    (repo.path / "b.md").unlink()
    assert kb.status().problems == []


def test_an_unchanged_tree_is_read_while_another_process_holds_every_lock(repo, kb):
    repo.write("a.md", "zebra")
    kb.build(embed=False)
    holders = [
        apsw.Connection(str(repo.path / ".cdp-index" / name))
        for name in ("knowledge.sqlite", "catch-up.lock")
    ]
    for holder in holders:
        holder.execute("BEGIN IMMEDIATE")
    with cdp_index.open(repo.path, patience=0.05) as reader:
        assert not reader.search("zebra").stale
        repo.write("b.md", "zebra")
        late = reader.search("zebra")
        assert (late.stale, len(late.hits)) == (True, 1)
        for holder in holders:
            holder.close()
        assert len(reader.search("zebra").hits) == 2


NAMES = st.sampled_from(["a.md", "b.md", "d/a.md", "d/e/b.md", "f/c.mdx", "b.md/x.md"])
WORDS = ["zebra", "okapi", "retryPolicy", "数据库", "\n# Title\n", "\n\n"]
STEPS = st.one_of(
    st.tuples(st.just("write"), NAMES, st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join)),
    st.tuples(
        st.just("write"),
        st.sampled_from([".gitignore", "d/.gitignore"]),
        st.sampled_from(["", "e/", "a.md"]),
    ),
    st.tuples(
        st.just("write"),
        st.just("d/knowledge.json"),
        st.sampled_from(["{}", '{"exclude": ["e"]}', "{"]),
    ),
    st.tuples(st.just("remove"), NAMES | st.sampled_from(["d", "d/e", "d/knowledge.json"])),
    st.tuples(st.just("rename"), NAMES, NAMES),
    st.tuples(st.just("rename"), st.sampled_from(["d", "f"]), st.sampled_from(["f", "g"])),
    st.tuples(st.just("checkout"), st.sampled_from(["main", "other"])),
)
MESSAGES = st.sampled_from(["Add a zebra", "Fix typo", 'Revert "Add a zebra"', "Retry policy"])
GIT_STEPS = st.one_of(
    st.tuples(st.just("commit"), NAMES, MESSAGES),
    st.tuples(st.just("amend"), NAMES, MESSAGES),
    st.tuples(
        st.just("git"),
        st.sampled_from(
            [
                "checkout main",
                "checkout other",
                "checkout --detach HEAD~",
                "rebase --strategy-option=theirs main",
                "rebase --strategy-option=theirs other",
                "merge --no-edit --no-ff --strategy-option=ours other",
                "revert --no-edit HEAD",
                "reset --hard HEAD~",
                "reset --soft HEAD~2",
                "reset --hard ORIG_HEAD",
                "pack-refs --all",
            ]
        ),
    ),
)


def take(repo, action, name, other=None):
    place = repo.path / name
    try:
        if action == "write":
            repo.write(name, other)
        elif action == "remove":
            shutil.rmtree(place) if place.is_dir() else place.unlink()
        elif action == "rename":
            place.rename(repo.path / other)
        elif action == "checkout":
            repo.commit()
            attempt(repo, "checkout", name)
        elif action == "git":
            attempt(repo, *name.split())
        else:
            repo.write(name, f"{other} {repo.git('rev-list', '--all', '--count')}")
            repo.git("add", "--all")
            amend = ["--amend"] if action == "amend" else []
            attempt(repo, "commit", "--allow-empty", *amend, "--message", other)
    except OSError:
        pass


def attempt(repo, *arguments):
    """Run git, which may refuse or stop at a conflict. Each new commit has a date of its own."""
    date = f"{1_600_000_000 + 86_400 * len(repo.git('reflog').splitlines())} +0000"
    env = os.environ | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
    subprocess.run(["git", *arguments], cwd=repo.path, env=env, capture_output=True)


def answers(kb):
    searches = [kb.search(query).hits for query in ("zebra okapi", "retry policy", "数据库 title")]
    return (
        searches,
        kb.status().problems,
        kb.sql("select path, project_id from knowledge_items order by 1, 2").rows,
        kb.sql(
            """
            select hash, at, file_count, reverts, reverted_by, status, type, visibility,
                payload_json, p.path, change, old_path
            from commits join knowledge_items on num = commits.item_num
            left join commit_paths as p on num = p.item_num order by hash, p.path
            """
        ).rows,
        kb.sql("select * from path_dates order by path").rows,
    )


def test_only_settings_that_shape_rows_load_the_files_again(repo, kb):
    repo.write("a.md", "# Zebra")
    assert kb.build(embed=False).indexed == 1
    repo.write("knowledge.json", '{"sources": {"typeform": {"forms": ["Fb3xQ9"]}}}')
    assert kb.build(embed=False).indexed == 0
    repo.write("knowledge.json", '{"visibility": "public"}')
    assert kb.build(embed=False).indexed == 1


@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.tuples(
            st.booleans().flatmap(lambda in_git: GIT_STEPS if in_git else STEPS),
            st.sampled_from(["watching", "new", None]),
        ),
        min_size=8,
        max_size=18,
    )
)
def test_any_history_leaves_the_same_answers_as_a_rebuild(tmp_path, history):
    repo = Repo(Path(tempfile.mkdtemp(dir=tmp_path)))
    for name in ("a.md", "d/a.md", "d/e/b.md"):
        repo.write(name, f"zebra {name}")
    repo.commit()
    repo.git("checkout", "-b", "other")
    take(repo, "commit", "b.md", "Add a zebra")
    repo.git("checkout", "main")
    take(repo, "commit", "a.md", "Add an okapi")
    with cdp_index.open(repo.path) as watching:
        for step, reader in history:
            take(repo, *step)
            if reader == "watching":
                answers(watching)
            elif reader == "new":
                with cdp_index.open(repo.path) as new:
                    new.search("zebra")
        incremental = answers(watching)
        read = watching.sql("select hash from commits").rows
        assert sorted(row[0] for row in read) == sorted(repo.git("rev-list", "HEAD").split())
        watching.build(full=True, embed=False)
        assert incremental == answers(watching)
