import pytest

from tests.support import outcome, until
from tests.support.cluster import CLAIM, held
from tests.support.endings import crash

TRUE = {"command": ["true"]}
HASTY = {"startTimeoutSeconds": 10}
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


def assert_waits_or_fails(ns, name, cause):
    """Two jobs, since a busy kubelet may not have found the cause by a short deadline."""
    assert ns.wait(name, lambda status: cause in status.get("message", ""))["phase"] == "Pending"
    until(lambda: "Waiting" in [event["reason"] for event in ns.events(name)], "its Event")
    status = ns.finished(f"hasty-{name}")
    assert (outcome(status), "startTimeoutSeconds" in status["message"]) == (crash("StartFailed"), True)
    until(lambda: not ns.pods(f"hasty-{name}"), "the pod to be removed")


@pytest.fixture(scope="module")
def jobs(ns):
    ns.run("bind-the-claim", TRUE)
    for name, (spec, _) in (MISSING | REFUSED).items():
        ns.submit(name, TRUE | spec)
        if name in MISSING:
            ns.submit(f"hasty-{name}", TRUE | spec | HASTY)
    return ns


@pytest.mark.parametrize("name", REFUSED)
def test_what_can_never_start_fails_at_once(jobs, name):
    status = jobs.finished(name)
    assert outcome(status) == crash("StartFailed")
    assert REFUSED[name][1] in status["message"]


@pytest.mark.parametrize("name", MISSING)
def test_what_is_missing_is_named_and_ends_the_job_at_the_deadline(jobs, name):
    assert_waits_or_fails(jobs, name, MISSING[name][1])
    jobs.delete("batchjobs", name)


def test_the_cause_is_still_told_after_the_deadline(jobs):
    assert "absent-account" in jobs.finished("hasty-service-account")["message"]


def test_a_missing_storage_class_is_named_and_deleting_the_claim_cures_it(own_ns):
    own_ns.claim("ReadWriteOnce", storageClassName="absent-class")
    own_ns.submit("job", TRUE)
    own_ns.submit("hasty-job", TRUE | HASTY)
    assert_waits_or_fails(own_ns, "job", "absent-class")
    own_ns.delete("persistentvolumeclaims", CLAIM)
    assert own_ns.finished("job")["phase"] == "Completed"


def test_a_secret_that_comes_in_time_lets_the_job_run(ns):
    ns.submit("late", {**TRUE, "envFrom": [{"secretRef": {"name": "late"}}]})
    assert ns.wait("late", lambda status: 'secret "late"' in status.get("message", ""))["phase"] == "Pending"
    ns.create("secrets", "late", stringData={"a": "b"})
    status = ns.finished("late")
    assert (status["phase"], status.get("message")) == ("Completed", None)


def test_under_a_quota_of_one_three_jobs_say_why_they_wait_and_start_in_turn(own_ns):
    ns, names = own_ns, ["first", "second", "third"]
    ns.create("resourcequotas", "one", spec={"hard": {"pods": "1"}})
    ns.submit("first", held())
    ns.running("first")
    for name in names[1:]:
        ns.submit(name, held())
        assert (
            ns.wait(name, lambda status: "exceeded quota" in status.get("message", ""))["phase"] == "Pending"
        )
    at_work, waiting = names[0], names[1:]
    while waiting:
        ns.release(at_work)
        # Before the operator's own next look, so the change to the quota woke it.
        (at_work,) = until(
            lambda: [name for name in waiting if ns.status(name)["phase"] == "Running"], "a turn", seconds=90
        )
        waiting.remove(at_work)
