"""A backfill whose operator is killed after each of its writes.

The writes follow one another within milliseconds. So an admission policy, for the test's namespace alone,
lets one through at a time, and the leader is killed before the next is allowed.
"""

import signal
from datetime import UTC, datetime

import pytest
from kubernetes.client import ApiException

from tests.support import manifest, printed, until
from tests.support.cluster import JOBS, OPERATOR_PODS

pytestmark = pytest.mark.alone

POLICIES = "/apis/admissionregistration.k8s.io/v1"
LEASE = "/apis/coordination.k8s.io/v1/namespaces/batchline/leases/batchline"
DATES = ["2026-03-01", "2026-03-02", "2026-03-03", "2026-03-04"]
FAILS_ON_THE_THIRD_DATE = {
    "command": ["sh", "-c", f"echo $0; test $0 != {DATES[2]}"],
    "args": ["$(params.scheduledDate)"],
}


def allow(ns, write):
    """Allow one write: the creation of the job of this name, or a status for this version of the schedule."""
    ns.cluster.call("PATCH", f"/api/v1/namespaces/{ns.name}", {"metadata": {"labels": {"next-write": write}}})


@pytest.fixture
def gated(shared):
    ns, group = shared, {"apiGroups": ["batchline.dev"], "apiVersions": ["*"]}
    allowed = "namespaceObject.metadata.labels['next-write']"
    write = "(request.operation == 'CREATE' ? object.metadata.name : oldObject.metadata.resourceVersion)"
    specs = {
        "validatingadmissionpolicies": {
            "matchConstraints": {
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns.name}},
                "resourceRules": [
                    {**group, "operations": ["CREATE"], "resources": ["batchjobs"]},
                    {**group, "operations": ["UPDATE"], "resources": ["batchschedules/status"]},
                ],
            },
            "validations": [
                {"expression": f"{allowed} == 'any' || {allowed} == {write}", "reason": "Forbidden"}
            ],
        },
        "validatingadmissionpolicybindings": {"policyName": ns.name, "validationActions": ["Deny"]},
    }
    allow(ns, "any")
    for plural, spec in specs.items():
        ns.cluster.call("POST", f"{POLICIES}/{plural}", {"metadata": {"name": ns.name}, "spec": spec})
    yield ns
    for plural in specs:
        ns.cluster.call("DELETE", f"{POLICIES}/{plural}/{ns.name}")


def is_gate_shut(ns):
    try:
        path = f"{JOBS}/namespaces/{ns.name}/batchjobs?dryRun=All"
        ns.cluster.call("POST", path, manifest({"command": ["true"]}))
    except ApiException as error:
        return error.status == 403
    return False


def kill_leader(cluster):
    """Its Lease is cleared afterwards, which only saves the 15 s that the next leader would wait."""
    leader = until(lambda: cluster.operators().get(cluster.leader()), "a leader")
    cluster.signal_pod(leader, signal.SIGKILL)
    cluster.call("DELETE", f"{OPERATOR_PODS}/{leader['metadata']['name']}", {"gracePeriodSeconds": 0})
    cluster.call("PATCH", LEASE, {"spec": {"holderIdentity": None}})


def kill_after_each_write(ns, phase):
    """Go on until the backfill has this phase. Returns how many writes that took."""
    writes = 0
    while (schedule := ns.get("batchschedules", "s"))["status"].get("backfill", {}).get("phase") != phase:
        version = schedule["metadata"]["resourceVersion"]
        names = [each["name"] for each in schedule["status"].get("active", []) if "uid" not in each]
        if names and ns.get("batchjobs", names[0]) is None:
            allow(ns, names[0])
            until(lambda name=names[0]: ns.get("batchjobs", name), f"{names[0]} to be created")
        else:
            allow(ns, version)
            until(
                lambda old=version: ns.get("batchschedules", "s")["metadata"]["resourceVersion"] != old,
                f"the write after {schedule['status']}",
            )
        kill_leader(ns.cluster)
        writes += 1
    return writes


def test_each_date_runs_once_and_in_order_and_the_fourth_waits_for_the_failed_third(gated):
    ns, time = gated, f"0 {(datetime.now(UTC).hour + 12) % 24} * * *"
    ns.schedules.submit("s", {"schedule": time, "job": FAILS_ON_THE_THIRD_DATE})
    ns.schedules.wait("s", lambda status: status.get("hasSavedDates"))
    allow(ns, "none")
    until(lambda: is_gate_shut(ns), "the policy to act")
    ns.schedules.annotate("s", backfill=f"{DATES[0]}..{DATES[-1]}")

    # For each date: its record, its run and the run's UID. The next date's record has its result.
    assert kill_after_each_write(ns, "Paused") >= 3 * 3 + 1
    status = ns.schedules.status("s")
    assert (status["failedDates"], status["dates"]["months"]) == ([DATES[2]], {"2026-03": "CCF"})
    allow(ns, "any")
    failed = status["lastRun"]["name"]
    ns.restart(failed)  # Its second failure shows that a new leader has been at work, and has still waited.
    ns.finished(failed)
    ns.schedules.wait("s", lambda now: now["lastRun"]["completionTime"] > status["lastRun"]["completionTime"])
    assert len(ns.items("batchjobs")) == 3

    allow(ns, "none")
    until(lambda: is_gate_shut(ns), "the policy to act")
    ns.annotate(failed, abandon="true")
    assert kill_after_each_write(ns, "Completed") >= 3 + 1
    runs = sorted(ns.items("batchjobs"), key=lambda run: run["metadata"]["creationTimestamp"])
    assert [printed(ns.joblog(run["status"])) for run in runs] == [[day] for day in DATES]
    assert [run["status"]["execution"] for run in runs] == [1, 1, 2, 1]
    ends, starts = ([run["status"][key] for run in runs] for key in ("completionTime", "startTime"))
    assert all(end <= start for end, start in zip(ends[:-1], starts[1:], strict=True))
    assert ns.schedules.status("s")["dates"]["months"] == {"2026-03": "CCAC"}
