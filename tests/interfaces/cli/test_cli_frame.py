import json
import os
import subprocess
import sys

import click
import pytest

import cdp_index
from cdp_index.interfaces.cli import app, frame
from cdp_index.interfaces.cli.commands import SECTIONS

PROGRAM = [sys.executable, "-m", "cdp_index"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX terminals and signals")


def at_terminal(repo, *arguments, typed=b"", **environment):
    import pty

    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = os.environ | {"TERM": "xterm"} | environment
    with subprocess.Popen([*PROGRAM, *arguments], cwd=repo.path, env=env, **streams) as process:
        os.close(theirs)
        os.write(ours, typed)
        screen = b""
        try:
            while chunk := os.read(ours, 4096):
                screen += chunk
        except OSError:
            pass  # How Linux says that the other end closed.
    os.close(ours)
    return process.returncode, screen.decode()


def test_help_lists_every_command_by_section_with_search_first(repo):
    text = repo.run("--help").stdout
    names = [name for section in SECTIONS.values() for name in section]
    places = [text.index(f"\n  {name} ") for name in names]

    assert names[0] == "search"
    assert places == sorted(places)
    assert all(f"\n{heading}:\n" in text for heading in SECTIONS)
    assert repo.run().stdout == text


def test_version(repo):
    assert repo.run("--version").stdout == f"cdp-index {cdp_index.__version__}\n"


@pytest.mark.parametrize("place", range(3))
def test_common_options_work_anywhere_in_a_nested_group(place, tmp_path):
    @frame.group()
    def outer():
        pass

    @outer.group()
    def inner():
        pass

    @inner.command(reads=True)
    def leaf(run):
        return run.json, run.project, run.directory, run.audience

    line = ["inner", "leaf"]
    line[place:place] = ["--json", "--project", "web", "-C", str(tmp_path), "--audience", "public"]

    seen = outer.main(line, standalone_mode=False, obj=frame.Invocation())
    assert seen == (True, "web", tmp_path, "public")


def test_every_command_is_built_on_the_frame():
    context = click.Context(app.root)
    for name in app.root.list_commands(context):
        command = app.root.get_command(context, name)
        assert isinstance(command, frame.Command | frame.Group)
        assert command.name == name


@pytest.mark.parametrize(
    ("line", "status", "code", "words"),
    [
        ("--json serach x", 2, "usage", "'search'"),
        ("search --json", 2, "usage", "QUERY"),
        ("search x --limit many --json", 2, "usage", "--limit"),
        ("search --json x --limit", 2, "usage", "--limit"),
        ("search --cfg --json", 2, "usage", "after a lone --"),
        ("search x --project nope --json", 2, "usage", "root"),
        ("--all search x --project root --json", 2, "usage", "not both"),
        ("--json --audience public sql x", 2, "usage", "does not apply"),
        ("-C missing status --json", 2, "usage", "missing"),
        ("serve --tools nope --json", 2, "usage", "default"),
        ("show nope.md --json", 1, "not_found", "nope.md"),
    ],
)
def test_a_failure_is_one_json_object(repo, line, status, code, words):
    done = repo.run(*line.split())
    error = json.loads(done.stdout)["error"]

    assert (done.returncode, error["code"], done.stderr) == (status, code, "")
    assert words in error["message"] + error["hint"]


def test_a_failure_for_people_goes_to_stderr(repo):
    repo.write("knowledge.json", '{\n"titel": "x"}')
    done = repo.run("status")

    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: knowledge.json:2:")
    assert "hint: Did you mean `title`?" in done.stderr


@pytest.mark.parametrize(
    "line",
    [
        ["search", "zebra"],
        ["search", "zebra", "--json"],
        ["show", "a.md"],
        ["sql", "SELECT title, body FROM knowledge_items"],
        ["sql", "SELECT title, body FROM knowledge_items", "--csv"],
    ],
)
def test_control_characters_never_reach_the_terminal(repo, line):
    repo.write("a.md", "# Title \x1b[2J\n\nzebra \x1b]0;hello\x07 \x9b31m \u202e\n")
    done = repo.run(*line)

    assert "zebra" in done.stdout
    assert not set("\x1b\x07\x9b\u202e") & set(done.stdout + done.stderr)


def test_a_terminal_that_is_not_utf8_still_gets_an_answer(repo):
    repo.write("a.md", "zebra 数据库\n")
    env = os.environ | {"PYTHONIOENCODING": "ascii"}

    assert "zebra \\u6570" in repo.run("search", "zebra", env=env).stdout
    assert "数据库" in repo.run("search", "zebra", "--json", env=env).stdout


@posix
def test_an_argument_that_is_not_utf8_is_refused(repo):
    done = repo.run("search", b"caf\xe9", "--json")

    assert done.returncode == 2
    assert "not valid text" in json.loads(done.stdout)["error"]["message"]


@posix
@pytest.mark.parametrize("line", [["schema"], ["schema", "--json"], ["show", "a.md"]])
def test_a_closed_pipe_is_quiet(repo, line):
    repo.write("a.md", "zebra\n" * 20_000)
    reader, writer = os.pipe()
    os.close(reader)
    done = repo.run(*line, capture_output=False, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)

    assert (done.returncode, done.stderr) == (1, "")


@posix
def test_colour_needs_a_terminal_and_obeys_no_color(repo):
    repo.write("a.md", "A zebra crossing.\n")

    assert "A \x1b[1;33mzebra\x1b[0m crossing" in at_terminal(repo, "search", "zebra")[1]
    assert "\x1b" not in at_terminal(repo, "search", "zebra", NO_COLOR="1")[1]
    assert "\x1b" not in repo.run("search", "zebra").stdout


@posix
def test_progress_is_drawn_only_at_a_terminal(repo):
    repo.write("a.md", "zebra\n")

    assert "━" in at_terminal(repo, "build", "--no-embed")[1]
    assert repo.run("build", "--no-embed", "--full").stderr == ""


@posix
@pytest.mark.parametrize(
    ("typed", "status", "words"),
    [(b"y\n", 0, "Restored"), (b"\n", 1, "Cancelled"), (b"\x04", 130, "Interrupted")],
)
def test_destruction_asks_first(repo, tmp_path, typed, status, words):
    repo.run("backup", str(tmp_path / "copy"))
    exited, screen = at_terminal(repo, "restore", str(tmp_path / "copy"), typed=typed)

    assert exited == status
    assert "[y/N]" in screen
    assert words in screen


@posix
def test_ctrl_c_ends_without_a_traceback(repo):
    import signal

    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    # Sent from inside, once the query is running, so that it cannot arrive too early.
    script = (
        "import os, threading, cdp_index.api, cdp_index.interfaces.cli.app;"
        f"threading.Timer(0.5, os.kill, (os.getpid(), {signal.SIGINT:d})).start();"
        "cdp_index.interfaces.cli.main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "sql", endless],
        cwd=repo.path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )

    assert done.returncode == 130
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("words", "offered"), [("sea", "search"), ("search x --mo", "--mode"), ("build --f", "--full")]
)
def test_completion(repo, words, offered):
    request = {
        "_CDP_INDEX_COMPLETE": "bash_complete",
        "COMP_WORDS": f"cdp-index {words}",
        "COMP_CWORD": str(len(words.split())),
    }

    assert repo.run(env=os.environ | request).stdout == f"plain,{offered}\n"


def test_the_completion_script_calls_back(repo):
    assert "_CDP_INDEX_COMPLETE=zsh_complete cdp-index" in repo.run("completion", "zsh").stdout


def imported(repo, *arguments):
    line = [sys.executable, "-X", "importtime", *arguments]
    done = subprocess.run(line, cwd=repo.path, capture_output=True, text=True, check=True)
    return {row.split("|")[-1].strip().split(".")[0] for row in done.stderr.splitlines()}


def test_a_lexical_search_imports_nothing_heavy(repo):
    repo.write("a.md", "zebra\n")
    repo.run("build", "--no-embed")
    names = imported(repo, "-m", "cdp_index", "search", "zebra", "--mode", "lexical")
    heavy = {"numpy", "onnxruntime", "faiss", "tokenizers", "huggingface_hub", "rich", "mcp"}

    assert "apsw" in names
    assert not names & (heavy | {"pydantic", "asyncio", "jinja2", "httpx2"})


def test_the_entry_point_imports_no_library(repo):
    assert not imported(repo, "-c", "import cdp_index.interfaces.cli") & {"click", "msgspec"}
