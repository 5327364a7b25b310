"""The page itself is /m/{id}. This gives it the score sheet, and the board that correspondence chess has too."""

from importlib.resources import files

from fastapi import Request, Response

from turnkeep import limits
from turnkeep_services.correspondence.pages import ENDINGS
from turnkeep_services.web.chess.sheet import sheet_of
from turnkeep_services.web.site.assets import Assets
from turnkeep_services.web.site.pages import TEMPLATES, page_router

router = page_router()

TEMPLATES.globals["chess"] = {"sheet_of": sheet_of, "endings": ENDINGS, "limits": limits}

_BOARD_FILES = Assets(directory=str(files("turnkeep_services.correspondence") / "static"))


@router.get("/static/board/{name}")
async def board_file(request: Request, name: str) -> Response:
    return await _BOARD_FILES.get_response(name, request.scope)
