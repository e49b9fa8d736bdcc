import json

import pytest

import cdp_index
from cdp_index.interfaces.cli.app import run

SCHEMA = json.dumps({"required": ["year"], "properties": {"year": {"type": "integer"}}})
NOTES = {"notes": {"schema": "note.json"}}


def configure(repo, **settings):
    repo.write("note.json", SCHEMA)
    repo.write("knowledge.json", json.dumps(settings))


def found(kb, *selectors, **options):
    return [(d.path, d.rule) for d in kb.collections.check(selectors, **options).diagnostics]


@pytest.fixture
def check(repo, capsys, monkeypatch):
    monkeypatch.chdir(repo.path)

    def check(*arguments):
        return run(["check", *arguments]), capsys.readouterr().out

    return check


def test_errors_fail_and_warnings_do_not(repo, check):
    repo.write("a.md", "[a](/tags/)\n")
    assert check()[0] == 0
    repo.write("a.md", "See [a](b.md).\n")
    assert check() == (1, "a.md:1:5: error: The link b.md leads to no file. [broken-link]\n")
    assert check("--ignore", "broken-link") == (0, "")
    assert check("nothing")[0] == 2
    assert not (repo.path / ".cdp-index").exists()


def test_formats_keep_users_text_as_text(repo, check):
    repo.write("a,b c.md", "[a](x%0A&#10;::error::&#27;.md)\n")
    (line,) = check("--format", "github")[1].splitlines()
    assert line.startswith("::error file=a%2Cb c.md,line=1,col=1,title=broken-link::")
    assert "x%250A%0A::error::\\x1b.md" in line
    (result,) = json.loads(check("--format", "sarif")[1])["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "a%2Cb%20c.md"}
    assert json.loads(check("--json")[1])["errors"] == 1


def test_selectors_choose_collections_items_and_paths(repo, kb):
    configure(repo, collections=NOTES)
    for name in ("notes/a.md", "notes/b.md"):
        repo.write(name, "---\nyear: soon\n---\n")
    repo.write("c.md", "[a](no.md)")
    a, b, c = ("notes/a.md", "schema"), ("notes/b.md", "schema"), ("c.md", "broken-link")
    assert found(kb) == [c, a, b]
    assert found(kb, "notes") == [a, b]
    assert found(kb, "notes/b") == found(kb, "notes/b.md") == [b]
    assert found(kb, "c.md") == [c]
    assert found(kb, "c.md", schema=repo.path / "note.json") == [("c.md", "schema"), c]
    with pytest.raises(cdp_index.NotFoundError):
        found(kb, "notes/z")


def test_a_broken_collection_is_one_finding_and_each_fault_is_told_once(repo, kb):
    broken = {"out": {"path": "../x"}, "bad": {"path": "notes", "schema": "none.json"}}
    configure(
        repo, collections=broken | NOTES | {"again": {"path": "notes", "schema": "note.json"}}
    )
    repo.write("notes/a.md", "---\nyear: [\n---\n[a](no.md)\n")
    repo.write("notes/b.md", "")
    assert found(kb) == [
        ("knowledge.json", "settings"),
        ("knowledge.json", "settings"),
        ("notes/a.md", "frontmatter"),
        ("notes/a.md", "broken-link"),
        ("notes/b.md", "schema"),
    ]


def test_a_scope_grades_broken_frontmatter(repo, kb):
    configure(repo, scopes={"drafts": {"path": "drafts", "parse_failures": "warning"}})
    repo.write("drafts/a.md", "---\na: [\n---\n")
    checked = kb.collections.check()
    assert (checked.ok, checked.warnings) == (True, 1)


def test_settings_silence_rules_and_links_in_every_project(repo, kb):
    configure(repo, check={"rules": {"broken-image": "off"}, "ignore_links": ["api/*"]})
    repo.write("web/knowledge.json", "{}")
    repo.write("web/a.md", "![a](no.png) [a](api/x/y.html) [[no]]")
    repo.write("old/knowledge.json", "{")
    assert found(kb) == [("old/knowledge.json", "settings"), ("web/a.md", "broken-wikilink")]


def test_changed_keeps_what_the_branch_broke(repo, kb):
    configure(repo, collections=NOTES)
    repo.write("notes/old.md", "[a](never.md)")
    repo.write("a.md", "[a](moved.md)\n[b](b.md#one)\n[[Old title]]\n[c](never.md)")
    repo.write("b.md", "# One")
    repo.write("moved.md", "# Old title")
    repo.commit()
    repo.git("switch", "--create", "work")
    assert found(kb, changed="main") == []
    repo.git("rm", "moved.md")
    repo.commit()
    repo.write("b.md", "# Two")
    repo.write("notes/new.md", "")
    assert found(kb, changed="main") == [
        ("a.md", "broken-link"),
        ("a.md", "broken-anchor"),
        ("a.md", "broken-wikilink"),
        ("notes/new.md", "schema"),
    ]
    repo.write("note.json", SCHEMA + "\n")
    assert ("notes/old.md", "schema") in found(kb, changed="main")
    with pytest.raises(cdp_index.UsageError):
        found(kb, changed="--all")


def test_records_are_checked(repo, kb):
    atom = kb.memory.remember("The cache lives in Redis.")
    (file,) = repo.path.glob(".knowledge/memory/*/*.ndjson")
    text = file.read_text()
    kb.forget(atom.id)
    kb.memory.remember("The API listens on port 8080.")
    kb.memory.remember("The API listens on port 9090.")
    assert found(kb) == []
    assert [rule for _, rule in found(kb, conflicts=True)] == ["conflict"]
    file.write_text(text + "{oops\n")
    back, broken = kb.collections.check().diagnostics
    assert (back.rule, back.line, broken.line, broken.severity) == ("resurrected", 1, 2, "error")


def test_an_internal_reader_learns_nothing_private(repo, kb):
    configure(repo, collections=NOTES)
    repo.write("notes/secret.md", "---\nVisibility: private\nyear: x\n---\n[a](no.md)")
    repo.write("notes/torn.md", "---\nvisibility: [private\n---\n")
    for port in (8080, 9090):
        kb.memory.remember(f"The API listens on port {port}.", visibility="private")
    with next(repo.path.glob(".git/cdp-index/private/**/*.ndjson")).open("a") as file:
        file.write("{oops\n")
    assert len(found(kb, conflicts=True)) == 5
    with cdp_index.open(repo.path, audience="internal") as team:
        checked = team.collections.check(conflicts=True)
        assert (checked.diagnostics, checked.items) == ([], 0)
        with pytest.raises(cdp_index.NotFoundError):
            found(team, "notes/secret")
