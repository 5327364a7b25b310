import pytest

from tests.integration.replay.race import played_race
from tests.support.processes import RedisServer


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """In a Redis of its own, since a server's check at start scans only the first keys."""
    folder = tmp_path_factory.mktemp
    with RedisServer(folder("redis")) as redis, played_race(redis, folder("race")) as race:
        yield race
