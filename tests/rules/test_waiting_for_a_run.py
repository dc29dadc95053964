from dataclasses import replace

import pytest

from batchline.flow.results import ended_with
from batchline_operator.api.annotation_keys import RESTART
from batchline_operator.cli.exit_codes import exit_code
from batchline_operator.remote.completion import may_run_again
from tests.support.scripted_run import CRASH, ScriptedRun, as_chain, job


def failed_chain():
    return ScriptedRun(as_chain(job("a", "b")), b=[CRASH, 0]).run_to_end()


def awaited(scripted, jobs):
    return [name for name, each in jobs.items() if may_run_again(each, scripted.state.chain)]


def test_a_jobs_result_stands_until_its_chain_is_asked_to_restart():
    scripted = failed_chain()
    jobs = dict(scripted.state.jobs)
    assert awaited(scripted, jobs) == []
    assert may_run_again(jobs["job-b"], replace(scripted.state.chain, annotations={RESTART: "new"}))


@pytest.mark.parametrize(
    ("options", "again"),
    [({}, ["job-b"]), ({"from_": "a"}, ["job-a", "job-b"]), ({"skip": "b"}, []), ({"from_": "absent"}, [])],
)
def test_only_the_jobs_that_a_restart_will_reach_are_awaited(options, again):
    scripted = failed_chain()
    before = dict(scripted.state.jobs)
    assert awaited(scripted.restart(**options), before) == again
    assert awaited(scripted.run_to_end(), before) == []


def test_a_job_that_has_ended_does_not_wait_for_the_rest_of_its_chain():
    scripted = ScriptedRun(as_chain(job("a", "b"))).end("a")
    assert not may_run_again(scripted.state.jobs["job-a"], scripted.state.chain)


def test_a_failure_never_exits_with_0():
    assert [exit_code(ended_with(0, codes)) for codes in ([0], [1])] == [0, 250]
