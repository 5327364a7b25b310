"""The page at /docs. Swagger UI draws it, from the files of the package `fastapi-swagger`."""

import functools
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from turnkeep.engine.catalog import Catalog
from turnkeep.game import Game
from turnkeep_gateway.http import openapi
from turnkeep_web.api_docs.document import document_for
from turnkeep_web.site.pages import render

# Swagger UI has pictures in its stylesheet, and writes sanitised Markdown as plain strings of HTML.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def api_docs_routes(app: FastAPI, catalog: Catalog) -> APIRouter:
    router = APIRouter()

    # It is made again only when a game's file is reloaded.
    @functools.lru_cache(maxsize=1)
    def document(*games: Game[Any]) -> Markup:
        return htmlsafe_json_dumps(document_for(app.openapi(), games))

    @router.get("/docs")
    async def api_docs(request: Request) -> Response:
        await openapi.document_of(app)
        response = render(request, "api_docs/docs.html", document=document(*map(catalog.newest, catalog.names)))
        response.headers["Content-Security-Policy"] = _POLICY
        return response

    return router
