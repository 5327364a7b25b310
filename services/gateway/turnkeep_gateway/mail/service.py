"""What a player can ask about e-mail. Gateways send none: they leave requests for the job runners."""

from turnkeep.accounts.players import Player
from turnkeep.accounts.sessions import Sessions
from turnkeep.mail import quotas
from turnkeep.mail.addresses import CHANNEL, Addressee, EmailAddresses
from turnkeep.mail.links import Links, invalid_link
from turnkeep.mail.parsing import address_digest
from turnkeep.mail.requests import request_change_mail, request_confirmation, request_reset
from turnkeep.notifications.offers import offered_channels
from turnkeep.redis import RedisRouter
from turnkeep.refusals import Refused, invalid_token
from turnkeep.runtime.deployment import Deployment
from turnkeep_gateway.accounts.service import Accounts
from turnkeep_gateway.http.auth import RequestContext


class Email:
    def __init__(self, router: RedisRouter, deployment: Deployment, accounts: Accounts, *, has_quotas: bool) -> None:
        self._router = router
        self._deployment = deployment
        self._accounts = accounts
        self._has_quotas = has_quotas
        self._addresses = EmailAddresses(router, deployment.keys)
        self._links = Links(router, deployment.keys)
        self._sessions = Sessions(router, deployment.keys)

    async def is_on(self) -> bool:
        return CHANNEL in await offered_channels(self._router, self._deployment)

    async def of(self, owner: Player) -> Addressee:
        if (player := await self._addresses.of(owner.id)) is None:
            raise invalid_token()
        return player

    async def set_address(self, context: RequestContext, address: str, password: str | None) -> None:
        player = await self.of(context.owner)
        await self._check_is_on()
        if player.password_hash:
            # The address can reset the password, so a token alone must not be able to change it.
            context.charge_sign_in()
            with context.checking_password():
                if password is None or not await self._accounts.matches(player.password_hash, password):
                    state = "missing" if password is None else "wrong"
                    raise Refused("wrong_credentials", f"The current password is {state}.")
        if address == player.address:
            await self._addresses.withdraw_request(player.id)
            return
        await self._charge(quotas.PLAYER_REQUESTS, player.id)
        await self._charge(quotas.NETWORK_REQUESTS, context.address)
        await self._addresses.request(player, address)
        await request_confirmation(self._router, self._deployment, address, player.id)

    async def remove_address(self, owner: Player) -> None:
        player = await self.of(owner)
        await self._addresses.remove(player.id)
        await self._tell_former_address(player)

    async def check_confirmation(self, token: str) -> tuple[str, str, bool]:
        """Returns the player's name, the address, and whether it is confirmed already."""
        player, is_confirmed = await self._links.read_confirmation(token)
        return player.name, player.address if is_confirmed else player.unconfirmed, is_confirmed

    async def confirm(self, token: str) -> tuple[str, str]:
        """Returns the player's name and the address."""
        player, is_confirmed = await self._links.read_confirmation(token)
        if not is_confirmed:
            await self._addresses.confirm(player)
            if not player.has(address_digest(player.unconfirmed)):
                await self._tell_former_address(player)
        return player.name, player.address if is_confirmed else player.unconfirmed

    async def request_reset(self, address: str, network: str) -> None:
        await self._check_is_on()
        await self._charge(quotas.NETWORK_REQUESTS, network)
        await request_reset(self._router, self._deployment, address)

    async def check_reset(self, token: str) -> Addressee:
        return await self._links.read_reset(token)

    async def reset(self, token: str, password: str) -> Addressee:
        player = await self._links.read_reset(token)
        if not await self._sessions.reset_password(
            player.id, player.password_hash, await self._accounts.hash(password)
        ):
            raise invalid_link()
        # The reset has ended the links that the quota counts on.
        await quotas.RESETS.refund(self._router, self._deployment.keys, player.address)
        return player

    async def _tell_former_address(self, player: Addressee) -> None:
        if player.address and await self.is_on():
            await request_change_mail(self._router, self._deployment, player.address, player.id)

    async def _check_is_on(self) -> None:
        if not await self.is_on():
            raise Refused("email_off", "This site sends no e-mail.")

    async def _charge(self, quota: quotas.Quota, subject: str) -> None:
        if self._has_quotas and (early_ms := await quota.charge(self._router, self._deployment.keys, subject)):
            detail = f"Too many mails were asked for. Try again in {early_ms // 60_000 + 1} min."
            raise Refused("rate_limited", detail, retry_after_ms=early_ms)
