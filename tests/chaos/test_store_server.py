"""The store server is away for minutes, drained with a step, or killed again and again."""

import hashlib
import json
import os
import random
import signal
import time

import pytest

from tests.support import app, outcome, printed, until
from tests.support.cluster import held
from tests.support.faults import preferring
from tests.support.loads import assert_whole, rows, steady

OUTAGE_SECONDS = 300
ROWS, KILLS = 1_000_000, 50


@pytest.fixture
def ns(own_ns, packaged):
    """With the chart's defaults: a ReadWriteOnce claim, and so Copied files."""
    return own_ns


def test_steps_wait_for_five_minutes_and_go_on_or_past_their_limit_stop_and_resume(ns):
    ns.submit("patient", steady())
    ns.running("patient")
    ns.cluster.install("--set=joblogs.server.outageSeconds=60")
    try:
        ns.submit("hurried", steady())
        ns.wait_for_output("hurried", "| 3")
        with ns.server_away():
            began = time.monotonic()
            stopped = ns.finished("hurried")
            time.sleep(max(0, began + OUTAGE_SECONDS - time.monotonic()))  # The fault itself.
            waiting = ns.status("patient")
    finally:
        ns.cluster.install()
    assert outcome(stopped) == ("Stopped", "SystemError", None, "STOPPED")
    assert "store server" in stopped["message"]
    assert waiting["phase"] == "Running"
    assert waiting["reason"] == "Waiting"
    assert "store server" in waiting["message"]
    ns.release("patient")
    assert_whole(ns, ns.finished("patient"))
    ns.restart("hurried")
    resumed = ns.finished("hurried")
    assert int(resumed["exitStatus"]) > 2
    assert rows(ns, resumed) == [*range(1, int(resumed["exitStatus"]) + 1)]


def test_a_step_that_is_drained_with_the_server_commits_and_resumes_elsewhere(ns):
    ns.run("warm", {"command": ["true"]})
    node = ns.server()["spec"]["nodeName"]
    spec = steady(podTemplate={"spec": preferring(node)})
    # It is slow to stop, so the server must stay for it.
    slow = "time.sleep(12); print('leaving'); job.commit(number - 1); return None"
    spec["source"]["app.py"] = spec["source"]["app.py"].replace("return None", slow)
    ns.submit("job", spec)
    assert ns.running("job")["steps"][0]["node"] == node
    ns.wait_for_output("job", "| 3")
    try:
        selector = "--pod-selector=app.kubernetes.io/managed-by=batchline"
        ns.kubectl("drain", node, selector, "--delete-emptydir-data", "--timeout=200s")
        status = ns.finished("job")
    finally:
        ns.kubectl("uncordon", node)
    (step,), last = status["steps"], int(status["exitStatus"])
    assert status["phase"] == "Completed"
    assert step["resumes"] == 1
    assert step["node"] != node
    assert printed(ns.joblog(status)) == [*map(str, range(1, last)), "leaving", str(last)]
    assert rows(ns, status) == [*range(1, last + 1)]


def test_a_followed_joblog_goes_on_when_the_server_is_replaced(ns):
    ns.submit("job", steady())
    ns.wait_for_output("job", "| 3")
    with ns.start_batchline("logs", "job", "--follow") as follower:
        first = follower.stdout.readline()
        ns.kill_server()
        ns.server()
        ns.release("job")
        followed = first + follower.stdout.read()
    assert follower.returncode == 0
    assert followed == ns.joblog(ns.finished("job"))


def test_a_step_that_began_just_before_the_server_went_is_shown_as_running(ns):
    """The write that says so is delayed, and the store can then no longer be asked."""
    ns.submit("job", {"steps": [{"name": name, **held()} for name in "ab"]})
    joblog = ns.volume_folder() / "joblogs" / ns.running("job")["joblog"] / "part.1.log"

    def begin_the_second_step():
        ns.release("job")
        until(lambda: "b | up" in joblog.read_text(), "the second step to begin", pause=0.01)

    with ns.server_away(just_after=begin_the_second_step):
        status = ns.wait("job", lambda status: "store server" in status.get("message", ""))
    assert [step["phase"] for step in status["steps"]] == ["Completed", "Running"]
    ns.release("job")
    assert ns.finished("job")["phase"] == "Completed"


