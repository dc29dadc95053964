"""With the chart's defaults, a pod has a copy of work_dir."""

import signal

from tests.support import app, outcome, until
from tests.support.cluster import held
from tests.support.endings import crash

CLASHING = """
    import batchline
    job = batchline.context()
    def main():
        (job.work_dir / "totals.txt").write_text(str(job.partition))
"""


def running_pod(ns, job):
    """A job is Running as soon as the store says so, which may be before the kubelet has."""
    return until(lambda: [p for p in ns.pods(job) if p["status"]["phase"] == "Running"], f"{job}'s pod")[0]


def test_of_two_partitions_that_change_one_file_the_later_fails_and_names_it(ns):
    steps = [{"name": "sum", "run": "app", "partitions": {"count": 2}}]
    status = ns.run("clash", {"steps": steps, "source": app(CLASHING)["source"]})
    partitions = status["steps"][0]["partitions"]
    assert (status["phase"], partitions["completed"], partitions["failed"]) == ("Failed", 1, 1)
    assert "totals.txt" in status["message"]
    assert "workDirMode: Shared" in status["message"]
    assert ns.on_volume(f"cat ../work/{status['instance']}/totals.txt") == partitions["completedIndexes"]


def test_a_kill_of_the_whole_container_takes_unpublished_files_and_then_there_is_no_retry(ns, packaged):
    """As a kill for memory does on cgroup v2."""
    retry = {"retry": {"limit": 1, "backoffSeconds": 0}}
    ns.submit("untouched", held(**retry))
    ns.submit(
        "changed", {"command": ["sh", "-c", 'echo sent >"$BATCHLINE_WORK_DIR/ledger"; sleep 600'], **retry}
    )
    state = f"../state/{ns.running('changed')['instance']}/steps/main"
    until(lambda: ".changed" in ns.on_volume(f"ls {state}"), "the server to hear of the change")
    ns.running("untouched")
    for name in ("changed", "untouched"):
        ns.cluster.signal_pod(running_pod(ns, name), signal.SIGKILL)
    status = ns.finished("changed")
    assert (outcome(status), status["steps"][0]["attempts"]) == (crash("Signal"), 1)
    assert "had not published are lost" in status["message"]
    ns.wait(
        "untouched",
        lambda status: (status["steps"][0]["attempts"], status["steps"][0]["phase"]) == (2, "Running"),
    )
    ns.delete("batchjobs", "untouched")
