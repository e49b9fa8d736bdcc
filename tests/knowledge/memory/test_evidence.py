import pytest

import cdp_index
from cdp_index.knowledge.memory.values import absent, literals, present, without_comments

NET = "TIMEOUT = 30\n\n\nclass Client:\n    def get(self):\n        return 1\n"


@pytest.mark.parametrize(
    ("given", "kind", "target", "symbol"),
    [
        ("net.py", "file", "net.py", None),
        ("net.py:3", "file", "net.py:3", None),
        ("net.py#TIMEOUT", "symbol", "net.py#TIMEOUT", "TIMEOUT"),
        ("net.py#get", "symbol", "net.py#Client.get", "Client.get"),
        ("net.py::Client::get", "test", "net.py::Client::get", "Client.get"),
        ("guide.md#time-outs", "symbol", "guide.md#time-outs", "time-outs"),
        ("https://example.com/a#b", "url", "https://example.com/a#b", None),
        ("commit:abc1234", "commit", "abc1234", None),
    ],
)
def test_what_can_be_cited(repo, kb, given, kind, target, symbol):
    repo.write("net.py", NET)
    repo.write("guide.md", "# Time outs\n")
    wrote = kb.memory.remember("It waits", evidence=f"contradicts:{given}")
    atom = kb.memory.get(wrote.id)

    assert (wrote.warnings, atom.freshness) == ([], "fresh")
    assert kb.sql("SELECT kind, target, symbol, relation FROM atom_evidence").rows == [
        [kind, target, symbol, "contradicts"]
    ]


@pytest.mark.parametrize(
    ("given", "nearest"),
    [
        ("src/net.py#TIMEOT", "src/net.py#TIMEOUT"),
        ("nett.py", "src/net.py"),
        ("TIMEOUT", "src/net.py#TIMEOUT"),
    ],
)
def test_a_missing_citation_is_warned_of_with_the_nearest_names(repo, kb, given, nearest):
    repo.write("src/net.py", NET)
    wrote = kb.memory.remember("It waits", evidence=given)

    assert f"Nearest: {nearest}." in wrote.warnings[0]
    assert kb.memory.get(wrote.id).drift == (f"{given} was not found",)


def test_export_and_import_keep_what_was_seen(repo, kb, make_repo):
    repo.write("net.py", NET)
    atom = kb.memory.remember("Calls wait 30 seconds", evidence=["net.py#TIMEOUT", "net.py"])
    other = make_repo("other")
    other.write("net.py", NET.replace("30", "60"))

    with cdp_index.open(other.path) as there:
        there.memory.import_(kb.memory.export())
        assert list(there.memory.export()) == list(kb.memory.export())
        assert [(each.id, each.cause) for each in there.memory.drift()] == [(atom.id, "value")] * 2


def test_a_link_out_of_the_repository_is_not_read(repo, kb, tmp_path):
    (tmp_path / "outside.py").write_text(NET)
    (repo.path / "link.py").symlink_to(tmp_path / "outside.py")
    wrote = kb.memory.remember("Calls wait 30 seconds", evidence="link.py")

    assert kb.memory.get(wrote.id).evidence[0].seen.values == ()


def test_forgetting_removes_what_a_confirmation_saw(repo, kb):
    repo.write("net.py", "WAIT = 98765\n")
    atom = kb.memory.remember("Calls wait 98765 seconds", evidence="net.py")
    repo.write("net.py", "WAIT = 98765\nMORE = 1\n")
    kb.memory.confirm(atom.id)
    kb.forget(atom.id)

    stored = "".join(file.read_text() for file in repo.path.rglob("*.*json*"))
    assert atom.id in stored
    assert "98765 seconds" not in stored


@pytest.mark.parametrize(
    ("statement", "path", "before", "same", "different"),
    [
        ("Waits 30 seconds", "a.py", "WAIT = 30", "WAIT_MS = 30_000", "WAIT_MS = 30"),
        ("Waits 30s", "a.go", "wait = 30 * time.Second", "wait = 30000", "wait = 30 * time.Minute"),
        ("Kept five minutes", "a.js", "ttl = 5 * 60 * 1000", "ttl = 300", "ttl = 6 * 60 * 1000"),
        ("Uploads stop at 10 MB", "a.rs", "MAX = 10 << 20", "MAX = 10485760", "MAX = 1 << 20"),
        ("On port 8080.", "a.yml", "port: 8080", "port: '8080'", "port: 80 # was 8080"),
        ("We use Postgres", "a.yml", "db: postgres", 'db: "postgres"', "db: mysql"),
        ("Needs Node 20.11.1", "a.json", '"node": "20.11.1"', '"node":"v20.11.1"', '"node": "22"'),
        ("Tries 3 times", "a.ini", "tries=3\njobs=3", "jobs=4\r\ntries = 3", "tries=4\njobs=3"),
    ],
)
def test_a_value_is_known_in_any_spelling(statement, path, before, same, different):
    def read(text):
        return literals(without_comments(path, text))

    [value] = present(statement, read(before))

    assert absent([value], read(same)) == []
    assert absent([value], read(different)) == [value.text]


def test_a_commit_cited_by_name_is_pinned(repo, kb):
    repo.write("net.py", NET)
    repo.commit()
    kb.memory.remember("It waits", evidence="commit:HEAD")
    head = (repo.path / ".git/refs/heads/main").read_text().strip()

    assert kb.sql("SELECT target FROM atom_evidence").rows == [[head]]
    with pytest.raises(cdp_index.RefusedError, match="not a commit"):
        kb.memory.remember("It retries", evidence="commit:nowhere")
