"""The operator or the store server dies while a pool works; an idle pool; a pool that preloads NumPy."""

import signal
import time

import pytest

from batchline_operator.server.runner_api import TAKE_SECONDS
from tests.support import app, outcome, printed, until
from tests.support.cluster_ledgers import POOL, Ledgers, all_of, noting
from tests.support.cluster_pools import counts, pandas_image
from tests.support.cluster_writes import writes_so_far, writes_when_quiet
from tests.support.endings import DONE
from tests.support.faults import kill_operator

IDLE_SECONDS = 75
LONG = {"steps": noting("busy", steps=60), "partitions": noting("busy", partitions=250)}


@pytest.fixture(scope="module")
def ledgers(ns, packaged):
    made = Ledgers(ns)
    ns.start_pool("busy", 4, **POOL)
    return made


def completed_in(status):
    """The steps and partitions that the status shows as Completed, as a ledger names them."""
    found = []
    for step in status.get("steps", []):
        if "partitions" not in step:
            found += [f"{step['name']}.0"] * (step["phase"] == "Completed")
        for run in filter(None, step.get("partitions", {}).get("completedIndexes", "").split(",")):
            first, _, last = run.partition("-")
            found += [f"{step['name']}.{number}" for number in range(int(first), int(last or first) + 1)]
    return sorted(found)


def kill_the_leader_with_steps_ahead(ns, ledgers, jobs):
    """It is frozen first, to be sure that each job has done work that its status does not show."""
    cluster = ns.cluster
    cluster.await_operator()
    leader = cluster.operators()[cluster.leader()]
    for name, spec in jobs.items():
        ns.submit(name, spec)

    def is_frozen_behind():
        cluster.signal_pod(leader, signal.SIGSTOP)
        if all(len(ledgers.ended(name)) > len(completed_in(ns.status(name))) + 1 for name in jobs):
            return True
        cluster.signal_pod(leader, signal.SIGCONT)
        return False

    until(lambda: all(len(ledgers.ended(name)) > 5 for name in jobs), "the jobs to be under way")
    until(is_frozen_behind, "the jobs to be ahead of their statuses", seconds=30, pause=0.3)
    kill_operator(cluster, leader)


@pytest.mark.parametrize("server", ["stays", "goes"])
def test_the_operator_dies_with_steps_ahead_of_the_status_and_each_runs_once(ns, ledgers, server):
    jobs = {f"{name}-{server}": spec for name, spec in LONG.items()}
    runners = ns.runners("busy").keys()
    kill_the_leader_with_steps_ahead(ns, ledgers, jobs)
    if server == "goes":
        with ns.server_away():
            for name in jobs:
                ns.wait(name, lambda status: "store server" in status.get("message", ""))
    for name, spec in jobs.items():
        status = ns.finished(name)
        assert status["phase"] == "Completed", status
        assert sorted(ledgers.began(name)) == completed_in(status) == all_of(spec)
    assert ns.runners("busy").keys() == runners


@pytest.mark.parametrize("stop", ["true", "force"])
def test_a_stop_arrives_while_it_is_down_and_the_status_has_all_that_ran(ns, ledgers, stop):
    jobs = {f"{name}-{stop}": spec for name, spec in LONG.items()}
    kill_the_leader_with_steps_ahead(ns, ledgers, jobs)
    for name in jobs:
        ns.annotate(name, stop=stop)
    for name, spec in jobs.items():
        status = ns.finished(name)
        assert status["phase"] == "Stopped", status
        assert sorted(ledgers.began(name)) == completed_in(status) != all_of(spec)
    for name in jobs:
        ns.restart(name)
    for name, spec in jobs.items():
        assert ns.finished(name)["phase"] == "Completed"
        assert sorted(ledgers.began(name)) == all_of(spec)


def test_the_server_is_killed_again_and_again_under_load(ns, ledgers):
    jobs = {f"load{number}": noting("busy", steps=5, application="load") for number in range(30)}
    jobs["load-parts"] = noting("busy", partitions=150, application="load")
    runners = ns.runners("busy").keys()

    def begun():
        return sum(len(ledgers.began(name)) for name in jobs)

    names = iter(jobs)
    for size in (6, 6, 6, 6, 7):
        before = begun()
        for _ in range(size):
            ns.submit(name := next(names), jobs[name])
        until(lambda before=before: begun() > before + 5, "the pool to be at work", pause=0.02)
        ns.kill_server()
    for name, spec in jobs.items():
        status = ns.finished(name)
        assert status["phase"] == "Completed", status
        assert sorted(ledgers.began(name)) == completed_in(status) == all_of(spec)
    lines = printed(ns.on_volume("find load -name 'part.*.log' -exec cat {} +"))
    assert sorted(line.replace(" ", ".") for line in lines) == sorted(
        each for spec in jobs.values() for each in all_of(spec)
    )
    assert ns.runners("busy").keys() == runners


def test_a_frozen_runner_holds_up_no_job_and_runs_none_a_second_time_when_it_thaws(ns, ledgers):
    ns.start_pool("frozen", 2, **POOL)
    first = ns.run("first", noting("frozen"))["steps"][0]["pod"]  # The one that the operator prefers.
    ns.cluster.signal_pod(ns.runners("frozen")[first], signal.SIGSTOP)
    time.sleep(TAKE_SECONDS + 0.5)  # The fault itself: frozen until its open call for work has run out.
    status = ns.run("passed-on", noting("frozen"))
    assert (outcome(status), status["steps"][0]["attempts"]) == (DONE, 1)
    assert status["steps"][0]["pod"] != first
    ns.cluster.signal_pod(ns.runners("frozen")[first], signal.SIGCONT)
    ns.pools.wait("frozen", lambda status: counts(status) == (2, 0, 2, 0))
    assert outcome(ns.run("thawed", noting("frozen", partitions=20))) == DONE
    assert ledgers.began("passed-on") == ["s0.0"]


def test_an_idle_pool_makes_no_api_writes(ns):
    ns.start_pool("idle", 2, idleSeconds=5)
    assert outcome(ns.run("last", app("def main(): pass", pool="idle"))) == DONE
    ns.pools.wait("idle", lambda status: counts(status) == (2, 0, 2, 0))
    before, runners = writes_when_quiet(ns.cluster), ns.runners("idle").keys()
    time.sleep(IDLE_SECONDS)  # The thing tested: past idleSeconds, and several of a runner's calls.
    assert (writes_so_far(ns.cluster), ns.runners("idle").keys()) == (before, runners)


def test_no_two_attempts_draw_the_same_numbers_from_a_preloaded_numpy(ns):
    code = """
        import sys
        assert "pandas" in sys.modules
        import numpy
        def main():
            print(numpy.random.random(), numpy.ones((300, 300)).dot(numpy.ones(300))[0])
    """
    ns.pools.submit("numpy", {"image": pandas_image(ns.cluster), "preload": ["pandas", "numpy.random"]})
    step = {"name": "draw", "run": "app", "partitions": {"count": 20, "parallelism": 1}}
    status = ns.run("draws", {"pool": "numpy", "source": app(code)["source"], "steps": [step]})
    assert status["phase"] == "Completed", status
    assert len(set(printed(ns.on_volume(f"cat {status['joblog']}/draw/*/part.1.log")))) == 20
