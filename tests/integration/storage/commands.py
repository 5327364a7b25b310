"""The commands that store and move a cluster's data, as tests run them."""

import time

from tests.support.processes import Service, turnkeep, wait_for


def failure(*arguments):
    """Runs a command that must fail, and returns its one-line error message."""
    result = turnkeep(*arguments)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stderr
    return result.stderr


def jobs(deployment, *flags):
    return Service(["jobs", *deployment.place, "--archive-after-s", "0", *flags], deployment.folder / "jobs.log")


def until_the_clock_has_run(player, match, left_ms):
    """A clock stands still until a worker has the match's partition, which may be after the gateway is ready."""

    def shown_ms():
        return player.match(match)["view"]["clock"]["deadline_ms"] - time.time() * 1000

    wait_for(lambda: shown_ms() < left_ms - 1000, "the clock to run")


def count_in(deployment, name):
    if name == "archived":
        # Those that Redis has forgotten, which is the last step.
        return int(deployment.redis.hget(deployment.keys.cluster.key("forgotten"), "matches") or 0)
    return sum(deployment.redis.zcard(partition.key(name)) for partition in deployment.partitions)
