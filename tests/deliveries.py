"""Typeform webhook deliveries, and their signatures."""

import base64
import hmac
import json

from loopback.typeform import FIELDS, FORM_ID, response

SECRET = "a-webhook-secret-for-the-tests"


def delivery(token, form=FORM_ID, event="form_response", **given):
    item = response(token, **given)
    del item["response_id"], item["metadata"]
    item |= {"form_id": form, "definition": {"id": form, "fields": FIELDS}}
    return json.dumps({"event_id": token, "event_type": event, "form_response": item}).encode()


def signed(body, secret=SECRET):
    digest = hmac.digest(secret.encode(), body, "sha256")
    return {"Typeform-Signature": f"sha256={base64.b64encode(digest).decode()}"}
