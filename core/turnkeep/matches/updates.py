"""Match updates: what a commit publishes for each change, and stores for watchers that fall behind."""

from collections.abc import Iterable

import msgspec

from turnkeep.engine.attempts import Change
from turnkeep.engine.stored_types import MATCH_UPDATE, UnknownFormat
from turnkeep.engine.views import PUBLIC, is_reordered
from turnkeep.game.bots import is_bot
from turnkeep.game.record import Record

# In place of a player's id in MatchUpdate.needs_snapshot.
NOBODY, EVERYONE = "-", "*"
# Like NOBODY, but whether the match needs a job runner has changed, and with it which outages stop its clocks.
BOTS_CHANGED = "bots"


class MatchUpdate(msgspec.Struct, gc=False):
    """One change as every audience sees it, with each frame ready for the socket.

    Stored and published as lines: "FORMAT SEQ TIP PREVIOUS_TIP NEEDS_SNAPSHOT", the public frame, and
    "PLAYER FRAME" for each player whose frame differs from it.
    """

    seq: int
    tip: str
    previous_tip: str
    # The player whom no frame can serve: they took a seat, or may have lost the right to read the match.
    needs_snapshot: str
    public: bytes
    private: dict[str, bytes]


def encode_update(match_id: str, change: Change, tip: str, previous_tip: str) -> bytes:
    before, after, bodies = change.before, change.after, change.frame_bodies
    needs_snapshot = NOBODY if before is None else _needs_snapshot(before, after)
    seq = str(after.seq)
    opening = f'{{"op":"frame","match":"{match_id}","seq":{seq},"tip":"{tip}",'
    update = (
        f"{MATCH_UPDATE.in_use} {seq} {tip} {previous_tip} {needs_snapshot}\n{opening}".encode() + bodies[PUBLIC][1:]
    )
    if len(bodies) == 1:
        return update
    private = (f"{player} {opening}".encode() + body[1:] for player, body in bodies.items() if player != PUBLIC)
    return b"\n".join((update, *private))


def _needs_snapshot(before: Record, after: Record) -> str:
    if before.rules_version != after.rules_version:
        return EVERYONE
    if before.seats is after.seats and before.invited is after.invited:
        return NOBODY if before.has_bot == after.has_bot else BOTS_CHANGED
    changed = set(before.seats) ^ set(after.seats) | set(before.invited or ()) ^ set(after.invited or ())
    players = [player for player in changed if player and not is_bot(player)]
    if len(players) > 1 or is_reordered(before, after):
        return EVERYONE
    return players[0] if players else NOBODY if before.has_bot == after.has_bot else BOTS_CHANGED


def decode_update(stored: bytes) -> MatchUpdate:
    version, _, rest = stored.partition(b" ")
    if version != b"1":
        MATCH_UPDATE.check(int(version))
    heading, public, *others = rest.split(b"\n")
    seq, tip, previous_tip, needs_snapshot = heading.decode().split(" ")
    private = {}
    for line in others:
        player, _, frame = line.partition(b" ")
        private[player.decode()] = frame
    return MatchUpdate(int(seq), tip, previous_tip, needs_snapshot, public, private)


class _Events(msgspec.Struct):
    events: list[msgspec.Raw] = []


def events_for(viewer: str, updates: Iterable[MatchUpdate]) -> list[msgspec.Raw]:
    """The events in a viewer's frames, for a snapshot that is sent in their place."""
    frames = (update.private.get(viewer, update.public) for update in updates)
    return [event for frame in frames for event in msgspec.json.decode(frame, type=_Events).events]


def latest_consecutive(stored: Iterable[bytes]) -> list[MatchUpdate]:
    """A match's stored updates in order, as far back as they have no gap."""
    try:
        updates = sorted(map(decode_update, stored), key=lambda update: update.seq)
    except UnknownFormat:
        # The watcher then gets a snapshot instead.
        return []
    return [update for n, update in enumerate(updates, 1) if updates[-1].seq - update.seq == len(updates) - n]
