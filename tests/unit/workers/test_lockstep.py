"""Matches whose steps are interleaved."""

from benchmarks.harness import games
from benchmarks.moves import Matches
from turnkeep.engine.steps import Lockstep


def test_first_steps_run_at_once_and_later_ones_together():
    done, lockstep = [], Lockstep()

    def steps(name, count):
        for number in range(count):
            done.append(f"{name}{number}")
            yield

    for name, count in ("a", 3), ("b", 0), ("c", 2):
        lockstep.start(steps(name, count))
    assert done == ["a0", "c0"]
    lockstep.finish()
    assert done == ["a0", "c0", "a1", "c1", "a2"]


def test_each_match_of_several_groups_plays_its_own_game():
    scripts = games(40, plies=6)
    matches = Matches(scripts)
    for ply in range(6):
        matches.play(ply)
    positions = [actor.match.match_state.state.position for actor in matches._actors]
    assert [position.fen for position in positions] == [script.final_fen for script in scripts]
