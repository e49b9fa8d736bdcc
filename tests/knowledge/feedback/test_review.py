import json
from pathlib import Path

import pytest
from loopback.typeform import response, trust

import cdp_index


def texts(repo, audience):
    with cdp_index.open(repo.path, audience=audience) as kb:
        return [item.text for item in kb.feedback.list().items]


def reasons(kb):
    return [each.reasons for each in kb.feedback.waiting()]


def test_a_review_lasts_until_the_wording_changes(repo, kb, typeform):
    typeform.add(response("r1", text="Great"))
    kb.ingest.typeform()
    assert texts(repo, "public") == []
    read = kb.feedback.preview("r1")
    kb.feedback.review(read)
    kb.ingest.typeform(reconcile=True)
    assert texts(repo, "public") == ["Great"]
    typeform.add(response("r1", text="Awful"))
    kb.ingest.typeform()
    assert (texts(repo, "public"), reasons(kb)) == ([], [["edited"]])
    with pytest.raises(cdp_index.RefusedError, match="changed"):
        kb.feedback.review(read)


def test_a_withheld_response_is_released_with_its_triage(repo, kb, typeform):
    typeform.configure(repo, review=True)
    typeform.add(response("r1", text="Held back"))
    kb.ingest.typeform()
    kb.feedback.triage("r1", status="planned", note="Soon")
    assert (texts(repo, "internal"), reasons(kb)) == ([], [["withheld"]])
    read = kb.feedback.preview("r1")
    item = kb.feedback.review(read, "internal")
    assert (read.notes, item.triage, item.note) == (["Soon"], "planned", "Soon")
    repo.commit()
    kb.ingest.typeform(reconcile=True)
    assert repo.git("status", "--porcelain") == ""
    assert (texts(repo, "internal"), texts(repo, "public"), reasons(kb)) == (["Held back"], [], [])


@pytest.mark.parametrize("review", [False, True])
def test_a_sync_in_one_clone_is_reviewed_in_another(
    repo, kb, typeform, tmp_path, monkeypatch, review
):
    typeform.configure(repo, review=review)
    upload = typeform.upload("r1", b"<script>", "my-own-name.html", "text/html")
    typeform.add(response("r1", text="See this", upload=upload))
    kb.ingest.typeform()
    repo.commit()
    clone = repo.clone(tmp_path / "clone")
    trust(clone.path)
    with cdp_index.open(clone.path) as other:
        assert reasons(other) == [["withheld" if review else "attachment"]]
        with monkeypatch.context() as patch, pytest.raises(cdp_index.CdpIndexError, match="TOKEN"):
            patch.delenv("TYPEFORM_ACCESS_TOKEN")
            other.feedback.preview("r1", attachments=True)
        read = other.feedback.preview("r1", attachments=True)
        assert Path(read.attachments[0].path).read_bytes() == b"<script>"
        assert clone.git("status", "--porcelain") == ""
        [file] = other.feedback.review(read).attachments
        assert file.path == f"assets/typeform-feedback/{read.id}-{file.sha256[:12]}.bin"
        assert (clone.path / file.path).read_bytes() == b"<script>"
        other.ingest.typeform(reconcile=True)
        assert (texts(clone, "public"), reasons(other)) == (["See this"], [])


def test_an_attachment_never_follows_a_link_out_of_the_repository(repo, kb, typeform, tmp_path):
    typeform.add(response("r1", text="See", upload=typeform.upload("r1", b"png")))
    kb.ingest.typeform()
    (outside := tmp_path / "outside").mkdir()
    (repo.path / "assets").symlink_to(outside)
    with pytest.raises(cdp_index.RefusedError, match="link"):
        kb.feedback.review(kb.feedback.preview("r1", attachments=True))
    assert (list(outside.iterdir()), texts(repo, "public")) == ([], [])


def test_the_command_shows_the_text_and_needs_consent(repo, kb, typeform):
    typeform.add(response("r1", text="Great"))
    kb.ingest.typeform()
    refused = repo.run("feedback", "review", "r1", input="")
    assert (refused.returncode, "Great" in refused.stderr, texts(repo, "public")) == (1, True, [])
    done = repo.run("feedback", "review", "r1", "--yes", "--json")
    assert json.loads(done.stdout)["items"][0]["visibility"] == "public"
