"""How the bot chooses, from nothing but what its seat can see.

Plans are made blind, so any fixed choice has an answer. The search draws a shortlist of plans for each side and runs
fictitious play on them: in turn, each side takes its best reply to all that the other has taken so far. The replies
approach a mixed equilibrium of the round, and the bot plays one of its own at random.
"""

import functools
import itertools
import math
import operator
import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from turnkeep.games.arena.cards.card import BEATS, Card
from turnkeep.games.arena.cards.fighter import ROUNDS, Fighter
from turnkeep.games.arena.cards.legality import fillings, unspent
from turnkeep.games.arena.cards.round import fight
from turnkeep.games.arena.cards.ruleset import DECK_SIZE, Clan, Ruleset
from turnkeep.games.arena.cards.side import Side, Timeline, timeline

_MY_DRAWS = 64
_OPPONENT_DRAWS = 36
_REPLIES = 24
# The first replies answer too few plans to be trusted.
_WARM_UP_REPLIES = 4
# Most legal plans are padded with basics, and few good ones are. Each basic makes a plan this much as likely a draw.
_BASIC_WEIGHT = 0.3

_HP_PER_STRENGTH_AND_ROUND = 1.8
_HP_PER_VULNERABLE = 2.7
# A lead of this much HP for each round to come is worth about three quarters of a win.
_SAFE_LEAD_HP = 5.0
# Among plans with one result, the wider margin is safer against the plans that were not drawn.
_WORTH_OF_MARGIN = 0.02


@dataclass(frozen=True)
class Situation:
    round: int
    me: Fighter
    opponent: Fighter
    deck: Sequence[Card]
    spent: Collection[str]
    opponent_clan: Clan | None
    opponent_deck: Sequence[Card] | None
    opponent_spent: Collection[str]


class _Option(NamedTuple):
    plan: tuple[Card, ...]
    beats: Timeline


class _Rival:
    """The opponent with one hand that they may hold. Only the rows and columns that get chosen are resolved."""

    def __init__(self, situation: Situation, mine: list[_Option], theirs: list[_Option]) -> None:
        worth = functools.cache(lambda my, their: _worth(situation, mine[my].beats, theirs[their].beats))
        self._row = functools.cache(lambda my: [worth(my, their) for their in range(len(theirs))])
        self._column = functools.cache(lambda their: [worth(my, their) for my in range(len(mine))])
        self._totals = [0.0] * len(theirs)

    def observe(self, my: int) -> None:
        self._totals = list(map(operator.add, self._totals, self._row(my)))

    def answer(self) -> list[float]:
        """What each of the bot's plans is worth against the best answer to those observed."""
        return self._column(self._totals.index(min(self._totals)))


def choose_deck(ruleset: Ruleset, clan: Clan, chance: random.Random) -> tuple[Card, ...]:
    """Any legal deck, so that an opponent cannot know in the first round which cards are missing."""
    others = chance.sample([card for card in clan.cards if card != clan.signature], DECK_SIZE - 1)
    return tuple(card for card in clan.cards if card == clan.signature or card in others)


def choose_plan(ruleset: Ruleset, situation: Situation, chance: random.Random) -> tuple[Card, ...]:
    mine = _shortlist(ruleset, unspent(situation.deck, situation.spent), _MY_DRAWS, chance)
    rivals = [
        _Rival(situation, mine, _shortlist(ruleset, hand, _OPPONENT_DRAWS, chance))
        for hand in _possible_hands(ruleset, situation)
    ]
    totals = [0.0] * len(mine)
    replies = []
    for _ in range(_REPLIES):
        for rival in rivals:
            totals = list(map(operator.add, totals, rival.answer()))
        replies.append(totals.index(max(totals)))
        for rival in rivals:
            rival.observe(replies[-1])
    return mine[chance.choice(replies[_WARM_UP_REPLIES:])].plan


def _possible_hands(ruleset: Ruleset, situation: Situation) -> list[tuple[Card, ...]]:
    if situation.opponent_deck is not None:
        return [unspent(situation.opponent_deck, situation.opponent_spent)]
    clans = [situation.opponent_clan] if situation.opponent_clan else ruleset.clans
    return [unspent(clan.cards, situation.opponent_spent) for clan in clans]


def _shortlist(ruleset: Ruleset, hand: tuple[Card, ...], draws: int, chance: random.Random) -> list[_Option]:
    options, cumulative_weights = _options(ruleset.basics, hand)
    if len(options) <= draws:
        return options
    drawn = chance.choices(range(len(options)), cum_weights=cumulative_weights, k=draws)
    return [options[index] for index in dict.fromkeys(drawn)]


@functools.lru_cache(maxsize=512)
def _options(basics: tuple[Card, ...], hand: tuple[Card, ...]) -> tuple[list[_Option], list[float]]:
    plans = list(fillings(basics, hand, BEATS))
    weights = (_weight(plan, basics) for plan in plans)
    return [_Option(plan, timeline(plan)) for plan in plans], list(itertools.accumulate(weights))


def _weight(plan: tuple[Card, ...], basics: tuple[Card, ...]) -> float:
    # Short cards can be ordered in more ways, which would crowd the long ones out.
    return _BASIC_WEIGHT ** sum(map(plan.count, basics)) / math.factorial(len(plan))


def _worth(situation: Situation, my_beats: Timeline, their_beats: Timeline) -> float:
    """About 1 for a win and -1 for a loss, with an estimate in between while rounds remain."""
    me, them = Side(0, situation.me), Side(1, situation.opponent)
    knockout = fight(me, them, my_beats, their_beats)
    rounds_left = ROUNDS - situation.round
    if knockout or not rounds_left:
        lead = max(me.hp, 0) - max(them.hp, 0)
        return (lead > 0) - (lead < 0) + _WORTH_OF_MARGIN * lead
    prospects = (
        (me.hp - them.hp)
        + (me.strength - them.strength) * _HP_PER_STRENGTH_AND_ROUND * rounds_left
        + (them.vulnerable - me.vulnerable) * _HP_PER_VULNERABLE
    )
    return math.tanh(prospects / (_SAFE_LEAD_HP * rounds_left))
