import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
from deliveries import SECRET, delivery, signed
from loopback.typeform import FORM_ID
from serving import BEARER, TOKEN, call, over_http

import cdp_index
from cdp_index.store.repo.following import Follower

SNAPSHOT = ".knowledge/feedback/responses.ndjson"


@pytest.fixture
def remote(make_repo, repo):
    bare = make_repo("remote.git", git=False)
    bare.git("init", "--bare", "--initial-branch=main")
    repo.write("knowledge.json", json.dumps({"sources": {"typeform": {"forms": [FORM_ID]}}}))
    repo.write("README.md", "# Read me\n")
    repo.commit()
    repo.git("remote", "add", "origin", str(bare.path))
    repo.git("push", "--set-upstream", "origin", "main")
    return bare


@pytest.fixture
def clone(remote, tmp_path):
    with ExitStack() as stack:

        def make(name):
            made = remote.clone(tmp_path / name)
            made.kb = stack.enter_context(cdp_index.open(made.path))
            made.pusher = made.kb.unstable.pusher("main")
            return made

        yield make


def pushed(remote):
    return remote.git("grep", "-h", "", "main")


def settle(*servers):
    for server in servers:
        state = server.pusher.push()
        assert (state.error, state.pending) == (None, 0)


def share(repo):
    repo.commit()
    repo.git("pull", "--rebase")
    repo.git("push")


@contextmanager
def process(repo, *options):
    command = [sys.executable, "-m", "cdp_index", "serve", "--http", "--port=0", "--json", *options]
    env = os.environ | {"CDP_INDEX_TOKEN": TOKEN, "TYPEFORM_WEBHOOK_SECRET": SECRET}
    with subprocess.Popen(command, cwd=repo.path, env=env, stdout=subprocess.PIPE) as server:
        try:
            text = server.stdout.readline()
            while not text.rstrip().endswith(b"}"):
                text += server.stdout.readline() or pytest.fail("The server did not start.")
            yield server, json.loads(text)["url"]
        finally:
            server.kill()


def test_writes_outlive_a_kill_and_are_pushed_at_shutdown(repo, remote):
    with process(repo) as (server, url):
        call(over_http(url, BEARER), "remember", text="Deploys run on Tuesdays.")
    assert "Tuesdays" not in pushed(remote)
    with process(repo, "--push=main", "--push-every=3600") as (server, url):
        call(over_http(url, BEARER), "remember", text="The queue is Redis.")
        call(over_http(url), "remember", text="Strangers write here.")
        body, base = delivery("one", text="Export is slow"), url.removesuffix("/mcp")
        with httpx2.Client(base_url=base, trust_env=False, timeout=60) as http:
            assert http.post("/webhooks/typeform", content=body, headers=signed(body)).is_success
            assert http.get("/health", headers=BEARER).json()["push"]["branch"] == "main"
            assert "push" not in http.get("/health").json()
            assert "cdp_index_push_failing 0" in http.get("/metrics", headers=BEARER).text
        server.terminate()
        assert server.wait(60) == 0
    text = pushed(remote)
    assert all(each in text for each in ("Tuesdays", "Redis", "Export is slow"))
    assert "Strangers" not in text and not repo.git("status", "--porcelain")


def test_only_records_are_committed_in_one_batch_and_no_hook_runs(clone, remote, tmp_path):
    server = clone("server")
    for hook in ("pre-push", "reference-transaction", "post-index-change", "pre-commit"):
        server.write(f"hooks/{hook}", f"#!/bin/sh\ntouch '{tmp_path}/ran'\n").chmod(0o755)
    server.write("README.md", "# Unfinished\n")
    server.git("add", "README.md")
    server.write(".knowledge/memory/notes.txt", "Unfinished")
    server.kb.memory.remember("Deploys run on Tuesdays.")
    server.kb.memory.remember("The queue is Redis.")
    server.kb.memory.remember("My salary is unfair.", visibility="private")
    server.git("config", "core.hooksPath", "hooks")
    settle(server, server)
    assert not (tmp_path / "ran").exists()
    text = pushed(remote)
    assert "Tuesdays" in text and "Redis" in text
    assert "Unfinished" not in text and "salary" not in text and "touch" not in text
    assert remote.git("rev-list", "--count", "main").strip() == "2"
    assert "M  README.md" in server.git("status", "--porcelain")


