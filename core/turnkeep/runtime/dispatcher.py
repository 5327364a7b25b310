"""Submits envelopes to their actors' mailboxes in batches, and gives each sender exactly one outcome.

Gateways, job runners and the CLI all send through it. `send` numbers an envelope and queues it by partition, and
`_submit` passes each batch to submit.lua. After its commit, the worker publishes the outcome under that number on this
process's answers channel, and `_on_answers` calls the sender back.
"""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

import msgspec

from turnkeep import limits
from turnkeep.process.logs import log
from turnkeep.process.metrics import Timings
from turnkeep.process.tasks import running
from turnkeep.process.tracing import request_traceparent
from turnkeep.redis import Partition, PerNodeBatcher, RedisRouter, Subscriber, Subscription, Unavailable
from turnkeep.refusals import UNDECIDED, Refused
from turnkeep.runtime import mailbox
from turnkeep.runtime.delay import LONGEST_MS, Delay
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.mailbox import Envelope, Outcome, decode_answers
from turnkeep.runtime.seal import is_sealed

OnOutcome = Callable[[Outcome], None]

# A batch wakes Redis and a worker and waits for the disk, which costs several times as much as one more command in it.
# So once commands overlap, new ones collect between batches: for longer if many are waiting, as they would wait anyway.
_BUSY_UNANSWERED = 2
_LINGER_PER_UNANSWERED_S = 0.000_05
_SHORTEST_LINGER_S = 0.003
_LONGEST_LINGER_S = 0.01
_SWEEP_EVERY_S = 0.2
_UNDECIDED_WAIT_S = 0.1
# Less is within the estimate's own error.
_LEAST_DELAY_MS = 5
_BACKLOG_COMMANDS = 1000
_BACKLOG_WAIT_S = 1

_NO_ANSWER = "No worker has answered yet, and the command may still be applied. Send it again under the same id."


class _Pending(msgspec.Struct):
    sent_s: float
    envelope: Envelope
    on_outcome: OnOutcome
    # The sealed partition that refused it. It is submitted again once its actor has a new one.
    refused_by: Partition | None = None


