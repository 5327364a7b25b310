"""The latest board of each session. Redis is a convenience here: with it away, every link still works."""

from collections.abc import Sequence

from turnkeep.correspondence.board import Board
from turnkeep.correspondence.orders import Order
from turnkeep.correspondence.session import Session
from turnkeep.store.endpoint import Unavailable
from turnkeep.store.latest_boards import LatestBoards, StoredBoard
from turnkeep_services.gateway.gateway import Gateway


class PostOffice:
    def __init__(self, gateway: Gateway) -> None:
        self._dispatcher = gateway.dispatcher
        self._boards = LatestBoards(gateway.read_link, gateway.cluster.keys)

    async def latest(self, sessions: Sequence[Session]) -> list[Board | None]:
        """Raises Unavailable."""
        self._require_redis()
        return [each and Board.unpack(each.packed) for each in await self._boards.read([s.digest for s in sessions])]

    async def other_than(self, session: Session, board: Board) -> Board | None:
        """Where Update leads, or None if that is here. After a re-do it may have a lower count."""
        (latest,) = await self.latest([session])
        return None if latest == board else latest

    async def post(self, session: Session, origin: Board, new: Board, order: Order, *, only_ask: bool) -> bool:
        """Returns False if another board stands in the way."""
        # The number may be the latest board's, or the one that this move makes anew.
        replaces = "any" if order.replaces == origin.ply + 1 else order.replaces
        try:
            self._require_redis()
            return await self._boards.advance(
                session.digest, _stored(origin), _stored(new), replaces, only_ask=only_ask
            )
        except Unavailable:
            return True

    def _require_redis(self) -> None:
        """Spares each page the wait for a Redis that is known to be away."""
        if not self._dispatcher.is_open:
            raise Unavailable("answers cannot be heard")


def _stored(board: Board) -> StoredBoard:
    return StoredBoard(board.step, board.ply, board.pack())