def test_the_users_commits_and_deletions_are_never_pushed(clone, remote):
    server = clone("server")
    server.kb.memory.remember("Deploys run on Tuesdays.")
    settle(server)
    next(server.path.glob(".knowledge/memory/*/*")).unlink()
    settle(server)
    server.write("draft.md", "Unfinished")
    server.commit()
    server.kb.memory.remember("The queue is Redis.")
    state = server.pusher.push()
    assert "has commits" in state.error and state.pending == 1
    assert "Unfinished" not in pushed(remote) and "Tuesdays" in pushed(remote)


def test_an_unreachable_or_refusing_remote_loses_nothing(clone, remote):
    server = clone("server")
    server.kb.memory.remember("Deploys run on Tuesdays.")
    away = remote.path.rename(remote.path.with_name("away"))
    state = server.pusher.push()
    assert "fetch failed" in state.error and state.pending == 1
    away.rename(remote.path)
    hook = remote.write("hooks/pre-receive", "#!/bin/sh\necho protected; exit 1\n")
    hook.chmod(0o755)
    assert "protected" in server.pusher.push().error
    hook.unlink()
    settle(server)
    assert "Tuesdays" in pushed(remote)


@pytest.mark.parametrize("autocrlf", ["false", "true"])
def test_a_lost_race_and_a_snapshot_conflict_keep_both_sides(clone, remote, monkeypatch, autocrlf):
    remote.git("config", "--global", "core.autocrlf", autocrlf)
    one, two = clone("one"), clone("two")
    one.kb.ingest.webhooks([delivery("base", text="Base")])
    settle(one, two)
    one.kb.ingest.webhooks([delivery("a", text="Apples"), delivery("both", text="Both")])
    two.kb.ingest.webhooks([delivery("b", text="Bananas"), delivery("both", text="Both")])
    push = Follower.push

    def late(self, commit):
        monkeypatch.setattr(Follower, "push", push)
        settle(two)
        push(self, commit)

    monkeypatch.setattr(Follower, "push", late)
    settle(one, two)
    lines = remote.git("show", f"main:{SNAPSHOT}").splitlines()
    assert sorted(json.loads(line)["external_id"] for line in lines) == ["a", "b", "base", "both"]
    assert two.kb.search("apples").hits and one.kb.search("bananas").hits


def test_two_busy_servers_agree(clone, remote):
    servers = clone("one"), clone("two")

    def work(server):
        for number in range(4):
            server.kb.ingest.webhooks([delivery(f"{server.path.name}{number}", text="Words")])
            server.pusher.push()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, servers * 2))
    settle(*servers, *servers)
    assert len(remote.git("show", f"main:{SNAPSHOT}").splitlines()) == 8
    assert not any(server.git("status", "--porcelain") for server in servers)


@pytest.mark.parametrize("step", ["--index-info", "-u", "HEAD"])
def test_a_crash_after_the_push_does_not_bring_back_what_the_team_forgot(
    clone, remote, monkeypatch, step
):
    server, mate = clone("server"), clone("mate")
    server.kb.memory.remember("Deploys run on Tuesdays.")
    git = Follower._git

    def dying(self, *arguments, **options):
        if arguments[0] != "rev-parse" and step in arguments:
            raise KeyboardInterrupt
        return git(self, *arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Follower, "_git", dying)
        server.pusher.push()
    settle(mate)
    mate.kb.forget(mate.kb.search("deploys").hits[0].id)
    server.kb.memory.remember("The queue is Redis.")
    settle(mate, server)
    assert "Redis" in pushed(remote) and "Tuesdays" not in pushed(remote)
    assert not server.git("status", "--porcelain")