def test_a_job_whose_records_cannot_be_used_says_so_and_holds_up_no_other(ns):
    ns.submit("blocked", held())
    records = f"../state/{ns.running('blocked')['instance']}/steps"
    ns.on_volume(f"chmod 0 {records}")
    ns.delete("pods", ns.pod_name("blocked"), gracePeriodSeconds=0)
    ns.wait("blocked", lambda status: "on the volume cannot be used" in status.get("message", ""))
    assert ns.run("other", {"command": ["true"]})["phase"] == "Completed"
    ns.on_volume(f"chmod 775 {records}")
    assert ns.finished("blocked")["phase"] in ("Failed", "Stopped")


LOAD = """
    import batchline, time
    job = batchline.context()

    def convert(row):
        number = int(row["id"])
        if number % 1000 == 0:
            print(job.execution, job.attempt, number)
            time.sleep(0.1)
        if number % 10_007 == 0:
            raise ValueError("a bad row")
        return row

    def make():
        with open(job.work_dir / "in.csv", "w", encoding="utf-8") as file:
            file.write("id,note\\n")
            file.writelines(f"{number},caf\\xe9 {number % 97}\\n" for number in range(ROWS))

    def main():
        reader = batchline.CsvReader(job.work_dir / "in.csv")
        writer = batchline.JsonLinesWriter(job.work_dir / "out")
        batchline.process(reader, convert, writer, skip=ValueError)
"""


def test_a_million_rows_with_fifty_kills_of_runner_and_server(ns):
    seed = int(os.environ.get("CHAOS_SEED", random.randrange(10**6)))
    print(f"\nCHAOS_SEED={seed}")
    dice, good = random.Random(seed), [number for number in range(ROWS) if number % 10_007]
    lines = (json.dumps({"id": str(n), "note": f"café {n % 97}"}, ensure_ascii=False) + "\n" for n in good)
    expected = "".join(lines).encode()
    steps = [{"name": "make", "run": "app:make"}, {"name": "load", "run": "app"}]
    source = app(LOAD.replace("ROWS", str(ROWS)))["source"]
    ns.submit("job", {"steps": steps, "source": source, "retry": {"limit": KILLS, "backoffSeconds": 0}})
    output = ns.volume_folder() / "work" / ns.running("job")["instance"] / "out"
    victims, size = dice.sample(["runner", "server"] * (KILLS // 2), KILLS), 0
    for number, victim in enumerate(victims, 1):
        # Past the last kill's size, so that each one hits a load that is under way again.
        point = max(size + 100_000, int(len(expected) * 0.6 * (number - dice.random()) / KILLS))
        until(lambda p=point: output.exists() and output.stat().st_size > p, f"kill {number}", pause=0.02)
        if victim == "server":
            ns.kill_server()
        else:
            ns.cluster.signal_pod(until(lambda: running_pod(ns), "a running pod"), signal.SIGKILL)
        size = output.stat().st_size
    status = ns.finished("job")
    load = status["steps"][1]
    assert status["phase"] == "Completed"
    assert load["attempts"] == KILLS // 2 + 1
    assert load["items"]["written"] == len(good)
    assert hashlib.sha256(output.read_bytes()).digest() == hashlib.sha256(expected).digest()
    rejects = ns.on_volume(f"cat {status['joblog']}/print.files/*rejects*").splitlines()
    assert [int(json.loads(line)["item"]["id"]) for line in rejects] == [*range(0, ROWS, 10_007)]
    by_attempt = {}
    for line in printed(ns.joblog(status)):
        by_attempt.setdefault(line.rpartition(" ")[0], []).append(int(line.rpartition(" ")[2]))
    assert all(each == [*range(each[0], each[-1] + 1, 1000)] for each in by_attempt.values())


def running_pod(ns):
    name = ns.status("job")["steps"][-1].get("pod")
    pods = [pod for pod in ns.pods("job") if pod["status"]["phase"] == "Running"]
    attempts = str(ns.status("job")["steps"][-1]["attempts"])
    is_it = (pod for pod in pods if pod["metadata"]["labels"]["batchline.dev/attempt"] == attempts)
    return next((pod for pod in is_it if name in (None, pod["metadata"]["name"])), None)
