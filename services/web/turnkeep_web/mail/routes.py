"""Mail scanners open every link, and some run its scripts. So no page changes anything until its button is pressed."""

from fastapi import APIRouter, Request, Response

from turnkeep.mail.addresses import CHANNEL, EmailAddresses
from turnkeep.mail.links import Links
from turnkeep.notifications.addresses import KINDS, AddressBook
from turnkeep.notifications.offers import offered_channels
from turnkeep.redis import RedisRouter
from turnkeep.runtime.deployment import Deployment
from turnkeep_gateway.http.auth import AnonymousContext
from turnkeep_web.site.pages import PageRoute, render


def mail_page_routes(redis: RedisRouter, deployment: Deployment) -> APIRouter:
    router = APIRouter(route_class=PageRoute)
    links, addresses = Links(redis, deployment.keys), EmailAddresses(redis, deployment.keys)
    book = AddressBook(redis, deployment.keys)

    @router.get("/email/confirm")
    async def confirm_page(request: Request) -> Response:
        return render(request, "mail/confirm.html")

    @router.get("/password-reset")
    async def reset_page(request: Request, context: AnonymousContext) -> Response:
        return render(request, "mail/reset.html", is_on=CHANNEL in await offered_channels(redis, deployment))

    @router.get("/email/unsubscribe")
    async def unsubscribe_page(request: Request, context: AnonymousContext, token: str = "") -> Response:
        player = await links.read_unsubscribe(token)
        reach = await book.read(player.id)
        is_done = not any(reach.wants(CHANNEL, kind) for kind in KINDS)
        return render(request, "mail/unsubscribe.html", name=player.name, is_done=is_done)

    @router.post("/email/unsubscribe")
    async def unsubscribe(request: Request, context: AnonymousContext, token: str = "") -> Response:
        """For the page's button, and for a mail provider's one-click request, which must get no redirect (RFC 8058)."""
        player = await links.read_unsubscribe(token)
        await addresses.unsubscribe(player.id)
        return render(request, "mail/unsubscribe.html", name=player.name, is_done=True)

    return router
