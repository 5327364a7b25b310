"""The groups of flags that `up`, `gateway`, `worker` and `jobs` are composed of."""

import ipaddress
import secrets
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlsplit

import typer

from turnkeep import limits
from turnkeep.engine.catalog import Catalog
from turnkeep.hosting.game_files import load_catalog
from turnkeep.hosting.saved_secrets import MIN_KEY_LENGTH, is_valid_key
from turnkeep.redis.keys import MAX_PARTITIONS
from turnkeep_cli.oidc_flags import read_issuers
from turnkeep_cli.options import DEFAULT_HOST, DEFAULT_PORT, DurabilityName, GameFiles, flag, repeatable
from turnkeep_gateway.settings import GatewaySettings

_MAX_DELAY_S = 10**10

_Texts = list[str] | None
Host = Annotated[str, flag("--host", "The address to listen on.")]
RateLimits = Annotated[
    str, flag("--rate-limits", "off lifts rate limits, quotas and limits on ratings, for load tests.", metavar="on|off")
]


@dataclass(frozen=True)
class ClusterFlags:
    """Settings that are stored in Redis and apply to every process."""

    partitions: Annotated[
        int | None, flag("--partitions", "For a cluster's first start; 16 if not given.", min=1, max=MAX_PARTITIONS)
    ] = None
    durability: DurabilityName = None


@dataclass(frozen=True)
class GameFlags:
    files: GameFiles = None
    disabled: Annotated[_Texts, repeatable("--disable-game", "Do not load this installed game.", "NAME")] = None
    check_rules: Annotated[
        str, flag("--check-rules", "off serves a version that no longer gives its stored matches.", metavar="on|off")
    ] = "on"

    def catalog(self, settings: _Texts = None) -> Catalog:
        catalog = load_catalog(self.files or [], self.disabled or [], settings or [])
        catalog.edits.are_checked = is_on("--check-rules", self.check_rules)
        return catalog


@dataclass(frozen=True)
class GatewayFlags:
    port: Annotated[int, flag("--port", "The port to listen on; 0 picks a free one.", min=0, max=65_535)] = DEFAULT_PORT
    host: Host = DEFAULT_HOST
    rate_limits: RateLimits = "on"
    sign_up: Annotated[str, flag("--sign-up", "off refuses new accounts.", metavar="on|off")] = "on"
    guests: Annotated[str, flag("--guests", "off refuses new guests.", metavar="on|off")] = "on"
    oidc_issuers: Annotated[_Texts, repeatable("--oidc-issuer", "An OpenID provider.", "[NAME=]URL")] = None
    oidc_client_ids: Annotated[_Texts, repeatable("--oidc-client-id", "Your client id there.", "[NAME=]ID")] = None
    oidc_secrets: Annotated[
        _Texts, repeatable("--oidc-client-secret", "The first client id's secret.", "[NAME=]SECRET")
    ] = None
    oidc_sign_up: Annotated[
        str | None, flag("--oidc-sign-up", "Overrides --sign-up for OpenID providers.", metavar="on|off")
    ] = None
    server_keys: Annotated[_Texts, repeatable("--server-key", "A key for a studio's back end.", "KEY")] = None
    operator_tokens: Annotated[_Texts, repeatable("--operator-token", "Unlocks /ops and all secrets.", "TOKEN")] = None
    cors_origins: Annotated[_Texts, repeatable("--cors-origin", "A site that may call the API, or *.", "ORIGIN")] = None
    trusted_proxies: Annotated[_Texts, repeatable("--trusted-proxy", "Trust its X-Forwarded-For.", "CIDR")] = None
    text_filter: Annotated[
        str | None, flag("--text-filter", "A function that checks chat lines and names.", metavar="FILE:FUNCTION")
    ] = None
    secret: Annotated[str | None, flag("--secret", "Signs correspondence links.")] = None
    old_secrets: Annotated[_Texts, repeatable("--old-secret", "An earlier --secret, whose links stay valid.")] = None
    public_url: Annotated[
        str | None,
        flag("--public-url", "This site's address. Clocks run only while a gateway can reach it.", metavar="URL"),
    ] = None

    def settings(self, *, dev: bool = False) -> GatewaySettings:
        keys, tokens = _keys("--server-key", self.server_keys), _keys("--operator-token", self.operator_tokens)
        if dev and not keys:
            keys = [secrets.token_urlsafe(24)]
        origins = [_origin(part) for part in _split_commas(self.cors_origins)]
        try:
            networks = [ipaddress.ip_network(part, strict=False) for part in _split_commas(self.trusted_proxies)]
        except ValueError as error:
            raise typer.BadParameter(str(error), param_hint="--trusted-proxy") from None
        return GatewaySettings(
            is_on("--rate-limits", self.rate_limits),
            keys,
            origins,
            has_playground=dev,
            trusted_proxies=networks,
            text_filter=self.text_filter,
            operator_tokens=tokens,
            allows_sign_up=is_on("--sign-up", self.sign_up),
            allows_guests=is_on("--guests", self.guests),
            oidc_issuers=read_issuers(self.oidc_issuers or (), self.oidc_client_ids or (), self.oidc_secrets or ()),
            allows_oidc_sign_up=is_on("--oidc-sign-up", self.oidc_sign_up or self.sign_up),
        )


