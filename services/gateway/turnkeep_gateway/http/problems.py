"""Renders HTTP errors as `application/problem+json` with a stable code, unless the path has its own format."""

import math
from collections.abc import Callable
from http import HTTPStatus

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import Scope

from turnkeep.engine.failures import describe_failure
from turnkeep.engine.stored_types import UnknownFormat
from turnkeep.process.logs import log, traceback_frames
from turnkeep.refusals import Refused, describe_error, quoted

MEDIA_TYPE = "application/problem+json"


def as_refusal(error: Exception) -> Refused:
    if isinstance(error, Refused):
        return _without_traceback(error)
    log.error("request failed", fault=describe_failure(error), where=traceback_frames(error))
    if isinstance(error, UnknownFormat):
        return Refused("unavailable", f"This gateway is too old: {error}.", retry_after_ms=5000)
    return Refused("internal_error", "The server failed. Its log has the place.")


def _without_traceback(refusal: Refused) -> Refused:
    """A frame that holds the refusal would form a reference cycle with it, and keep the request in memory."""
    return refusal.with_traceback(None)


def problem(refusal: Refused) -> Response:
    headers = {}
    body: dict[str, object] = {
        "title": HTTPStatus(refusal.status).phrase,
        "status": refusal.status,
        "code": refusal.code,
        "detail": refusal.detail,
        **refusal.terms,
    }
    if refusal.retry_after_ms is not None:
        headers["Retry-After"] = str(math.ceil(refusal.retry_after_ms / 1000))
        body["retry_after_ms"] = refusal.retry_after_ms
    if refusal.status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    return Response(orjson.dumps(body), refusal.status, headers, MEDIA_TYPE)


def set_error_format(app: FastAPI, prefix: str, write: Callable[[Refused], Response]) -> None:
    """Gives the paths under a prefix their own error format, for routes that implement another API."""
    app.state.error_formats[prefix] = write


def error_response(scope: Scope, refusal: Refused) -> Response:
    formats: dict[str, Callable[[Refused], Response]] = scope["app"].state.error_formats
    write = next((write for prefix, write in formats.items() if scope["path"].startswith(prefix)), problem)
    return write(_without_traceback(refusal))


def install(app: FastAPI) -> None:
    app.state.error_formats = {}

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        details = (describe_error(item["loc"][1:] or item["loc"], item["msg"]) for item in error.errors()[:5])
        return error_response(request.scope, Refused("invalid_request", "; ".join(details)))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        path = quoted(request.scope["path"])
        if error.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
            refusal = Refused("method_not_allowed", f"{path} does not take {request.method}.")
            response = error_response(request.scope, refusal)
            allowed = set((error.headers or {}).get("Allow", "GET").split(", "))
            response.headers["Allow"] = ", ".join(sorted(allowed | {"HEAD"} if "GET" in allowed else allowed))
            return response
        if error.status_code == HTTPStatus.NOT_FOUND:
            return error_response(request.scope, Refused("not_found", f"There is no route {path}. /docs lists them."))
        return error_response(request.scope, Refused("invalid_request", error.detail))
