import pytest

from tests.support import app, outcome, until
from tests.support.endings import crash
from tests.support.faults import IMPATIENT, preferring

COMMITTER = """
    import batchline, itertools, time
    job = batchline.context()
    def main():
        me = f"{job.execution}.{job.attempt}"
        for number in itertools.count((job.checkpoint or 0) + 1):
            with open(job.work_dir / "commits", "a") as commits:
                print(me, number, file=commits)
            job.commit(number)
            print("up")
            if me != "1.1" and number % 20 == 0:
                return
            time.sleep(0.2)
"""


def under_way(ns, beside_server, **fields):
    """The step that the fault hits is the second, so with reuse its pod was made for another."""
    ns.run("warm", {"command": ["true"]})
    (wanted,) = (
        node for node in ns.cluster.nodes if (node == ns.server()["spec"]["nodeName"]) == beside_server
    )
    steps = [{"name": "first", "command": ["true"]}, {"name": "main", "run": "app"}]
    spec = {
        "steps": steps,
        "source": app(COMMITTER)["source"],
        "podTemplate": {"spec": IMPATIENT | preferring(wanted)},
    }
    ns.submit("job", spec | {"stopGracePeriodSeconds": 1, "workDirMode": "Copied", **fields})
    status = ns.wait(
        "job", lambda status: [step["phase"] for step in status.get("steps", [])][1:] == ["Running"]
    )
    ns.wait_for_output("job", "| up")
    assert status["steps"][1]["node"] == wanted
    return wanted


def commits(ns, status):
    return [line.split() for line in ns.on_volume(f"cat ../work/{status['instance']}/commits").splitlines()]


@pytest.mark.parametrize("with_server", [True, False], ids=["with the server", "in a reused pod"])
@pytest.mark.parametrize("fault", ["stop", "cut"], ids=["a node dies", "a node is cut off and returns"])
def test_the_step_is_lost_and_goes_on_elsewhere_from_its_checkpoint(shared, fault, with_server):
    ns, cluster = shared, shared.cluster
    node = under_way(ns, with_server, reusePods=not with_server, retry={"limit": 1, "backoffSeconds": 0})
    cluster.script(fault, node)
    ns.wait("job", lambda status: f"Node {node} is not responding" in status.get("message", ""))
    lost = status = ns.finished("job")
    if with_server:  # It may have finished with nobody to tell, so it is not retried.
        assert outcome(lost) == crash("Lost")
        assert "may have finished" in lost["message"]
        ns.restart("job")
        status = ns.finished("job")
    assert status["phase"] == "Completed"
    assert status["steps"][1]["node"] != node
    ranks = [(step["execution"], step["attempts"]) for step in status["steps"]]
    assert ranks == [(1, 1), (2, 1) if with_server else (1, 2)]
    made, joblog = commits(ns, status), ns.joblog(lost)
    if fault == "cut":  # The old attempt has run on, beside the old server or trying to reach one.
        cluster.script("mend", node)
        until(lambda: not cluster.call("GET", f"/api/v1/nodes/{node}")["spec"].get("taints"), "its return")
        assert (ns.status("job"), commits(ns, status), ns.joblog(lost)) == (status, made, joblog)
    attempts, numbers = [attempt for attempt, _ in made], [int(number) for _, number in made]
    assert attempts == sorted(attempts)
    assert len(set(attempts)) == 2
    assert "BLN2000W" in joblog
    assert numbers == list(range(1, len(numbers) + 1))
