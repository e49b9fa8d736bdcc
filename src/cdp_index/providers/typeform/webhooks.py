"""Webhook deliveries: their signatures, and their way into the snapshot."""

import base64
import hmac
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

import msgspec

from cdp_index.errors import CdpIndexError, InputError, LimitError, RefusedError, UntrustedError
from cdp_index.knowledge.feedback.submissions import Form, Submission
from cdp_index.providers.typeform.files import store_responses
from cdp_index.providers.typeform.payloads import PROVIDER
from cdp_index.providers.typeform.saved import read_items
from cdp_index.store.index.access import Access
from cdp_index.store.index.runs import Synced, recorded
from cdp_index.store.repo.projects import Project

MAX_DELIVERY_BYTES = 1 << 20
_HINT = "Give the body of a Typeform webhook request, unchanged."


class RefusedDelivery(msgspec.Struct, frozen=True):
    """A body that was not stored. `position` counts from 0, and `code` is an error's."""

    position: int
    code: str
    message: str
    hint: str


class Delivered(msgspec.Struct):
    """What became of some deliveries. Each one that is not in `refused` is dealt with for good."""

    synced: list[Synced] = []
    refused: list[RefusedDelivery] = []
    # Passed over, because they were never submitted.
    partial: int = 0


def signed_for(projects: Sequence[Project], payload: bytes, signature: str) -> list[Project]:
    """Return the projects whose secret signed `payload`. There is at least one, or this raises."""
    given, signers = signature.strip().encode(errors="replace"), []
    for project in projects:
        settings = project.settings.sources.typeform
        if settings.forms and (secret := os.environ.get(settings.webhook_secret_env, "").strip()):
            digest = hmac.digest(os.fsencode(secret), payload, "sha256")
            if hmac.compare_digest(b"sha256=" + base64.b64encode(digest), given):
                signers.append(project)
    if not signers:
        raise UntrustedError(
            "The signature was not accepted.",
            "List the form in `sources.typeform.forms`, and give the webhook and the server's "
            "TYPEFORM_WEBHOOK_SECRET the same secret.",
        )
    return signers


def ingest_deliveries(
    access: Access, projects: Sequence[Project], payloads: Iterable[bytes], *, dry_run: bool
) -> Delivered:
    """Store each delivery's response in the first of `projects` that lists its form."""
    done, by_slug = Delivered(), {project.slug: project for project in projects}
    batches: dict[tuple[str, Form], list[Submission]] = defaultdict(list)
    for position, payload in enumerate(payloads):
        try:
            project, found = _read(payload, projects)
        except CdpIndexError as error:
            done.refused.append(RefusedDelivery(position, error.code, error.message, error.hint))
            continue
        done.partial += not found
        for form, submissions in found:
            batches[project.slug, form] += submissions
    for (slug, form), submissions in batches.items():
        synced = Synced(
            provider=PROVIDER, source=form.id, project=slug, mode="webhook", dry_run=dry_run
        )
        store = partial(store_responses, access, by_slug[slug], form, submissions, synced)
        done.synced.append(recorded(access, synced, store))
    return done


def _read(
    payload: bytes, projects: Sequence[Project]
) -> tuple[Project, list[tuple[Form, list[Submission]]]]:
    if len(payload) > MAX_DELIVERY_BYTES:
        raise LimitError("The delivery is over 1 MB.", "`ingest typeform` fetches its response.")
    try:
        delivery = json.loads(payload)
        item, form = delivery["form_response"], delivery["form_response"]["form_id"]
    except (ValueError, RecursionError, TypeError, KeyError):
        raise InputError("The delivery is not JSON with `form_response.form_id`.", _HINT) from None
    project = next((p for p in projects if form in p.settings.sources.typeform.forms), None)
    if project is None:
        raise RefusedError(
            f"Form {str(form)[:64]!r} is not configured here.",
            "List the form's id under `sources.typeform.forms` in knowledge.json.",
        )
    if delivery.get("event_type") == "form_response_partial":
        return project, []
    causes: list[str] = []
    mapping, items = project.settings.sources.typeform.fields, [("`form_response`", item)]
    try:
        return project, read_items("In the delivery", items, form, mapping, causes.append)
    except (InputError, RecursionError):
        raise InputError(causes[0] if causes else "The delivery nests too deeply.", _HINT) from None
