"""A BatchSchedule that a spec names, and that does not exist, shows before any run needs it."""

from dataclasses import replace

from batchline_operator.api.kinds import CHAIN, SCHEDULE
from batchline_operator.cli import text
from batchline_operator.control.chain import decide as chains
from batchline_operator.control.schedule import decide as schedules
from tests.support.decisions import START, asked, new_job, run_pass

STEPS = [{"name": "a", "run": "app"}, {"name": "b", "wait": {"schedule": "in-step", "date": "2026-12-31"}}]
JOBS = [
    {"name": "a", "job": {"steps": STEPS}},
    {"name": "b", "wait": {"schedule": "in-entry", "date": "2026-12-31"}},
]


def test_a_schedule_names_those_of_its_waits_and_stored_jobs_before_it_fires():
    spec = {"schedule": "0 1 * * *", "chain": {"jobs": [*JOBS, {"name": "c", "jobFrom": "stored"}]}}
    schedule = new_job(spec, kind=SCHEDULE)
    status = schedules.decide(
        schedules.Observation(schedule, schedule_exists={"in-entry"}.__contains__), START
    ).status
    assert (status.missing_schedules, status.active) == (["in-step", "stored"], [])
    assert "do not exist: in-step, stored" in "".join(text.warnings(status))
    mended = schedules.decide(schedules.Observation(replace(schedule, status=status)), START).status
    assert mended.missing_schedules == []


def test_a_run_names_those_of_waits_that_it_has_not_reached_until_it_ends():
    chain = new_job({"jobs": JOBS}, kind=CHAIN)
    seen = chains.Observation(chain, chain.spec, schedule_exists=lambda name: False)
    assert chains.decide(seen, START).status.missing_schedules == ["in-entry", "in-step"]
    job, _ = run_pass(new_job({"steps": STEPS}), schedule_exists=lambda name: False)
    assert (job.status.missing_schedules, list(job.status.reached)) == (["in-step"], ["a"])
    job, _ = run_pass(asked(job, stop="true"), schedule_exists=lambda name: False)
    assert job.status.result
    assert job.status.missing_schedules == []
