"""A source that is not Typeform, and has no service to ask."""

import pytest
from msgspec.structs import replace

from cdp_index.errors import NotFoundError
from cdp_index.knowledge.feedback.intake import Intake
from cdp_index.knowledge.feedback.raw import raw_store
from cdp_index.knowledge.feedback.submissions import Form, Question, Reply, Submission
from cdp_index.store.index.runs import Synced


@pytest.fixture
def row(kb):
    why, email = Question("why", "Why?"), Question("email", "Email")
    submission = Submission(
        form=Form("table", "survey", (why, email)),
        external_id="row1",
        origin="file",
        submitted_at="2026-02-03T00:00:00.000000Z",
        replies=(Reply(why, "text", "Slow export"), Reply(email, "email", "ada@example.com")),
    )
    project = kb._access.projects().root
    rules = replace(project.settings.sources.typeform, review=True)
    synced = Synced(provider="table", source="survey", project=project.slug, mode="file")
    with raw_store(kb._access.index.repo) as raw:
        intake = Intake(kb._access, project, rules, raw, synced)
        intake.add([submission])
        intake.commit()
    return kb.feedback.waiting()[0].id


def test_its_response_is_reviewed_and_forgotten_by_address(kb, row):
    assert kb.feedback.review(kb.feedback.preview("row1")).text == "Slow export"

    done = kb.forget_email("ada@example.com")

    assert (done.responses, done.complete, kb.feedback.list().total) == ([row], True, 0)


def test_typeform_is_not_asked_for_its_missing_originals(kb, row):
    with raw_store(kb._access.index.repo) as raw:
        raw.erase([row])

    with pytest.raises(NotFoundError, match="from a file elsewhere could not be searched"):
        kb.forget_email("ada@example.com")
