"""Running in a BatchPool, and waiting for one. The tests of endings, flow and stops run in one too."""

import base64
import json
import re

import pytest

from tests.support import app, outcome, printed, until
from tests.support.cluster import held
from tests.support.cluster_pools import counts, hold, holding, preloading, release, runner_of, said, waiting
from tests.support.endings import DONE, crash

HOST = app("import socket\ndef main(): print(socket.gethostname())", pool="one")
TRUE = {"command": ["true"]}


@pytest.fixture(scope="module")
def runner(ns):
    """The only pod of the pool `one`. Nothing in this file should make it leave."""
    ns.create("secrets", "db", stringData={"pin": "123"})
    env = [
        {"name": "BOTH", "value": "the pool's"},
        {"name": "PIN", "valueFrom": {"secretKeyRef": {"name": "db", "key": "pin"}}},
    ]
    ns.start_pool("one", env=env)
    (name,) = ns.runners("one")
    return name


def test_a_pool_is_the_first_thing_in_its_namespace_and_gets_ready(ns, runner):
    pool = ns.get("batchpools", "one")
    status = pool["status"]
    assert (counts(status), [*holding(status)]) == ((1, 0, 1, 0), ["Ready"])
    assert status["observedGeneration"] == pool["metadata"]["generation"]
    assert "finalizers" not in pool["metadata"]
    header, row = ns.kubectl("get", "batchpools", "one").stdout.splitlines()
    assert header.split() == ["NAME", "RUNNERS", "BUSY", "IDLE", "WAITING", "REASON", "AGE"]
    assert re.match(r"one +1 +0 +1 +0 +\w+ ", row)


def test_a_job_runs_in_the_pools_pod_and_gets_none_of_its_own(ns, runner):
    status = ns.run("job", HOST)
    assert (outcome(status), [*sorted(holding(status))]) == (DONE, ["Finished", "Ready"])
    assert (said(ns, "job"), status["steps"][0]["pod"], ns.pods("job")) == ([runner], runner, [])
    assert status["steps"][0]["node"] == ns.runners("one")[runner]["spec"]["nodeName"]


def test_a_chains_jobs_do_and_share_their_work_dir(ns, runner):
    scripts = {
        "write": "hostname >$BATCHLINE_WORK_DIR/file",
        "read": "cat $BATCHLINE_WORK_DIR/file; hostname",
    }
    jobs = [{"name": name, "job": {"command": ["sh", "-c", script]}} for name, script in scripts.items()]
    assert ns.chains.run("chain", {"defaults": {"pool": "one"}, "jobs": jobs})["phase"] == "Completed"
    assert said(ns, "chain-read") == [runner, runner]


def test_a_schedules_run_does(ns, runner):
    ns.schedules.submit("stored", {"job": HOST})
    run = json.loads(ns.batchline("submit", "--from", "stored", "--wait", "-o", "json").stdout)
    assert said(ns, run["metadata"]["name"]) == [runner]
    ns.schedules.wait("stored", lambda status: "lastSuccessTime" in status)


def test_partitions_do_and_a_step_can_leave_the_pool(ns, runner):
    steps = [
        {"name": "parts", "run": "app", "partitions": {"count": 12, "parallelism": 3}},
        {"name": "outside", "run": "app", "pool": ""},
        {"name": "inside", "run": "app"},
    ]
    status = ns.run("mixed", {"pool": "one", "source": HOST["source"], "steps": steps})
    assert status["steps"][0]["partitions"]["completedIndexes"] == "0-11"
    assert printed(ns.on_volume(f"cat {status['joblog']}/parts/*/part.1.log")) == [runner] * 12
    assert said(ns, "mixed") == [ns.pod_name("mixed"), runner]


def test_a_job_has_its_own_variables_and_files_and_the_next_has_neither(ns, runner):
    code = """
        import json, os, pathlib
        def main():
            files = pathlib.Path(os.environ["BATCHLINE_SOURCE_DIR"]).glob("*.bin")
            names = ("BOTH", "OWN", "PIN", "BATCHLINE_POOL")
            print(json.dumps([[*map(os.environ.get, names)], [[*path.read_bytes()] for path in files]]))
    """
    ns.create("configmaps", "files", binaryData={"table.bin": base64.b64encode(b"\x00\xff").decode()})
    env = [{"name": "BOTH", "value": "the job's"}, {"name": "OWN", "value": "$$ $(HOME) é"}]
    ns.run("own", app(code, pool="one", env=env, sourceFrom={"configMap": "files"}))
    ns.run("next", app(code, pool="one"))
    assert json.loads(*said(ns, "own")) == [["the job's", "$$ $(HOME) é", "123", None], [[0, 255]]]
    assert json.loads(*said(ns, "next")) == [["the pool's", None, "123", None], []]


