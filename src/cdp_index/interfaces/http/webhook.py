"""The route that Typeform posts responses to."""

import logging

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from cdp_index.api import KnowledgeBase
from cdp_index.errors import CdpIndexError, StorageError, UntrustedError
from cdp_index.interfaces.encoding import error_object

WEBHOOK_PATH = "/webhooks/typeform"
# Typeform turns a webhook off at a 404 or 410, retries a 503 for ten hours, and the rest briefly.
_STATUSES = {"bad_input": 400, "refused": 403, "limit": 413}
# The cause may name paths and settings, and the caller may be anyone.
_LATER = StorageError("The delivery was not stored.", "Send it again later.")


def webhook_route(kb: KnowledgeBase) -> Route:
    """Return the route. It answers 200 only once the response is on disk."""

    async def receive(request: Request) -> Response:
        body, signature = await request.body(), request.headers.get("typeform-signature", "")
        try:
            done = await run_in_threadpool(kb.ingest.signed_webhook, body, signature)
        except UntrustedError as error:
            return JSONResponse(error_object(error), 401)
        except CdpIndexError as error:
            logging.getLogger(__name__).warning("A webhook delivery was not stored. %s", error)
            return JSONResponse(error_object(_LATER), 503, {"Retry-After": "120"})
        for refused in done.refused:
            cause = {"code": refused.code, "message": refused.message, "hint": refused.hint}
            return JSONResponse({"error": cause}, _STATUSES.get(refused.code, 400))
        return JSONResponse({"added": sum(each.added for each in done.synced)})

    return Route(WEBHOOK_PATH, receive, methods=["POST"])
