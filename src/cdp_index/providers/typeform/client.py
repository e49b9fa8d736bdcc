"""Typeform's API: forms, pages of responses, and uploads."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Self, TypeVar
from urllib.parse import urljoin, urlsplit

import msgspec
from msgspec.structs import replace

from cdp_index.errors import LimitError, ServiceError, SettingsError
from cdp_index.knowledge.feedback.submissions import FeedbackSource, Form, Submission
from cdp_index.providers.http import PASSING, Reply, Service, credential
from cdp_index.providers.typeform.hosts import REGIONS, base_url, typeform_requests
from cdp_index.providers.typeform.payloads import PROVIDER, Definition, mended, read_submission
from cdp_index.store.records.batching import batched
from cdp_index.store.repo.sources import TypeformSettings
from cdp_index.store.repo.trust import Trust

T = TypeVar("T")

PAGE_SIZE = 1000
_IDS_AT_ONCE = 100
_MAX_REDIRECTS = 5
_HINTS = {
    401: "Check the token, and that it is for this `sources.typeform.region`.",
    403: "Give the token the scopes forms:read and responses:read, and check its region.",
    404: "Check the form's id in `sources.typeform.forms`, and that the token's account owns it.",
    429: "Another program may be using the account's rate. Try again later.",
}


class Page(msgspec.Struct):
    """Responses, as Typeform's own JSON. `total_items` counts those on later pages too."""

    items: list[msgspec.Raw]
    total_items: int = 0


class Names(msgspec.Struct, frozen=True):
    """What identifies a response, even one whose answers cannot be read."""

    response_id: str | None = None
    token: str | None = None
    submitted_at: str | None = None

    @property
    def id(self) -> str:
        """The id that it is stored under."""
        return self.response_id or self.token or ""


class _Failure(msgspec.Struct):
    description: str = ""


_NAMES = msgspec.json.Decoder(Names)


def names_of(item: bytes | msgspec.Raw) -> Names:
    """Return an item's names, which are all None if it is no response."""
    try:
        return _NAMES.decode(item)
    except (ValueError, RecursionError):
        return Names()


