import json
import os

import pytest

import cdp_index
from cdp_index.errors import RefusedError, SettingsError, UsageError


def found(place, query="zebra", **options):
    with cdp_index.open(place, **options) as kb:
        return sorted((hit.project, hit.path) for hit in kb.search(query).hits)


@pytest.fixture
def monorepo(repo):
    repo.write("README.md", "zebra")
    for folder in ("apps/web", "projects/api"):
        repo.write(f"{folder}/knowledge.json", "{}")
        repo.write(f"{folder}/docs/notes.md", "zebra")
    return repo


ROOT, WEB, API = (
    ("root", "README.md"),
    ("web", "apps/web/docs/notes.md"),
    ("api", "projects/api/docs/notes.md"),
)


def test_a_subfolder_of_a_repository_without_commits_finds_the_root(repo):
    repo.write("docs/deep/a.md", "zebra")
    assert found(repo.path / "docs" / "deep") == [("root", "docs/deep/a.md")]
    assert repo.git("status", "--porcelain") == "?? docs/\n"


def test_a_plain_folder_is_a_project_with_its_local_folder_elsewhere(make_repo, home):
    folder = make_repo("plain", git=False)
    folder.write("notes/a.md", "zebra")
    folder.write("node_modules/x/README.md", "zebra")
    assert found(folder.path) == [("root", "notes/a.md")]
    assert found(folder.path / "notes") == [("root", "notes/a.md")]
    with cdp_index.open(folder.path) as kb:
        assert kb.status().local_dir.startswith(str(home))


def test_worktrees_share_a_local_folder_and_a_title_but_not_an_index(repo, kb, tmp_path):
    repo.write("a.md", "zebra")
    repo.commit()
    with cdp_index.open(repo.worktree(tmp_path / "other").path) as other:
        here, there = kb.status(), other.status()
    assert (here.local_dir, here.projects) == (there.local_dir, there.projects)
    assert here.index_path != there.index_path


def test_a_submodule_is_a_repository_of_its_own(repo, make_repo):
    library = make_repo("library")
    library.write("inner.md", "zebra")
    library.commit()
    repo.write("outer.md", "zebra")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.path), "lib")
    assert found(repo.path) == [("root", "outer.md")]
    assert found(repo.path / "lib") == [("root", "inner.md")]


def test_reads_cover_the_nearest_project_and_the_root(monorepo):
    docs = monorepo.path / "apps/web/docs"
    assert found(monorepo.path) == [API, ROOT, WEB]
    assert found(docs) == [ROOT, WEB]
    assert found(docs, project="api") == [API, ROOT]
    assert found(docs, project="root") == [ROOT]
    assert found(docs, all_projects=True) == [API, ROOT, WEB]
    with pytest.raises(UsageError, match="root, web, api"):
        found(docs, project="mobile")


def test_folders_with_one_name_get_different_slugs(monorepo):
    monorepo.write("projects/web/knowledge.json", "{}")
    with cdp_index.open(monorepo.path) as kb:
        assert [p.slug for p in kb.status().projects] == ["root", "apps-web", "api", "projects-web"]


def test_files_change_hands_when_a_project_comes_and_goes(repo, kb):
    repo.write("web/a.md", "zebra")
    assert kb.search("zebra").hits[0].project == "root"
    settings = repo.write("web/knowledge.json", "{}")
    assert kb.search("zebra").hits[0].project == "web"
    settings.unlink()
    assert kb.search("zebra").hits[0].project == "root"
    assert kb.sql("select slug from projects").rows == [["root"]]


def test_include_and_exclude_apply_and_exclude_is_inherited(monorepo):
    monorepo.write("knowledge.json", json.dumps({"include": ["./guides"], "exclude": ["draft-*"]}))
    for name in ("guides/a.md", "guides/draft-b.md", "apps/web/draft-c.md"):
        monorepo.write(name, "zebra")
    assert found(monorepo.path) == [API, ("root", "guides/a.md"), WEB]


def test_a_broken_project_is_left_out_and_the_others_still_answer(monorepo):
    monorepo.write("apps/web/knowledge.json", '{"visibility": "secret"}')
    assert found(monorepo.path) == [API, ROOT]
    with cdp_index.open(monorepo.path) as kb:
        assert [problem.path for problem in kb.status().problems] == ["apps/web/knowledge.json"]
    with pytest.raises(SettingsError, match="visibility"):
        found(monorepo.path / "apps/web")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            '{\n"title": "x",\n"exlude": []}',
            r"knowledge.json:3: `exlude` .* Did you mean `exclude`",
        ),
        ('{"embedding": {"enabled": "no"}}', r"`embedding.enabled` is wrong"),
        ('{"include": "docs"}', r"`include` is wrong"),
        ('{"durability": "fast"}', r"`durability` .* full, normal"),
        ('{"version": 2}', r"Upgrade"),
        ('{\n"title": "x",}', r"knowledge.json:2: this is not valid JSON"),
        ('{"title": "x", "title": "y"}', r"`title` appears twice"),
        ('{"data_dir": "../elsewhere"}', r"`data_dir` must be a folder inside"),
        ('{"data_dir": ".git/hooks"}', r"`data_dir` must be a folder inside"),
        ('{"exclude": ["docs\\\\old"]}', r"`exclude` has the pattern"),
        ("[]", r"must be a JSON object"),
        ("[" * 100_000, r"nests too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_settings_error_names_the_key(repo, text, expected):
    repo.write("knowledge.json", text)
    with pytest.raises(SettingsError, match=expected):
        found(repo.path)


def test_settings_may_have_a_bom_and_crlf(repo, kb):
    repo.write("knowledge.json", '\ufeff{\r\n"title": "Shop"\r\n}\r\n')
    assert kb.status().projects[0].title == "Shop"


def test_init_writes_settings_once_and_can_start_a_project(repo, kb):
    assert kb.init().created == ["knowledge.json"]
    assert kb.init().created == []
    assert kb.scoped("web").init().created == ["projects/web/knowledge.json"]
    assert [project.slug for project in kb.status().projects] == ["root", "web"]
    with pytest.raises(UsageError):
        kb.scoped("../out").init()


def test_a_tracked_index_folder_is_refused(repo):
    repo.write(".cdp-index/knowledge.sqlite", "planted")
    repo.commit()
    for version in ("2", "4"):
        repo.git("update-index", "--index-version", version)
        with pytest.raises(RefusedError, match="tracked"):
            found(repo.path)


def test_a_symlinked_index_folder_is_refused(repo, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (repo.path / ".cdp-index").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(RefusedError):
        found(repo.path)
    assert os.listdir(tmp_path / "elsewhere") == []


def test_a_model_outside_the_repository_waits_for_trust_in_that_exact_folder(repo, kb, tmp_path):
    repo.write("a.md", "zebra")
    repo.write("knowledge.json", json.dumps({"embedding": {"model": str(tmp_path / "one")}}))
    assert "cdp-index trust" in kb.search("zebra").notice
    kb.trust.approve(kb.trust.pending())
    assert kb.trust.pending() == []
    assert "cdp-index trust" not in kb.search("zebra").notice

    repo.write("knowledge.json", json.dumps({"embedding": {"model": str(tmp_path / "two")}}))
    assert [request.subject for request in kb.trust.pending()] == [str(tmp_path / "two")]
    assert kb.trust.revoke() == 1
