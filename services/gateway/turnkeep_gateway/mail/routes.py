"""Routes for the caller's e-mail address, and for the links that are mailed."""

from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import AfterValidator, BaseModel, Field

from turnkeep import limits
from turnkeep.mail.parsing import read_address
from turnkeep_gateway.http.auth import AnonymousContext, Context
from turnkeep_gateway.http.requests import Body, PlayerOut
from turnkeep_gateway.mail.service import Email

TypedAddress = Annotated[str, Field(max_length=limits.TYPED_EMAIL_CHARS), AfterValidator(read_address)]


class NewEmail(Body):
    address: TypedAddress
    current_password: str | None = Field(None, max_length=limits.PASSWORD_MAX_CHARS)


class EmailOut(BaseModel):
    address: str | None = Field(description="The confirmed address, which gets notifications and resets.")
    unconfirmed: str | None = Field(description="It takes the place of `address` once its link is used.")
    available: bool = Field(description="Whether this site sends e-mail.")


class MailedToken(Body):
    token: str = Field(description="What follows the `#` in the mailed link.")


class ConfirmedEmail(BaseModel):
    name: str
    address: str


class CheckedConfirmation(ConfirmedEmail):
    confirmed: bool = Field(description="Whether the address is confirmed already.")


class ResetRequest(Body):
    address: TypedAddress


class ResetPassword(MailedToken):
    password: str = Field(min_length=limits.PASSWORD_MIN_CHARS, max_length=limits.PASSWORD_MAX_CHARS)


def email_routes(email: Email) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["e-mail"])

    @router.get("/account/email")
    async def get_email(context: Context) -> EmailOut:
        player, is_on = await email.of(context.owner), await email.is_on()
        return EmailOut(address=player.address or None, unconfirmed=player.unconfirmed or None, available=is_on)

    @router.put("/account/email")
    async def set_email(context: Context, body: NewEmail) -> EmailOut:
        """Mails a link that confirms the address. It needs `current_password` if the caller has one."""
        await email.set_address(context, body.address, body.current_password)
        return await get_email(context)

    @router.delete("/account/email", status_code=204)
    async def remove_email(context: Context) -> None:
        await email.remove_address(context.owner)

    @router.post("/email-confirmations")
    async def confirm_email(context: AnonymousContext, body: MailedToken) -> ConfirmedEmail:
        name, address = await email.confirm(body.token)
        return ConfirmedEmail(name=name, address=address)

    @router.post("/email-confirmations/check")
    async def check_confirmation(context: AnonymousContext, body: MailedToken) -> CheckedConfirmation:
        """What the link would confirm. It changes nothing."""
        name, address, confirmed = await email.check_confirmation(body.token)
        return CheckedConfirmation(name=name, address=address, confirmed=confirmed)

    @router.post("/password-resets", status_code=202, response_class=Response)
    async def request_password_reset(context: AnonymousContext, body: ResetRequest) -> None:
        """Mails a link if a player has confirmed the address. The answer is the same if none has."""
        await email.request_reset(body.address, context.address)

    @router.post("/password-resets/check")
    async def check_password_reset(context: AnonymousContext, body: MailedToken) -> PlayerOut:
        """Whose password the link would set. It changes nothing."""
        player = await email.check_reset(body.token)
        return PlayerOut(id=player.id, name=player.name, guest=False)

    @router.post("/password-resets/complete")
    async def reset_password(context: AnonymousContext, body: ResetPassword) -> PlayerOut:
        """Sets the password and ends every session. The answer has the name to sign in with."""
        context.charge_sign_in()
        player = await email.reset(body.token, body.password)
        return PlayerOut(id=player.id, name=player.name, guest=False)

    return router
