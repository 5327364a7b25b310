"""Sends commands to their matches in batches, and brings each sender one outcome."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable

from turnkeep import limits
from turnkeep.refusals import Refused
from turnkeep.store import mailboxes
from turnkeep.store.cluster import Cluster
from turnkeep.store.endpoint import Unavailable
from turnkeep.store.keys import Partition
from turnkeep.store.link import Link
from turnkeep.store.mailboxes import Parcel
from turnkeep.store.messages import Mail, Outcome, decode_answers
from turnkeep.store.subscriber import Subscriber

OnOutcome = Callable[[Outcome], None]

# A script call costs more than a command in it. While many commands wait for workers, those that follow
# would wait too, so they lose little by gathering here for a fraction of that time.
_BUSY_UNANSWERED = 32
_GATHER_PER_UNANSWERED_S = 0.000_05
_LONGEST_GATHER_S = 0.01

_NO_ANSWER = "No worker has answered yet, and the command may still be applied. Send it again under the same id."


class Dispatcher:
    def __init__(self, link: Link, cluster: Cluster, subscriber: Subscriber, gateway_id: str) -> None:
        self.outcomes: Counter[str] = Counter()
        self._link = link
        self._cluster = cluster
        self._subscriber = subscriber
        self._gateway_id = gateway_id
        self._hears_answers = False
        self._last_ticket = 0
        self._unanswered: dict[int, tuple[float, OnOutcome]] = {}
        self._unsent: defaultdict[Partition, list[Parcel]] = defaultdict(list)
        self._has_unsent = asyncio.Event()

    @property
    def is_open(self) -> bool:
        return self._hears_answers and self._subscriber.is_listening

    async def open(self) -> None:
        """Subscribes to the answers, which needs the partitions to be known."""
        if not self._hears_answers:
            for partition in self._cluster.partitions:
                self._subscriber.subscribe(partition.key(f"answers:{self._gateway_id}"), self._on_answers)
        await self._subscriber.confirmed()
        self._hears_answers = True

    def send(self, match_id: str, mail: Mail, params: bytes, on_outcome: OnOutcome) -> None:
        """Either raises Refused, or calls `on_outcome` later, once."""
        if not self.is_open:
            raise Unavailable("answers cannot be heard")
        if len(self._unanswered) >= limits.UNANSWERED_PER_GATEWAY:
            raise Refused("unavailable", "This gateway has too many commands under way.")
        self._last_ticket += 1
        mail.gateway, mail.ticket = self._gateway_id, self._last_ticket
        self._unanswered[mail.ticket] = time.monotonic(), on_outcome
        self._unsent[self._cluster.partition_of(match_id)].append(Parcel(match_id, mail, params))
        self._has_unsent.set()

    async def ask(self, match_id: str, mail: Mail, params: bytes) -> int:
        answer: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self.send(match_id, mail, params, lambda outcome: None if answer.done() else answer.set_result(outcome))
        outcome = await answer
        if isinstance(outcome, Refused):
            raise outcome
        return outcome

    async def run(self) -> None:
        while True:
            await self._has_unsent.wait()
            self._has_unsent.clear()
            parcels, self._unsent = self._unsent, defaultdict(list)
            for parcel, refusal in await mailboxes.submit(self._link, parcels):
                self._settle(parcel.mail.ticket, refusal)
            if len(self._unanswered) >= _BUSY_UNANSWERED:
                await asyncio.sleep(min(len(self._unanswered) * _GATHER_PER_UNANSWERED_S, _LONGEST_GATHER_S))

    def give_up_on_overdue(self) -> None:
        sent_before_s = time.monotonic() - limits.ANSWER_WAIT_MS / 1000
        overdue = []
        for ticket, (sent_s, _) in self._unanswered.items():
            if sent_s > sent_before_s:
                break
            overdue.append(ticket)
        for ticket in overdue:
            self._settle(ticket, Refused("unavailable", _NO_ANSWER))

    def give_up_on_all(self) -> None:
        """For when answers may have been lost. A sender that repeats its command learns what became of it."""
        self._unsent.clear()
        for ticket in list(self._unanswered):
            self._settle(ticket, Unavailable("answers cannot be heard"))

    def _on_answers(self, message: bytes) -> None:
        for ticket, outcome in decode_answers(message):
            self._settle(ticket, outcome)

    def _settle(self, ticket: int, outcome: Outcome) -> None:
        if waiting := self._unanswered.pop(ticket, None):
            if isinstance(outcome, int):
                self.outcomes["accepted"] += 1
            else:
                self.outcomes["unavailable" if outcome.code == "unavailable" else "refused"] += 1
            waiting[1](outcome)
