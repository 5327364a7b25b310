"""The part of `turnkeep verify` that knows that a player's list goes on in the archive."""

from collections.abc import Sequence

from turnkeep.admin.scans import Scans
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import forgotten_among, forgotten_ids, open_for_reading, read_forgotten
from turnkeep.matches.archived_lists import ALL, PUBLIC, ArchivedLists, Row, trim_call
from turnkeep.matches.lists import Listing
from turnkeep.redis import RedisRouter
from turnkeep.redis.keys import owner_of
from turnkeep.runtime.deployment import Deployment


class ArchivedListChecks:
    def __init__(self, router: RedisRouter, deployment: Deployment, archive: Archive | None) -> None:
        self._router = router
        self._keys = deployment.keys
        self._archive = archive
        self._scans = Scans(router, deployment.keys)
        # By player and match, the right row where a listing is wrong.
        self._right: dict[tuple[str, str], Row | None] = {}

    async def wrong_among(self, listings: Sequence[Listing]) -> list[Listing]:
        """Takes the listings of one match that is compacted or archived."""
        wrong = set(await self._scans.wrong_among(listings))
        if not (await read_forgotten(self._router, self._keys)).ended_ms:
            return [listing for listing in listings if listing in wrong]
        by_key = {listing.key: listing for listing in listings}
        for player in {owner_of(key) for key in by_key if key.endswith(f"}}:{ALL}")}:
            own, public = (by_key[self._keys.player(player).key(name)] for name in (ALL, PUBLIC))
            for listing, is_archived in zip((own, public), await self._in_archive(player, own.match), strict=True):
                if is_archived:
                    (wrong.add if listing.score is None else wrong.discard)(listing)
            if wrong & {own, public}:
                right = None if own.score is None else Row(player, own.match, int(own.score), public.score is not None)
                self._right[player, own.match] = right
        return [listing for listing in listings if listing in wrong]

    async def losses(self) -> list[str]:
        """Redis knows only how many matches it has forgotten, so a loss cannot name them."""
        expected = (await read_forgotten(self._router, self._keys)).matches
        found = sum([len(page) async for page in forgotten_ids(self._router, self._keys, self._archive)])
        return [f"the archive has lost {expected - found} of {expected} matches"] if found < expected else []

    async def repair(self, wrong: Sequence[Listing]) -> None:
        """Call it once Redis is repaired. The entries of forgotten matches then move on to the archive."""
        router, keys, match_ids = self._router, self._keys, {listing.match for listing in wrong}
        for (player, match_id), row in self._right.items():
            if match_id in match_ids and await forgotten_among(router, keys, self._archive, [match_id]):
                await (await self._lists()).replace(player, match_id, row)
                await router.call(trim_call(keys, player, [row] if row else []))

    async def _in_archive(self, player: str, match_id: str) -> tuple[bool, bool]:
        """Whether a reader finds it there, in each of the two lists."""
        newest = await self._router.call(("HMGET", self._keys.player(player).key("cursors"), ALL, PUBLIC))
        for row in await (await self._lists()).rows_of({player: [match_id]}):
            in_all, in_public = (at_ms is not None and row.at_ms <= int(at_ms) for at_ms in newest)
            return in_all, in_public and row.is_public
        return False, False

    async def _lists(self) -> ArchivedLists:
        return ArchivedLists(*await open_for_reading(self._router, self._keys, self._archive))
