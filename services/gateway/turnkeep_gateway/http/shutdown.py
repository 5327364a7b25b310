"""Middleware that answers a request which is still running when a stopping gateway's patience ends.

uvicorn cancels it and would answer 500, which no client sends again.
"""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from turnkeep.refusals import Refused
from turnkeep_gateway.http.problems import error_response

_STOPPING = "This gateway is stopping, and the request may still be applied. Send it again under the same id."


class RefuseWhenCancelled:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = False

        async def send_and_note(message: Message) -> None:
            nonlocal has_begun
            has_begun = True
            await send(message)

        try:
            await self._app(scope, receive, send_and_note)
        except asyncio.CancelledError:
            if has_begun:
                raise
            await error_response(scope, Refused("unavailable", _STOPPING))(scope, receive, send)
