"""The gateway as an HTTP server: gives each feature's routes the parts that they use, and runs them under uvicorn."""

import contextlib
import socket
from collections.abc import Callable, Iterator
from importlib.metadata import version

import uvicorn
from fastapi import APIRouter, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from pydantic import BaseModel

from turnkeep.jobs.exports import Exports
from turnkeep.matches.running import UnfinishedMatches
from turnkeep.player_data.results import DataResults
from turnkeep.player_data.store import DocumentStore
from turnkeep_gateway.accounts.routes import player_routes, session_key_routes
from turnkeep_gateway.accounts.service import Accounts
from turnkeep_gateway.accounts.session_routes import account_routes, session_routes
from turnkeep_gateway.exports.routes import export_routes
from turnkeep_gateway.games.routes import game_routes
from turnkeep_gateway.gateway import Gateway
from turnkeep_gateway.http import openapi, problems
from turnkeep_gateway.http.auth import as_server
from turnkeep_gateway.http.body_limit import BodyLimitMiddleware
from turnkeep_gateway.http.conventions import Conventions
from turnkeep_gateway.http.protocol import BoundedHttp
from turnkeep_gateway.http.send_queues import SendQueues, bound_kernel_queues
from turnkeep_gateway.http.shutdown import RefuseWhenCancelled
from turnkeep_gateway.http.traces import TraceRequests
from turnkeep_gateway.identities.routes import identity_routes, provider_routes
from turnkeep_gateway.identities.service import OidcAccounts
from turnkeep_gateway.mail.routes import email_routes
from turnkeep_gateway.mail.service import Email
from turnkeep_gateway.matches.invitations import invitation_routes
from turnkeep_gateway.matches.list_routes import match_list_routes
from turnkeep_gateway.matches.ratings import match_rating_routes
from turnkeep_gateway.matches.rematches import Rematches
from turnkeep_gateway.matches.routes import match_export_routes, match_routes
from turnkeep_gateway.matchmaking.block_routes import block_routes
from turnkeep_gateway.matchmaking.routes import ticket_routes
from turnkeep_gateway.messaging.routes import chat_routes, notice_routes
from turnkeep_gateway.moderation.report_routes import report_routes
from turnkeep_gateway.moderation.routes import moderation_routes
from turnkeep_gateway.monitoring.routes import health_routes
from turnkeep_gateway.notifications.routes import notification_routes
from turnkeep_gateway.parties.routes import party_routes
from turnkeep_gateway.player_data.routes import player_data_routes, studio_data_routes
from turnkeep_gateway.privacy.account_export import AccountExporter
from turnkeep_gateway.privacy.routes import privacy_routes
from turnkeep_gateway.ratings.routes import ladder_routes
from turnkeep_gateway.ratings.season_routes import season_routes
from turnkeep_gateway.ratings.server_routes import voiding_routes
from turnkeep_gateway.studio.routes import studio_routes
from turnkeep_gateway.tournaments.downloads import Downloads
from turnkeep_gateway.tournaments.routes import download_routes, server_tournament_routes, tournament_routes
from turnkeep_gateway.tournaments.series_routes import series_routes
from turnkeep_gateway.ws.transport import Upgrade

_SHUTDOWN_S = 3
# Longer than the idle time of common clients and proxies, so that they close first and no request is cut.
_KEEP_ALIVE_S = 75


class Problem(BaseModel):
    title: str
    status: int
    code: str
    detail: str
    retry_after_ms: int | None = None
    reason: str | None = None
    until_ms: int | None = None


