import json

import pytest
from loopback.typeform import response, trust

import cdp_index

SNAPSHOT = ".knowledge/feedback/responses.ndjson"
EMAIL = "qzxmail@example.org"


def holding(folder, marker=b"qzx"):
    files = (file for file in folder.rglob("*") if file.is_file() and "objects" not in file.parts)
    return [str(file.relative_to(folder)) for file in files if marker in file.read_bytes().lower()]


def left(kb):
    return sorted(item.external_id for item in kb.feedback.list().items)


@pytest.fixture
def synced(kb, typeform):
    upload = typeform.upload("r1", b"qzxfile", "qzxname.png")
    typeform.add(
        response("r1", hidden={"user": "qzxhidden"}, text="qzxtext", email=EMAIL, upload=upload),
        response("r2", text="Unrelated", email="other@example.org"),
    )
    kb.ingest.typeform()
    return kb


def test_no_byte_is_left_and_no_sync_brings_it_back(model, repo, synced):
    kb = synced
    kb.feedback.triage("r1", note="qzxnote")
    kb.feedback.review(kb.feedback.preview("r1", attachments=True))
    kb.feedback.preview("r1", attachments=True)
    kb.build()
    [[vector]] = kb.sql(
        "SELECT hex(vector) FROM item_vectors JOIN knowledge_items AS item ON item.num = item_num"
        " WHERE external_id = 'r1'"
    ).rows
    vector = bytes.fromhex(vector).lower()
    assert holding(repo.path, vector)
    repo.commit()
    backup = kb.backup()
    done = kb.forget("r1")
    assert (done.complete, done.commits) == (True, repo.git("rev-parse", "HEAD").split())
    assert done.backups == [backup.path]
    assert holding(repo.path) == holding(repo.path, vector) == []
    assert kb.ingest.typeform(reconcile=True)[0].forgotten == 1
    assert (holding(repo.path), left(kb)) == ([], ["r2"])
    assert kb.forget(done.id).complete


def test_a_withheld_response_leaves_with_its_stub(repo, kb, typeform):
    typeform.configure(repo, review=True)
    typeform.add(response("r1", text="qzxtext"))
    kb.ingest.typeform()
    kb.feedback.triage("r1", note="qzxnote")
    kb.forget("r1")
    kb.ingest.typeform()
    assert (holding(repo.path), kb.feedback.waiting()) == ([], [])
    assert list(repo.path.glob(".knowledge/triage/*/*.ndjson"))


def test_an_address_is_found_locally_without_a_token(repo, synced, monkeypatch):
    monkeypatch.delenv("TYPEFORM_ACCESS_TOKEN")
    done = repo.run("forget", "--email", EMAIL.upper(), "--yes", "--json")
    assert (done.returncode, len(json.loads(done.stdout)["responses"])) == (0, 1)
    assert (holding(repo.path), left(synced)) == ([], ["r2"])
    assert "qzx" not in (done.stdout + done.stderr).lower()


def test_another_clone_asks_the_api(repo, synced, typeform, tmp_path, monkeypatch):
    repo.commit()
    typeform.add(response("late", text="qzxlate", email=EMAIL))
    typeform.add(response("near", text="Someone else", email="a" + EMAIL))
    clone = repo.clone(tmp_path / "clone")
    trust(clone.path)
    with cdp_index.open(clone.path) as kb:
        with monkeypatch.context() as patch, pytest.raises(cdp_index.ServiceError, match="TOKEN"):
            patch.delenv("TYPEFORM_ACCESS_TOKEN")
            kb.forget_email(EMAIL)
        assert len(kb.forget_email(EMAIL).responses) == 2
        assert holding(clone.path) == []
        kb.ingest.typeform()
        assert left(kb) == ["near", "r2"]


@pytest.mark.parametrize(
    ("email", "error"), [("", cdp_index.UsageError), ("no@example.org", cdp_index.NotFoundError)]
)
def test_a_wrong_address_forgets_nothing(synced, email, error):
    with pytest.raises(error):
        synced.forget_email(email)
    assert left(synced) == ["r1", "r2"]


def test_doctor_removes_a_line_that_came_back_and_joins_a_conflict(repo, synced, typeform):
    old = (repo.path / SNAPSHOT).read_text()
    typeform.add(response("r3", "2026-02-04T08:00:00Z", text="Later"))
    synced.ingest.typeform()
    synced.forget("r1")
    clean = (repo.path / SNAPSHOT).read_text()
    theirs = "".join(reversed(clean.splitlines(keepends=True)))
    repo.write(SNAPSHOT, f"<<<<<<< ours\n{theirs}=======\n{old}>>>>>>> theirs\n")
    assert left(synced) == ["r2", "r3"]
    assert "records" in [each.check for each in synced.doctor().findings if not each.ok]
    assert synced.doctor(fix=True).ok
    assert ((repo.path / SNAPSHOT).read_text(), holding(repo.path)) == (clean, [])


@pytest.mark.parametrize("kind", ["memory", "feedback"])
def test_exports_and_reports_that_hold_the_text_are_deleted(repo, kb, typeform, kind):
    if kind == "memory":
        target = kb.memory.remember("We chose qzxtext.", type="decision").id
    else:
        typeform.add(response(target := "r1", text="qzxtext"))
        kb.ingest.typeform()
    names = ["out.md", "out.ndjson", "out.sqlite"]
    kb.report(repo.path / names[0])
    for name in names[1:]:
        kb.export(repo.path / name, "internal")
    assert set(names) <= set(holding(repo.path))
    assert (kb.forget(target).generated, holding(repo.path)) == (names, [])
