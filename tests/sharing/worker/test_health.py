"""The Worker's `/health`, and the entry point for trying it locally."""

import json

import httpx2
from hosting import NO_REUSE, SECRETS, deploy
from loopback.d1 import TOKEN
from loopback.typeform import trust
from serving import BEARER, found, over_http, write_zebras

from cdp_index.interfaces.http.hosted import worker_protocol


def health(url, headers=None):
    reply = httpx2.get(f"{url}/health", headers=NO_REUSE | (headers or {}), trust_env=False)
    return reply.status_code, reply.json()


def test_health_fails_for_a_missing_or_old_copy_and_tells_only_the_token_why(d1, repo, kb):
    write_zebras(repo)
    url = deploy(d1, repo, kb, SECRETS | {"MAX_AGE_SECONDS": "3600"}, audiences=["public"])
    assert health(url) == (503, {"status": "failing"})
    assert "No internal copy" in health(url, BEARER)[1]["copies"]["internal"]["error"]["message"]
    kb.publish.d1("internal")
    assert health(url) == (200, {"status": "ok"})
    assert health(url, {"Authorization": "Bearer wrong"})[0] == 401

    d1.rows("public", "UPDATE meta SET value = '2020-01-01T00:00:00Z' WHERE key = 'published_at'")
    copies = health(url, BEARER)[1]["copies"]
    assert copies["internal"]["age_seconds"] < 3600 < copies["public"]["age_seconds"]
    assert health(url) == (503, {"status": "failing"})

    assert kb.publish.d1("public").changed == 0
    assert health(url) == (200, {"status": "ok"})


def test_the_local_entry_point_takes_a_publish_and_serves_it(d1, repo, kb):
    write_zebras(repo)
    d1.configure(repo)
    folder = kb.publish.init_d1(repo.path.parent / "worker", worker_protocol()).folder
    url = d1.run_worker(folder / "src/local.js", {"LOCAL_API_TOKEN": TOKEN})
    settings = d1.settings(base_url=f"{url}/client/v4")
    repo.write("knowledge.json", json.dumps({"publish": {"d1": settings}}))
    trust(repo.path)

    kb.publish.d1("public")

    assert found(over_http(f"{url}/mcp")) == ["open.md"]
    route = f"{url}/client/v4/accounts/0/d1/database/{d1.ids['public']}/query"
    assert httpx2.post(route, json={"sql": "SELECT 1"}, trust_env=False).status_code == 401