def _routers(gateway: Gateway, metrics_port: int | None) -> list[APIRouter]:
    redis, deployment, catalog = gateway.durable_router, gateway.deployment, gateway.catalog
    creation, reader, commands, lists = gateway.creation, gateway.reader, gateway.commands, gateway.lists
    players, session_keys, admission = gateway.players, gateway.session_keys, gateway.admission
    documents = DocumentStore(redis, deployment.keys)
    accounts = Accounts(redis, deployment, gateway.settings, players)
    oidc_accounts = OidcAccounts(redis, deployment, gateway.settings, players, admission)
    return [
        match_routes(creation, reader, commands, session_keys, Rematches(catalog, creation, reader, commands)),
        invitation_routes(reader),
        match_rating_routes(gateway.ladders.store, reader),
        chat_routes(gateway.chat, session_keys),
        ticket_routes(gateway.matchmaking),
        block_routes(gateway.contacts.blocks, players, gateway.matchmaking, admission),
        party_routes(gateway.parties, gateway.chat),
        tournament_routes(gateway.tournaments, gateway.organising),
        download_routes(Downloads(gateway.tournaments, reader, catalog)),
        server_tournament_routes(gateway.tournaments, gateway.organising),
        series_routes(gateway.scheduler),
        player_routes(accounts, players, admission),
        match_list_routes(catalog, players, lists, UnfinishedMatches(redis, deployment), reader, deployment),
        session_routes(redis, deployment, session_keys),
        account_routes(accounts),
        email_routes(Email(redis, deployment, accounts, has_quotas=gateway.settings.rate_limits)),
        provider_routes(gateway.id_tokens, oidc_accounts),
        identity_routes(gateway.id_tokens, oidc_accounts),
        game_routes(catalog, creation, lists, reader, deployment),
        export_routes(Exports(redis, deployment), catalog, admission, reader.costly),
        privacy_routes(
            AccountExporter(redis, deployment, catalog, gateway.ladders, gateway.archive), gateway.eraser, reader.costly
        ),
        ladder_routes(gateway.ladders),
        voiding_routes(redis, deployment, gateway.archive),
        season_routes(redis, deployment, gateway.ladders, players),
        notice_routes(redis, deployment.keys, catalog, players),
        notification_routes(redis, deployment, admission),
        session_key_routes(session_keys, deployment),
        studio_routes(redis, deployment, players, gateway.eraser, creation, reader, commands),
        report_routes(redis, deployment, players, reader, gateway.chat, admission),
        moderation_routes(gateway.moderation, "/v1/server", as_server),
        player_data_routes(catalog, players, documents, admission),
        studio_data_routes(catalog, players, documents, DataResults(redis, deployment.keys, catalog)),
        health_routes(deployment, gateway.heartbeat, gateway.metrics, metrics_port),
        match_export_routes(catalog, reader),
    ]


def build_app(gateway: Gateway, metrics_port: int | None = None) -> FastAPI:
    content = {problems.MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
    app = FastAPI(
        title="Turnkeep",
        version=version("turnkeep"),
        description="Turn-based games that never lose a move. WebSocket: /v1/ws, see docs/reference/websocket.md.",
        openapi_url=None,
        responses={"default": {"description": "A refusal", "content": content}},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.authenticator = gateway.auth
    openapi.install(app)
    for router in _routers(gateway, metrics_port):
        app.include_router(router)
    app.add_middleware(BodyLimitMiddleware)
    app.add_middleware(RefuseWhenCancelled)
    if gateway.traces:
        app.add_middleware(TraceRequests, gateway.traces, gateway.settings)
    app.add_middleware(Conventions)
    if origins := gateway.settings.cors_origins:
        # Added last, so that it is outermost and refusals carry its headers too.
        headers = ["Authorization", "Content-Type", "Idempotency-Key", "traceparent", "tracestate"]
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "HEAD", "POST", "PUT", "DELETE"],
            allow_headers=headers,
            expose_headers=["Retry-After"],
        )
    problems.install(app)
    return app


class GatewayServer(uvicorn.Server):
    def __init__(
        self,
        gateway: Gateway,
        listener: socket.socket,
        add_pages: Callable[[FastAPI, Gateway], None],
        metrics_listener: socket.socket | None = None,
    ) -> None:
        app = build_app(gateway, metrics_listener.getsockname()[1] if metrics_listener else None)
        add_pages(app, gateway)
        bound_kernel_queues(listener)
        send_queues = SendQueues()
        config = uvicorn.Config(
            app,
            http=BoundedHttp.sharing(send_queues, gateway.low_priority),
            ws=Upgrade.to(gateway.connect, gateway.connections, gateway.settings, send_queues, gateway.low_priority),
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=_SHUTDOWN_S,
        )
        super().__init__(config)
        self._gateway = gateway
        self._listeners = [listener, metrics_listener] if metrics_listener else [listener]

    async def run_until_stopped(self) -> None:
        async with self._gateway.started(), self._gateway.players.name_registry.indexing():
            await self.serve(self._listeners)

    def stop(self) -> None:
        self.should_exit = True
        self._gateway.waiters.close()

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leaves signals to the program, which may have a worker and a Redis to stop after this."""
        yield
