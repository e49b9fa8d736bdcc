"""What reaches the model in each real host. `make hosts` runs these, and `make test` does not."""

from typing import NamedTuple

import pytest
from hosts.model import Call
from hosts.programs import FILE, PROGRAMS
from hosts.project import CONSTRAINT, HANDOFF, NOTE, PASSAGE, RULE, Project


class Sessions(NamedTuple):
    """The model's requests in three sessions, run in this order after one handoff."""

    failed: list[str]
    working: list[str]
    later: list[str]


@pytest.fixture(scope="module", params=PROGRAMS)
def sessions(request, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp(request.param), request.param)
    search = project.program.call("search", until=PASSAGE, query="bicycles")
    return Sessions(
        project.session(refuses=True),
        project.session(project.program.touch, search),
        project.session(),
    )


def test_the_first_request_has_the_start_pack(sessions):
    assert [CONSTRAINT in turns[0] for turns in sessions] == [True, True, True]


def test_the_first_request_has_the_handoff(sessions):
    assert HANDOFF in sessions.failed[0]


def test_a_handoff_outlasts_a_failed_session(sessions):
    assert HANDOFF in sessions.working[0]


def test_a_handoff_is_spent_by_a_good_session(sessions):
    assert HANDOFF not in sessions.later[0]


def test_touching_a_file_brings_its_notes(sessions):
    before, after, *_ = sessions.working
    assert after.count(NOTE) == before.count(NOTE) + 1


def test_a_tool_call_brings_its_result(sessions):
    assert PASSAGE not in sessions.working[1]
    assert PASSAGE in sessions.working[-1]


def test_the_teams_own_rules_still_load(sessions):
    assert RULE in sessions.working[0]


@pytest.mark.parametrize("host", ["claude-code", "codex", "gemini"])
def test_connecting_for_the_user_works_in_a_subfolder(tmp_path, host):
    project = Project(tmp_path, host, host, "--user")
    search = project.program.call("search", until=PASSAGE, query="bicycles")
    first, *_, last = project.session(search, folder="src")
    assert CONSTRAINT in first
    assert HANDOFF in first
    assert PASSAGE not in first
    assert PASSAGE in last


def test_copilot_gets_the_context_of_claude_codes_hooks(tmp_path):
    first, *_ = Project(tmp_path, "copilot", "claude-code").session()
    assert CONSTRAINT in first
    assert HANDOFF in first


def test_codex_can_call_a_tool_at_once(tmp_path):
    project = Project(tmp_path, "codex")
    _, second = project.session(project.program.call("search", query="bicycles"))
    assert PASSAGE in second


@pytest.mark.parametrize(("fare", "passes"), [(5, True), (6, False)])
def test_codex_proposes_a_fix_only_if_the_test_then_passes(tmp_path, fare, passes):
    project = Project(tmp_path, "codex")
    test = Call("exec_command", {"cmd": f"make test FARE={fare}", "yield_time_ms": 30_000})
    turns = project.session(test, project.program.touch, test)
    assert turns[-1].count("exited with code 2") == (1 if passes else 2)
    assert (FILE in project.run("cdp-index", "work", "candidates", "--json")) == passes
