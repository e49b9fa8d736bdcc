import pytest
from loopback.typeform import response, trust

import cdp_index
from cdp_index.knowledge.feedback import sanitize
from cdp_index.store.records.redaction import redact

SAID = "Export fails for Blue  Heron, and blue heron's staff"
MASKED = "Export fails for [masked], and [masked]'s staff"


def published(repo):
    with cdp_index.open(repo.path, audience="public") as kb:
        return [item.text for item in kb.feedback.list().items]


@pytest.mark.parametrize("review", [False, True])
def test_a_mask_outlasts_syncs_in_any_clone(repo, kb, typeform, tmp_path, review):
    typeform.configure(repo, review=review)
    typeform.add(response("r1", text=SAID))
    kb.ingest.typeform()
    if review:
        kb.feedback.triage("r1", note="Ask Blue Heron", tags=["blue heron"])
    kb.feedback.review(kb.feedback.preview("r1", mask="blue heron"))
    repo.commit()
    assert "heron" not in repo.git("log", "-p").lower()
    assert kb.feedback.search("heron", mode="lexical").items == []
    clone = repo.clone(tmp_path / "clone")
    trust(clone.path)
    with cdp_index.open(clone.path) as other:
        other.ingest.typeform(reconcile=True)
        typeform.add(response("r1", text="Blue Heron has left"))
        assert "masked wording is kept" in str(other.ingest.typeform(reconcile=True))
    assert (published(clone), clone.git("status", "--porcelain")) == ([MASKED], "")


def test_the_command_masks_and_refuses_a_phrase_that_is_not_there(repo, kb, typeform):
    typeform.add(response("r1", text=SAID))
    kb.ingest.typeform()
    kb.feedback.triage("r1", note="Ask Blue Heron")
    for phrase in "Blue Hero", " ":
        refused = repo.run("feedback", "review", "r1", "--mask", phrase, "--yes")
        assert ("does not hold" in refused.stderr, published(repo)) == (True, [])
    arguments = "--mask", "Blue Heron", "--visibility", "internal", "--yes"
    assert repo.run("feedback", "review", "r1", *arguments).returncode == 0
    item = kb.feedback.show("r1")
    assert (item.text, item.note) == (MASKED, "Ask [masked]")


def test_new_rules_leave_a_reviewed_wording_and_its_approval(repo, kb, typeform, monkeypatch):
    for token in "r1", "r2":
        typeform.add(response(token, text="Since 2.4.1.0 it fails. Regards, Ann Lee"))
    with monkeypatch.context() as old:
        old.setattr(sanitize, "redact", lambda text, *_, **__: text.replace("2.4.1.0", "[ip]"))
        kb.ingest.typeform()
    kb.feedback.review(kb.feedback.preview("r1"))

    assert "keeps its reviewed wording" in str(kb.ingest.typeform(reconcile=True))
    assert published(repo) == ["Since [ip] it fails. Regards, Ann Lee"]
    assert kb.feedback.show("r2").text == "Since 2.4.1.0 it fails. Regards, [name]"


@pytest.mark.parametrize("version", ["2.4.1.0", "9.1.40.14", "131.0.0.0", "10.12.34.5678"])
def test_a_version_is_no_address_or_phone(version):
    text = f"On my phone {version} fails, and I cannot connect from "

    assert redact(f"{text}5.9.1.2") == f"{text}[ip]"
