"""The examples of docs/waiting.md, on a cluster."""

from tests.support import outcome, printed, until
from tests.support.waiting_examples import example


def awaiting(ns, name, text):
    """Wait until the job is Awaiting with this in its message."""
    return ns.wait(name, lambda status: status.get("reason") == "Awaiting" and text in status["message"])


def test_a_run_waits_for_another_that_needs_its_queues_only_place(ns):
    ns.queues.submit("database", example("database"))

    def submit(schedule):
        ns.batchline("submit", "--from", schedule, "--param", "scheduledDate=2026-12-24")
        (run,) = ns.items("batchjobs", f"?labelSelector=batchline.dev/schedule={schedule}")
        return run["metadata"]["name"]

    for schedule in ("policies", "billing"):
        ns.schedules.submit(schedule, example(schedule) | {"suspend": True})
    billing = submit("billing")
    assert "queue" not in awaiting(ns, billing, "It waits for the schedule policies to complete 2026-12-24.")
    ns.queues.wait("database", lambda status: status["running"] == 0)
    until(lambda: [pod["status"]["phase"] for pod in ns.pods(billing)] == ["Succeeded"], "its pod to end")

    policies, billed = ns.finished(submit("policies")), ns.finished(billing)
    assert (policies["phase"], billed["phase"]) == ("Completed", "Completed")
    assert billed["queue"]["admissionTime"] >= policies["completionTime"]
    assert printed(ns.joblog(billed)) == ["preparing", "billing"]


def test_a_file_arrives_in_pieces_or_never(ns):
    room = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    ns.create("persistentvolumeclaims", "inbox", spec=room)
    file, claims = "/inbox/claims-2026-12-31.csv", example("claims", stableSeconds=1)
    sender = {"command": ["sh", "-c", f"echo piece >>{file}"], "podTemplate": claims["podTemplate"]}
    # A queue with one place puts the second piece between the first look and the next.
    ns.queues.submit("turns", {"hold": True})
    for name, spec in (("first", sender), ("pieces", claims), ("second", sender)):
        ns.submit(name, spec | {"queue": "turns"})
        ns.wait(name, lambda status: status.get("reason") == "Queued")
    ns.patch("batchqueues", "turns", {"spec": {"hold": False}})
    for name, timing in (("never", {"timeoutSeconds": 1}), ("patient", {"everySeconds": 3600})):
        spec = example("claims", **timing)
        ns.submit(name, spec | {"parameters": spec["parameters"] | {"day": "2027-01-01"}})

    awaiting(ns, "patient", "There is none.")
    until(lambda: not ns.pods("patient"), "the look's pod to be deleted")
    version = ns.get("batchjobs", "patient")["metadata"]["resourceVersion"]

    status = ns.finished("pieces")
    assert (status["phase"], status["steps"][0]["polls"]) == ("Completed", 2)
    assert [line for line in printed(ns.joblog(status)) if not line.startswith("Looking")] == [
        f"{file} has 6 bytes, and has yet to stay unchanged for 1 s.",
        f"{file} has 12 bytes, and has yet to stay unchanged for 1 s.",
        f"{file} has 12 bytes, as at the last look. The wait is over.",
        f"2 {file}",
    ]
    until(lambda: len(ns.pods("pieces")) <= 2, "the earlier looks' pods to be deleted")

    status = ns.finished("never")
    assert outcome(status) == ("Failed", "WaitTimeout", 1, "TIMEOUT")
    assert status["message"].endswith("matches /inbox/claims-2027-01-01*.csv. There is none.")
    assert set(printed(ns.joblog(status))) == {
        "Looking for a file that matches /inbox/claims-2027-01-01*.csv",
        "There is none.",
    }
    until(lambda: len(ns.pods("never")) == 1, "only the last look's pod to be kept")

    assert (ns.get("batchjobs", "patient")["metadata"]["resourceVersion"], ns.pods("patient")) == (
        version,
        [],
    )
    ns.annotate("patient", stop="true")
    assert outcome(ns.finished("patient")) == ("Stopped", "Requested", None, "STOPPED")
