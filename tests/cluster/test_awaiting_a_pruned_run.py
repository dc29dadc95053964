import json

import pytest

from tests.support import until
from tests.support.cluster import held

pytestmark = pytest.mark.alone


def waiting_for(day):
    return {"steps": [{"name": "upstream", "wait": {"schedule": "upstream", "date": day}}]}


@pytest.mark.exhaustive
def test_the_wait_ends_though_the_run_completes_and_is_pruned_while_the_operator_is_down(own_ns):
    """One run ends while it is down, and is pruned as it returns. An ended one is deleted meanwhile."""
    ns = own_ns

    def submit(day, *options):
        words = ["submit", "--from", "upstream", "--param", f"scheduledDate={day}", "-o", "json", *options]
        return json.loads(ns.batchline(*words).stdout)["metadata"]["name"]

    ns.submit("early", waiting_for("2026-03-02"))
    ns.wait("early", lambda status: "There is no such BatchSchedule" in status.get("message", ""))
    ns.schedules.submit("downstream", {"chain": {"jobs": [{"name": "a", "jobFrom": "upstream"}]}})
    ns.schedules.wait("downstream", lambda status: status.get("missingSchedules") == ["upstream"])
    ns.schedules.submit("upstream", {"job": held(), "historyLimits": {"completed": 0}})
    ns.schedules.wait("downstream", lambda status: "missingSchedules" not in status)
    kept, pruned = submit("2026-03-01", "--id", "kept"), submit("2026-03-02")
    for name in (kept, pruned):
        ns.wait_for_output(name, "up")
    ns.release(kept)
    ns.schedules.wait("upstream", lambda status: status["dates"]["months"]["2026-03"] == "CR")
    records = f"cat ../state/{ns.status(pruned)['instance']}/steps/main/*.json"

    try:
        ns.cluster.scale_operator(0)
        ns.delete("batchjobs", kept)
        ns.submit("late", waiting_for("2026-03-01"))
        ns.release(pruned)
        until(lambda: "Completed" in ns.on_volume(records), "the step's result")
        assert ns.status("early")["reason"] == "Awaiting"
    finally:
        ns.cluster.scale_operator(2)
    assert [ns.finished(name)["phase"] for name in ("early", "late")] == ["Completed"] * 2
    until(lambda: ns.get("batchjobs", pruned) is None, "the run to be pruned")
    assert ns.schedules.status("upstream")["dates"]["months"] == {"2026-03": "CC"}
