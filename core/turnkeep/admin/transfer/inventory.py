"""What an export does with each key of docs/reference/keys.md. A key that is not listed here stops it."""

import re
from collections.abc import AsyncIterator
from typing import Literal, NamedTuple

from turnkeep.redis import Keys, RedisRouter
from turnkeep.runtime.mailbox import is_match_id

KeyType = Literal["string", "hash", "list", "set", "zset", "stream"]
# copied     as it is, and into its match's partition if it has one
# split      item by item, each into its match's partition
# clocks     as part of its partition's Clocks
# rebuilt    by the import, from the other records
# transient  not at all: it means nothing once the processes have stopped
Handling = Literal["copied", "split", "clocks", "rebuilt", "transient"]

# A placeholder for a partition's hash tag in a record's name.
TAG = "{TAG}:"

INVENTORY: dict[Handling, dict[KeyType, str]] = {
    "copied": {
        "string": """name:DIGEST external:DIGEST token:DIGEST latest-board:DIGEST {ladder:GAME}:met:DAY:IDS
            {ladder:GAME}:bans-applied {ladder:GAME}:season:N:bans-applied
            {ladder:GAME}:archived {ladder:GAME}:season:N:archived
            {player:ID}:new-email {player:ID}:email-link:DIGEST
            {player:ID}:old-email:DIGEST {TAG}:spare:ID
            {player:ID}:waiting {player:ID}:party {player:ID}:new-party:DIGEST identity:DIGEST""",
        "hash": """{TAG}:entrants:ID {TAG}:pairings:ID {TAG}:brought:ID
            {TAG}:match:ID {player:ID}:profile {player:ID}:cursors {player:ID}:key:ID {board:GAME}:cursors
            {cluster}:ladder-ban-ends {ladder:GAME}:established {ladder:GAME}:beaten {ladder:GAME}:taken:ID
            {ladder:GAME}:seasons {ladder:GAME}:entered {ladder:GAME}:season:N:standings
            {ladder:GAME}:season:N:factions {ladder:GAME}:season:N:carried
            {ladder:GAME}:copy:N {ladder:GAME}:last-archived
            {ladder:GAME}:standings {ladder:GAME}:factions {results}:cursors {player:ID}:ticket:ID {jobs}:pulse
            {moderation}:report:ID {cluster}:rollouts
            {player:ID}:channels {jobs}:channels {jobs}:notification-contents:CHANNEL
            {cluster}:series {player:ID}:data {player:ID}:data-unapplied""",
        "list": """{TAG}:log:ID {player:ID}:notices:unasked {ladder:GAME}:log {ladder:GAME}:season:N:log
            {ladder:GAME}:history:ID {cluster}:operator-log {jobs}:outages {player:ID}:data-writes:WRITER""",
        "set": "{ladder:GAME}:counted email:DIGEST {ladder:GAME}:untold {cluster}:season-ladders",
        "zset": """{player:ID}:matches {player:ID}:public-matches {player:ID}:open {player:ID}:notices {player:ID}:keys
            {player:ID}:running {player:ID}:public-running {board:GAME}:live {board:GAME}:all-live
            {ladder:GAME}:season:N:ratings {ladder:GAME}:season:N:banned {ladder:GAME}:hidden:N
            {ladder:GAME}:hidden-until:N
            {cluster}:ladder-bans {ladder:GAME}:banned {ladder:GAME}:uncounted:ID
            {ladder:GAME}:unlogged {cluster}:ladders {cluster}:ended-tournaments
            {player:ID}:blocks {player:ID}:aborts {player:ID}:seats {player:ID}:playing {player:ID}:challenges
            {TAG}:standings:ID {TAG}:playing:ID {cluster}:tournaments {board:GAME}:tournaments {player:ID}:tournaments
            {cluster}:series-due {player:ID}:new-tournaments {player:ID}:aborted
            {board:GAME}:newest {board:GAME}:expiry {board:GAME}:notices {ladder:GAME}:ratings {jobs}:bots
            {moderation}:bans {moderation}:checks {moderation}:open {moderation}:resolved {moderation}:recent:ID
            {moderation}:reports:ID
            {jobs}:receivers {jobs}:paused-receivers {jobs}:undelivered:ID {chat:ID}:team:ID
            {jobs}:link-mails {jobs}:erasures {player:ID}:chats {player:ID}:notified {jobs}:notifications:CHANNEL
            {chat:ID}:players {chat:ID}:spectators {cluster}:new-guests {ladder:GAME}:modes {ladder:GAME}:modes:ID""",
        "stream": "{TAG}:mailbox:ID {results}:feed {jobs}:events:ID",
    },
    "split": {
        "set": "{TAG}:parked {TAG}:stuck",
        "zset": "{TAG}:ready {TAG}:timers {TAG}:presence {TAG}:holds {TAG}:ended",
        "stream": "{TAG}:outbox",
    },
    "clocks": {"hash": "{TAG}:pulse", "list": "{TAG}:outages"},
    "rebuilt": {
        "string": "{cluster}:shelf",
        "hash": "{cluster}:settings {cluster}:forgotten {TAG}:running",
        "set": "{TAG}:archived",
        "zset": "{TAG}:compacted {results}:unapplied",
    },
    "transient": {
        "hash": """{player:ID}:export:GAME:FORMAT {cluster}:figures:STEP {jobs}:queues {TAG}:outbox-cursors
            {TAG}:lockout {player:ID}:data-cursors {jobs}:sweep {jobs}:notification-outcomes {ladder:GAME}:copying:N""",
        "string": """barrier:N {names}:state {names}:claim:ID {cluster}:rate-limits {TAG}:lease {TAG}:outbox-fault
            mail-quota:DIGEST new-players:DIGEST {moderation}:adopted {cluster}:pool-alias:N:ID
            {cluster}:running-adopted {ladder:GAME}:turn {TAG}:splitter {cluster}:growth-obstacle""",
        "set": "{TAG}:suspect:INPUT {jobs}:withdrawn:ID",
        "zset": """{jobs}:exports {cluster}:workers {cluster}:readers {cluster}:online {TAG}:gateways
            {TAG}:connected {TAG}:actors {names}:look-alikes {ladder:GAME}:queue {ladder:GAME}:ranking:N""",
        "stream": "{TAG}:held {TAG}:unchecked-tokens",
    },
}


