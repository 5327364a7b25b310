"""`turnkeep doctor`: whether a Redis is fit to keep matches."""

from dataclasses import asdict

from turnkeep.store.checkup import Finding, check_default_user, check_up
from turnkeep_services.cli import options, serving
from turnkeep_services.cli.failure import explained
from turnkeep_services.cli.inspection import linked, show


def doctor(redis: options.Redis, durability: options.DurabilityName = None, as_json: options.Json = False) -> None:
    """Check a Redis's version, eviction, memory and durability. Exits with 1 where Turnkeep would not start."""

    async def examine() -> list[Finding]:
        cluster = serving.cluster_at(redis, options.DEFAULT_PREFIX, None, durability)
        async with linked(cluster, "doctor") as link:
            return await check_up(link, cluster.durability) + await check_default_user(link)

    with explained():
        findings = serving.run(examine())
    report = {"ok": all(each.level != "fail" for each in findings), "findings": [asdict(each) for each in findings]}
    show(report, "\n".join(f"{each.level.upper():4} {each.subject}: {each.text}" for each in findings), as_json=as_json)
