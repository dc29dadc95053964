"""A fan-out keeps its list and its results when the operator and the server die, and in a restored copy."""

import signal

import pytest

from tests.cluster.test_restored_copies import restore, saved_when
from tests.support import printed, until
from tests.support.fan_outs import branches


@pytest.mark.parametrize("pool", ["fast", ""], ids=["in a pool", "in pods"])
def test_each_item_is_worked_once_and_counted_once(own_ns, packaged, pool):
    ns, cluster, names = own_ns, own_ns.cluster, [f"branch{number}" for number in range(150)]
    if pool:
        ns.start_pool(pool, 2)
    ns.submit("branches", branches(" ".join(names), broken=names[-1], pool=pool))

    def has_begun(status):
        return any(step.get("partitions", {}).get("completed") for step in status.get("steps", []))

    ns.wait("branches", has_begun)
    cluster.signal_pod(cluster.operators()[cluster.leader()], signal.SIGKILL)
    ns.kill_server()
    job = saved_when(ns, "branches", "Failed")
    assert f"Partition 149 ({names[-1]}): ValueError: no rates (149 of 150" in job["status"]["message"]

    # The folders are put aside, since those of a deleted run are removed.
    ns.on_volume("mkdir ../backup && mv ../state ../work ../backup")
    ns.delete(ns.plural, "branches")
    until(lambda: not ns.pods("branches"), "the old pods to go")
    restore(ns, job)
    ns.finished("branches")
    ns.on_volume("rm -rf ../state ../work && mv ../backup/* ..")
    ns.wait("branches", lambda status: status["restored"]["found"])

    ns.restart("branches", parameters={"broken": "", "branches": "east"})
    results = [{name: 2 if name == names[-1] else 1} for name in names]
    assert printed(ns.joblog(ns.finished("branches")))[-1] == f"{results} ['east']"
    cluster.await_operator()
