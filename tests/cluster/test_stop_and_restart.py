import pytest

from batchline_operator.control.names import REMINDER_ANNOTATION
from tests.support import app, message_ids, outcome, printed, until
from tests.support.cluster import held, on
from tests.support.cluster_pools import only_chaos_uses_a_pool
from tests.support.endings import DONE, crash

REQUESTED = ("Stopped", "Requested", None, "STOPPED")
KILLED = ("Stopped", "Killed", None, "STOPPED")

ITEMS = """
    import batchline, os, time
    job = batchline.context()
    def main():
        for item in range(job.checkpoint or 0, 10_000):
            if job.stop_requested:
                return
            print("item", item)
            job.commit(item + 1)
            if item == 9 and job.attempt == 1:
                print("attempt 1 is under way")
            if job.attempt == 2:
                print("attempt 2 is under way")
            if job.attempt < 3:
                time.sleep(0.05)
            elif item % 100 == 99:
                return
"""


@only_chaos_uses_a_pool
def test_a_checkpointing_step_that_is_evicted_twice_resumes_and_does_each_item_once(either):
    ns = either
    ns.submit("evicted", app(ITEMS))
    for attempt in (1, 2):
        ns.wait(
            "evicted",
            lambda s, a=attempt: (
                [(t["attempts"], t["phase"]) for t in s.get("steps", [])] == [(a, "Running")]
            ),
        )
        ns.wait_for_output("evicted", f"attempt {attempt} is under way")
        ns.evict(ns.pod_name("evicted"))
    status = ns.finished("evicted")
    assert (outcome(status), status["steps"][0]["attempts"], status["steps"][0]["resumes"]) == (DONE, 3, 2)
    items = [line for line in printed(ns.joblog(status)) if line.startswith("item")]
    assert (items, len(items) % 100) == ([f"item {n}" for n in range(len(items))], 0)


UNSAVED = """
    import batchline, time
    def main():
        print("up")
        while not batchline.context().stop_requested:
            time.sleep(0.1)
        print("tidied up")
"""


@pytest.mark.parametrize(
    ("name", "spec"), [("command", held()), ("unsaved", app(UNSAVED))], ids=["command", "no checkpoint"]
)
@only_chaos_uses_a_pool
def test_any_other_step_that_is_evicted_fails_and_does_not_run_again(either, name, spec):
    ns = either
    ns.submit(name, spec)
    ns.wait_for_output(name, "| up")
    ns.evict(ns.pod_name(name))
    status = ns.finished(name)
    assert (outcome(status), message_ids(ns.joblog(status)).count("BLN1000I")) == (crash("Evicted"), 1)


FIRST_TIME = 'test "$BATCHLINE_EXECUTION" = 1 || exit 0; '
AWKWARD = {
    "children": (FIRST_TIME + "setsid sleep 600 & sleep 600 & echo up; wait", REQUESTED),
    "exits-0": (FIRST_TIME + "trap 'exit 0' TERM; echo up; sleep 600 & wait", REQUESTED),
    "ignores": (FIRST_TIME + "trap '' TERM; echo up; sleep 600", KILLED),
}


@pytest.fixture(scope="module")
def awkward(either):
    ns = either
    for name, (script, _) in AWKWARD.items():
        first = {"command": ["sh", "-c", script], "stopGracePeriodSeconds": 3}
        ns.chains.submit(
            name, {"jobs": [{"name": "a", "job": first}, {"name": "b", "job": {"command": ["true"]}}]}
        )
    return ns


@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_application_is_stopped_its_chain_halts_and_a_restart_works(awkward, name):
    ns, chains = awkward, awkward.chains
    until(lambda: ns.get("batchjobs", f"{name}-a"), "the first job")
    ns.wait_for_output(f"{name}-a", "| up")
    ns.annotate(f"{name}-a", stop="true") if name == "children" else chains.annotate(name, stop="true")
    assert outcome(chains.finished(name)) == outcome(ns.status(f"{name}-a")) == AWKWARD[name][1]
    assert ns.get("batchjobs", f"{name}-b") is None
    if not ns.is_pooled:
        # The result comes from the store, a moment before the kubelet sees the runner exit.
        (pod,) = until(lambda: [p for p in ns.pods(f"{name}-a") if p["status"]["phase"] != "Running"], "it")
        assert pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 10
    chains.restart(name)
    assert [entry["phase"] for entry in chains.finished(name)["jobs"]] == ["Completed", "Completed"]


@only_chaos_uses_a_pool
def test_stopping_is_shown_and_force_cuts_it_short(either):
    ns = either
    spec = {
        **app("import time\ndef main(): print('up'); time.sleep(600)"),
        "finally": [{"name": "z", "command": ["true"]}],
    }
    ns.submit("forced", spec)
    ns.wait_for_output("forced", "| up")
    ns.kubectl("annotate", "batchjob", "forced", "batchline.dev/stop=true")
    ns.wait("forced", lambda status: status["phase"] == "Stopping")
    pod = f"/api/v1/namespaces/{ns.name}/pods/{ns.pod_name('forced')}"
    until(lambda: REMINDER_ANNOTATION in ns.cluster.call("GET", pod)["metadata"]["annotations"], "a reminder")
    ns.kubectl("annotate", "batchjob", "forced", "--overwrite", "batchline.dev/stop=force")
    status = ns.wait("forced", lambda status: status["phase"] == "Stopped", seconds=60)
    assert (outcome(status), [step["name"] for step in status["steps"]]) == (KILLED, ["main"])
    ns.annotate("forced", stop=None, abandon="true")
    ns.wait("forced", lambda status: status["phase"] == "Abandoned")
    ns.annotate("forced", restart="1")
    until(
        lambda: any(e["reason"] == "Refused" and "Abandoned" in e["message"] for e in ns.events("forced")),
        "the refusal",
    )


WAITS = {
    "unschedulable": ({"command": ["true"], **on("absent")}, "Waiting"),
    "no-image": ({"command": ["true"], "image": "localhost/absent-image:1"}, "Waiting"),
    "backoff": ({"command": ["false"], "retry": {"limit": 1, "backoffSeconds": 3600}}, "Retrying"),
}


@pytest.mark.parametrize("name", WAITS)
def test_a_stop_works_while_nothing_runs(either, name):
    ns = either
    spec, reason = WAITS[name]
    ns.submit(name, spec)
    ns.wait(name, lambda status: status.get("reason") == reason)
    ns.annotate(name, stop="true")
    assert outcome(ns.finished(name)) == REQUESTED
    assert len(ns.pods(name)) == (name == "backoff" and not ns.is_pooled)  # Only one that has run is left.


def test_deleting_a_running_job_stops_it_gracefully_and_its_joblog_stays(either):
    ns = either
    ns.submit("deleted", app(UNSAVED))
    ns.wait_for_output("deleted", "| up")
    status, pod = ns.status("deleted"), ns.pod_name("deleted")
    ns.delete("batchjobs", "deleted")
    until(lambda: not ns.get("pods", pod), "its pod to go")
    assert printed(ns.joblog(status)) == ["up", "tidied up"]
