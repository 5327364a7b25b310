"""Tokens, accounts, and who is online."""

import asyncio
from typing import Annotated

import orjson
from fastapi import APIRouter, Path, Query, Request, Response

from turnkeep.refusals import Refused, quoted
from turnkeep.store.online import LASTS_MS
from turnkeep.store.players import token_digest
from turnkeep_services.gateway.routes.common import Stranger, Visitor, json_response
from turnkeep_services.lichess import shapes
from turnkeep_services.lichess.event_stream import EventStream
from turnkeep_services.lichess.games import has_played, recent_games
from turnkeep_services.lichess.hub import BOT_MARK, PLAYER_MARK, Hub, TheHub
from turnkeep_services.lichess.stream import MEDIA_TYPE
from turnkeep_services.lichess.terms import GAME, PERFS
from turnkeep_services.lichess.users import User, find_user, find_users, user_by_id, users_by_id
from turnkeep_services.lichess.wire import ok

router = APIRouter(prefix="/api")

ITEMS_PER_LIST = 100
ONLINE_BOTS = 512

_SCOPES = "bot:play,board:play,challenge:read,challenge:write"
_USERS_PER_REQUEST = 10
_PROGRESS_GAMES = 12


@router.post("/token/test")
async def test_tokens(request: Request, visit: Stranger) -> Response:
    tokens = _split((await request.body()).decode(errors="replace"), "tokens")
    visit.pay(len(tokens))
    holders = await visit.gateway.players.holders([token_digest(token) for token in tokens])
    good = {
        token: each for token, each in zip(tokens, holders, strict=True) if each and not (each.key or each.is_banned)
    }
    users = await users_by_id(visit.gateway, (each.id for each in good.values()))
    known = {
        token: {"scopes": _SCOPES, "userId": users[each.id].id, "expires": each.expires_ms}
        for token, each in good.items()
    }
    return json_response(dict.fromkeys(tokens) | known)


@router.get("/account")
async def account(visit: Visitor, hub: TheHub) -> Response:
    return await _profile(hub, await user_by_id(visit.gateway, visit.owner.id))


@router.post("/bot/account/upgrade")
async def upgrade(visit: Visitor) -> Response:
    gateway, player_id = visit.gateway, visit.owner.id
    if not (user := await user_by_id(gateway, player_id)).is_bot:
        if user.games or await has_played(gateway, player_id):
            raise Refused("invalid_request", "This account has played already. Sign up a new one for the bot.")
        await gateway.players.mark_bot(player_id)
    return ok()


@router.get("/account/playing")
async def playing(visit: Visitor, nb: Annotated[int, Query(ge=1)] = ITEMS_PER_LIST) -> Response:
    gateway, player_id = visit.gateway, visit.owner.id
    recent = await recent_games(gateway, player_id)
    games = [game for game in recent if game.has_started and not game.is_over and not game.obstacle][:nb]
    users, now_ms = (
        await users_by_id(gateway, (each for game in games for each in game.seats)),
        gateway.cluster.now_ms(),
    )
    return json_response({"nowPlaying": [shapes.ongoing(game, users, player_id, now_ms) for game in games]})


@router.get("/stream/event")
async def stream_events(visit: Visitor, hub: TheHub) -> Response:
    return EventStream(hub, visit, await user_by_id(visit.gateway, visit.owner.id))


@router.get("/user/{name}")
async def user(visit: Visitor, hub: TheHub, name: str) -> Response:
    return await _profile(hub, await find_user(visit.gateway, name), blocking=False)


@router.get("/users/status")
async def statuses(visit: Visitor, hub: TheHub, ids: str) -> Response:
    names = _split(ids, "ids")
    visit.pay(len(names) // _USERS_PER_REQUEST)
    users = await find_users(visit.gateway, names)
    lapses = await hub.online.lapse_times([PLAYER_MARK + each.player_id for each in users])
    now_ms = visit.gateway.cluster.now_ms()
    return json_response(
        [each.light() | {"online": lapses.get(PLAYER_MARK + each.player_id, 0) > now_ms} for each in users]
    )


@router.get("/bot/online")
async def online_bots(visit: Visitor, hub: TheHub, nb: Annotated[int, Query(ge=1)] = ONLINE_BOTS) -> Response:
    ids = await hub.online.live(BOT_MARK, min(nb, ONLINE_BOTS))
    visit.pay(len(ids) // _USERS_PER_REQUEST)
    users = await users_by_id(visit.gateway, ids)
    return Response(b"".join(orjson.dumps(each.full()) + b"\n" for each in users.values()), media_type=MEDIA_TYPE)


@router.get("/player/top/{count}/{perf}")
async def top_players(visit: Visitor, count: Annotated[int, Path(ge=1)], perf: str) -> Response:
    if perf not in PERFS:
        raise Refused("unknown_ladder", f"There is no speed {quoted(perf)}. The speeds are: {', '.join(PERFS)}.")
    ladder = visit.gateway.ladder(GAME)
    rows = (await ladder.page(0, min(count, ITEMS_PER_LIST))).rows
    visit.pay(len(rows) // _USERS_PER_REQUEST)
    users = await users_by_id(visit.gateway, (row.player for row in rows))
    histories = await asyncio.gather(*(ladder.history(row.player, 0, _PROGRESS_GAMES) for row in rows))
    leaders = [
        users[row.player].full()
        | {"perfs": {perf: {"rating": row.standing.rating, "progress": sum(point["change"] for point in history)}}}
        for row, history in zip(rows, histories, strict=True)
    ]
    return json_response({"users": leaders})


async def _profile(hub: Hub, user: User, **more: object) -> Response:
    mark = PLAYER_MARK + user.player_id
    if lapses_ms := (await hub.online.lapse_times([mark])).get(mark):
        more["seenAt"] = lapses_ms - LASTS_MS
    return json_response(user.full() | more)


def _split(text: str, subject: str) -> list[str]:
    items = list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))
    if len(items) > ITEMS_PER_LIST:
        raise Refused("too_large", f"Give at most {ITEMS_PER_LIST} {subject}.")
    return items
