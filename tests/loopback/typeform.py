"""A Typeform on the loopback interface: forms, paged responses, uploads, and faults to order."""

import json
import math
import time
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from loopback.server import Handler, Loopback

TOKEN = "loopback-token"
FORM_ID = "Fb3xQ9"
FIELDS = [
    {"id": "rating", "type": "rating", "title": "How was it?", "properties": {"steps": 5}},
    {"id": "area", "type": "multiple_choice", "title": "Which area is this about?"},
    {"id": "text", "type": "long_text", "title": "What should we improve?"},
    {"id": "email", "type": "email", "title": "Your email"},
    {"id": "upload", "type": "file_upload", "title": "Add a screenshot"},
]
_ANSWER_TYPES = {"rating": "number", "area": "choice", "upload": "file_url", "email": "email"}


class Asked(NamedTuple):
    path: str
    params: dict
    authorization: str | None
    at: float


def response(token, at="2026-02-03T08:15:00Z", hidden=None, **given):
    """Return an API item that answers FIELDS, by their ids."""
    answers = []
    for field in FIELDS:
        if (value := given.pop(field["id"], None)) is not None:
            kind = _ANSWER_TYPES.get(field["id"], "text")
            value = {"label": value} if kind == "choice" else value
            named = {"id": field["id"], "type": field["type"]}
            answers.append({"field": named, "type": kind, kind: value})
    assert not given, given
    return {
        "landing_id": token, "token": token, "response_id": token,
        "landed_at": at, "submitted_at": at,
        "metadata": {"user_agent": "Mozilla/5.0", "platform": "other", "network_id": "9f2c41d07a"},
        "hidden": hidden or {}, "calculated": {"score": 0}, "answers": answers,
    }  # fmt: skip


class Typeform(Loopback):
    """Serves while it is entered. It starts with the form FORM_ID, which has FIELDS.

    `faults` is spent one entry a request: None to answer, an HTTP status, "cut", or a function
    to call before answering. With `per_second`, requests beyond that rate get a 429.
    """

    def __init__(self, per_second=None):
        self.forms, self.responses, self.files, self.redirects = {}, {}, {}, {}
        self.requests, self.faults, self.per_second = [], [], per_second
        # The host that holds the account's responses, if it is not this one.
        self.region = None
        super().__init__(_Handler)
        self.add_form(FORM_ID)

    def add_form(self, form, fields=FIELDS):
        self.forms[form] = {"id": form, "title": "Feedback", "fields": fields}
        self.responses[form] = {}

    def add(self, *items, form=FORM_ID):
        """Add or replace items. Uploads at Typeform's address move to this one."""
        for item in items:
            text = json.dumps(item).replace("https://api.typeform.com", self.url)
            key = item.get("response_id") or item["token"]
            self.responses[form][key] = (item.get("submitted_at") or "", key, item["token"], text)

    def delete(self, response_id, form=FORM_ID):
        del self.responses[form][response_id]

    def upload(self, response_id, content, name="shot.png", media_type="image/png", form=FORM_ID):
        """Hold a file, and return its `file_url`."""
        path = f"/forms/{form}/responses/{response_id}/fields/upload/files/{name}"
        self.files[path] = content, media_type
        return self.url + path

    def settings(self, **more):
        """Return a knowledge.json that syncs from here, without waiting between requests."""
        source = {"forms": [FORM_ID], "base_url": self.url, "requests_per_second": 1000} | more
        return json.dumps({"sources": {"typeform": source}})

    def configure(self, repo, **more):
        """Write `settings` to a test repository, and trust them."""
        repo.write("knowledge.json", self.settings(**more))
        trust(repo.path)

    def answer(self, asked):
        """Return a request's status, headers and body."""
        recent = sum(asked.at - each.at < 1 for each in self.requests[-50:])
        if self.per_second and recent > self.per_second:
            return _error(429, "TOO_MANY_REQUESTS")
        if asked.path in self.redirects:
            return 302, {"Location": self.redirects[asked.path]}, b""
        if asked.authorization != f"Bearer {TOKEN}" and not asked.path.startswith("/public/"):
            return _error(401, "AUTHENTICATION_FAILED")
        if asked.path in self.files:
            content, media_type = self.files[asked.path]
            return 200, {"Content-Type": media_type}, content
        match asked.path.split("/"):
            case ["", "forms", form] if form in self.forms:
                links = {"responses": f"{self.region or self.url}/forms/{form}/responses"}
                return 200, {}, json.dumps(self.forms[form] | {"_links": links}).encode()
            case ["", "forms", form, "responses"] if form in self.forms:
                return self._page(form, asked.params)
        return _error(404, "NOT_FOUND")

    def _page(self, form, params):
        size = int(params.get("page_size", 25))
        if size > 1000 or ("sort" in params and {"before", "after"} & params.keys()):
            return _error(400, "VALIDATION_ERROR")
        rows = [] if self.region else sorted(self.responses[form].values(), reverse=True)
        if "before" in params:
            # A cursor that names a deleted response finds nothing.
            places = (n for n, row in enumerate(rows, 1) if params["before"] in row[1:3])
            rows = rows[next(places, len(rows)) :]
        since, until = _time(params.get("since", "1")), _time(params.get("until", "9999-12-31"))
        rows = [row for row in rows if since <= row[0][:19] <= until]
        if "included_response_ids" in params:
            wanted = params["included_response_ids"].split(",")
            rows = [row for row in rows if row[1] in wanted]
        if "query" in params:
            rows = [row for row in rows if params["query"].lower() in row[3].lower()]
        counts = f'"total_items":{len(rows)},"page_count":{math.ceil(len(rows) / size)}'
        items = ",".join(row[3] for row in rows[:size])
        return 200, {}, f'{{{counts},"items":[{items}]}}'.encode()


def trust(folder):
    """Approve all that the repository at `folder` asks for."""
    import cdp_index

    with cdp_index.open(folder) as kb:
        kb.trust.approve(kb.trust.pending())


def _time(given):
    if given.isdecimal():
        given = datetime.fromtimestamp(int(given), UTC).isoformat()
    return given[:19]


def _error(status, code):
    body = {"code": code, "description": code.replace("_", " ").capitalize()}
    return status, {}, json.dumps(body).encode()


class _Handler(Handler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        typeform, url = self.server.service, urlsplit(self.path)
        params = dict(parse_qsl(url.query))
        asked = Asked(url.path, params, self.headers["Authorization"], time.monotonic())
        typeform.requests.append(asked)
        fault = typeform.faults.pop(0) if typeform.faults else None
        if callable(fault):
            fault()
        is_status = isinstance(fault, int)
        status, headers, body = _error(fault, "FAULT") if is_status else typeform.answer(asked)
        headers = {"Content-Type": "application/json", "Content-Length": len(body)} | headers
        self.close_connection = fault == "cut"
        try:
            self.reply(status, headers, body[: len(body) // 2] if fault == "cut" else body)
        except ConnectionError:
            self.close_connection = True
