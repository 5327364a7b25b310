"""What an erasure does with each key of docs/reference/keys.md. A test fails for a key that is not listed here.

For a new key, ask whether it can hold a player's name, anything that they typed or brought, or an outside id of theirs.
If so, keep it under `{player:ID}` and add it to their export, or give it a step in eraser.py.
"""

from typing import Literal

# deleted  the whole key, with the account or by the sweep
# swept    a step of the sweep takes the player's part out
# awaited  workers empty it, and the erasure waits for that
# ids      it has nothing of a player's but their id and figures, which stay, as they do in matches
# none     it has nothing of any player's
Handling = Literal["deleted", "swept", "awaited", "ids", "none"]

# A * stands for any text. The first pattern that fits a key decides.
PLACES: dict[Handling, str] = {
    "swept": """{TAG}:match:ID {TAG}:log:ID {chat:ID}:players {chat:ID}:spectators {chat:ID}:team:ID {player:ID}:notices
        {player:ID}:ticket:ID {player:ID}:export:GAME:FORMAT {jobs}:events:ID {jobs}:undelivered:ID
        {moderation}:report:ID {moderation}:bans {cluster}:operator-log {TAG}:brought:ID""",
    "deleted": """{player:ID}:* name:DIGEST external:DIGEST identity:DIGEST {names}:claim:ID {names}:look-alikes
        {moderation}:recent:ID {moderation}:reports:ID email:DIGEST""",
    "awaited": "{TAG}:mailbox:ID {TAG}:outbox {TAG}:held",
    "ids": """{TAG}:connected {TAG}:unchecked-tokens
        token:DIGEST {TAG}:presence {cluster}:online {board:GAME}:notices {jobs}:exports
        {jobs}:erasures {results}:feed {results}:unapplied {ladder:GAME}:log {ladder:GAME}:ratings
        {TAG}:entrants:ID {TAG}:pairings:ID {TAG}:standings:ID
        {ladder:GAME}:standings {ladder:GAME}:history:ID {ladder:GAME}:met:DAY:IDS {ladder:GAME}:modes:ID
        {cluster}:ladder-bans {cluster}:ladder-ban-ends {ladder:GAME}:bans-applied {ladder:GAME}:banned
        {ladder:GAME}:established {ladder:GAME}:beaten {ladder:GAME}:taken:ID {ladder:GAME}:uncounted:ID
        {ladder:GAME}:seasons {ladder:GAME}:entered {ladder:GAME}:season:*
        {ladder:GAME}:last-archived {ladder:GAME}:ranking:N {ladder:GAME}:hidden:N {ladder:GAME}:hidden-until:N
        {cluster}:series {ladder:GAME}:queue
        {ladder:GAME}:untold {cluster}:new-guests {moderation}:checks {jobs}:link-mails
        {jobs}:notifications:CHANNEL {jobs}:notification-contents:CHANNEL""",
    "none": """barrier:N latest-board:DIGEST {cluster}:settings {cluster}:workers {cluster}:readers {cluster}:shelf
        {cluster}:figures:STEP {TAG}:lease {TAG}:pulse {TAG}:gateways {TAG}:outages {TAG}:ready {TAG}:timers
        {TAG}:running {TAG}:parked {TAG}:stuck {TAG}:ended {TAG}:compacted {TAG}:archived {TAG}:suspect:INPUT
        {TAG}:spare:ID {cluster}:forgotten {ladder:GAME}:copy:N {ladder:GAME}:copying:N
        {TAG}:outbox-cursors {TAG}:outbox-fault {board:GAME}:newest {board:GAME}:expiry {board:GAME}:cursors
        {ladder:GAME}:counted {ladder:GAME}:factions {ladder:GAME}:modes {results}:cursors {jobs}:bots {jobs}:queues
        {TAG}:playing:ID {cluster}:tournaments {board:GAME}:tournaments {board:GAME}:live {cluster}:running-adopted
        {board:GAME}:all-live {TAG}:lockout {TAG}:holds {TAG}:actors {TAG}:splitter {cluster}:growth-obstacle
        {ladder:GAME}:archived {ladder:GAME}:unlogged {ladder:GAME}:turn {cluster}:ladders {cluster}:ended-tournaments
        {jobs}:pulse {jobs}:outages {jobs}:receivers {jobs}:paused-receivers {jobs}:withdrawn:ID
        {jobs}:channels {jobs}:notification-outcomes {cluster}:season-ladders {cluster}:series-due
        {names}:state new-players:DIGEST {cluster}:rate-limits {moderation}:open {moderation}:resolved
        mail-quota:DIGEST {moderation}:adopted {jobs}:sweep {cluster}:rollouts {cluster}:pool-alias:N:ID""",
}
