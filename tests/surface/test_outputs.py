"""Run each command with `--json`, to hold `outputs.py` to what is really printed."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import msgspec
import pytest
from loopback.models import KEY, KEY_VARIABLE, Models
from loopback.typeform import response
from surface.outputs import FAILURE, OUTPUTS
from surface.parts import every_command

from cdp_index.agents.work.candidates import propose
from cdp_index.agents.work.journal import open_journal
from cdp_index.interfaces.cli.app import run
from cdp_index.interfaces.encoding import to_json
from cdp_index.store.repo.root import find_repository

SERVERS = [row for row in OUTPUTS if row[0] in ("serve --http", "view")]
HOSTED = [row for row in OUTPUTS if row[0].startswith("publish d1")]

FILES = {
    "net.py": "def listen():\n    return 8080\n",
    "notes/dune.md": "---\nyear: 1965\n---\n# Dune\n\nDune is a novel.\n",
    "guides/start.md": "---\ntitle: Start\n---\n# Start\n",
    "atoms.ndjson": '{"text": "The API listens on port 9090."}\n'
    '{"text": "Replies are compressed.", "tags": ["api"]}\n',
    "metrics.csv": "metric,date,value\npageviews,2026-03-01,412\n",
    "batch.json": '{"entities": [{"name": "Mailer"}]}',
    "graph.jsonl": '{"type": "entity", "name": "Postman", "entityType": "entity"}\n',
    ".katalyst/config.yaml": "{}\n",
    ".agents/skills/greet/SKILL.md": "---\nname: greet\ndescription: Says hello.\n---\nRun it.\n",
    ".agents/skills/greet/scripts/greet.py": "print('hello')\n",
}
NOTHING = {
    "statements": [], "atoms": [], "entities": [], "relationships": [],
    "keep": "", "quote": "", "reason": "It is not clear.", "verdict": "unsure",
}  # fmt: skip


def nothing_found(body):
    fields = body["response_format"]["json_schema"]["schema"]["properties"]
    return {name: NOTHING[name] for name in fields}


def words(command, arguments):
    return [*re.sub(r"\(.*\)", "", command).split(), *shlex.split(arguments), "--json"]


def as_type(result):
    if not isinstance(result, dict):
        return result
    return msgspec.defstruct("Printed", [(name, as_type(kind)) for name, kind in result.items()])


def fits(printed, result):
    """Say whether `printed` has the fields of `result`, no more and no fewer."""
    read = msgspec.convert(printed, as_type(result), dec_hook=lambda _, text: Path(text))
    return json.loads(to_json(read)) == printed


@pytest.fixture
def shop(repo, typeform, make_repo, home, monkeypatch):
    for name, text in FILES.items():
        repo.write(name, text)
    settings = json.loads((repo.path / "knowledge.json").read_text())
    repo.write(
        "knowledge.json", json.dumps(settings | {"collections": {"notes": {"path": "notes"}}})
    )
    typeform.add(response("r1", rating=2, text="The export is slow."))
    make_repo("peer")
    said = {"type": "user", "cwd": str(repo.path), "message": {"content": "Paint the lighthouse."}}
    log = home / ".claude" / "projects" / re.sub(r"\W|_", "-", str(repo.path)) / "s-1.jsonl"
    log.parent.mkdir(parents=True)
    log.write_text(json.dumps(said | {"sessionId": "s-1"}) + "\n")
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    monkeypatch.delenv("CODEX_HOME", raising=False)
    with open_journal(find_repository(repo.path)) as journal:
        for text in ("Builds are cached.", "Logs are kept."):
            propose(journal, "commit", text, [])
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    monkeypatch.chdir(repo.path)
    with Models() as models:
        for section in ("ai", "embedding"):
            models.configure(repo, section=section, trust=False)
        models.replies = nothing_found
        repo.commit()
        yield repo


def test_every_command_has_an_example():
    commands = {name for name, each in every_command() if not isinstance(each, click.Group)}
    listed = {re.split(r" --| \(", command)[0] for command, _, _ in OUTPUTS}

    # What a hook prints is its host's format.
    assert listed == commands - {"hook"}


def test_each_command_prints_what_is_promised(shop, capsys):
    printed = {}
    for command, arguments, result in (row for row in OUTPUTS if row not in SERVERS + HOSTED):
        run(words(command, arguments.format(**printed)))
        answer = printed[command.replace(" ", "_")] = json.loads(capsys.readouterr().out)

        assert list(answer) != ["error"], (command, answer)
        assert fits(answer, result), (command, answer)


@pytest.mark.parametrize(("command", "arguments", "result"), SERVERS)
def test_a_server_prints_its_address(repo, command, arguments, result):
    line = [sys.executable, "-m", "cdp_index", *words(command, arguments)]
    with subprocess.Popen(line, cwd=repo.path, stdout=subprocess.PIPE) as server:
        first = server.stdout.readline()
        server.kill()

    assert fits(json.loads(first), result)


@pytest.mark.parametrize(("command", "arguments", "result"), HOSTED)
def test_a_hosted_copy_prints_what_is_promised(repo, d1, command, arguments, result):
    d1.configure(repo)

    assert fits(json.loads(repo.run(*words(command, arguments)).stdout), result)


def test_a_failure_prints_what_is_promised(repo):
    assert fits(json.loads(repo.run("show", "nothing", "--json").stdout), FAILURE)


def test_an_extra_or_a_missing_field_does_not_fit():
    assert not fits({"url": "a", "port": 1}, {"url": str})
    with pytest.raises(msgspec.ValidationError):
        fits({}, {"url": str})
