"""Each page's examples run, in order, on a copy of the example shop."""

import io
import json
import os
import re
import shlex
import shutil
import sysconfig
from contextlib import ExitStack

import click
import msgspec
import pytest
from docs.pages import (
    PAGES,
    ROOT,
    TUTORIAL,
    Command,
    Program,
    blocks,
    commands,
    examples,
    masked,
    prose,
)
from docs.scenes import BETWEEN, SCENES, Shop

import cdp_index
from cdp_index.interfaces.cli.app import root, run
from cdp_index.interfaces.cli.frame import Invocation
from cdp_index.knowledge.memory.events import MemoryEvent
from cdp_index.store.repo.settings import read_settings

# These are parsed, and not run.
NOT_RUN = {
    r"(serve|view)\b": "It runs until it is stopped.",
    r"publish d1\b": "It needs Cloudflare.",
}
# Printed phrases that start with the name of a command.
NOT_COMMANDS = {"code is off"}
# JSON that is a part of knowledge.json, by its first key, and where it goes.
PARTS = {
    "checks": lambda part: {"collections": {"notes": {"path": "notes"} | part}},
    "exports": lambda part: {"sources": {"posthog": {"project_id": 1, "custom": part}}},
}


def parse(words):
    """Read `words` as the command line would, and run nothing."""
    command, context = root, None
    while True:
        context = command.make_context(command.name, list(words), context, obj=Invocation())
        if not isinstance(command, click.Group):
            return
        _, command, words = command.resolve_command(
            context, [*context._protected_args, *context.args]
        )


def check(example, placeholders, capsys):
    line = shlex.join(example.words)
    if any(re.match(rule, line) for rule in NOT_RUN):
        parse(example.words)
        return
    words = example.words
    for placeholder, real in placeholders.items():
        words = [real + w[len(placeholder) :] if w.startswith(placeholder) else w for w in words]
    status = run(words)
    printed = "".join(capsys.readouterr())
    shows_a_finding = any(": error: " in each for each in example.shown)

    assert status == int(shows_a_finding), f"cdp-index {line}\n{printed}"
    for shown in example.shown:
        assert masked(shown) in masked(printed), f"cdp-index {line}\n{printed}"


@pytest.fixture
def shop(repo, monkeypatch):
    example, skipped = ROOT / "examples" / "parcel-shop", shutil.ignore_patterns(".cdp-index")
    shutil.copytree(example, repo.path, ignore=skipped, dirs_exist_ok=True)
    repo.commit()
    monkeypatch.chdir(repo.path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.delenv("CODEX_HOME", raising=False)
    # The reader answers yes.
    monkeypatch.setattr(Invocation, "confirm", lambda *_, **__: None)
    with cdp_index.open(repo.path) as kb, ExitStack() as stack:
        yield Shop(repo, kb, stack, monkeypatch)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page) and page != TUTORIAL])
def test_the_examples_run(page, shop, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"Add a CSV export")))
    placeholders = {}
    for scene in SCENES.get(page, []):
        placeholders |= scene(shop) or {}
    for example in examples(page):
        if isinstance(example, Program):
            exec(compile(example.source, page, "exec"), {"kb": shop.kb})
            capsys.readouterr()
        else:
            if by_hand := BETWEEN.get((page, example.words[0])):
                by_hand(shop)
            check(example, placeholders, capsys)


@pytest.mark.parametrize(
    "broken",
    [
        Command(["serve", "--htp"], []),
        Command(["publish", "d1", "--audience", "everyone"], []),
        Command(["memory", "lst"], []),
        Command(["show", "docs/nothing.md"], []),
        Command(["remember", "Parcels are weighed."], ["0123456789abcdef  disputed"]),
    ],
)
def test_a_broken_example_fails(shop, capsys, broken):
    with pytest.raises((AssertionError, click.UsageError)):
        check(broken, {}, capsys)


def test_commands_are_found_wherever_a_shell_would_run_them():
    script = """cd x && run -- cdp-index status --all && git push  # it's cdp-index at work
    cdp-index sql "SELECT
    1" > rows
    eval "$(cdp-index completion bash)"
    """

    assert list(commands(script)) == [
        ["status", "--all"], ["sql", "SELECT\n    1"], ["completion", "bash"],
    ]  # fmt: skip


def test_commands_and_flags_named_in_prose_exist():
    unknown = []
    for page in PAGES:
        for span in re.findall(r"`([^`]+)`", prose(page)):
            if span in NOT_COMMANDS:
                continue
            words, command = span.removeprefix("cdp-index ").split(), root
            while words and isinstance(command, click.Group) and words[0].isalnum():
                if not (inner := command.get_command(None, words[0])):
                    break
                command, words = inner, words[1:]
            if command is root and not span.startswith("cdp-index "):
                continue
            known = {flag for each in command.params for flag in each.opts + each.secondary_opts}
            flags = set(re.findall(r"--[a-z][a-z0-9-]*", " ".join(words))) - {"--help"}
            is_verb = isinstance(command, click.Group) and words and words[0].islower()
            if flags - known or (is_verb and words[0].isalpha()):
                unknown.append((page, span))

    assert unknown == []


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(text, id=page)
        for page in PAGES
        for language, text in blocks(page)
        if language == "json"
    ],
)
def test_json_examples_are_valid(text, tmp_path, request):
    given = json.loads(text if text.lstrip().startswith("{") else f"{{{text}}}")
    match next(iter(given)):
        case "mcpServers":
            parse(given["mcpServers"]["cdp-index"]["args"])
        case "text":
            request.getfixturevalue("kb").memory.import_([text])
        case "op":
            event = msgspec.json.decode(text, type=MemoryEvent)
            assert json.loads(msgspec.json.encode(event)) == given
        case key:
            file = tmp_path / "knowledge.json"
            file.write_text(json.dumps(PARTS.get(key, dict)(given)), "utf-8")
            read_settings(file, file.name)


def test_the_front_page_lists_every_page():
    listed = {
        f"docs/{path}" for path in re.findall(r"\((\w[\w/-]*\.md)\)", prose("docs/README.md"))
    }

    assert listed == set(PAGES) - {"README.md", "docs/README.md"}
