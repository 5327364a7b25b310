"""Whether a Redis is fit to keep matches. It goes by INFO, since managed services deny CONFIG."""

from dataclasses import dataclass
from typing import Literal

from turnkeep.store.durability import ALWAYS_SYNCED, Durability, is_always_synced
from turnkeep.store.endpoint import Unavailable
from turnkeep.store.link import Link

_OLDEST_REDIS = 7
_FIRST_WITH_WAITAOF = (7, 2)
_CROWDED = 0.8
_LEVELS = ("ok", "warn", "fail")

Info = dict[str, str]


@dataclass(frozen=True)
class Finding:
    subject: str
    # A process does not start where a finding is "fail".
    level: Literal["ok", "warn", "fail"]
    text: str


async def check_up(link: Link, durability: Durability) -> list[Finding]:
    """For each subject, the worst among the masters. Raises Unavailable if one does not answer."""
    await link.call_each_master(("PING",))
    infos = await _infos(link)
    if not infos:
        return [Finding("info", "warn", "INFO is not allowed, so nothing about this Redis can be checked.")]
    checks = (_version, _eviction, _memory, _persistence)
    findings = [_worst([check(info) for info in infos]) for check in checks]
    if infos[0].get("redis_mode", infos[0].get("server_mode")) == "sentinel":
        return [Finding("version", "fail", "This is a sentinel. Its URL is redis+sentinel://host:port/name.")]
    if durability.fsync:
        findings.append(await _fsync(link, infos))
    if durability.replicas:
        findings.append(_worst([_replicas(info, durability.replicas) for info in infos]))
    return findings


async def check_default_user(link: Link) -> list[Finding]:
    """Takes an admin's rights, and finds nothing without them."""
    try:
        verdicts = await link.call_each_master(("ACL", "DRYRUN", "default", "SET", "any", "value"))
    except Unavailable:
        return []
    if all(verdict == b"OK" for verdict in verdicts):
        return []
    text = (
        "The default user may not write. Redis 7.0 and Valkey replay the append-only file as that user, and then "
        "a restart drops every match. Use: user default off ~* &* +@all"
    )
    return [Finding("default user", "warn", text)]


async def memory_ratio(link: Link) -> float:
    """How full the fullest master is, or 0 if there is no limit or INFO is denied."""
    return max(map(_fullness, await _infos(link, "memory")), default=0)


async def _infos(link: Link, *section: str) -> list[Info]:
    try:
        replies = await link.call_each_master(("INFO", *section))
    except Unavailable:
        # Raises in turn, unless it was INFO alone that was refused.
        await link.call_each_master(("PING",))
        return []
    lines = (reply.decode(errors="replace").splitlines() for reply in replies)
    return [dict(line.split(":", 1) for line in each if ":" in line) for each in lines]


def _worst(findings: list[Finding]) -> Finding:
    return max(findings, key=lambda finding: _LEVELS.index(finding.level))


def _release(info: Info) -> tuple[int, ...]:
    return tuple(int(part) for part in info.get("redis_version", "").split(".") if part.isdigit())


def _version(info: Info) -> Finding:
    version = info.get("redis_version", "unknown")
    if () < _release(info) < (_OLDEST_REDIS,):
        return Finding("version", "fail", f"Redis {version} is too old. Turnkeep needs Redis 7 or Valkey.")
    return Finding(
        "version", "ok", f"Valkey {info['valkey_version']}." if "valkey_version" in info else f"Redis {version}."
    )


def _eviction(info: Info) -> Finding:
    policy, mend = info.get("maxmemory_policy", "noeviction"), "Set maxmemory-policy to noeviction."
    if policy == "noeviction" or not int(info.get("maxmemory", 0)):
        return Finding("eviction", "ok", "No key can be evicted.")
    if policy.startswith("volatile-"):
        return Finding("eviction", "warn", f"Under {policy}, a full Redis evicts tokens and leases. {mend}")
    return Finding("eviction", "fail", f"Under {policy}, a full Redis would delete matches. {mend}")


def _fullness(info: Info) -> float:
    counted = int(info.get("used_memory", 0)) - int(info.get("mem_not_counted_for_evict", 0))
    return counted / most if (most := int(info.get("maxmemory", 0))) else 0


def _memory(info: Info) -> Finding:
    used, most = int(info.get("used_memory", 0)), int(info.get("maxmemory", 0))
    text = f"{used >> 20} MiB are used" + (f", of {most >> 20}." if most else ", with no limit.")
    if _fullness(info) > _CROWDED:
        return Finding("memory", "warn", f"{text} New matches are refused at 90%, and commands once it is full.")
    return Finding("memory", "ok", text)


def _persistence(info: Info) -> Finding:
    if info.get("aof_enabled") != "1":
        text = "The append-only file is off, so a restart of Redis loses moves. Set appendonly to yes."
        return Finding("persistence", "warn", text)
    if info.get("aof_last_write_status", "ok") != "ok":
        return Finding("persistence", "warn", "The last write to the append-only file failed. Is the disk full?")
    return Finding("persistence", "ok", "The append-only file is on.")


async def _fsync(link: Link, infos: list[Info]) -> Finding:
    if any(info.get("aof_enabled") != "1" for info in infos):
        return Finding("durability", "fail", "The durability fsync needs the append-only file. Set appendonly to yes.")
    try:
        is_always = all(map(is_always_synced, await link.call_each_master(("CONFIG", "GET", *ALWAYS_SYNCED))))
    except Unavailable:
        await link.call_each_master(("PING",))
        is_always = None
    if is_always:
        return Finding("durability", "ok", "Each answer waits for an fsync.")
    if any(_release(info) < _FIRST_WITH_WAITAOF for info in infos):
        text = "Before Redis 7.2, the durability fsync needs appendfsync always, and CONFIG GET to see that."
        return Finding("durability", "fail", text)
    if is_always is None:
        return Finding("durability", "ok", "Each answer waits for an fsync: up to 1 s, unless appendfsync is always.")
    return Finding("durability", "warn", "Each answer waits up to 1 s for an fsync. Set appendfsync to always.")


def _replicas(info: Info, wanted: int) -> Finding:
    count = int(info.get("connected_slaves", 0))
    if count < wanted:
        text = f"A master has {count} of the {wanted} replicas that the durability asks for, and serves nothing."
        return Finding("durability", "warn", text)
    return Finding("durability", "ok", f"Each answer waits for {wanted} of {count} replicas.")
