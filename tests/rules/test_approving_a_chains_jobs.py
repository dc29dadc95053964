"""An edit to a chain's job cannot change what was approved."""

from dataclasses import replace

import pytest

from batchline.flow.results import Phase, Reason
from tests.support.decisions import new_job, run_pass
from tests.support.scripted_run import ScriptedRun

PAY = {"name": "pay", "job": {"run": "app", "parameters": {"limit": "10"}}}
APPROVAL = {"name": "sign-off", "wait": {"approval": {}}}


def first_pass_after(edit, jobs):
    """The status and the new pods of the chain's first job, if this edit comes before its first pass."""
    given = ScriptedRun({"jobs": jobs}).state.jobs["job-pay"]
    job, decision = run_pass(replace(new_job(given.spec.data | edit), name=given.name))
    return job.status.phase, job.status.reason, len(decision.pods.create)


@pytest.mark.parametrize("edit", [{"parameters": {"limit": "999999"}}, {"run": "other"}, {"image": "other"}])
def test_other_work_runs_only_in_a_chain_with_no_approval(edit):
    assert first_pass_after(edit, [PAY, APPROVAL]) == (Phase.FAILED, Reason.INVALID_SPEC, 0)
    assert first_pass_after(edit, [PAY]) == (Phase.PENDING, None, 1)


@pytest.mark.parametrize("edit", [{}, {"priority": 5}])
def test_the_same_work_runs(edit):
    assert first_pass_after(edit, [PAY, APPROVAL]) == (Phase.PENDING, None, 1)