@dataclass(eq=False)
class Dispatcher:
    router: RedisRouter
    deployment: Deployment
    subscriber: Subscriber
    gateway_id: str
    # Caps the delay that a command is credited with before it is sent.
    max_delay_ms: int = LONGEST_MS

    def __post_init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self.timings = Timings()
        self.delay = Delay()
        self._answers: dict[Partition, Subscription] = {}
        self._last_number = 0
        self._echoes = 0
        self._unanswered: dict[int, _Pending] = {}
        self._unsent: defaultdict[Partition, list[Envelope]] = defaultdict(list)
        self._batcher = PerNodeBatcher(self.deployment.topology, self._submit)
        self.deployment.on_new_layout.append(self._follow_layout)

    def __len__(self) -> int:
        return len(self._unanswered)

    @property
    def is_backlogged(self) -> bool:
        """Whether the workers are far behind with this process's commands."""
        if len(self._unanswered) < _BACKLOG_COMMANDS:
            return False
        return time.monotonic() - next(iter(self._unanswered.values())).sent_s > _BACKLOG_WAIT_S

    def behind_ms(self) -> int:
        """How far a command that is submitted from now on may be backdated."""
        now_s = time.monotonic()
        waiting = (batch[0] for partition, batch in self._unsent.items() if not self._is_lost(partition))
        oldest_s = min((self._sent_s(envelope, now_s) for envelope in waiting), default=now_s)
        return self.delay.behind_ms() + int((now_s - oldest_s) * 1000)

    async def send_echo(self) -> None:
        """Times the round trip of a command and its answer, without the worker, on each partition in turn."""
        self._echoes += 1
        partitions, now_s = [each for each in self.deployment.partitions if not self._is_lost(each)], time.monotonic()
        if not partitions:
            return
        partition = partitions[self._echoes % len(partitions)]
        self.delay.echo_sent(now_s)
        await self.router.call(("SPUBLISH", partition.answers_channel(self.gateway_id), repr(now_s)))

    async def open(self) -> None:
        """Returns once it is subscribed to the answers of every partition that is not lost. They must be known."""
        if not self._answers:
            self._subscribe()
        for partition, subscription in list(self._answers.items()):
            if partition in self._answers and not self._is_lost(partition):
                await subscription.confirmed()

    def _subscribe(self) -> None:
        """Also to partitions that a growth is yet to make: they answer the envelopes that move to them."""
        deployment, layout = self.deployment, self.deployment.layout
        wanted = dict.fromkeys(deployment.partitions + (layout.when_grown(deployment.keys) if layout else []))
        for partition in [each for each in self._answers if each not in wanted]:
            self.subscriber.unsubscribe(self._answers.pop(partition))
        for partition in [each for each in wanted if each not in self._answers]:
            channel = partition.answers_channel(self.gateway_id)
            self._answers[partition] = self.subscriber.subscribe(
                channel, self._on_answers, partial(self._fail_partition, partition)
            )

    def _follow_layout(self) -> None:
        if self._answers:
            self._subscribe()
        for pending in self._unanswered.values():
            self._send_again_if_moved(pending)

    def _send_again_if_moved(self, pending: _Pending) -> None:
        if pending.refused_by not in (None, self.deployment.partition_of(pending.envelope.actor_id)):
            pending.refused_by = None
            self._send_again(pending.envelope.reply_number)

    def open_partition_of(self, actor_id: str) -> Partition:
        """Raises Unavailable if an answer from that partition would be missed."""
        partition = self.deployment.partition_of(actor_id)
        answers = self._answers.get(partition)
        if answers is None or not answers.is_live:
            self._hold_clocks(partition)
            raise _not_subscribed()
        return partition

    def send(self, envelope: Envelope, on_outcome: OnOutcome) -> None:
        """Either raises Refused, or calls `on_outcome` later, once."""
        partition = self.open_partition_of(envelope.actor_id)
        if len(self._unanswered) >= limits.UNANSWERED_PER_GATEWAY:
            self.delay.hold_clocks()
            raise Refused("unavailable", "This gateway has too many commands under way.")
        self._last_number += 1
        envelope.reply_to, envelope.reply_number = self.gateway_id, self._last_number
        now_s = time.monotonic()
        envelope.delay_ms += self.delay.current_ms(now_s)
        self._unanswered[envelope.reply_number] = _Pending(now_s, envelope, on_outcome)
        self._unsent[partition].append(envelope)
        # The batcher calls `_submit`, with one batch in flight for each Redis master.
        self._batcher.wake(partition)

    async def send_command(self, envelope: Envelope) -> int:
        """Returns the seq at which the command took effect, or raises Refused."""
        envelope.traceparent = envelope.traceparent or request_traceparent()
        answer: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self.send(envelope, lambda outcome: None if answer.done() else answer.set_result(outcome))
        outcome = await answer
        if isinstance(outcome, Refused):
            raise outcome
        return outcome

    async def run(self) -> None:
        async with running(self._batcher.run(), self.delay.run()):
            while True:
                await asyncio.sleep(_SWEEP_EVERY_S)
                if self.is_backlogged:
                    # A client sends its next move only once the last is answered, which may now take a resend.
                    self.delay.hold_clocks()
                self._fail_overdue()

    async def _submit(self, partitions: list[Partition]) -> Iterable[Partition]:
        envelopes = {partition: batch for partition in partitions if (batch := self._unsent.pop(partition, None))}
        now_s = time.monotonic()
        for batch in envelopes.values():
            for envelope in batch:
                queued_ms = int((now_s - self._sent_s(envelope, now_s)) * 1000)
                delay_ms = min(envelope.delay_ms, self.max_delay_ms) + queued_ms
                envelope.delay_ms = delay_ms if delay_ms >= _LEAST_DELAY_MS else 0
        for envelope, refusal in await mailbox.submit(self.router, envelopes):
            if is_sealed(refusal) and (pending := self._unanswered.get(envelope.reply_number)):
                pending.refused_by = next(each for each in envelopes if each.holds(envelope.actor_id))
                self._send_again_if_moved(pending)
                continue
            if refusal.code == "unavailable":
                self._hold_clocks(self.deployment.partition_of(envelope.actor_id))
            self._finish(envelope.reply_number, refusal)
        if len(self._unanswered) >= _BUSY_UNANSWERED:
            linger_s = max(len(self._unanswered) * _LINGER_PER_UNANSWERED_S, _SHORTEST_LINGER_S)
            await asyncio.sleep(min(linger_s, _LONGEST_LINGER_S))
        return ()

    def _hold_clocks(self, partition: Partition) -> None:
        """A lost partition gets no heartbeat, so its clocks stand still without stopping the others'."""
        if not self._is_lost(partition):
            self.delay.hold_clocks()

    def _is_lost(self, partition: Partition) -> bool:
        return self.deployment.topology.is_lost(partition.slot)

    def _sent_s(self, envelope: Envelope, default_s: float) -> float:
        pending = self._unanswered.get(envelope.reply_number)
        return pending.sent_s if pending else default_s

    def _fail_overdue(self) -> None:
        sent_before_s = time.monotonic() - limits.ANSWER_WAIT_MS / 1000
        overdue = list(takewhile(lambda pending: pending.sent_s <= sent_before_s, self._unanswered.values()))
        if overdue:
            first = overdue[0].envelope
            log.warning("no answer", commands=len(overdue), match=first.actor_id, command_id=first.command_id)
        for pending in overdue:
            self._finish(pending.envelope.reply_number, Refused("unavailable", _NO_ANSWER))

    def _fail_partition(self, partition: Partition) -> None:
        """The partition's answers may have been lost. A sender learns the outcome by sending its command again."""
        if self._unsent.pop(partition, None):
            self._hold_clocks(partition)
        for number, pending in list(self._unanswered.items()):
            if self.deployment.partition_of(pending.envelope.actor_id) is partition:
                self._finish(number, _not_subscribed())

    def _on_answers(self, message: bytes) -> None:
        if not message.startswith(b"["):
            self.delay.echo_received(float(message))
            return
        for number, outcome in decode_answers(message):
            if isinstance(outcome, Refused) and outcome.detail == UNDECIDED:
                asyncio.get_running_loop().call_later(_UNDECIDED_WAIT_S, self._send_again, number)
            else:
                self._finish(number, outcome)

    def _send_again(self, number: int) -> None:
        """Resubmits an undecided command, so that it follows any move that another gateway was slow to submit."""
        if pending := self._unanswered.get(number):
            partition = self.deployment.partition_of(pending.envelope.actor_id)
            pending.envelope.delay_ms = 0
            self._unsent[partition].append(pending.envelope)
            self._batcher.wake(partition)

    def _finish(self, number: int, outcome: Outcome) -> None:
        if pending := self._unanswered.pop(number, None):
            if isinstance(outcome, int):
                self.outcomes["accepted"] += 1
                self.timings.add(time.monotonic() - pending.sent_s)
            else:
                self.outcomes["unavailable" if outcome.code == "unavailable" else "refused"] += 1
            pending.on_outcome(outcome)


def _not_subscribed() -> Unavailable:
    return Unavailable("not subscribed to the workers' answers")
