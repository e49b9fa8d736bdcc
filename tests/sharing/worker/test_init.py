"""`publish d1 --init`."""

import json
import uuid

IDS = {"account_id": "0" * 32, "public_database_id": str(uuid.uuid4())}


def init(repo, **settings):
    repo.write("knowledge.json", json.dumps({"publish": {"d1": settings}}))
    done = repo.run("publish", "d1", "--init", "--folder", "worker", "--json")
    return done.returncode, json.loads(done.stdout)


def test_files_are_renewed_unless_they_were_edited(repo):
    file = repo.path / "worker/wrangler.jsonc"
    code, first = init(repo, **IDS)
    assert (code, "src/index.js" in first["written"]) == (0, True)

    # Git may turn LF into CRLF, which is no edit.
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    more = IDS | {"inbox_database_id": str(uuid.uuid4())}
    assert init(repo, **more)[1]["written"] == ["src/bindings.js", "wrangler.jsonc"]
    configuration = json.loads(file.read_text().partition("\n")[2])
    assert [each["binding"] for each in configuration["d1_databases"]] == ["PUBLIC", "INBOX"]

    file.write_text(edited := file.read_text().replace('"cdp-index"', '"ours"'))
    assert init(repo, **more)[0] == 0
    code, last = init(repo, **IDS)
    assert (code, last["kept"], file.read_text()) == (1, ["wrangler.jsonc"], edited)
    assert "INBOX" not in (repo.path / "worker/wrangler.jsonc.new").read_text()


def test_unusable_settings_write_nothing(repo):
    for settings in ({}, IDS | {"internal_database_id": IDS["public_database_id"]}):
        code, reply = init(repo, **settings)
        assert (code, reply["error"]["code"]) == (2, "settings")
    assert not (repo.path / "worker").exists()
