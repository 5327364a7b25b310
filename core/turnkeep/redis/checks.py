"""Checks that a Redis can store matches safely. It prefers INFO, because managed services deny CONFIG."""

from dataclasses import dataclass
from typing import Any, Literal

from turnkeep.redis.durability import ALWAYS_SYNCED, Durability, is_always_synced
from turnkeep.redis.errors import Unavailable
from turnkeep.redis.replicas import attached_in, read_info
from turnkeep.redis.router import RedisRouter
from turnkeep.redis.scripts import Call

_OLDEST_REDIS = 7
_NEARLY_FULL = 0.8
# In a full Redis, usage fluctuates around the limit as buffers are allocated and freed.
_FULL = 0.98
_LEVELS = ("ok", "unknown", "warn", "fail")
_DURABILITY_ADVICE = (
    "Set appendonly to yes and appendfsync to always, or give every master a replica that can be promoted. "
    "To run at the risk of losing moves, pass --durability commit."
)
# Before this version, Redis replays the append-only file as the default user. Valkey reports itself as 7.2.
_REPLAYS_WITH_ALL_RIGHTS = (8, 8)

Info = dict[str, str]


@dataclass(frozen=True)
class Finding:
    subject: str
    level: Literal["ok", "unknown", "warn", "fail"]
    text: str

    @property
    def blocks_startup(self) -> bool:
        """Memory and replicas can recover by themselves, so a process waits for those."""
        return self.level == "fail" and self.subject not in ("memory", "replicas")


async def check_redis(router: RedisRouter, durability: Durability) -> list[Finding]:
    """For each subject, the worst finding among the masters. Raises Unavailable if one does not answer."""
    infos = await _infos(router)
    if not infos:
        text = "INFO is not allowed, so this Redis's version, eviction, memory and replicas are unknown."
        if durability.is_auto:
            return [Finding("info", "fail", f"{text} Allow INFO, or pass --durability fsync, replica:N or commit.")]
        return [Finding("info", "unknown", text)]
    if infos[0].get("redis_mode", infos[0].get("server_mode")) == "sentinel":
        return [Finding("version", "fail", "This is a sentinel. Its URL is redis+sentinel://host:port/name.")]
    configs = await call_if_allowed(router, ("CONFIG", "GET", *ALWAYS_SYNCED))
    # Some services answer with the settings left out.
    configs = configs if all(b"appendfsync" in config for config in configs) else []
    findings = [_worst([check(info) for info in infos]) for check in (_version, _eviction, _memory)]
    findings.append(_persistence(infos, configs, durability))
    findings += await _default_user(router, infos)
    findings += await _full_coverage(router, infos)
    if durability.fsync:
        findings.append(await _fsync(router, infos, configs, durability))
    elif durability.replicas:
        findings.append(_worst([_replicas(info, durability) for info in infos]))
    else:
        text = "Under --durability commit, a fail-over or a power cut can take back moves that players saw."
        findings.append(Finding("durability", "warn", text))
    return findings


async def _full_coverage(router: RedisRouter, infos: list[Info]) -> list[Finding]:
    setting = "cluster-require-full-coverage"
    if len(infos) > 1 and any(b"yes" in reply for reply in await call_if_allowed(router, ("CONFIG", "GET", setting))):
        return [Finding("coverage", "warn", f"While one shard is down, all others refuse work. Set {setting} to no.")]
    return []


async def _default_user(router: RedisRouter, infos: list[Info]) -> list[Finding]:
    """This check needs admin rights, and is skipped without them."""
    if not any(info.get("aof_enabled") == "1" and _version_numbers(info) < _REPLAYS_WITH_ALL_RIGHTS for info in infos):
        return []
    replies = await call_if_allowed(router, ("ACL", "DRYRUN", "default", "SET", "any", "value"))
    if all(reply == b"OK" for reply in replies):
        return []
    text = (
        "The default user may not write. Valkey and older Redis replay the append-only file as that user, and then "
        "a restart drops every match. Use: user default off ~* &* +@all"
    )
    return [Finding("default user", "fail", text)]


async def memory_ratio(router: RedisRouter) -> float:
    """How full the fullest master that answers is, or 0 if there is no limit or INFO is denied."""
    replies = (await router.try_each_master(("INFO", "memory"))).values()
    return max((_fullness(read_info(reply)) for reply in replies if not isinstance(reply, Unavailable)), default=0)


async def describe_lost_shards(router: RedisRouter) -> str | None:
    """Names the masters that do not answer, if another does."""
    try:
        replies = await router.try_each_master(("PING",), durable=False)
    except Unavailable:
        return None
    lost = [node.address for node, reply in replies.items() if node.address and isinstance(reply, Unavailable)]
    if not 0 < len(lost) < len(replies):
        return None
    masters = ", ".join(f"{host}:{port}" for host, port in lost)
    return f"Shards down: {len(lost)} of {len(replies)} ({masters}). Their matches wait."


async def call_if_allowed(router: RedisRouter, call: Call) -> list[Any]:
    """Each master's reply, or an empty list if one denies the command or does not know it."""
    # Twice, since Redis may have come back between the call and the PING.
    for _ in range(2):
        try:
            return await router.call_each_master(call)
        except Unavailable:
            # This raises too if Redis is down.
            await router.call_each_master(("PING",))
    return []


async def _infos(router: RedisRouter, *section: str) -> list[Info]:
    return [read_info(reply) for reply in await call_if_allowed(router, ("INFO", *section))]


