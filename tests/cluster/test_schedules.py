import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import yaml

from tests.support import outcome, payroll, printed, until
from tests.support.cluster import JOBS

ZONE = "Pacific/Auckland"


def runs(ns, schedule, plural="batchjobs"):
    return {
        each["metadata"]["name"]: each["status"]
        for each in ns.items(plural, f"?labelSelector=batchline.dev/schedule={schedule}")
    }


@pytest.mark.exhaustive
def test_the_payroll_chain_runs_from_a_schedule_through_a_queue(own_ns, packaged):
    ns = own_ns
    ns.claim("ReadWriteMany")
    chain, code = yaml.safe_load_all(payroll.FILE.read_text())
    ns.create("configmaps", "payroll-code", data=code["data"])
    ns.queues.submit("finance", {"maxRunning": 1})
    time = (datetime.now(UTC) + timedelta(seconds=90)).replace(second=0, microsecond=0)
    local = time.astimezone(ZoneInfo(ZONE))
    spec = {
        "schedule": f"{local.minute} {local.hour} * * *",
        "timeZone": ZONE,
        "chain": chain["spec"] | {"queue": "finance"},
    }
    ns.schedules.submit("payroll", spec)

    status = ns.schedules.wait("payroll", lambda status: "lastRun" in status, seconds=400)
    name = f"payroll-{time:%Y%m%d-%H%M}"
    assert (status["lastRun"]["name"], outcome(status["lastRun"])) == (name, payroll.OUTCOME)
    assert datetime.fromisoformat(status["lastTime"]) == time < datetime.fromisoformat(status["nextTime"])
    jobs = {each["metadata"]["name"].removeprefix(f"{name}-"): each for each in ns.items("batchjobs")}
    assert jobs["extract"]["spec"]["parameters"]["scheduledTime"] == local.isoformat()
    first, second = sorted(
        (jobs[each]["status"] for each in ("transfers", "departments")), key=lambda s: s["completionTime"]
    )
    assert second["queue"]["admissionTime"] >= first["completionTime"]
    assert "3994 transfers for the bank" in ns.batchline("logs", "payroll").stdout
    assert (
        f'batchline_schedule_last_success_timestamp_seconds{{namespace="{ns.name}",schedule="payroll"}}'
        in ns.cluster.metrics()
    )
    assert "Completed" in ns.kubectl("get", "batchschedules").stdout


def test_after_200_missed_times_catch_up_runs_and_neither_pruning_nor_deleting_fires_a_time_again(ns):
    """The schedule's own record is moved back, to where an outage would have left it."""
    latest = (datetime.now(UTC) - timedelta(hours=12)).replace(second=0, microsecond=0)
    job = {"command": ["echo"], "args": ["$(params.scheduledDate)"]}
    ns.schedules.submit(
        "daily",
        {
            "schedule": f"{latest.minute} {latest.hour} * * *",
            "catchUp": 2,
            "historyLimits": {"completed": 1},
            "job": job,
        },
    )
    ns.schedules.wait("daily", lambda status: "nextTime" in status)
    first = latest - timedelta(days=199)
    then = {
        "status": {"consideredUntil": (first - timedelta(hours=1)).isoformat(), "nextTime": first.isoformat()}
    }
    ns.cluster.call("PATCH", f"{JOBS}/namespaces/{ns.name}/batchschedules/daily/status", then)

    name = f"daily-{latest:%Y%m%d-%H%M}"
    status = ns.schedules.wait("daily", lambda status: status.get("lastRun", {}).get("name") == name)
    assert datetime.fromisoformat(status["nextTime"]) == latest + timedelta(days=1)
    until(lambda: list(runs(ns, "daily")) == [name], "the earlier run to be pruned")
    ns.delete("batchjobs", name)
    ns.patch("batchschedules", "daily", {"spec": {"catchUp": 100}})
    ns.schedules.wait("daily", lambda status: status["observedGeneration"] == 2)
    days = [f"{latest - timedelta(days=back):%Y-%m-%d}" for back in (1, 0)]
    assert (printed(ns.on_volume("cat daily/*/*/*/part.1.log")), runs(ns, "daily")) == (days, {})
    assert sorted(event["reason"] for event in ns.events("daily")) == ["Fired", "Fired", "Missed"]


def test_a_bad_zone_is_reported_at_once(ns):
    ns.schedules.submit(
        "bad", {"schedule": "@daily", "timeZone": "Europe/Berlim", "job": {"command": ["true"]}}
    )
    assert (
        "did you mean Europe/Berlin?"
        in ns.schedules.wait("bad", lambda status: "reason" in status)["message"]
    )
    assert "is invalid" in ns.batchline("submit", "--from", "bad", check=False).stderr


def test_a_stored_job_starts_on_demand(ns):
    ns.kubectl("apply", "-f", "examples/nightly.yaml")
    run = json.loads(
        ns.batchline(
            "submit", "--from", "nightly", "--param", "scheduledDate=2026-02-28", "--wait", "-o", "json"
        ).stdout
    )
    assert printed(ns.joblog(run["status"])) == ["loading the sales of 2026-02-28"]
    ns.schedules.wait("nightly", lambda status: "lastSuccessTime" in status)
    listing = ns.batchline("list").stdout
    assert "schedule/nightly" in listing
    assert "queue/warehouse" in listing
