"""Named tokens: where they come from, and what each client has to itself."""

import httpx2
import pytest
from serving import BEARER, TOKEN, call, over_http, over_websocket, serving

import cdp_index
from cdp_index.interfaces.http.tokens import read_tokens

ONE, TWO = "the-first-named-token", "the-second-named-token=="
NAMED = {ONE: "review bot", TWO: "laptop-2"}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture
def url(repo, monkeypatch):
    monkeypatch.setenv("CDP_INDEX_AUTHOR", "server")
    with cdp_index.open(repo.path, audience="internal") as kb, serving(kb, named=NAMED) as url:
        yield url


def test_each_client_is_the_author_of_what_it_writes(url, repo):
    for transport, text, author in (
        (over_http(url, bearer(ONE)), "Lunch is at noon.", "review bot"),
        (over_websocket(url, bearer(TWO)), "Builds use Bazel.", "laptop-2"),
        (over_http(url, BEARER), "The zebra is striped.", "server"),
    ):
        id = call(transport, "remember", text=text, project="root")["id"]
        assert f"by {author}," in repo.run("show", id).stdout


def test_each_client_has_its_own_tasks_and_handoff(url, kb):
    def work(token, action, over=over_http, **notes):
        return call(over(url, bearer(token)), "work", action=action, **notes)

    keys = {token: work(token, "start", goal="Ship it")["key"] for token in (ONE, TWO, TOKEN)}
    work(ONE, "handoff", over_websocket, next="First")
    work(TWO, "handoff", next="Second")

    assert len(set(keys.values())) == 3
    assert work(TWO, "finish", key=keys[ONE])["error"]["code"] == "not_found"
    assert [(each.key, each.next) for each in kb.work.list().tasks] == [(keys[TOKEN], None)]
    assert not work(TOKEN, "take").get("handoff")
    for token, step in ((ONE, "First"), (TWO, "Second")):
        assert [each["key"] for each in work(token, "list")["tasks"]] == [keys[token]]
        assert work(token, "take", over_websocket)["handoff"]["next"] == step


def test_a_request_has_one_client(url):
    def status(*tokens):
        headers = [("Authorization", f"Bearer {token}") for token in tokens]
        metrics = url.replace("/mcp", "/metrics")
        return httpx2.get(metrics, headers=headers, trust_env=False).status_code

    assert [status(ONE), status(ONE, TWO), status(ONE + "x"), status()] == [200, 401, 401, 401]


def test_the_environment_and_a_file_are_joined(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("CDP_INDEX_TOKEN", TOKEN)
    monkeypatch.setenv("CDP_INDEX_TOKENS", f"review bot={ONE}, laptop-2={TWO}-old,")
    file = tmp_path / "tokens"
    file.write_bytes(f'\ufeff# The team\r\n\r\nlaptop-2 = "{TWO}"\r\n'.encode())

    assert read_tokens(file, repo.path) == NAMED | {TOKEN: "", f"{TWO}-old": "laptop-2"}


@pytest.mark.parametrize("line", [ONE, TWO, f"{ONE}=ci", f"ci: {ONE}", f"={ONE}", f"ci={TOKEN}"])
def test_a_bad_line_is_placed_and_not_quoted(repo, tmp_path, line):
    file = tmp_path / "tokens"
    file.write_text(f"other={TOKEN}\n{line}\n")

    with pytest.raises(cdp_index.UsageError, match="tokens:2") as raised:
        read_tokens(file, repo.path)

    assert "named-token" not in str(raised.value) and TOKEN not in str(raised.value)


def test_a_file_that_could_be_committed_is_refused(repo, tmp_path):
    repo.write("tokens", f"ci={ONE}\n")
    done = repo.run("serve", "--http", "--port", "0", "--token-file", "tokens")

    assert "outside the repository" in done.stderr and ONE not in done.stderr
    with pytest.raises(cdp_index.RefusedError):
        read_tokens(repo.path / "tokens", tmp_path / "copy.sqlite")
