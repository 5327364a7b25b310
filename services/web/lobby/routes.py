from fastapi import Request, Response

from turnkeep_services.web.site.pages import page, page_router

router = page_router()

# Minutes, seconds of increment, and what players call it.
_CLOCKS = [
    (1, 0, "Bullet"),
    (2, 1, "Bullet"),
    (3, 0, "Blitz"),
    (3, 2, "Blitz"),
    (5, 0, "Blitz"),
    (5, 3, "Blitz"),
    (10, 0, "Rapid"),
    (15, 10, "Rapid"),
    (30, 0, "Classical"),
]


@router.get("/")
async def lobby(request: Request) -> Response:
    return page(request, "lobby/lobby.html", clocks=_CLOCKS)
