"""One outage of the store server, and what becomes of the jobs that it meets."""

import pytest

from tests.support import outcome, printed, until
from tests.support.cluster import held
from tests.support.endings import crash
from tests.support.loads import assert_whole, steady

RETRY = {"retry": {"limit": 3, "backoffSeconds": 0}, "stopGracePeriodSeconds": 0}
SPECS = {
    "steady": steady(),
    "ends": held("echo down"),
    "unrecorded": held("echo down", **RETRY),
    "stopped": held(),
}


@pytest.fixture(scope="module")
def meanwhile(ns, packaged):
    """The statuses while the server was away."""
    for name, spec in SPECS.items():
        ns.submit(name, spec)
    for name in SPECS:
        ns.running(name)
    with ns.server_away():
        ns.submit("new", {"command": ["true"]})
        ns.annotate("stopped", stop="true")
        for name in ("ends", "unrecorded"):
            ns.release(name)
        pod = ns.pod_name("unrecorded")
        until(lambda: "| down" in ns.log(pod), "the step to end")
        ns.delete("pods", pod)
        until(lambda: not ns.pods("unrecorded"), "its pod to go")
        ns.finished("stopped")
        for name in ("steady", "ends", "unrecorded", "new"):
            ns.wait(name, lambda status: "store server" in status.get("message", ""))
        return {name: ns.status(name) for name in (*SPECS, "new")}


def test_a_running_step_waits_says_why_and_goes_on_with_every_line_and_row(ns, meanwhile):
    assert (meanwhile["steady"]["phase"], meanwhile["steady"]["reason"]) == ("Running", "Waiting")
    ns.wait("steady", lambda status: "reason" not in status)
    ns.release("steady")
    assert_whole(ns, ns.finished("steady"))


def test_a_step_that_ends_keeps_its_result_and_its_last_lines(ns, meanwhile):
    status = ns.finished("ends")
    assert (meanwhile["ends"]["phase"], status["phase"]) == ("Running", "Completed")
    assert printed(ns.joblog(status)) == ["up", "down"]


def test_nothing_new_begins_until_it_is_back(ns, meanwhile):
    assert (meanwhile["new"]["phase"], ns.finished("new")["phase"]) == ("Pending", "Completed")


def test_a_stop_still_reaches_a_step(meanwhile):
    assert outcome(meanwhile["stopped"]) == ("Stopped", "Requested", None, "STOPPED")


def test_a_finished_step_whose_pod_went_first_is_lost_and_runs_again_only_when_named(ns, meanwhile):
    status = ns.finished("unrecorded")
    assert (outcome(status), status["steps"][0]["attempts"]) == (crash("Lost"), 1)
    assert "had finished (Completed, end code 0" in status["message"]
    ns.annotate("unrecorded", restart="bare")
    refused = ns.wait("unrecorded", lambda status: status.get("requests", {}).get("refused"))
    assert refused["execution"] == 1
    assert "skip" in refused["requests"]["refused"][0]["message"]
    ns.restart("unrecorded", skip=["main"])
    assert (ns.finished("unrecorded")["phase"], ns.pods("unrecorded")) == ("Completed", [])
