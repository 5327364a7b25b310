"""Serving the OpenAPI document."""

import asyncio
import threading

import httpx
from fastapi import FastAPI

from turnkeep_gateway.http import openapi


async def test_the_document_is_made_once_and_not_on_the_event_loop():
    threads = []

    class App(FastAPI):
        def openapi(self):
            threads.append(threading.current_thread())
            return super().openapi()

    openapi.install(app := App(title="Trial", openapi_url=None))
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://gateway") as client:
        responses = await asyncio.gather(*(client.get("/openapi.json") for _ in range(5)))
    assert [response.json()["info"]["title"] for response in responses] == ["Trial"] * 5
    assert [thread is threading.current_thread() for thread in threads] == [False]
