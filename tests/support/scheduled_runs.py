"""A schedule whose runs go through the real decisions, with the audit trail that they leave."""

from dataclasses import replace
from datetime import date, timedelta

from batchline_operator.api.kinds import RUN_KINDS
from batchline_operator.api.schedule import ActiveRun
from batchline_operator.control import owned_objects
from batchline_operator.control.audit import trail
from batchline_operator.control.resource import Resource
from tests.support.schedules import Nights
from tests.support.scripted_run import ScriptedRun


def may(day):
    """A date that is long past."""
    return date(2020, 5, day)


class DatedRuns(Nights):
    """A daily schedule that was created on 20 May 2020, and whose runs are submitted for earlier dates."""

    def __init__(self, **spec):
        self.records, self.scripted = {}, {}
        super().__init__("2020-05-20", **{"job": None, **spec})

    def begin(self, day):
        """Submit a run for a day of May."""
        number = len(self.scripted)
        asked = ActiveRun(time=self.now, kind="", name=f"run{number}", scheduled_date=may(day))
        made = owned_objects.scheduled_run(self.schedule, self.schedule.spec.parsed, asked, fired=False)
        facts = {"namespace": "default", "uid": f"{number:08}", "generation": 1, "resourceVersion": "1"}
        made["metadata"] |= {**facts, "creationTimestamp": self.now.isoformat()}
        run = ScriptedRun(made["spec"], root=Resource.from_manifest(RUN_KINDS[made["kind"]], made))
        run.now += timedelta(minutes=number)
        self.scripted[asked.name] = run
        return self.take(run)

    def run(self, day, **results):
        return self.play(self.begin(day), **results)

    def play(self, run, **results):
        """Run it to its end. `results` has end codes, by step or by a chain's job."""
        while run.running:
            task = run.running[0]
            run.now += timedelta(seconds=2)
            run.end(task, results.get(task.attempt.step, results.get(task.job.partition("-")[2], 0)))
        return self.take(run)

    def take(self, run):
        """Let the schedule and the audit trail see the run as it is now."""
        self.runs[run.state.root.name] = run.state.root
        for record in trail.batch_of(filter(None, [run.state.chain, *run.state.jobs.values()])).records:
            self.records.setdefault((record.instance, record.id), record)
        self.turn()
        return run

    def prune(self, *runs):
        for run in runs:
            self.runs.pop(run.state.root.name, None)
        self.turn()

    def jobs_of(self, run):
        return {job.owner.entry: job for job in self.scripted[run.name].state.jobs.values() if job.owner}

    def take_annotations(self, annotations):
        self.schedule = replace(self.schedule, annotations=annotations)
        return self.turn()
