"""Erases players: first their account, then by sweeps whatever they left in other keys and in the archive.

An erasure is a pending job, "PLAYER STAGE", which is stored before anything is deleted. Every gateway and job runner
works on them, and every step may be repeated, so an erasure completes whichever process dies.

    stage 0     swept until nothing about the player is on its way, and they hold no seat
    stage 1, 2  swept again later, for what a frozen process or a request in flight has written since

A sweep reads everything instead of following an index, so it also finds what older releases stored. One sweep serves
all the erasures that are due, and turns.py bounds how often sweeps run.
"""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator

from turnkeep import limits
from turnkeep.accounts.players import Players
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.failures import describe_failure
from turnkeep.erasure import copies, in_flight
from turnkeep.erasure.matches import MatchSweep
from turnkeep.erasure.sweep import Sweep
from turnkeep.erasure.turns import Turn
from turnkeep.jobs.pending import ERASURES, PendingJobs, add_call
from turnkeep.mail.addresses import EmailAddresses
from turnkeep.matches.archive import Archive, ArchiveUnavailable
from turnkeep.matches.forfeits import forfeit_matches
from turnkeep.matchmaking.tickets import withdraw_ticket
from turnkeep.moderation.ban_effects import BanEffects
from turnkeep.moderation.reports import Reports
from turnkeep.parties.store import Parties
from turnkeep.process.logs import log, traceback_frames
from turnkeep.process.tasks import sleep_unless_woken
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis import Keys, RedisErrorLog, RedisRouter, Unavailable
from turnkeep.refusals import Refused
from turnkeep.runtime.deployment import Deployment
from turnkeep.tournaments.commands import Withdraw
from turnkeep.tournaments.forgetting import erase_forgotten
from turnkeep.tournaments.store import Tournaments

# The wait before stages 1 and 2. Due times are rounded up to a multiple of it, so that many erasures share a sweep.
_RECHECK_AFTER_MS = (60_000, 3_600_000)
_PLAYERS_PER_SWEEP = 10_000
_POLL_S = 1
_RETRY_MS = 50
# An unfinished erasure waits this many times as long as its sweep took, which leaves the turns to others.
_REST_FACTOR = 4


