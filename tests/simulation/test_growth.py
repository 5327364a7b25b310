"""The partitions grow while matches are played: turnkeep/admin/growth/."""

from dataclasses import replace

import pytest

from tests.simulation.simulation import Scenario, simulate
from tests.simulation.test_simulation import wanted_seeds


@pytest.mark.parametrize("seed", wanted_seeds())
def test_the_promises_hold_while_it_grows_in_a_storm(seed):
    outcome = simulate(replace(Scenario.drawn(seed), grows_by=(2, 2) if seed % 3 else (3,)))

    assert not outcome.violations, str(outcome)
