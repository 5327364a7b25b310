"""A title's players, who play through the Python client in a thread of their own, and remember what they saw."""

import asyncio
import contextlib
import threading
from collections import Counter, defaultdict

from tests.support.processes import wait_for
from turnkeep.client import Client

QUEUERS, FRIEND_PAIRS, LONG_MATCHES = 12, 4, 8
FAR = 10**6
_THINK_S = 0.05
# Play goes on between the days, but more slowly, since every match must be replayed and checked.
_NIGHT_THINK_S = 0.4
_PATIENCE_S = 90


class Audience:
    """Some queue for short matches, some challenge a friend and take rematches, and some play one match all week."""

    def __init__(self, urls):
        self._urls = urls
        # What the installed app calls the option.
        self.option = "target"
        # By match, viewer's token (None for the public) and seq.
        self.seen = defaultdict(lambda: defaultdict(dict))
        self.long_matches, self.acknowledged = [], Counter()
        self._rounds, self._day, self._is_over = Counter(), 0, False
        self._is_rush, self._days_played = False, Counter()
        self._is_night, self._error = True, None
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_over = True
        self._thread.join(_PATIENCE_S)
        self._check()
        assert not self._thread.is_alive()

    def play_a_day(self):
        """Each seat of the long matches moves, and others end short ones. Returns the versions of the new matches."""
        self._day += 1
        before = {*self.seen}
        wanted = self._rounds + Counter(queued=2 * QUEUERS, challenged=FRIEND_PAIRS, rematched=FRIEND_PAIRS)
        wanted["long"] = 2 * LONG_MATCHES * self._day
        self._is_night = False
        wait_for(lambda: self._check() or self._rounds >= wanted, f"day {self._day} to be played")
        self._is_night = True
        return {version for match in {*self.seen} - before for version in self.versions(match)}

    @contextlib.contextmanager
    def in_a_rush(self):
        """Meanwhile the long matches are played without waiting for the next day."""
        self._is_rush = True
        yield
        self._is_rush = False

    def versions(self, match_id):
        return {match.rules_version for steps in [*self.seen[match_id].values()] for match in [*steps.values()]}

    def _check(self):
        if self._error:
            raise self._error

    def _run(self):
        try:
            asyncio.run(self._play_all())
        except Exception as error:
            self._error = error

    async def _play_all(self):
        async with contextlib.AsyncExitStack() as stack, asyncio.TaskGroup() as self._tasks:

            async def player():
                client = await stack.enter_async_context(Client(self._urls, patience_s=_PATIENCE_S))
                await client.sign_up("Player")
                return client

            self._public = await stack.enter_async_context(Client(self._urls, patience_s=_PATIENCE_S))
            for number in range(QUEUERS):
                self._tasks.create_task(self._queue(await player(), has_options=number % 2))
            for _ in range(FRIEND_PAIRS):
                self._tasks.create_task(self._challenge(await player(), await player()))
            for _ in range(LONG_MATCHES):
                self._tasks.create_task(self._play_all_week(await player(), await player()))

    async def _queue(self, client, has_options):
        while not self._is_over:
            try:
                match = await client.find_match("climb", {self.option: 9} if has_options else {}, timeout_s=2)
            except TimeoutError:
                continue
            await self._play(client, match.id, self._quick_move)
            self._rounds["queued"] += 1

    async def _challenge(self, *friends):
        while not self._is_over:
            match = await friends[0].create_match("climb", {self.option: 10})
            await friends[1].command(match.id, "join")
            await self._play_watched(friends, match.id, self._quick_move)
            self._rounds["challenged"] += 1
            rematch, same = [await friend.rematch(match.id) for friend in friends]
            assert (same.id, same.view.get("target") or same.view["goal"]) == (rematch.id, 10)
            await self._play_watched(friends, rematch.id, self._quick_move)
            self._rounds["rematched"] += 1

    async def _play_all_week(self, *friends):
        match = await friends[0].create_match("climb", {"target": FAR})
        await friends[1].command(match.id, "join")
        self.long_matches.append(match.id)
        await self._play_watched(friends, match.id, self._daily_move)

    async def _quick_move(self, _client):
        await asyncio.sleep(_NIGHT_THINK_S if self._is_night and not self._is_rush else _THINK_S)
        return 1

    async def _daily_move(self, client):
        while not self._is_over:
            if self._days_played[client] < self._day:
                self._days_played[client] += 1
                self._rounds["long"] += 1
                return 1
            await asyncio.sleep(2 * _THINK_S)
            if self._is_rush:
                return 1
        return FAR

    async def _play_watched(self, friends, match_id, choose):
        await asyncio.gather(*(self._play(client, match_id, choose) for client in (*friends, self._public)))

    async def _play(self, client, match_id, choose):
        watch = await client.watch(match_id)
        remembering = self._tasks.create_task(self._remember(watch, self.seen[match_id][client.token]))
        if client.token:
            seat = [player.id for player in watch.match.seats].index((await client.me()).id)
            while (await watch.until(lambda m: m.status == "ended" or seat in m.view["to_move"])).status != "ended":
                await watch.command("add", {"amount": await choose(client)})
                self.acknowledged[match_id] += 1
        await remembering
        watch.close()

    async def _remember(self, watch, steps):
        async for update in watch.updates():
            assert not update.is_rolled_back
            steps[update.match.seq] = update.match