@dataclass(frozen=True)
class WorkerFlags:
    cached_matches: Annotated[
        int | None, flag("--cached-matches", "The most matches a worker caches; sized by memory if not given.", min=0)
    ] = None
    game_settings: Annotated[_Texts, repeatable("--set", "A game's setting for new matches.", "GAME.NAME=VALUE")] = None
    rated_per_day: Annotated[
        int | None, flag("--rated-per-day", "The most rated results a day between the same players.", min=1)
    ] = None
    compact_after_s: Annotated[
        int, flag("--compact-after-s", "How long after its end a match is compacted.", min=0, max=_MAX_DELAY_S)
    ] = limits.COMPACT_AFTER_S


@dataclass(frozen=True)
class JobFlags:
    jobs_redis: Annotated[
        str | None, flag("--jobs-redis", "Where RQ keeps its queues, if not in --redis.", metavar="URL")
    ] = None
    archive_after_s: Annotated[
        int, flag("--archive-after-s", "How long after its end a match is archived.", min=0, max=_MAX_DELAY_S)
    ] = 7 * 24 * 3600
    engine: Annotated[
        str | None, flag("--engine", "The chess bots' UCI engine; Stockfish if it is installed.", metavar="PATH|none")
    ] = None
    bot_processes: Annotated[int, flag("--thinkers", "How many processes run house bots.", min=1, max=64)] = 2
    webhooks: Annotated[_Texts, repeatable("--webhook", "Send notices and results here.", "URL")] = None
    webhook_secrets: Annotated[
        _Texts, repeatable("--webhook-secret", "Signs a receiver's webhooks.", "[URL=]SECRET")
    ] = None
    smtp: Annotated[str | None, flag("--smtp", "Send e-mail through this server.", metavar="URL")] = None
    mail_from: Annotated[str | None, flag("--mail-from", "The sender of e-mail.", metavar="'NAME <ADDRESS>'")] = None
    mail_after_s: Annotated[
        int, flag("--mail-after-s", "How long a player has to come back before they are mailed.", min=0, max=3600)
    ] = 600
    push_contact: Annotated[
        str | None, flag("--push-contact", "Turns Web Push on. Push services reach you here.", metavar="EMAIL|URL")
    ] = None
    vapid_key: Annotated[str | None, flag("--vapid-key", "The private key that signs pushes.", metavar="KEY")] = None
    push_services: Annotated[_Texts, repeatable("--push-service", "Also allow this push service.", "ORIGIN")] = None


def _keys(name: str, values: _Texts) -> list[str]:
    keys = [key.strip() for key in values or ()]
    if not all(map(is_valid_key, keys)):
        raise typer.BadParameter(f"a key has at least {MIN_KEY_LENGTH} ASCII characters", param_hint=name)
    return keys


def _split_commas(values: _Texts) -> list[str]:
    return [part.strip() for text in values or () for part in text.split(",") if part.strip()]


def _origin(url: str) -> str:
    """Reduces a URL to the origin that a browser sends for it."""
    if url == "*":
        return url
    parts = urlsplit(url.lower())
    if not parts.scheme or not parts.netloc:
        raise typer.BadParameter(f"{url!r} is not like https://example.com", param_hint="--cors-origin")
    return f"{parts.scheme}://{parts.netloc}".removesuffix({"http": ":80", "https": ":443"}.get(parts.scheme, ""))


def is_on(name: str, text: str) -> bool:
    word = text.strip().lower()
    if word not in ("on", "true", "yes", "1", "off", "false", "no", "0"):
        raise typer.BadParameter(f"{text!r} is neither on nor off", param_hint=name)
    return word in ("on", "true", "yes", "1")
