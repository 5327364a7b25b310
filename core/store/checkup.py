"""Whether a Redis is fit to keep matches. It goes by INFO, since managed services deny CONFIG."""

from dataclasses import dataclass
from typing import Literal

from turnkeep.store.endpoint import Unavailable
from turnkeep.store.link import Link

_OLDEST_REDIS = 7
_CROWDED = 0.8


@dataclass(frozen=True)
class Finding:
    subject: str
    # A process does not start where a finding is "fail".
    level: Literal["ok", "warn", "fail"]
    text: str


async def check_up(link: Link) -> list[Finding]:
    """Raises Unavailable if Redis does not answer."""
    await link.call(("PING",))
    (reply,) = await link.try_all([("INFO",)])
    if isinstance(reply, Unavailable):
        return [Finding("info", "warn", "INFO is not allowed, so nothing about this Redis can be checked.")]
    info = dict(line.split(":", 1) for line in reply.decode(errors="replace").splitlines() if ":" in line)
    return [_version(info), _eviction(info), _memory(info), _persistence(info)]


def _version(info: dict[str, str]) -> Finding:
    version = info.get("redis_version", "unknown")
    major = version.partition(".")[0]
    if major.isdigit() and int(major) < _OLDEST_REDIS:
        return Finding("version", "fail", f"Redis {version} is too old. Turnkeep needs Redis 7 or Valkey.")
    return Finding(
        "version", "ok", f"Valkey {info['valkey_version']}." if "valkey_version" in info else f"Redis {version}."
    )


def _eviction(info: dict[str, str]) -> Finding:
    policy, mend = info.get("maxmemory_policy", "noeviction"), "Set maxmemory-policy to noeviction."
    if policy == "noeviction" or not int(info.get("maxmemory", 0)):
        return Finding("eviction", "ok", "No key can be evicted.")
    if policy.startswith("volatile-"):
        return Finding("eviction", "warn", f"Under {policy}, a full Redis evicts tokens and leases. {mend}")
    return Finding("eviction", "fail", f"Under {policy}, a full Redis would delete matches. {mend}")


def _memory(info: dict[str, str]) -> Finding:
    used, most = int(info.get("used_memory", 0)), int(info.get("maxmemory", 0))
    text = f"{used >> 20} MiB are used" + (f", of {most >> 20}." if most else ", with no limit.")
    if most and used > _CROWDED * most:
        return Finding("memory", "warn", f"{text} Once it is full, commands are refused.")
    return Finding("memory", "ok", text)


def _persistence(info: dict[str, str]) -> Finding:
    if info.get("aof_enabled") != "1":
        text = "The append-only file is off, so a restart of Redis loses moves. Set appendonly to yes."
        return Finding("persistence", "warn", text)
    if info.get("aof_last_write_status", "ok") != "ok":
        return Finding("persistence", "warn", "The last write to the append-only file failed. Is the disk full?")
    return Finding("persistence", "ok", "The append-only file is on.")
