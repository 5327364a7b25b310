"""Keeps a process that has not heard of a split from using the partition that was split: seal.lua."""

from turnkeep.redis import Call, Script, Unavailable

_UNLESS_SEALED = Script("runtime/seal", "runtime/unless_sealed")


def unless_sealed(call: Call) -> Call:
    """For a command on one key of a partition. It fails where it would otherwise take a moved key for missing."""
    command, key, *arguments = call
    return _UNLESS_SEALED((str(key),), command, *arguments)


def is_sealed(error: Exception) -> bool:
    """Whether a sealed partition refused a call, which therefore did not run."""
    return isinstance(error, Unavailable) and error.cause.startswith("SEALED")
