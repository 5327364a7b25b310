"""What `status`, `doctor` and the metrics show of the job runners."""

from tests.support.processes import wait_for
from turnkeep import limits
from turnkeep.engine.stored_types import JOB_REPORT
from turnkeep.jobs.reports import QueueLengths, delete_old_reports, reported_queues
from turnkeep.redis.topology import Topology
from turnkeep.runtime.deployment import Deployment

DAY_MS = 24 * 3600 * 1000


def report(deployment, kind, age_ms):
    fields = {"at_ms": deployment.redis.time()[0] * 1000 - age_ms, **QueueLengths(0, 0, 0, 0)._asdict()}
    deployment.redis.hset(deployment.keys.jobs.key("queues"), kind, JOB_REPORT.encode(fields))


def test_a_runner_that_is_up_is_shown_with_its_queues(shared):
    wait_for(lambda: "turnkeep_cluster_job_runner_up 1.0" in shared.gateways[0].metrics(), "a report")
    doctor = shared.operate("doctor").stdout
    assert ("OK   jobs:" in doctor, "OK   archive:" in doctor) == (True, True)
    status = shared.operate("status").stdout
    assert ("  bots: " in status, "  exports: 0 queued" in status) == (True, True)


def test_doctor_and_status_warn_when_no_runner_has_reported_recently(deployment):
    deployment.redis.hset(deployment.keys.cluster.key("settings"), mapping={"format": 1, "partitions": 1})
    report(deployment, "bots", 11_000)
    doctor = deployment.operate("doctor")
    assert (doctor.returncode, "WARN jobs: No job runner is up. House bots" in doctor.stdout) == (0, True)
    assert "WARN archive: No job runner has an archive" in doctor.stdout
    assert "clocks are stopped" in deployment.operate("status").stdout


async def test_the_report_of_a_removed_receiver_is_deleted_after_a_week(deployment):
    report(deployment, "webhooks-old", (limits.WEBHOOK_DAYS + 1) * DAY_MS)
    report(deployment, "webhooks-new", (limits.WEBHOOK_DAYS - 1) * DAY_MS)
    cluster = Deployment(Topology.from_url(deployment.redis_url), deployment.keys.prefix)
    router = cluster.router("test")
    await delete_old_reports(router, cluster)
    assert [queue["kind"] for queue in await reported_queues(router, cluster.keys)] == ["webhooks-new"]
    await router.close()