def test_a_waiting_replay_loses_to_the_teams_forget(clone, remote):
    server, mate = clone("server"), clone("mate")
    for each in (server, mate):
        each.kb.ingest.webhooks([delivery("a", text="Apples")])
    mate.kb.forget(mate.kb.search("apples").hits[0].id)
    settle(mate, server)
    assert "Apples" not in remote.git("log", "--patch", "main")


def test_an_edit_in_the_way_is_kept_and_broken_settings_can_be_mended(clone, remote, repo):
    server = clone("server")
    server.write("README.md", "# Mine\n")
    server.kb.memory.remember("Deploys run on Tuesdays.")
    repo.write("README.md", "# Theirs\n")
    repo.write("knowledge.json", "{")
    share(repo)
    assert "README.md" in server.pusher.push().error
    assert (server.path / "README.md").read_text() == "# Mine\n"
    server.git("restore", "README.md")
    assert "knowledge.json" in server.pusher.push().error
    repo.write("knowledge.json", "{}")
    share(repo)
    settle(server)
    assert "Tuesdays" in pushed(remote) and server.kb.search("theirs").hits


def test_a_remote_that_wants_a_password_or_hangs_is_given_up_on(clone, tmp_path, monkeypatch):
    release = threading.Event()

    class Remote(BaseHTTPRequestHandler):
        def do_GET(self):
            if "hangs" in self.path:
                release.wait(60)
                return
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

    server = clone("server")
    ask = server.write("ask", f"#!/bin/sh\ntouch '{tmp_path}/asked'\n")
    ask.chmod(0o755)
    server.git("config", "core.askPass", str(ask))
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Remote) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        server.git("remote", "set-url", "origin", f"http://127.0.0.1:{http.server_port}/asks")
        assert "prompts disabled" in server.pusher.push().error
        server.git("remote", "set-url", "origin", f"http://127.0.0.1:{http.server_port}/hangs")
        monkeypatch.setattr("cdp_index.store.repo.unattended.TIMEOUT_SECONDS", 2)
        assert "took over" in server.pusher.push().error
        release.set()
        http.shutdown()
    assert not (tmp_path / "asked").exists()


def test_a_merge_under_way_is_left_alone(clone, remote):
    server = clone("server")
    server.git("switch", "--create", "idea")
    server.kb.memory.remember("Unfinished thoughts.")
    server.commit()
    server.git("switch", "main")
    server.git("merge", "--no-ff", "--no-commit", "idea")
    assert "merge is under way" in server.pusher.push().error
    assert "Unfinished" not in pushed(remote)


def test_ignored_records_are_reported(clone):
    server = clone("server")
    server.write(".gitignore", ".knowledge/\n")
    server.kb.memory.remember("Deploys run on Tuesdays.")
    assert "Git ignores .knowledge/memory/" in server.pusher.push().error


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--push=main", "Give --http"),
        ("--http --remote=origin", "go with --push"),
        ("--http --push=other", "not on the branch"),
        ("--http --push=main --remote=../remote.git", "no remote"),
    ],
)
def test_wrong_options_are_refused(repo, remote, options, message):
    done = repo.run("serve", *options.split(), timeout=60)
    assert done.returncode == 2 and message in done.stderr


def test_a_write_that_waits_while_its_project_moves_is_pushed(repo, remote, clone):
    repo.write("apps/web/knowledge.json", "{}")
    share(repo)
    server = clone("server")
    with cdp_index.open(server.path, project="web") as web:
        atom = web.memory.remember("Checkout retries three times.")
    repo.git("mv", "apps/web", "apps/site")
    share(repo)

    settle(server)
    assert "three times" in pushed(remote)
    server.kb.forget(atom.id)
    settle(server)
    assert "three times" not in pushed(remote)