class Eraser:
    def __init__(
        self, router: RedisRouter, deployment: Deployment, catalog: Catalog, watchdog: Watchdog, archive: Archive | None
    ) -> None:
        self._router = router
        self._deployment = deployment
        self._catalog = catalog
        self._watchdog = watchdog
        self._archive = archive
        self._pending = PendingJobs(router, deployment, ERASURES)
        self._key = deployment.keys.jobs.key(ERASURES)
        self._wake_up = asyncio.Event()

    async def erase(self, player: str) -> None:
        """Returns when stage 0 is over, or after a short wait if it takes longer. The account is gone either way."""
        await queue_erasure(self._router, self._deployment, player)
        await self._delete_account(player)
        until_s = time.monotonic() + limits.ERASURE_WAIT_MS / 1000
        with contextlib.suppress(Unavailable):
            while time.monotonic() < until_s and await self._router.call(("ZSCORE", self._key, _job(player, 0))):
                self._wake_up.set()
                await asyncio.sleep(_RETRY_MS / 1000)

    async def run(self, *, has_every_game: bool = True) -> None:
        """A process that may lack some games' rules leaves their players' erasures for another to finish."""
        errors = RedisErrorLog("erasing players")
        while True:
            await sleep_unless_woken(self._wake_up, _POLL_S)
            if self._deployment.partitions:
                with errors.attempt():
                    await self.sweep_due(has_every_game=has_every_game)

    async def sweep_due(self, *, has_every_game: bool = True) -> None:
        """Does nothing while another process sweeps, or the cluster rests from sweeping."""
        due = "ZRANGE", self._key, "-inf", self._deployment.now_ms(), "BYSCORE", "LIMIT", 0
        turn = Turn(self._router, self._deployment.keys)
        if await self._router.call((*due, 1), durable=False) and await turn.take():
            async with turn.kept():
                jobs = await self._router.call((*due, _PLAYERS_PER_SWEEP))
                await self._work_on([job.decode() for job in jobs], has_every_game=has_every_game)

    async def sweep_unfinished(self) -> None:
        """Sweeps for every erasure at stage 0, without waiting for a turn."""
        players = await being_erased(self._router, self._deployment.keys)
        await self._work_on([_job(player, 0) for player in players], has_every_game=False)

    async def close(self) -> None:
        await self._router.close()

    async def _work_on(self, jobs: list[str], *, has_every_game: bool) -> None:
        if not jobs:
            return
        stages = [(player, int(stage)) for player, stage in map(str.split, jobs)]
        sweep, began_s = Sweep(self._router, self._deployment, {player for player, _ in stages}), time.monotonic()
        await self._sweep(sweep, {player for player, stage in stages if stage == 0})
        rest_ms = max(_RETRY_MS, round((time.monotonic() - began_s) * 1000 * _REST_FACTOR))
        for player, stage in stages:
            if player in sweep.unfinished or (player in sweep.lacks_rules and not has_every_game):
                await self._pending.postpone(_job(player, stage), rest_ms)
            else:
                await self._advance(player, stage, is_seated=player in sweep.seated)

    async def _sweep(self, sweep: Sweep, newly_erased: set[str]) -> None:
        """The steps follow the way that data travels, so that nothing moves to a place that has been swept already."""
        for player in sweep.players:
            with _attempt(sweep, "account"):
                await self._delete_account(player)
        matches = MatchSweep(sweep, self._catalog, self._watchdog, self._archive)
        steps: dict[str, Callable[[Sweep], Awaitable[None]]] = {
            "in flight": in_flight.note,
            "keys": Sweep.find_keys,
            "own keys": copies.delete_own_keys,
            "chat": copies.blank_chat_lines,
            "tickets": copies.strip_tickets,
            "matches": lambda _: matches.in_redis(),
            "archive": lambda _: matches.in_archive(),
            "tournaments": lambda _: erase_forgotten(self._router, self._deployment, self._archive, sweep.players),
            "notices": copies.delete_notices,
            "operator log": copies.strip_operator_log,
            "webhooks": copies.withdraw_webhooks,
            # Once is enough, since a file that is begun later cannot read the name.
            "files": lambda _: copies.rewrite_exports(sweep, newly_erased - sweep.unfinished),
        }
        with _attempt(sweep, "layout"):
            async with self._deployment.fixed_layout(self._router):
                for name, step in steps.items():
                    with _attempt(sweep, name):
                        await step(sweep)

    async def _delete_account(self, player: str) -> None:
        router, deployment = self._router, self._deployment
        # The sweep finds any seat that this misses. A ticket that stays is silent, and soon expires.
        with contextlib.suppress(Refused):
            await withdraw_ticket(router, deployment, player)
        with contextlib.suppress(Refused):
            await forfeit_matches(router, deployment, player)
        await Tournaments(router, deployment).withdraw(player, Withdraw(is_erased=True))
        await EmailAddresses(router, deployment.keys).remove(player)
        async with Parties(router, deployment).erasing(player):
            await Players(router, deployment.keys).delete(player)
        await Reports(router, deployment).erase(player)
        await BanEffects(router, deployment).unlist(player)

    async def _advance(self, player: str, stage: int, *, is_seated: bool) -> None:
        """A seat that cannot be given up yet keeps the erasure at its last stage."""
        following = min(stage + 1, len(_RECHECK_AFTER_MS))
        if following > stage or is_seated:
            await queue_sweep(self._router, self._deployment, player, following)
        if following > stage or not is_seated:
            await self._pending.remove(_job(player, stage))


async def queue_erasure(router: RedisRouter, deployment: Deployment, player: str) -> None:
    await router.call(add_call(deployment.keys, ERASURES, _job(player, 0), deployment.now_ms()))


async def queue_sweep(
    router: RedisRouter, deployment: Deployment, player: str, stage: int = len(_RECHECK_AFTER_MS)
) -> None:
    """By default only the last sweep, which is enough for a deleted player who has long been away."""
    wait_ms = _RECHECK_AFTER_MS[stage - 1]
    due_ms = (deployment.now_ms() // wait_ms + 2) * wait_ms
    await router.call(("ZADD", deployment.keys.jobs.key(ERASURES), due_ms, _job(player, stage)))


async def being_erased(router: RedisRouter, keys: Keys) -> list[str]:
    """The players at stage 0, of whom something may still be stored."""
    jobs = await router.call(("ZRANGE", keys.jobs.key(ERASURES), 0, -1), durable=False)
    return [player for player, stage in (job.decode().split() for job in jobs) if stage == "0"]


def _job(player: str, stage: int) -> str:
    return f"{player} {stage}"


@contextlib.contextmanager
def _attempt(sweep: Sweep, step: str) -> Iterator[None]:
    """A step that fails holds up no other, and the sweep is repeated."""
    try:
        yield
    except Exception as error:
        sweep.unfinished |= sweep.players
        if isinstance(error, Unavailable | ArchiveUnavailable):
            log.warning("an erasure must be retried", step=step, cause=error.cause)
        else:
            cause = error.detail if isinstance(error, Refused) else describe_failure(error)
            log.error("an erasure must be retried", step=step, cause=cause, where=traceback_frames(error))
