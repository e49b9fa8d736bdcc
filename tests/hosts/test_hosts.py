"""What reaches the model in each real host. `make hosts` runs these, and `make test` does not."""

from typing import NamedTuple

import pytest

from hosts.programs import PROGRAMS
from hosts.project import CONSTRAINT, HANDOFF, NOTE, PASSAGE, RULE, Project


class Sessions(NamedTuple):
    """The model's requests in three sessions, run in this order after one handoff."""

    failed: list[str]
    working: list[str]
    later: list[str]


@pytest.fixture(scope="module", params=PROGRAMS)
def sessions(request, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp(request.param), request.param, request.param)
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


def test_the_rules_in_agents_md_still_load(sessions):
    assert RULE in sessions.working[0]
