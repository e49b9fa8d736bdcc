import os
import subprocess
import sys
from pathlib import Path

import pytest

import cdp_index

MODEL = "Xenova/all-MiniLM-L6-v2"
# Read before any test moves HOME.
HUB_CACHE = os.environ.get("HF_HUB_CACHE") or str(
    Path(os.environ.get("HF_HOME") or Path.home() / ".cache" / "huggingface") / "hub"
)
FETCH = f"from cdp_index.providers.onnx import OnnxEmbedder; OnnxEmbedder({MODEL!r}).fetch()"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"CI allows no skipped test: {report.longrepr}"
    return report


class Repo:
    """A folder with real git in it."""

    def __init__(self, path, *, git=True):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        if git:
            self.git("init", "--initial-branch=main")

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def commit(self, message="Change"):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)

    def on_two_branches(self, theirs, ours):
        """Act on a branch and then on main, from one starting point, and merge."""
        self.commit()
        self.git("switch", "--create", "side")
        theirs()
        self.commit()
        self.git("switch", "main")
        ours()
        self.commit()
        self.git("merge", "--no-edit", "side")

    def clone(self, path):
        self.git("clone", ".", str(path))
        return Repo(path, git=False)

    def worktree(self, path):
        self.git("worktree", "add", str(path))
        return Repo(path, git=False)

    def run(self, *arguments, **options):
        """Run the command line in a process of its own."""
        options = {"cwd": self.path, "capture_output": True, "encoding": "utf-8"} | options
        return subprocess.run([sys.executable, "-m", "cdp_index", *arguments], **options)


@pytest.fixture(scope="session")
def fetch_failure():
    done = subprocess.run([sys.executable, "-c", FETCH], capture_output=True, text=True)
    return done.stderr.strip().splitlines()[-1] if done.returncode else None


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Give each test an empty home folder, with no model and no network to fetch one."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(("GIT_", "XDG_", "CDP_INDEX_")) or name in ("NO_COLOR", "FORCE_COLOR"):
            monkeypatch.delenv(name)
    # `doctor` reads the hosts' own settings, wherever these put them.
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("HF_HUB_CACHE", str(home / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    (home / ".gitconfig").write_text("[user]\nname = tester\nemail = tester@example.com\n")
    return home


@pytest.fixture
def model(fetch_failure, home, monkeypatch):
    """Make the real embedding model available."""
    if fetch_failure:
        pytest.skip(f"{MODEL} could not be fetched: {fetch_failure}")
    monkeypatch.setenv("HF_HUB_CACHE", HUB_CACHE)
    return MODEL


@pytest.fixture
def make_repo(tmp_path):
    return lambda name, git=True: Repo(tmp_path / name, git=git)


@pytest.fixture
def repo(make_repo):
    return make_repo("repo")


@pytest.fixture
def kb(repo):
    with cdp_index.open(repo.path) as kb:
        yield kb


@pytest.fixture
def typeform(repo, monkeypatch):
    """A loopback Typeform that `repo` is configured for and trusts, with its token set."""
    from loopback.typeform import TOKEN, Typeform

    monkeypatch.setenv("TYPEFORM_ACCESS_TOKEN", TOKEN)
    monkeypatch.setattr("cdp_index.providers.http.Service.backoff", 0.001)
    with Typeform() as server:
        server.configure(repo)
        yield server


@pytest.fixture(scope="session")
def d1_runtime():
    from loopback.d1 import D1, missing

    if reason := missing():
        pytest.skip(reason)
    with D1() as runtime:
        yield runtime


@pytest.fixture
def d1(d1_runtime, monkeypatch):
    """A loopback Cloudflare D1 with empty databases and its token set. See its `configure`."""
    from loopback.d1 import TOKEN

    monkeypatch.setenv("CLOUDFLARE_API_TOKEN", TOKEN)
    monkeypatch.setattr("cdp_index.providers.http.Service.backoff", 0.001)
    d1_runtime.reset()
    return d1_runtime