class Kind(NamedTuple):
    pattern: str
    type: KeyType
    handling: Handling


KINDS = [
    Kind(pattern, key_type, handling)
    for handling, by_type in INVENTORY.items()
    for key_type, patterns in by_type.items()
    for pattern in patterns.split()
]

_ANY_KIND = re.compile(
    "|".join(f"({re.sub('(?!TAG)(?<![A-Z])[A-Z]+', '[^{}]+', re.escape(k.pattern))})" for k in KINDS)
)
_PARTITION_TAG = re.compile(r"^\{p\d+-\d+\}:")
# The forms of a key after the prefix. Neither matches the keys of a deployment with a longer prefix, such as "ours:b".
_OURS = re.compile(r"\{[^{}]*\}:.*|[^:{}]+:[^:{}]+")


def kind_of(name: str) -> Kind | None:
    found = _ANY_KIND.fullmatch(name)
    return KINDS[found.lastindex - 1] if found and found.lastindex else None


def is_match(name: str) -> bool:
    """Whether it is the head of a match, and not that of another kind of actor."""
    return name.startswith(f"{TAG}match:") and is_match_id(name.rpartition(":")[2])


def holds_unapplied_results(name: str) -> bool:
    return name.endswith("}:data-unapplied")


def name_of(keys: Keys, key: str) -> str:
    return _PARTITION_TAG.sub(TAG, key.removeprefix(f"{keys.prefix}:"))


async def own_keys(router: RedisRouter, keys: Keys) -> AsyncIterator[list[str]]:
    """Pages of the keys under a prefix, on every master, each key once."""
    seen: set[str] = set()
    async for page in router.scan(f"{keys.prefix}:*"):
        found = {key.decode(errors="replace") for key in page} - seen
        seen |= found
        yield sorted(key for key in found if _OURS.fullmatch(key, len(keys.prefix) + 1))
