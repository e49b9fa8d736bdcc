import subprocess
import sys

import pytest
from planted import planted as planted

import cdp_index
from cdp_index.agents.hooks.touched import file_entries

NET = "TIMEOUT = 30\nRETRIES = 3\n\n\nclass Client:\n    def fetch(self):\n        return 1\n"
CHEAP = """
import sys, cdp_index.api
from cdp_index.answers.why.recorded import why_path
found = cdp_index.api.open()._access.read(lambda view: why_path(view, "src/net.py"))
print(*(item.text for item in found), *{"ast_grep_py", "numpy"} & set(sys.modules), sep="|")
"""


@pytest.fixture(autouse=True)
def source(repo):
    repo.write("src/net.py", NET)
    repo.write("knowledge.json", '{"index": {"history": false}}')


def note(kb, text, evidence=(), **more):
    return kb.memory.remember(text, evidence=evidence, **more).id


@pytest.mark.parametrize("reference", ["TIMEOUT", "src/net.py#TIMEOUT", "src/net.py:1", "net.py:1"])
def test_a_symbol_gets_its_own_facts_then_wider_ones(kb, reference):
    folder = note(kb, "No globals.", "src")
    symbol = note(kb, "The gateway is slow.", "src/net.py#TIMEOUT")
    file = note(kb, "Use one pool.", "src/net.py")
    note(kb, "Carriers drop calls.", "src/net.py#RETRIES")
    assert [(item.id, *item.reasons) for item in kb.why(reference).items] == [
        (symbol, "cites src/net.py#TIMEOUT"),
        (file, "cites src/net.py"),
        (folder, "cites src, a folder above"),
    ]
    assert len(kb.why("src").items) == 4
    assert kb.why(reference, limit=1).omitted == 2


def test_replaced_atoms_and_decisions_are_history(repo, kb):
    old = note(kb, "Poll for changes.", "src/net.py#Client")
    new = note(kb, "Use webhooks.", supersedes=old)
    repo.write("docs/adr/1.md", "# Poll\n\nStatus: Superseded by [2](2.md)\n\nIn `Client.fetch`.\n")
    repo.write("docs/adr/2.md", "# Push\n\nStatus: Accepted\n")
    found = kb.why("fetch")
    assert [item.reasons for item in found.items] == [
        (f"replaces {old}",),
        ("replaces docs/adr/1.md",),
    ]
    assert [(item.status, *item.superseded_by) for item in found.history] == [
        ("superseded", new),
        ("superseded", found.items[1].id),
    ]
    printed = repo.run("why", "src/net.py:7").stdout
    assert printed.index("Use webhooks.") < printed.index("History") < printed.index("Poll for")


def test_documents_must_mean_this_file(repo, kb):
    repo.write("docs/a.md", "# A\n\nSee [it](../src/net.py#L2).\n")
    repo.write("docs/b.md", "# B\n\nEdit src/net.py.\n")
    repo.write("docs/c.md", "# C\n\nNot lib/net.py, src/net.pyi or src/subnet.py. Go fetch it.\n")
    assert {(item.path, item.line, *item.reasons) for item in kb.why("fetch").items} == {
        ("docs/a.md", 3, "links to src/net.py"),
        ("docs/b.md", 3, "names src/net.py"),
    }


def test_renames_are_followed_staged_or_committed(repo, kb):
    note(kb, "Use one pool.", "src/net.py")
    note(kb, "Nothing in src/net.py may block.")
    repo.commit()
    repo.git("mv", "src/net.py", "src/web.py")
    repo.commit()
    repo.git("mv", "src/web.py", "client.py")
    found = kb.why("client.py")
    assert found.places[0].former_paths == ("src/web.py", "src/net.py")
    assert [item.reasons for item in found.items] == [
        ("cites src/net.py, now client.py",),
        ("names src/net.py, its former path",),
    ]
    assert "not in the code now" in kb.why("src/net.py").notice


def test_cited_feedback_is_shown_to_its_audience_alone(planted, repo, kb):
    response = planted.ids["internal response"]
    shared = note(kb, "Users wait too long.", ["src/net.py", response])
    note(kb, "A private doubt.", "src/net.py", visibility="private")
    with cdp_index.open(repo.path, audience="internal") as team:
        assert [item.id for item in team.why("src/net.py").items][:2] == [shared, response]
        assert "doubt" not in repr(team.why("src/net.py"))
    with cdp_index.open(repo.path, audience="public") as public:
        assert not public.why("src/net.py").items


@pytest.mark.parametrize("reference", ["", "../x.py", "a\0b", "x" * 5000, "Nothing", "src/typo.py"])
def test_a_bad_reference_is_refused(kb, reference):
    note(kb, "No globals.", "src")
    with pytest.raises((cdp_index.UsageError, cdp_index.NotFoundError)):
        kb.why(reference)


def test_the_cheap_form_gives_only_what_holds(repo, kb):
    kb.memory.retire(note(kb, "Old rule.", "src/net.py"))
    note(kb, "No globals.", "src")
    repo.write("notes.md", "We touched src/net.py today.")
    kb.why("src")
    said = subprocess.check_output([sys.executable, "-c", CHEAP], cwd=repo.path, text=True)
    assert said == "No globals.\n"


@pytest.mark.parametrize(
    ("files", "now"),
    [
        (
            {"src/net.py": "RETRIES = 3\n", "lib/limits.py": "TIMEOUT = 30\n"},
            "lib/limits.py#TIMEOUT",
        ),
        ({"src/net.py": NET.replace("TIMEOUT", "PATIENCE")}, "src/net.py#PATIENCE"),
    ],
)
def test_a_fact_follows_its_symbol(repo, kb, files, now):
    atom = note(kb, "Requests wait 30 seconds.", "src/net.py#TIMEOUT")
    for path, text in files.items():
        repo.write(path, text)

    path, name = now.split("#")
    for reference in (now, name, path, path.partition("/")[0]):
        [item] = kb.why(reference).items
        assert (item.id, item.reasons) == (atom, (f"cites src/net.py#TIMEOUT, now {now}",))
    [entry] = kb._access.read(lambda view: file_entries(view, [path]))
    assert entry.hit.id == atom


def test_drift_comes_with_its_reason(repo, kb):
    note(kb, "Requests wait 30 seconds.", "src/net.py#TIMEOUT")
    repo.write("src/net.py", NET.replace("30", "600"))

    assert "needs review: src/net.py#TIMEOUT no longer has 30" in repo.run("why", "TIMEOUT").stdout
