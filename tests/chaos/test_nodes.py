import pytest

from tests.support import app, outcome, until
from tests.support.endings import crash
from tests.support.faults import IMPATIENT

COMMITTER = """
    import batchline, itertools, time
    job = batchline.context()
    def main():
        me = f"{job.execution}.{job.attempt}"
        for number in itertools.count((job.checkpoint or 0) + 1):
            job.commit(number)
            with open(job.work_dir / "commits", "a") as commits:
                print(me, number, file=commits)
            print("up")
            if me != "1.1" and number % 20 == 0:
                return
            time.sleep(0.2)
"""


def under_way(ns, **fields):
    """The step that the fault hits is the second, so with reuse its pod was made for another."""
    steps = [{"name": "first", "command": ["true"]}, {"name": "main", "run": "app"}]
    spec = {"steps": steps, "source": app(COMMITTER)["source"], "podTemplate": {"spec": IMPATIENT}}
    ns.submit("job", spec | {"stopGracePeriodSeconds": 1, **fields})
    status = ns.wait(
        "job", lambda status: [step["phase"] for step in status.get("steps", [])][1:] == ["Running"]
    )
    ns.wait_for_output("job", "| up")
    return status["steps"][1]["node"]


def commits(ns, status):
    return [line.split() for line in ns.on_volume(f"cat ../work/{status['instance']}/commits").splitlines()]


@pytest.mark.parametrize("reuse", [True, False], ids=["shared pod", "own pod"])
@pytest.mark.parametrize("fault", ["stop", "cut"], ids=["a node dies", "a node is cut off and returns"])
def test_the_step_is_lost_and_goes_on_elsewhere_from_its_checkpoint(shared, fault, reuse):
    ns, cluster = shared, shared.cluster
    retry = {"retry": {"limit": 1, "backoffSeconds": 0}} if fault == "cut" else {}
    node = under_way(ns, reusePods=reuse, **retry)
    cluster.script(fault, node)
    ns.wait("job", lambda status: f"Node {node} is not responding" in status.get("message", ""))
    if fault == "stop":
        assert (outcome(lost := ns.finished("job")), lost["failedStep"]) == (crash("Lost"), "main")
        ns.restart("job")
    status = ns.finished("job")
    assert (status["phase"], status["steps"][1]["node"] != node) == ("Completed", True)
    assert (status["steps"][0]["execution"], status["steps"][0]["attempts"]) == (1, 1)
    if fault == "cut":
        # The old attempt ran on, and ended itself while its node could still hear nobody.
        assert "Lost: This attempt has been given up" in ns.joblog(status)
        cluster.script("mend", node)
        until(lambda: not cluster.call("GET", f"/api/v1/nodes/{node}")["spec"].get("taints"), "its return")
        assert ns.status("job") == status
    made = commits(ns, status)
    attempts, numbers = [attempt for attempt, _ in made], [int(number) for _, number in made]
    assert (attempts, len(set(attempts))) == (sorted(attempts), 2)
    assert numbers == sorted(set(numbers))
