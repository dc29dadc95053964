"""Only the news that an attempt has begun may wait for a later write of the status."""

from dataclasses import replace

from batchline.flow.attempts import Attempt
from batchline.flow.results import completed
from batchline_operator.api.kinds import CHAIN
from batchline_operator.api.store_messages import StoredAttempt
from batchline_operator.control.chain import decide as chains
from batchline_operator.control.chain import status_writes as chain_writes
from batchline_operator.control.job.status_writes import may_wait
from batchline_operator.control.resource import OwningChain
from tests.support.decisions import AWAY, MAIN, START, asked, begun, new_job, pod_of, run_pass, taken

JOB = begun()
POD = pod_of(JOB, running_since=START, node="n")


def test_a_start_may_wait():
    assert may_wait(JOB.status, run_pass(JOB, POD)[1])


def test_an_unchanged_status_has_nothing_to_wait_for():
    running = run_pass(JOB, POD)[0]
    assert not may_wait(running.status, run_pass(running, POD)[1])


def test_a_result_may_not_wait():
    assert not may_wait(JOB.status, run_pass(JOB, POD, stored={MAIN: taken(POD, result=completed())})[1])


def test_the_next_step_may_not_wait_since_it_is_offered_only_once_it_is_in_the_status():
    job, first = begun({"steps": [{"name": name, "run": "app"} for name in "ab"]}), Attempt("a", 1, 1)
    pod = pod_of(job, first, running_since=START)
    assert not may_wait(job.status, run_pass(job, pod, stored={first: taken(pod, result=completed())})[1])


def test_a_stop_may_not_wait():
    assert not may_wait(JOB.status, run_pass(asked(JOB, stop="true"), POD)[1])


def test_the_servers_absence_may_not_wait():
    assert not may_wait(JOB.status, run_pass(JOB, POD, store=AWAY)[1])


def test_a_delayed_start_still_counts_once_the_store_no_longer_shows_it():
    started = run_pass(JOB, POD)[0]
    job, decision = run_pass(started, stored={MAIN: StoredAttempt()})
    assert (job.status.phase, job.status.reason, decision.pods.create) == ("Failed", "Lost", [])
    assert not may_wait(JOB.status, decision)


def test_of_a_chains_writes_only_that_its_job_has_begun_may_wait():
    chain = new_job({"jobs": [{"name": name, "job": {"run": "app"}} for name in "ab"]}, "c", "c" * 8, CHAIN)
    waits = []

    def chain_pass(*jobs):
        decision = chains.decide(chains.Observation(chain, chain.spec, jobs), START)
        waits.append(chain_writes.may_wait(chain.status, decision))
        return chain.with_status(decision.status), decision

    chain, first = chain_pass()
    job = replace(new_job(first.launches[0].spec), owner=OwningChain("c", chain.uid, "a"))
    chain, _ = chain_pass(job)
    job = run_pass(job, chain=chain)[0]
    pod = pod_of(job, running_since=START)
    assert chain_pass(run_pass(job, pod, chain=chain)[0])[0].status.phase == "Running"
    chain_pass(run_pass(job, store=AWAY, chain=chain)[0])
    chain_pass(run_pass(job, pod, stored={MAIN: taken(pod, result=completed())}, chain=chain)[0])
    assert waits == [False, False, True, False, False]
