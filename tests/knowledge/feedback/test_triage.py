import pytest
from loopback.typeform import response

import cdp_index


def test_triage_survives_an_edit_and_an_empty_value_clears(kb, typeform):
    typeform.add(response("r1", area="Export", text="Slow"), response("r2", text="Fine"))
    kb.ingest.typeform()
    kb.feedback.triage("r1", status="Planned", type="Bug", note="See Q3", tags=["#Speed"])
    kb.feedback.triage("r1", area="")
    typeform.add(response("r1", area="Export", text="Very slow"))
    kb.ingest.typeform()
    [item] = kb.feedback.list(triage="planned", type="bug").items
    assert (item.text, item.area, item.note, item.tags) == ("Very slow", None, "See Q3", ["speed"])


@pytest.mark.parametrize(
    ("ids", "changes", "error"),
    [
        ("r1", {}, cdp_index.UsageError),
        ("r1", {"status": "maybe"}, cdp_index.UsageError),
        ("r1", {"note": "Write to respondent7@gmail.com"}, cdp_index.SensitiveError),
        (["r1", "missing"], {"status": "done"}, cdp_index.NotFoundError),
    ],
)
def test_a_refused_triage_writes_nothing(repo, kb, typeform, ids, changes, error):
    typeform.add(response("r1", text="Slow"))
    kb.ingest.typeform()
    with pytest.raises(error):
        kb.feedback.triage(ids, **changes)
    assert not (repo.path / ".knowledge/triage").exists()


def test_no_tracked_event_names_a_private_response(repo, kb, typeform):
    typeform.configure(repo, visibility="private")
    typeform.add(response("r1", text="Slow"))
    kb.ingest.typeform()
    repo.commit()
    assert kb.feedback.triage("r1", status="done")[0].triage == "done"
    with pytest.raises(cdp_index.RefusedError):
        kb.feedback.preview("r1")
    assert kb.forget("r1").complete
    assert repo.git("status", "--porcelain") == ""