def test_jobs_wait_without_limit_for_a_busy_pool_and_go_by_priority_and_then_age(ns, runner):
    clock = app("import time\ndef main(): print(time.time())", pool="one", application="turns")
    hold(ns, "holder", held(pool="one"))
    # An age is in whole seconds, and names would give another order.
    ns.submit("older", clock | {"startTimeoutSeconds": 1})
    waiting(ns, "older", "one")
    ns.pools.wait("one", lambda status: status.get("waitingJobs") == ["older"])
    born = ns.get("batchjobs", "older")["metadata"]["creationTimestamp"]
    until(lambda: server_time(ns) > born, "the next second")
    for name, priority in (("lowest", -1), ("newer", 0), ("urgent", 5)):
        ns.submit(name, clock | {"priority": priority})
    order = ["urgent", "older", "newer", "lowest"]
    status = ns.pools.wait("one", lambda status: status.get("waiting") == 4)
    assert (counts(status), status["waitingJobs"]) == ((1, 1, 0, 4), order)
    assert {waiting(ns, name, "one")["phase"] for name in order} == {"Pending"}
    release(ns, runner)
    assert sorted(order, key=lambda name: float(*said(ns, name))) == order
    ns.pools.wait("one", lambda status: counts(status) == (1, 0, 1, 0) and not status.get("waitingJobs"))


def server_time(ns):
    path = f"/api/v1/namespaces/{ns.name}/configmaps?dryRun=All"
    return ns.cluster.call("POST", path, {"metadata": {"name": "clock"}})["metadata"]["creationTimestamp"]


def test_a_stop_does_not_reach_the_runners_next_attempt(ns, runner):
    code = """
        import batchline, time
        def main():
            for _ in range(10):  # Longer than the runner takes to notice a stop.
                time.sleep(0.1)
            return str(batchline.context().stop_requested)
    """
    hold(ns, "stopped", held(pool="one"))
    ns.submit("follower", app(code, pool="one"))
    ns.annotate("stopped", stop="true")
    assert outcome(ns.finished("stopped"))[:2] == ("Stopped", "Requested")
    status = ns.finished("follower")
    assert (outcome(status), status["steps"][0]["pod"]) == (("Completed", None, 0, "False"), runner)


def test_a_job_whose_pool_is_missing_says_so_and_fails_at_its_deadline(ns, runner):
    status = ns.run("lost", TRUE | {"pool": "absent", "startTimeoutSeconds": 1})
    assert outcome(status) == crash("StartFailed")
    assert "the pool absent. There is no BatchPool of that name" in status["message"]


def test_a_module_that_cannot_be_imported_stalls_the_pool_until_it_is_mended(ns, runner):
    broken = "def connect():\n    raise OSError('no licence')\nconnect()"
    ns.pools.submit("broken", preloading(ns, "broken", licensed=broken))
    ns.submit("patient", TRUE | {"pool": "broken"})
    status = ns.pools.wait("broken", lambda status: "Stalled" in holding(status))
    assert holding(status) == {"Stalled": "PreloadFailed"}
    assert "OSError: no licence" in status["message"]
    assert re.search(r'licensed.py", line 2, in connect.*OSError: no licence', status["traceback"], re.S)

    hurried = ns.run("hurried", TRUE | {"pool": "broken", "startTimeoutSeconds": 1})
    assert outcome(hurried) == crash("StartFailed")
    assert "no licence" in hurried["message"]
    assert waiting(ns, "patient", "broken")["phase"] == "Pending"

    ns.patch("batchpools", "broken", {"spec": {"preload": ["json"]}})
    assert ns.finished("patient")["phase"] == "Completed"
    status = ns.pools.wait("broken", lambda status: [*holding(status)] == ["Ready"])
    assert not status.keys() & {"message", "traceback"}


UNUSABLE = {
    "invalid": ({"podTemplate": {"spec": {"activeDeadlineSeconds": 9}}}, "InvalidSpec", "activeDeadline"),
    "refused": (
        {"podTemplate": {"spec": {"securityContext": {"runAsUser": 0}}}},
        "StartFailed",
        "PodSecurity",
    ),
    "no-python": ({"python": "absent-python"}, "StartFailed", "absent-python"),
}


@pytest.mark.parametrize("name", UNUSABLE)
def test_a_pool_whose_runners_cannot_start_is_stalled_and_says_why(ns, runner, name):
    spec, reason, cause = UNUSABLE[name]
    ns.pools.submit(name, spec)
    status = ns.pools.wait(name, lambda status: "Stalled" in holding(status))
    assert holding(status) == {"Stalled": reason}
    assert cause in status["message"]
    ns.delete("batchpools", name)


def test_the_example(ns):
    ns.kubectl("apply", "-f", "examples/pool.yaml")
    ns.kubectl("wait", "--for=condition=Ready", "-f", "examples/pool.yaml", "--timeout=3m")
    assert said(ns, "quote") == ["The quote for north is 21.00 EUR"]
    assert runner_of(ns, "quote") in ns.runners("quotes")
