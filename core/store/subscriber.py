"""Listens to sharded channels, each on the master of its slot, and follows them wherever that goes."""

import asyncio
import contextlib
from collections.abc import Callable

from turnkeep.store.ear import Ear, Subscription
from turnkeep.store.endpoint import Endpoint, Node, Unavailable
from turnkeep.store.keys import slot_of

# Two nodes may each name the other for a moment.
_REHOME_EVERY_S = 0.02


class Subscriber:
    def __init__(self, endpoint: Endpoint, name: str) -> None:
        self._endpoint = endpoint
        self._name = name
        self._ears: dict[Node, Ear] = {}
        self._homeless: dict[bytes, Subscription] = {}
        self._has_homeless = asyncio.Event()

    def subscribe(
        self, channel: str, on_message: Callable[[bytes], None], on_lost: Callable[[], None] = lambda: None
    ) -> Subscription:
        """A channel has one subscription at a time."""
        subscription = Subscription(channel.encode(), on_message, on_lost)
        if (node := self._home_of(subscription)) and (ear := self._ears.get(node)):
            ear.add(subscription)
        else:
            self._take_back(subscription)
        return subscription

    def unsubscribe(self, subscription: Subscription) -> None:
        self._homeless.pop(subscription.channel, None)
        for ear in self._ears.values():
            ear.remove(subscription.channel)
        subscription.is_live = False
        subscription.wake_waiters()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                await self._has_homeless.wait()
                with contextlib.suppress(Unavailable):
                    await self._endpoint.locate()
                for subscription in list(self._homeless.values()):
                    if node := self._home_of(subscription):
                        if node not in self._ears:
                            self._ears[node] = Ear(self._endpoint, node, self._take_back)
                            tasks.create_task(self._listen_at(node))
                        self._ears[node].add(self._homeless.pop(subscription.channel))
                if not self._homeless:
                    self._has_homeless.clear()
                await asyncio.sleep(_REHOME_EVERY_S)

    async def _listen_at(self, node: Node) -> None:
        ear = self._ears[node]
        await ear.listen(self._endpoint.connection(node, self._name))
        del self._ears[node]
        ear.give_all_back()

    def _home_of(self, subscription: Subscription) -> Node | None:
        return self._endpoint.master_of(slot_of(subscription.channel))

    def _take_back(self, subscription: Subscription) -> None:
        self._homeless[subscription.channel] = subscription
        self._has_homeless.set()
