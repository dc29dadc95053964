"""A pool's runner goes at each point of an attempt, and the attempt runs at most once."""

import signal
import time
from contextlib import suppress
from itertools import count

import pytest

from batchline.protocol.runner_paths import POD_PATHS
from batchline_operator.server.runner_api import TAKE_SECONDS
from tests.support import outcome, until
from tests.support.cluster_ledgers import POOL, Ledgers, noting
from tests.support.cluster_pools import counts, runner_of
from tests.support.endings import DONE, crash
from tests.support.faults import BLOWS, strike_pod

pytestmark = pytest.mark.parametrize("blow", BLOWS)

NUMBERS = count()
ONCE = ["s0.0"]
REASONS = {"evicted": ["Evicted"], "deleted by force": ["Lost", "Evicted"], "killed": ["Signal", "Lost"]}


@pytest.fixture(scope="module")
def ledgers(ns, packaged):
    return Ledgers(ns)


@pytest.fixture
def name(ns, ledgers):
    """The name of the test's job, and of its pool. Afterwards, the pool must be whole and work."""
    name = f"case{next(NUMBERS)}"
    ns.start_pool(name, stopGracePeriodSeconds=1, **POOL)
    yield name
    assert outcome(ns.run(f"{name}-after", noting(name))) == DONE
    ns.pools.wait(name, lambda status: counts(status) == (1, 0, 1, 0))
    ns.delete("batchpools", name)


@pytest.fixture
def pod(ns, name):
    """The pool's runner. It has completed the same step of another job, whose report must not count."""
    assert outcome(ns.run(f"{name}-before", noting(name))) == DONE
    ns.pools.wait(name, lambda status: counts(status) == (1, 0, 1, 0))
    (pod,) = ns.runners(name).values()
    return pod


def records(ns, job):
    instance = ns.wait(job, lambda status: "instance" in status)["instance"]
    return [*ns.volume_folder().glob(f"state/{instance}/steps/s0/execution.*.json")]


def strike_frozen(ns, pod, blow):
    strike_pod(ns, pod, blow)
    with suppress(AssertionError):  # It may be dead already.
        ns.cluster.signal_pod(pod, signal.SIGCONT)


def test_offered_and_not_taken(ns, ledgers, name, pod, blow):
    ns.cluster.signal_pod(pod, signal.SIGSTOP)
    time.sleep(TAKE_SECONDS + 0.5)  # The fault itself: frozen until its open call for work has run out.
    ns.submit(name, noting(name))
    assert (runner_of(ns, name), records(ns, name)) == (pod["metadata"]["name"], [])
    strike_frozen(ns, pod, blow)
    status = ns.finished(name)
    assert (outcome(status), ledgers.began(name), ledgers.ended(name)) == (DONE, ONCE, ONCE)


def test_taken_and_not_begun(ns, ledgers, name, pod, blow):
    def taken_while_frozen():
        """The server answers the call that the runner has open, unless that runs out before the offer."""
        job = f"{name}-{next(NUMBERS)}"
        ns.cluster.signal_pod(pod, signal.SIGSTOP)
        ns.submit(job, noting(name))
        runner_of(ns, job)
        if records(ns, job):
            return job
        ns.cluster.signal_pod(pod, signal.SIGCONT)
        assert (outcome(ns.finished(job)), ledgers.began(job)) == (DONE, ONCE)
        return None

    job = until(taken_while_frozen, "an offer to meet an open call")
    assert ledgers.began(job) == []
    strike_frozen(ns, pod, blow)
    status = ns.finished(job)
    until(lambda: pod["metadata"]["name"] not in ns.runners(name), "the pod to go")
    if status["phase"] == "Completed":
        assert ledgers.began(job) == ledgers.ended(job) == ONCE
    else:
        assert outcome(status) in map(crash, REASONS[blow])
        assert ledgers.began(job) in ([], ONCE)


def test_running(ns, ledgers, name, pod, blow):
    ledgers.hold(name)
    ns.submit(name, noting(name))
    until(lambda: ledgers.began(name), "the step to begin", pause=0.02)
    strike_pod(ns, pod, blow)
    status = ns.finished(name)
    assert outcome(status) in map(crash, REASONS[blow])
    assert "had finished" not in status["message"]
    until(lambda: pod["metadata"]["name"] not in ns.runners(name), "the pod to go")
    assert (ledgers.began(name), ledgers.ended(name)) == (ONCE, [])
    ns.restart(name)
    until(lambda: ledgers.began(name) == ONCE * 2, "the restart to begin")
    ledgers.release(name)
    assert (outcome(ns.finished(name)), ledgers.began(name)) == (DONE, ONCE * 2)


def test_finished_while_the_server_is_away(ns, ledgers, name, pod, blow):
    """A pod that is deleted by force takes its report with it. Otherwise not even `retry` runs it again."""
    has_report = blow != "deleted by force"
    ledgers.hold(name)
    ns.submit(name, noting(name, retry={"limit": 3, "backoffSeconds": 0}) if has_report else noting(name))
    mark = ns.running(name)["instance"][-8:]
    with ns.server_away():
        ledgers.release(name)
        search = ("grep", "-q", f"Completed.*{mark}", str(POD_PATHS.report))
        until(lambda: ns.run_in(pod["metadata"]["name"], "runner", *search)[0], "the runner's report")
        strike_pod(ns, pod, blow)

        def has_ended():
            found = ns.get("pods", pod["metadata"]["name"])
            return not found or found["status"]["phase"] != "Running"

        until(has_ended, "the pod to end")
    status = ns.finished(name)
    assert (outcome(status), status["steps"][0]["attempts"]) == (crash("Lost"), 1)
    assert not has_report or "had finished (Completed, end code 0" in status["message"]
    assert ledgers.began(name) == ledgers.ended(name) == ONCE
