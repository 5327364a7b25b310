from hypothesis import given, strategies

from turnkeep.engine.pool import WIDER_EACH_S, WINDOW, Pool, Ticket

HOUR_MS = 3600 * 1000


def ticket(player, rating, issued_ms=0, seats=2, **wanted):
    return Ticket(f"of-{player}", player, issued_ms, "game", 1, seats, "{}", False, rating, **wanted)


def paired(tickets, now_ms):
    pool, groups = Pool(), []
    for each in tickets:
        pool.add(each)
    for group in pool.groups(now_ms):
        groups.append("".join(each.player for each in group))
        for each in group:
            pool.remove(each.player, each.id, each.issued_ms)
    return groups


def test_the_oldest_ticket_takes_the_nearest_rating():
    assert paired([ticket("a", 1000), ticket("b", 1040), ticket("c", 990), ticket("d", 1080)], 0) == ["ac", "bd"]


def test_the_window_widens_with_waiting():
    tickets = [ticket("a", 1000), ticket("b", 1000 + WINDOW + 3 * WIDER_EACH_S)]
    assert [paired(tickets, now_ms) for now_ms in (2999, 3000)] == [[], ["ab"]]


def test_someone_who_waited_an_hour_gets_the_next_to_come_before_a_nearer_newcomer_does():
    assert paired([ticket("a", 100), ticket("b", 3000, HOUR_MS), ticket("c", 3001, HOUR_MS)], HOUR_MS) == ["ab"]


def test_a_range_holds_both_ways_however_long_the_wait():
    choosy = ticket("a", 1000, highest=1100)
    assert paired([choosy, ticket("b", 1101)], HOUR_MS) == paired([ticket("b", 1101), choosy], HOUR_MS) == []


def test_a_group_is_formed_only_when_it_is_full():
    tickets = [ticket(name, 1000 + number, seats=3) for number, name in enumerate("abcde")]
    assert paired(tickets, 0) == ["abc"]


@given(strategies.lists(strategies.integers(0, 4000), max_size=26), strategies.integers(1, 5))
def test_after_an_hour_fewer_than_a_group_are_left_and_nobody_is_in_two(ratings, seats):
    groups = paired([ticket(chr(97 + n), rating, seats=seats) for n, rating in enumerate(ratings)], HOUR_MS)
    assert {len(group) for group in groups} <= {seats}
    assert len(set("".join(groups))) == len("".join(groups)) == len(ratings) // seats * seats
