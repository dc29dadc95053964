"""A run that is deleted and applied again waits for the pods of the deleted one."""

from dataclasses import replace
from datetime import timedelta

import pytest

from batchline.flow.results import Phase, Reason, completed
from batchline_operator.api.annotation_keys import STOP
from batchline_operator.api.kinds import CHAIN
from batchline_operator.control.chain import decide as chains
from tests.support.decisions import START, exited, new_job, pod_of, run_pass
from tests.support.scripted_run import as_chain, job

OLD = pod_of(
    new_job(uid="deleted"),
    running_since=START,
    deleting=True,
    deletion_deadline=START + timedelta(seconds=135),
)


@pytest.mark.parametrize(
    ("pods", "after"),
    [([], 1), ([replace(OLD, exit=exited(0, completed()))], 1), ([OLD], 195)],
    ids=["gone", "ended", "given up on a dead node"],
)
def test_a_job_waits_and_says_why(pods, after):
    run, decision = run_pass(new_job(), OLD)
    assert (run.status.phase, run.status.reason, decision.pods.create) == (Phase.PENDING, Reason.WAITING, ())
    assert OLD.name in run.status.message
    assert decision.wake_at > START
    run, decision = run_pass(run, *pods, after=after)
    assert (len(decision.pods.create), run.status.execution, run.status.reason) == (1, 1, None)


def test_a_stop_ends_the_wait():
    run, decision = run_pass(replace(run_pass(new_job(), OLD)[0], annotations={STOP: "true"}), OLD)
    assert (run.status.phase, decision.pods.create) == (Phase.STOPPED, [])


def test_a_chain_waits_whichever_job_the_deleted_one_was_at():
    chain = new_job(as_chain(job("a", "b")), kind=CHAIN)
    pods = [replace(OLD, job="job-b", chain="job")]
    waiting = chains.decide(chains.Observation(chain, chain.spec, pods=pods), START)
    assert waiting.status.reason == Reason.WAITING
    assert waiting.launches == []
    assert waiting.wake_at > START
    chain = replace(chain, status=waiting.status)
    assert [each.entry for each in chains.decide(chains.Observation(chain, chain.spec), START).launches] == [
        "a"
    ]
