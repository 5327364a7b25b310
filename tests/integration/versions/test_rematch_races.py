"""A roll-out that changes between a rematch's choice of version and its creation. The gateway's parts are stubs."""

from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

from tests.support import race_v1, race_v2
from turnkeep.accounts.players import Player
from turnkeep.engine.catalog import Catalog
from turnkeep.refusals import Refused
from turnkeep_gateway.matches.rematches import Rematches

ANN = Player("ann", "Ann")
OLD = SimpleNamespace(game="race", rules_version=1, changed_ms=0, seats=["ann", "bob"], teams=None)


@pytest.fixture
def parts():
    creation = Mock(shares=Mock(return_value={1: 100}), current=Mock(return_value=race_v2.game), create=AsyncMock())
    creation.ids = AsyncMock(is_archived=AsyncMock(return_value=False))
    reader = Mock(recent_record=AsyncMock(return_value=None), rematch_options=AsyncMock(return_value={}))
    rematches = Rematches(Catalog([race_v1.game, race_v2.game]), creation, reader, Mock())
    rematches._options = AsyncMock(return_value={})
    return creation, reader, lambda: rematches._create_if_absent(ANN, "new", "old", OLD, {})


async def test_a_rematch_whose_version_is_withdrawn_meanwhile_takes_the_next(parts):
    creation, _, request = parts
    creation.shares.side_effect = [{1: 100}, {2: 100}, {2: 100}]
    creation.create.side_effect = [Refused("unsupported_version", ""), "created"]
    assert await request() == "created"
    assert [call.kwargs["versions"] for call in creation.create.call_args_list] == [[1], [2]]


async def test_a_refusal_stands_unless_the_other_player_has_created_it_meanwhile(parts):
    creation, reader, request = parts
    creation.create.side_effect = Refused("invalid_options", "")
    with pytest.raises(Refused):
        await request()
    reader.recent_record.side_effect = [None, "theirs"]
    assert await request() is None