class Typeform:
    """One account's API. It needs the token, and consent to a host that is not Typeform's."""

    def __init__(self, settings: TypeformSettings, trust: Trust) -> None:
        self._settings, self._base = settings, base_url(settings)
        if not _origin(self._base):
            raise SettingsError(
                "`sources.typeform.base_url` is not an HTTP URL.", "Start it with https://."
            )
        for request in typeform_requests(settings):
            trust.require(request)
        self._token = credential(settings.token_env, "a Typeform personal access token")
        # A little slower than the limit, since requests do not arrive as evenly as they leave.
        interval = 1.05 / settings.requests_per_second
        burst = 2 if settings.requests_per_second >= 2 else 1
        self._service = Service(
            "Typeform", _explain, interval=interval, burst=burst, passing=PASSING | {504}
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._service.__exit__()

    def definition(self, form: str) -> Definition:
        """Return a form's questions."""
        reply = self._service.request("GET", f"{self._base}/forms/{form}", token=self._token)
        return self._decode(reply, Definition)

    def check_region(self, definition: Definition) -> None:
        """Raise if another region holds the form's responses, for this one would list none."""
        home = _origin(str(definition.links.get("responses", "")))
        if home and home not in (_origin(self._base), REGIONS[self._settings.region]):
            region = next((name for name, host in REGIONS.items() if host == home), None)
            key, value = ("region", region) if region else ("base_url", home)
            raise SettingsError(
                f"Form {definition.id} keeps its responses in another region, at {home}.",
                f'Set `sources.typeform.{key}` to "{value}" in knowledge.json.',
            )

    def pages(self, form: str, **filters: str) -> Iterator[Page]:
        """Yield the completed responses that pass Typeform's `filters`, newest first.

        A response may come twice.
        """
        seen: set[str] = set()
        place: dict[str, str] = {}
        total, last = None, Names()
        while True:
            page = self._page(form, filters | place)
            total = page.total_items if total is None else total
            yield page
            names = [each for each in map(names_of, page.items) if each.id]
            had = len(seen)
            seen.update(each.id for each in names)
            last = names[-1] if names else last
            if len(page.items) >= PAGE_SIZE and page.total_items != len(page.items):
                if len(seen) == had and "before" in place:
                    raise ServiceError(
                        "Typeform sent the same page twice.", "Nothing was stored. Try again."
                    )
                place = {"before": last.token or last.id}
            elif not names and "before" in place and len(seen) < total and last.submitted_at:
                # The response that was the cursor may have just been deleted.
                place = {"until": last.submitted_at[:19]}
            else:
                return

    def responses(self, form: str, ids: Sequence[str]) -> dict[str, bytes]:
        """Return, by id, those of these responses that Typeform still has."""
        found: dict[str, bytes] = {}
        for wanted in batched(ids, _IDS_AT_ONCE):
            page = self._page(form, {"included_response_ids": ",".join(wanted)})
            found |= {names_of(item).id: bytes(item) for item in page.items}
        return {each: found[each] for each in ids if each in found}

    def submission(self, form: str, external_id: str) -> Submission | None:
        """Return one response, if Typeform still has it."""
        questions = self.definition(form).form()
        item = self.responses(form, [external_id]).get(external_id)
        return _submission(item, questions) if item else None

    def mentioning(self, form: str, phrase: str) -> list[Submission]:
        """Return the responses with `phrase`, such as an email, in an answer or a hidden field.

        A longer address that contains it matches too, so the caller checks each one.
        """
        definition = self.definition(form)
        self.check_region(definition)
        questions = definition.form()
        items = [bytes(item) for page in self.pages(form, query=phrase) for item in page.items]
        return [each for item in dict.fromkeys(items) if (each := _submission(item, questions))]

    def download(self, url: str) -> tuple[bytes, str | None]:
        """Return an upload's bytes and media type. Raises LimitError past `max_attachment_mb`."""
        limit, own = self._settings.max_attachment_mb, {*REGIONS.values(), _origin(self._base)}
        for _ in range(_MAX_REDIRECTS + 1):
            origin = _origin(url)
            if not origin.startswith(("https:", self._base.partition("/")[0])):
                raise ServiceError("The upload's address is not an HTTPS URL.")
            token = self._token if origin in own else None
            try:
                reply = self._service.request(
                    "GET", url, token=token, max_bytes=limit * 1_000_000, tries=3
                )
            except LimitError:
                raise LimitError(
                    f"The upload is over {limit} MB.", "Raise `sources.typeform.max_attachment_mb`."
                ) from None
            if reply.status < 300:
                kind = reply.headers.get("Content-Type", "").partition(";")[0].strip().lower()
                return reply.content, kind[:100] or None
            with suppress(ValueError):
                url = urljoin(url, reply.headers.get("Location", ""))
        raise ServiceError("The upload's address redirects too often.")

    def _page(self, form: str, filters: Mapping[str, str]) -> Page:
        reply = self._service.request(
            "GET",
            f"{self._base}/forms/{form}/responses",
            token=self._token,
            params={"page_size": PAGE_SIZE, **filters},
        )
        return self._decode(reply, Page)

    def _decode(self, reply: Reply, shape: type[T]) -> T:
        try:
            return self._service.decode(reply, shape)
        except ServiceError:
            # Mending costs a pass over the whole page, and is rarely needed.
            return self._service.decode(replace(reply, content=mended(reply.content)), shape)


def typeform_source(trust: Trust) -> FeedbackSource:
    """Return Typeform as review and `forget --email` see it."""
    return FeedbackSource(
        name=PROVIDER,
        label="Typeform",
        rules=lambda project: project.settings.sources.typeform,
        forms=lambda project: project.settings.sources.typeform.forms,
        connect=lambda project: Typeform(project.settings.sources.typeform, trust),
    )


def _submission(item: bytes, form: Form) -> Submission | None:
    try:
        return read_submission(item, form, "api")
    except ValueError as error:
        raise ServiceError(f"Typeform sent a response that cannot be read: {error}.") from None


def _origin(url: str) -> str:
    """Return an HTTP URL's scheme, host and port, or nothing for any other text."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    is_http = parts.scheme in ("http", "https") and parts.netloc
    return f"{parts.scheme}://{parts.netloc.lower()}" if is_http else ""


def _explain(reply: Reply) -> ServiceError:
    said = ""
    with suppress(ValueError, RecursionError):
        said = msgspec.json.decode(reply.content, type=_Failure).description[:200].rstrip(".")
    cause = {
        401: "refused the token",
        403: "refused the token",
        404: "has no such form or file",
        429: "is limiting the rate of requests",
    }.get(reply.status, "failed" if reply.status >= 500 else "refused the request")
    return ServiceError(
        f"Typeform {cause} (HTTP {reply.status}{said and ': '}{said}).",
        _HINTS.get(reply.status, "Try again later."),
        reply.status,
    )
