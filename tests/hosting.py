"""The Worker, as `publish d1 --init` writes it, running on workerd with published databases."""

import asyncio
import base64
import hmac
import json

import httpx2
from loopback.typeform import FIELDS, FORM_ID, response
from mcp import Client
from serving import TOKEN

from cdp_index.interfaces.http.hosted import worker_protocol

SECRET = "a-secret-for-the-webhook"
SECRETS = {"CDP_INDEX_TOKEN": TOKEN, "TYPEFORM_WEBHOOK_SECRET": SECRET}
# workerd closes a connection after five idle seconds, just when a busy client may reuse it.
NO_REUSE = {"Connection": "close"}


def deploy(d1, repo, kb, variables=SECRETS, audiences=("public", "internal")):
    """Write the Worker beside `repo`, run it, publish, and return its address."""
    d1.configure(repo)
    folder = kb.publish.init_d1(repo.path.parent / "worker", worker_protocol()).folder
    url = d1.run_worker(folder / "src/index.js", variables)
    d1.configure(repo)
    for audience in audiences:
        kb.publish.d1(audience)
    return url


def answers(transport, calls, **options):
    """Make each `(tool, arguments)` call on one connection, and return the structured contents."""

    async def ask():
        async with Client(transport, **options) as client:
            return [(await client.call_tool(*call)).structured_content for call in calls]

    return asyncio.run(ask())


def delivery(token, form=FORM_ID, fields=FIELDS, event="form_response", **given):
    item = response(token, **given)
    del item["response_id"], item["metadata"]
    item |= {"form_id": form, "definition": {"id": form, "fields": fields}}
    return json.dumps({"event_id": token, "event_type": event, "form_response": item}).encode()


def deliver(url, body, secret=SECRET):
    """Post a webhook, signed unless `secret` is None, and return the status."""
    digest = base64.b64encode(hmac.digest((secret or "").encode(), body, "sha256")).decode()
    headers = {} if secret is None else {"Typeform-Signature": f"sha256={digest}"}
    return post(f"{url}/webhooks/typeform", body, headers).status_code


def post(url, body, headers=None):
    headers = {"Content-Type": "application/json"} | (headers or {})
    return httpx2.post(url, content=body, headers=headers, trust_env=False, verify=False)
