import pytest

from tests.support import app, outcome, printed, until
from tests.support.cluster import OPERATOR_PODS, held
from tests.support.endings import crash

pytestmark = pytest.mark.alone


def test_a_result_that_the_operator_never_saw_comes_from_the_store(ns):
    ns.submit("unseen", held("exit 7"))
    ns.running("unseen")
    ns.cluster.scale_operator(0)
    try:
        ns.release("unseen")
        until(lambda: ns.pods("unseen")[0]["status"]["phase"] == "Failed", "the pod to end")
        ns.delete("pods", ns.pod_name("unseen"))
        until(lambda: not ns.pods("unseen"), "the pod to go")
        assert ns.submit("new", {"command": ["true"]})
        assert ns.status("new") == {"observedGeneration": -1}
    finally:
        ns.cluster.scale_operator(2)
    status = ns.finished("unseen")
    assert (outcome(status), printed(ns.joblog(status))) == (("Failed", "EndCode", 7, "7"), ["up"])
    assert ns.finished("new")["phase"] == "Completed"


RESUMING = """
    import batchline, time
    job = batchline.context()
    def main():
        if job.checkpoint:
            return job.checkpoint
        job.commit("RESUMED")
        print("up")
        time.sleep(600)
"""


def test_a_pod_that_is_deleted_by_force_fails_the_job_and_a_restart_resumes(ns):
    ns.submit("forced", app(RESUMING))
    ns.wait_for_output("forced", "| up")
    pod = ns.pods("forced")[0]["metadata"]
    assert "finalizers" not in pod
    assert pod["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false"
    ns.delete("pods", pod["name"], gracePeriodSeconds=0)
    assert outcome(ns.finished("forced")) in (crash("Lost"), crash("Evicted"))
    ns.restart("forced")
    assert outcome(ns.finished("forced")) == ("Completed", None, 0, "RESUMED")


def test_the_standby_takes_over_when_the_leader_shuts_down(ns):
    cluster, leader = ns.cluster, until(ns.cluster.leader, "a leader")
    (standby,) = cluster.operators().keys() - {leader}
    cluster.call("DELETE", f"{OPERATOR_PODS}/{leader}")
    until(lambda: cluster.leader() == standby, "the standby to lead")
    assert ns.run("afterwards", {"command": ["true"]})["phase"] == "Completed"
    cluster.await_operator()
