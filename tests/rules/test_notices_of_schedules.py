"""What a schedule reports itself, and what it passes on to its runs."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest
import yaml

from batchline.flow.results import Phase, Reason, failed
from batchline_operator.api.kinds import JOB, SCHEDULE
from batchline_operator.api.run_status import JobStatus
from batchline_operator.api.schedule import ScheduleStatus
from batchline_operator.api.step_status import StepStatus
from batchline_operator.control.flow_status import with_result
from batchline_operator.control.job.decide import Decision
from batchline_operator.control.notices import handover
from batchline_operator.control.notices.of_runs import with_notices
from batchline_operator.control.notices.of_schedules import count_late_times
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.resource import Resource
from batchline_operator.control.schedule.decide import Observation, decide
from tests.support import ROOT
from tests.support.decisions import new_job, spec_of

YEAR = datetime(2027, 1, 1, 0, 30, tzinfo=UTC)
PAGER = [{"to": "pager"}]


class Night:
    """A schedule whose notices are handed over after each pass. Its runs are active until ended."""

    def __init__(self, name="s", namespace="default", now=YEAR, **spec):
        spec = {"schedule": "0 1 * * *", "notify": PAGER, "job": {"run": "app"}, **spec}
        self.schedule = replace(new_job(spec, name, kind=SCHEDULE), namespace=namespace, created=now)
        self.runs, self.sent, self.now, self.refusal = {}, [], now, None
        self.wait()

    def wait(self, **time):
        """Let that time pass, and return the headlines of the notices that follow."""
        self.now, known = self.now + timedelta(**time), len(self.sent)
        for _ in range(3):
            self._pass({})
            if self.refusal:
                self._pass({each["metadata"]["name"]: self.refusal for each in self.decision.create})
        return [each.title.split(" ", 2)[2] for each in self.sent[known:]]

    def _pass(self, refusals):
        self.decision = decide(Observation(self.schedule, list(self.runs.values()), refusals), self.now)
        status = ScheduleStatus.model_validate(self.decision.status.to_json())
        self.sent += status.notices
        self.schedule = replace(self.schedule, status=status.with_changes(notices=[]))
        for manifest in self.decision.create * (not self.refusal):
            name = manifest["metadata"]["name"]
            facts = {
                "namespace": self.schedule.namespace,
                "uid": name,
                "generation": 1,
                "resourceVersion": "1",
            }
            manifest["metadata"] |= {**facts, "creationTimestamp": self.now.isoformat()}
            self.runs[name] = Resource.from_manifest(JOB, manifest)

    def give_last_run(self, status):
        """Give the last run this status, with the notices that follow from it."""
        run = [*self.runs.values()][-1]
        status = with_notices(Decision(status), run, self.now, self.schedule).status
        self.runs[run.name] = replace(run, status=status)
        return status

    def end_last_run(self, phase):
        return self.give_last_run(JobStatus(phase=phase, completion_time=self.now))


def test_the_manuals_example_gives_the_notice_that_it_shows():
    page = (ROOT / "docs/notices.md").read_text()
    example, shown = (re.search(f"```{kind}\n(.*?)\n```", page, re.DOTALL)[1] for kind in ("yaml", "text"))
    night = Night("ledger", "finance", YEAR + timedelta(days=3), **yaml.safe_load(example)["spec"])
    night.wait(minutes=30)
    night.wait(minutes=5)
    result = failed(Reason.START_FAILED, "The image cannot be pulled.")
    status = JobStatus(execution=1, steps=[with_result(StepStatus(name="main"), result, night.now)])
    (notice,) = night.give_last_run(with_result(status, result, night.now)).notices
    assert f"{notice.title}\n{notice.text_for('pager')}" == shown
    assert notice.text_for("team").endswith(result.message)


def test_a_schedules_settings_add_to_those_of_its_job():
    own = {"run": "app", "notify": [*PAGER, {"to": "dev"}], "dueBy": "05:00"}
    spec = {"notify": [*PAGER, {"to": "ops"}], "dueBy": "06:00", "lateAfterSeconds": 9, "job": own}
    run = spec_of(spec, SCHEDULE).parsed.run_spec("s", YEAR, date(2027, 1, 1))
    assert [each["to"] for each in run["notify"]] == ["pager", "dev", "ops"]
    assert (run["dueBy"], run["lateAfterSeconds"]) == ("05:00", 9)
    spec["notify"] = [{"to": f"c{number}"} for number in range(9)]
    assert "spec.notify: has more than 10 items" in str(spec_of(spec, SCHEDULE).parsed)


def test_skipped_and_missed_times_are_reported():
    night = Night(catchUp=0)
    assert handover.needs_server(night.schedule)
    assert night.wait(minutes=30) == []
    assert night.wait(days=1) == night.wait(days=1, hours=1) == ["has skipped a time"]
    assert [re.search("Reason: (.*)", each.text)[1] for each in night.sent] == ["Skipped", "Missed"]


@pytest.mark.parametrize("overlap", ["Wait", "InOrder"])
def test_a_time_that_waits_is_late_once_and_its_run_says_no_more(overlap):
    night = Night(overlap=overlap, dueBy="06:00")
    assert night.wait(minutes=30) == night.wait(days=1) == []
    assert night.decision.wake_at == datetime(2027, 1, 2, 6, tzinfo=UTC)
    assert night.wait(hours=5) == ["is late: its run has not started"]
    assert "Date: 2027-01-02" in night.sent[0].text
    assert count_late_times(night.schedule.status) == 1
    night.end_last_run(Phase.COMPLETED)
    assert night.wait(hours=1) == []
    status = night.give_last_run(JobStatus(phase=Phase.PENDING))
    assert (len(night.runs), status.is_late, status.notices) == (2, True, [])
    assert count_late_times(night.schedule.status) == 0


def test_a_time_that_is_caught_up_past_its_limit_is_late():
    assert Night(lateAfterSeconds=60).wait(hours=3) == ["is late: its run has not started"]


def test_a_refusal_is_reported_once_and_its_time_becomes_late():
    night = Night(dueBy="06:00")
    night.refusal = Refusal(403, "exceeded quota")
    assert night.wait(minutes=30) == ["cannot create a run"]
    night.refusal = Refusal(403, "exceeded quota again")
    assert night.wait(hours=1) == []
    assert night.wait(hours=4) == ["is late: its run has not started"]


def test_a_passing_refusal_is_not_reported():
    night = Night()
    night.refusal = Refusal(500, "the webhook is restarting")
    assert night.wait(minutes=30) == []
    assert night.wait(seconds=30) == ["cannot create a run"]


def test_a_calendar_that_cannot_be_used_is_reported_once_and_each_time_is_late():
    night = Night(calendar={"configMap": "absent"}, dueBy="06:00")
    assert night.sent == []
    assert night.wait(seconds=30) == ["starts no runs"]
    assert "absent" in night.sent[0].text
    assert night.wait(hours=1) == []
    assert night.wait(hours=5) == night.wait(days=1) == ["is late: its run has not started"]
    assert count_late_times(night.schedule.status) == 1


def test_an_invalid_spec_is_reported_once_even_to_the_stored_jobs_channel():
    night = Night(schedule="61 * * * *", notify=[], job={"run": "app", "notify": PAGER})
    assert [(each.event, each.to) for each in night.sent] == [("Failed", ["pager"])]
    assert night.wait(hours=1) == []


def test_a_deleted_run_and_its_schedule_report_that_under_one_id():
    night = Night()
    night.wait(minutes=30)
    night.give_last_run(JobStatus(phase=Phase.RUNNING))
    (own,) = handover.left_by_deleted(night.runs.popitem()[1], night.now)
    assert night.wait(minutes=1) == ["had a run deleted before it ended"]
    assert night.sent[0].id == own.notice.id


@pytest.mark.parametrize("is_owned", [True, False])
def test_a_run_that_is_slow_to_be_deleted_is_reported_once_as_it_becomes_lost(is_owned):
    night, lost = Night(), ["had a run deleted before it ended"]
    night.wait(minutes=30)
    night.give_last_run(JobStatus(phase=Phase.RUNNING))
    (run,) = night.runs.values()
    origin = run.schedule if is_owned else run.schedule._replace(uid=None)
    night.runs = {run.name: replace(run, deleting=True, schedule=origin)}
    assert night.wait(minutes=1) == ([] if is_owned else lost)
    night.runs = {}
    assert night.wait(minutes=1) == (lost if is_owned else [])
    assert (night.schedule.status.last_run.reason, night.schedule.status.failed) == (Reason.LOST, 1)


def test_a_run_is_not_pruned_while_it_has_a_notice():
    night = Night(historyLimits={"completed": 0}, notify=[{"to": "pager", "events": ["Completed"]}])
    night.wait(minutes=30)
    status = night.end_last_run(Phase.COMPLETED)
    night.wait(seconds=1)
    assert night.decision.prune == []
    night.runs = {
        name: replace(run, status=status.with_changes(notices=[])) for name, run in night.runs.items()
    }
    night.wait(seconds=1)
    assert len(night.decision.prune) == 1
