import pytest

from tests.support import outcome, until
from tests.support.cluster import held
from tests.support.cluster_pools import only_chaos_uses_a_pool

TRUE = {"command": ["true"]}


def chain(**jobs):
    return {"jobs": [{"name": name, "job": spec} for name, spec in jobs.items()]}


@only_chaos_uses_a_pool
def test_a_failure_is_told_by_the_chain_and_a_restart_of_the_job_is_passed_up(either):
    ns = either
    spec = chain(load={"command": ["sh", "-c", 'exit "$0"'], "args": ["$(params.code)"]}, report=TRUE)
    status = ns.chains.run("nightly", {**spec, "parameters": {"code": "8"}})
    assert (outcome(status), status["failedStep"]) == (("Failed", "EndCode", 8, "8"), "load")
    assert status["message"] == "Job load: End code 8 is not in successCodes [0]."
    assert ns.get("batchjobs", "nightly-load")["metadata"]["ownerReferences"][0]["name"] == "nightly"
    ns.restart("nightly-load", parameters={"code": "0"})
    status = ns.chains.wait("nightly", lambda status: status["phase"] == "Completed")
    assert status["execution"] == 2
    assert [entry["job"] for entry in status["jobs"]] == ["nightly-load", "nightly-report"]


def test_a_name_that_is_taken_is_left_alone(ns):
    stranger = ns.run("taken-load", {"command": ["false"]})
    status = ns.chains.run("taken", chain(load=TRUE))
    assert (status["phase"], ns.status("taken-load")) == ("Completed", stranger)
    assert status["jobs"][0]["job"].startswith("taken-load-")


@only_chaos_uses_a_pool
def test_a_deleted_job_is_lost_and_is_not_made_again(either):
    ns = either
    ns.chains.submit("holed", chain(done=TRUE, busy=held(), later=TRUE))
    until(lambda: ns.get("batchjobs", "holed-busy"), "the second job")
    ns.running("holed-busy")
    for name in ("holed-done", "holed-busy"):
        ns.delete("batchjobs", name)
    status = ns.chains.finished("holed")
    assert [(entry["phase"], entry.get("reason")) for entry in status["jobs"]] == [
        ("Completed", None),
        ("Failed", "Lost"),
    ]
    assert [job for job in ns.items("batchjobs") if job["metadata"]["name"].startswith("holed")] == []


@pytest.mark.exhaustive
def test_a_wait_for_its_job_outlasts_a_restart_that_has_yet_to_reach_that_job(ns):
    def at_work():
        return ns.get("batchjobs", "again-first") and ns.status("again-first").get("phase") == "Running"

    second = {"command": ["sh", "-c", 'exit "$0"'], "args": ["$(params.code)"]}
    ns.chains.submit("again", chain(first=held(), second=second) | {"parameters": {"code": "8"}})
    until(at_work, "the first job")
    ns.release("again-first")
    assert ns.chains.finished("again")["endCode"] == 8
    until(lambda: all(pod["status"]["phase"] != "Running" for pod in ns.pods("again-first")), "its pod's end")
    ns.chains.restart("again", parameters={"code": "9"}, **{"from": "first"})
    waiter = ns.start_batchline("wait", "again-second")
    assert "Waiting for the restart of its chain" in waiter.stderr.readline()
    until(lambda: at_work() and any(p["status"]["phase"] == "Running" for p in ns.pods("again-first")), "it")
    ns.release("again-first")
    assert (waiter.communicate(timeout=360) and waiter.returncode) == 9


def test_a_missing_stored_job_shows_at_once_and_runs_with_the_defaults_once_it_is_there(ns):
    code = "import sys\ndef main(): return sys.argv[1]\n" + "#" * 5000  # Too long to keep in the status.
    entry = {"name": "load", "jobFrom": "stored-load", "parameters": {"region": "north"}}
    ns.chains.submit("reusing", {"defaults": {"source": {"app.py": code}}, "jobs": [entry]})
    status = ns.chains.wait("reusing", lambda status: "phase" in status)
    assert (status["phase"], status["reason"]) == ("Pending", "Waiting")
    assert "the BatchSchedule stored-load, which does not exist" in status["message"]
    stored = {"run": "app", "args": ["$(params.region)"], "parameters": {"region": "all"}}
    ns.schedules.submit("stored-load", {"job": stored})
    status = ns.chains.finished("reusing")
    assert outcome(status) == ("Completed", None, 0, "north")
    assert {each["type"]: each["status"] for each in status["conditions"]}["Ready"] == "True"
