from contextlib import suppress
from itertools import pairwise

import pytest
from kubernetes.client import ApiException

from tests.support import outcome, until
from tests.support.cluster import CLAIM, held
from tests.support.endings import crash

TRUE = {"command": ["true"]}
LONG_AGO = "2020-01-01T00:00:00Z"
FROM_SECRET = {"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "absent-secret", "key": "a"}}}]}

# The image's registry is the node's own loopback, so that no request leaves it.
MISSING = {
    "image": ({"image": "localhost/absent-image:1"}, "absent-image"),
    "secret": (FROM_SECRET, "absent-secret"),
    "config-map": ({"sourceFrom": {"configMap": "absent-map"}}, "absent-map"),
    "service-account": ({"serviceAccountName": "absent-account"}, "absent-account"),
}
REFUSED = {
    "python": ({"python": "absent-python"}, "absent-python"),
    "template-typo": ({"podTemplate": {"spec": {"nodeSelecter": {"a": "b"}}}}, "spec.nodeSelecter"),
    "deep-typo": ({"podTemplate": {"spec": {"containers": [{"name": "runner", "workDir": "/"}]}}}, "workDir"),
    "pod-security": ({"podTemplate": {"spec": {"securityContext": {"runAsUser": 0}}}}, "PodSecurity"),
}


def backdate(ns, name):
    """Move the start of a job's wait into the past. A busy kubelet can miss any short deadline."""
    job = ns.get("batchjobs", name)
    job["status"]["steps"][0]["dueTime"] = LONG_AGO
    changes = [("batchjobs", job)]
    for pod in ns.pods(name):
        for condition in pod["status"].get("conditions", []):
            condition["lastTransitionTime"] = LONG_AGO
        changes.append(("pods", pod))
    for plural, each in changes:
        with suppress(ApiException):  # A conflict with the operator or the kubelet. The caller tries again.
            ns.patch(plural, f"{each['metadata']['name']}/status", each)


def assert_waits_then_fails(ns, name, cause):
    assert ns.wait(name, lambda status: cause in status.get("message", ""))["phase"] == "Pending"
    until(lambda: "Waiting" in [event["reason"] for event in ns.events(name)], "its Event")
    status = ns.wait(name, lambda status: "completionTime" in status or backdate(ns, name))
    assert outcome(status) == crash("StartFailed")
    assert cause in status["message"]
    assert "startTimeoutSeconds" in status["message"]
    until(lambda: not ns.pods(name), "the pod to be removed")


@pytest.fixture(scope="module")
def jobs(ns):
    ns.run("bind-the-claim", TRUE)
    for name, (spec, _) in (MISSING | REFUSED).items():
        ns.submit(name, TRUE | spec)
    return ns


@pytest.mark.parametrize("name", REFUSED)
def test_what_can_never_start_fails_at_once(jobs, name):
    status = jobs.finished(name)
    assert outcome(status) == crash("StartFailed")
    assert REFUSED[name][1] in status["message"]


@pytest.mark.parametrize("name", MISSING)
def test_what_is_missing_is_named_and_ends_the_job_at_the_deadline(jobs, name):
    assert_waits_then_fails(jobs, name, MISSING[name][1])


def test_the_deadline_comes_with_no_change_to_wake_the_job(jobs):
    status = jobs.run("hasty", TRUE | MISSING["service-account"][0] | {"startTimeoutSeconds": 2})
    assert outcome(status) == crash("StartFailed")
    assert "startTimeoutSeconds (2)" in status["message"]
    assert "absent-account" in status["message"]


def test_a_missing_storage_class_is_named_and_deleting_the_claim_cures_it(own_ns):
    own_ns.claim("ReadWriteOnce", storageClassName="absent-class")
    own_ns.submit("patient", TRUE)
    own_ns.wait("patient", lambda status: "absent-class" in status.get("message", ""))
    status = own_ns.run("hasty", TRUE | {"startTimeoutSeconds": 2})
    assert outcome(status) == crash("StartFailed")
    assert "absent-class" in status["message"]
    assert "startTimeoutSeconds (2)" in status["message"]
    own_ns.delete("persistentvolumeclaims", CLAIM)
    assert own_ns.finished("patient")["phase"] == "Completed"


def test_a_secret_that_comes_in_time_lets_the_job_run(ns):
    ns.submit("late", {**TRUE, "envFrom": [{"secretRef": {"name": "late"}}]})
    assert ns.wait("late", lambda status: 'secret "late"' in status.get("message", ""))["phase"] == "Pending"
    ns.create("secrets", "late", stringData={"a": "b"})
    status = ns.finished("late")
    assert (status["phase"], status.get("message")) == ("Completed", None)


@pytest.mark.exhaustive
def test_with_room_for_one_runner_three_jobs_say_why_they_wait_and_start_in_turn(own_ns):
    ns, names = own_ns, ["first", "second", "third"]
    ns.create("resourcequotas", "two", spec={"hard": {"pods": "2"}})
    ns.submit("first", held())
    ns.running("first")
    for name in names[1:]:
        ns.submit(name, held())
        assert (
            ns.wait(name, lambda status: "exceeded quota" in status.get("message", ""))["phase"] == "Pending"
        )
    server = ns.server()["metadata"]["uid"]
    ns.delete("pods", CLAIM)
    until(
        lambda: ns.server()["metadata"]["uid"] != server, "the next server to get the room that this one had"
    )
    for name, following in pairwise(names):
        ns.release(name)
        # Long before the operator's own next look, so the change to the quota woke it.
        ns.wait(following, lambda status: status["phase"] == "Running", seconds=60)


def test_a_quota_with_no_room_for_the_server_says_so_until_it_is_raised(own_ns):
    ns = own_ns
    ns.create("resourcequotas", "none", spec={"hard": {"pods": "0"}})
    ns.submit("job", TRUE)
    status = ns.wait("job", lambda status: "exceeded quota: none" in status.get("message", ""))
    assert status["phase"] == "Pending"
    assert "store server" in status["message"]
    assert f'batchline_store_server_up{{namespace="{ns.name}"}} 0' in ns.cluster.metrics()
    assert "The quota has no room" in ns.batchline("doctor", check=False).stdout
    ns.patch("resourcequotas", "none", {"spec": {"hard": {"pods": "2"}}})
    assert ns.finished("job")["phase"] == "Completed"
