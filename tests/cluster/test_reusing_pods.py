"""Each fault hits the second of three steps, and must end the same with one pod for all, or one for each."""

import pytest

from tests.support import app, message_ids, outcome, printed, until
from tests.support.scripted_run import job, step

CODE = """
    import batchline, os, pathlib, time
    job = batchline.context()
    def main():
        print(job.step, job.partition, os.listdir("/tmp"), os.listdir(os.environ["HOME"]))
        for folder in ("/tmp", os.environ["HOME"]):
            pathlib.Path(folder, "litter").touch()
    def hog():
        hoard = [b"x" * 2**20 for _ in range(9999)]
    def wait():
        print("waiting")
        while job.execution == 1 and not job.stop_requested:
            time.sleep(0.1)
"""
FAULTS = {
    "memory": ({"run": "app:hog"}, "Failed", "OOMKilled"),
    "timeout": ({"run": "app:wait", "timeoutSeconds": 2}, "Failed", "Timeout"),
    "stop": ({"run": "app:wait"}, "Stopped", "Requested"),
    "eviction": ({"run": "app:wait"}, "Failed", "Evicted"),
    "deletion": ({"run": "app:wait"}, "Failed", "Lost Evicted"),
}


def spec_of(ns, *steps, **fields):
    limits = {"resources": {"limits": {"memory": "96Mi"}}, "image": ns.cluster.python_image}
    return job(*steps, **fields) | {"source": app(CODE)["source"], **limits}


@pytest.fixture(scope="module", params=[True, False], ids=["shared", "apart"])
def reuse(request, ns):
    for name, (middle, _, _) in FAULTS.items():
        ns.submit(
            f"{name}-{request.param:d}", spec_of(ns, "a", step("b", **middle), "c", reusePods=request.param)
        )
    return request.param


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.exhaustive
def test_it_is_charged_to_the_step_that_it_hit(ns, reuse, fault):
    name, (_, phase, reasons) = f"{fault}-{reuse:d}", FAULTS[fault]
    if fault in ("stop", "eviction", "deletion"):
        ns.wait(
            name,
            lambda status: [each["phase"] for each in status.get("steps", [])] == ["Completed", "Running"],
        )
        ns.wait_for_output(name, "| waiting")
        assert len(ns.pods(name)) == (1 if reuse else 2)
        {
            "stop": lambda: ns.annotate(name, stop="true"),
            "eviction": lambda: ns.evict(ns.pod_name(name)),
            "deletion": lambda: ns.delete("pods", ns.pod_name(name), gracePeriodSeconds=0),
        }[fault]()
    first, second = ns.finished(name)["steps"]
    assert first["phase"] == "Completed"
    assert second["name"] == "b"
    assert second["phase"] == phase
    assert second["reason"] in reasons.split()
    if fault == "stop":
        ns.restart(name)
        status = ns.finished(name)
        assert (status["phase"], printed(ns.joblog(status))) == ("Completed", ["waiting", "c 0 [] []"])


def test_one_pod_runs_ten_steps_and_none_finds_anothers_litter(ns):
    steps = [
        *(f"s{n}" for n in range(9)),
        step("last", command=["sh", "-c", "echo up; until [ -e /tmp/go ]; do sleep 0.1; done; exit 3"]),
    ]
    del steps[-1]["run"]
    ns.submit("ten", spec_of(ns, *steps))
    ns.wait_for_output("ten", "| up")
    ns.release("ten")
    status = ns.finished("ten")
    assert (outcome(status), status["failedStep"]) == (("Failed", "EndCode", 3, "3"), "last")
    assert [each["phase"] for each in status["steps"]] == ["Completed"] * 9 + ["Failed"]
    log = ns.kubectl("logs", ns.pod_name("ten")).stdout
    assert (printed(log), len(ns.pods("ten"))) == ([*(f"s{n} 0 [] []" for n in range(9)), "up"], 1)


@pytest.mark.exhaustive
def test_a_few_pods_work_through_many_partitions(ns):
    status = ns.run("many", spec_of(ns, step("p", partitions={"count": 120, "parallelism": 3})))
    assert (status["phase"], status["steps"][0]["partitions"]["completedIndexes"]) == ("Completed", "0-119")
    log = ns.on_volume(f"cat {status['joblog']}/p/*/part.1.log")
    assert sorted(printed(log)) == sorted(f"p {n} [] []" for n in range(120))
    hosts = {
        line.partition(", host ")[2].partition(",")[0] for line in log.splitlines() if "BLN1000I" in line
    }
    assert message_ids(log).count("BLN1000I") == 120
    assert len(hosts) <= 12
    until(lambda: not ns.pods("many"), "their pods to go")
