"""Serves the OpenAPI document. It is made in a thread: on the event loop it would stop the clocks of every match."""

import asyncio
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse


def install(app: FastAPI) -> None:
    async def openapi(_: Request) -> Response:
        return JSONResponse(await document_of(app))

    app.state.making_openapi = asyncio.Lock()
    app.add_route("/openapi.json", openapi, include_in_schema=False)


async def document_of(app: FastAPI) -> dict[str, Any]:
    async with app.state.making_openapi:
        return app.openapi_schema or await asyncio.to_thread(app.openapi)
