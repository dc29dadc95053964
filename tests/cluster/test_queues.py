from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

import pytest

from tests.support import app, outcome, printed, until
from tests.support.cluster import OPERATOR_PODS

pytestmark = pytest.mark.alone

CLOCKED = "import time\ndef main(): print(time.time(), 1); time.sleep(1); print(time.time(), -1)"


def test_the_limit_holds_in_a_burst_and_across_a_change_of_leader(ns):
    ns.queues.submit("three", {"maxRunning": 3})
    names = [f"burst{number}" for number in range(12)]
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda name: ns.submit(name, app(CLOCKED, queue="three", application="burst")), names))
    ns.queues.wait("three", lambda status: status.get("running") == 3 and status["waiting"] < 9)
    ns.cluster.call("DELETE", f"{OPERATOR_PODS}/{ns.cluster.leader()}")
    assert {ns.finished(name)["phase"] for name in names} == {"Completed"}
    changes = sorted(
        tuple(map(float, line.split())) for line in printed(ns.on_volume("cat burst/*/*/*/part.1.log"))
    )
    assert len(changes) == 24
    assert max(accumulate(change for _, change in changes)) <= 3
    ns.queues.wait("three", lambda status: (status["running"], status["waiting"]) == (0, 0))
    ns.cluster.await_operator()


def test_jobs_wait_in_order_show_their_positions_and_can_be_stopped(ns):
    for name, priority in (("low", 0), ("high", 9), ("stopped", 5)):
        ns.submit(name, {"command": ["date", "+%s%N"], "queue": "late", "priority": priority})
    assert (
        ns.wait("low", lambda status: "BatchQueue late, which does not exist" in status.get("message", ""))[
            "reason"
        ]
        == "Queued"
    )
    ns.queues.submit("late", {"hold": True})
    ns.wait(
        "low",
        lambda status: status["message"] == "It waits at position 3 in the queue late, which is on hold.",
    )
    assert [line.split()[:2] for line in ns.batchline("status", "queue/late").stdout.splitlines()[4:]] == [
        ["1", "high"],
        ["2", "stopped"],
        ["3", "low"],
    ]
    ns.annotate("stopped", stop="true")
    assert outcome(ns.finished("stopped")) == ("Stopped", "Requested", None, "STOPPED")
    assert ns.pods("stopped") == []
    until(lambda: ns.status("low")["queue"]["position"] == 2, "the line to move")
    ns.patch("batchqueues", "late", {"spec": {"hold": False}})
    high, low = (int(printed(ns.joblog(ns.finished(name)))[0]) for name in ("high", "low"))
    assert high < low