def _worst(findings: list[Finding]) -> Finding:
    return max(findings, key=lambda finding: _LEVELS.index(finding.level))


def _version_numbers(info: Info) -> tuple[int, ...]:
    return tuple(int(part) for part in info.get("redis_version", "").split(".") if part.isdigit())


def _version(info: Info) -> Finding:
    version = info.get("redis_version", "unknown")
    if () < _version_numbers(info) < (_OLDEST_REDIS,):
        return Finding("version", "fail", f"Redis {version} is too old. Turnkeep needs Redis 7 or Valkey.")
    return Finding(
        "version", "ok", f"Valkey {info['valkey_version']}." if "valkey_version" in info else f"Redis {version}."
    )


def _eviction(info: Info) -> Finding:
    policy, advice = info.get("maxmemory_policy"), "Set maxmemory-policy to noeviction."
    if policy == "noeviction" or info.get("maxmemory") == "0":
        return Finding("eviction", "ok", "No key can be evicted.")
    if policy is None:
        return Finding("eviction", "unknown", f"Whether keys can be evicted is unknown. {advice}")
    lost = "tokens, which are guests' only keys" if policy.startswith("volatile-") else "matches"
    return Finding("eviction", "fail", f"Under {policy}, a full Redis would delete {lost}. {advice}")


def _fullness(info: Info) -> float:
    counted = int(info.get("used_memory", 0)) - int(info.get("mem_not_counted_for_evict", 0))
    return counted / limit if (limit := int(info.get("maxmemory", 0))) else 0


def _memory(info: Info) -> Finding:
    used = f"{int(info.get('used_memory', 0)) >> 20} MiB are used"
    if "maxmemory" not in info:
        return Finding("memory", "unknown", f"{used}, and the limit is unknown, so new matches are never refused.")
    if not (limit := int(info["maxmemory"])):
        return Finding("memory", "warn", f"{used}, with no limit, so the system may kill Redis. Set maxmemory.")
    text = f"{used}, of {limit >> 20}."
    if _fullness(info) > _FULL:
        return Finding("memory", "fail", f"Redis is out of memory, and takes no commands. {text} Raise maxmemory.")
    if _fullness(info) > _NEARLY_FULL:
        return Finding("memory", "warn", f"{text} New matches are refused at 90%, and commands once it is full.")
    return Finding("memory", "ok", text)


def _persistence(infos: list[Info], configs: list[list[bytes]], durability: Durability) -> Finding:
    replica_risk = " Replicas copy that loss if the master is back before a fail-over." if durability.replicas else ""
    if any(info.get("aof_enabled") == "0" for info in infos):
        text = f"The append-only file is off, so a restart of Redis loses moves.{replica_risk} Set appendonly to yes."
        return Finding("persistence", "warn", text)
    if any(info.get("aof_last_write_status", "ok") != "ok" for info in infos):
        return Finding("persistence", "warn", "The last write to the append-only file failed. Is the disk full?")
    if not configs:
        return Finding("persistence", "unknown", "CONFIG GET is not allowed, so appendfsync is unknown.")
    if not all(map(is_always_synced, configs)):
        text = f"A power cut takes the last writes from the append-only file.{replica_risk}"
        return Finding("persistence", "warn", f"{text} Set appendfsync to always, and no-appendfsync-on-rewrite to no.")
    return Finding("persistence", "ok", "The append-only file is synced at every write.")


async def _fsync(router: RedisRouter, infos: list[Info], configs: list[list[bytes]], durability: Durability) -> Finding:
    def failed(cause: str) -> Finding:
        start = "This Redis could lose moves that players saw" if durability.is_auto else "The durability is fsync"
        advice = _DURABILITY_ADVICE if durability.is_auto else "Set appendonly to yes and appendfsync to always."
        return Finding("durability", "fail", f"{start}: {cause}. {advice}")

    if configs and all(map(is_always_synced, configs)):
        return Finding("durability", "ok", "Each answer waits for an fsync.")
    if any(info.get("aof_enabled") != "1" for info in infos):
        return failed("its append-only file is off" if "aof_enabled" in infos[0] else "its persistence is unknown")
    if not await call_if_allowed(router, ("WAITAOF", 0, 0, 1)):
        return failed(
            "it does not sync every write, and has no WAITAOF"
            if configs
            else "its appendfsync is unknown, since it has no WAITAOF and needs CONFIG GET to be allowed"
        )
    if any(config[config.index(b"appendfsync") + 1] == b"no" for config in configs):
        return failed("it never syncs its append-only file")
    if not configs:
        return Finding("durability", "ok", "Each answer waits for an fsync: up to 1 s, unless appendfsync is always.")
    return Finding("durability", "warn", "Each answer waits up to 1 s for an fsync. Set appendfsync to always.")


def _replicas(info: Info, durability: Durability) -> Finding:
    count, wanted = attached_in(info).in_sync, durability.replicas
    if count < wanted:
        text = (
            f"A master has {count} of the {wanted} replicas that the durability asks for, and serves nothing. "
            "Bring one back. If they are gone for good, start a worker with --durability fsync."
        )
        return Finding("replicas", "fail", text)
    text = f"Each answer waits for {count if durability.is_auto else wanted} of {count} replicas."
    if count == wanted:
        return Finding("replicas", "warn", f"{text} Play stops if one more machine is lost. Add a replica.")
    return Finding("replicas", "ok", text)
