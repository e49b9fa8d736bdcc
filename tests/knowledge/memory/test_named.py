import json

import pytest

import cdp_index

NET = """\
MAX_RETRIES = 5


class Timer:
    pass


def fetch(url, proxies=None):
    codecs = ["gzip"]
    return send_all(url, proxies, codecs)
"""


@pytest.fixture(autouse=True, params=["indexed", "unread"])
def files(request, repo, kb):
    repo.write("src/net.py", NET)
    repo.write("requirements.txt", "linty==2.4.1\nother==2.4.0\n")
    repo.write("scripts/lint.sh", "tidy src\n")
    repo.commit()
    if request.param == "indexed":
        kb.search("fetch", mode="lexical")


@pytest.mark.parametrize(
    ("text", "evidence", "path", "old", "new", "cause"),
    [
        ("It goes out through send_all.", (), "src/net.py", "send_all", "post", "named"),
        ("We measure with the Timer helper.", (), "src/net.py", "Timer", "Clock", "named"),
        ("MAX_RETRIES is 5.", (), "src/net.py", "= 5", "= 7", "named"),
        ("linty stays on 2.4 for now.", (), "requirements.txt", "2.4.1", "3.0.0", "named"),
        ("We format with tidy.", "scripts/lint.sh", "scripts/lint.sh", "tidy", "neat", "named"),
        ("Pass proxies= to it.", "src/net.py#fetch", "src/net.py", "proxies", "via", "value"),
        ("There is no zstd.", "src/net.py#fetch", "src/net.py", '"]', '", "zstd"]', "value"),
    ],
)
def test_what_a_statement_names_is_watched(repo, kb, text, evidence, path, old, new, cause):
    atom = kb.memory.remember(text, evidence=evidence).id
    before = (repo.path / path).read_text()
    assert kb.memory.drift() == []

    repo.write(path, before.replace(old, new))
    assert kb.memory.get(atom).freshness == "needs_review"
    [row] = kb.memory.drift()
    assert (row.cause, row.commit) == (cause, None)
    assert any(line[0] == "+" and new in line for line in row.lines)

    repo.commit()
    culprit = repo.git("rev-parse", "HEAD").strip()
    repo.write(path, before.replace(old, new) + "\n# Later.\n")
    repo.commit()
    assert [each.commit for each in kb.memory.drift()] == [culprit]

    repo.write(path, before)
    assert kb.memory.get(atom).freshness == "fresh"


def test_a_name_may_move_but_a_comment_does_not_keep_it(repo, kb):
    atom = kb.memory.remember("It goes out through send_all.").id
    repo.write("src/net.py", "# Once send_all.\n")
    assert kb.memory.get(atom).drift == ("send_all is no longer in the code",)

    repo.write("src/out.py", "def send_all(): ...\n")
    assert kb.memory.get(atom).freshness == "fresh"


def test_a_named_path_fails_a_check_only_when_asked(repo, kb):
    atom = kb.memory.remember("The client lives in src/net.py.").id
    repo.commit()
    repo.git("checkout", "-b", "side")
    (repo.path / "src/net.py").unlink()

    assert repo.run("memory", "drift", "--check").returncode == 0
    asked = repo.run("memory", "drift", "--check", "--cause", "named", "--since", "main", "--json")
    assert (asked.returncode, json.loads(asked.stdout)["drift"][0]["id"]) == (1, atom)
    tagged = kb.memory.revise(atom, tags="net").id
    assert kb.memory.get(tagged).drift == ("src/net.py is gone",)
    assert kb.memory.confirm(tagged).freshness == "fresh"


def test_another_change_is_a_row_and_annotations_are_nothing(repo, kb):
    atom = kb.memory.remember("It fetches a page.", evidence="src/net.py#fetch").id
    repo.write("src/net.py", NET.replace("proxies=None)", "proxies: dict | None = None) -> str"))
    assert kb.memory.drift() == []

    repo.write("src/net.py", NET.replace("return", "yield"))
    assert [each.cause for each in kb.memory.drift()] == ["changed"]
    assert (kb.memory.get(atom).freshness, kb.status().drift) == ("fresh", 0)


def test_a_record_has_no_path_and_the_public_no_lines(repo, kb):
    wrote = kb.memory.remember("It goes out through send_all.", visibility="public")
    assert "net.py" not in (repo.path / wrote.path).read_text()
    repo.write("src/net.py", "")
    repo.commit()

    with cdp_index.open(repo.path, audience="public") as public:
        [row] = public.memory.drift()
    assert (row.evidence, row.commit, row.lines) == ("", None, ())


def test_a_secret_in_the_changed_lines_is_masked(repo, kb):
    kb.memory.remember("It fetches a page.", evidence="src/net.py#fetch")
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    repo.write("src/net.py", NET.replace("gzip", token))

    [row] = kb.memory.drift()
    assert len(row.lines) == 2
    assert token not in "".join(row.lines)
