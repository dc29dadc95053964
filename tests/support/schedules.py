"""A schedule with its runs, its calendar's ConfigMap and the claim's record of dates, as plain values."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from itertools import count

import yaml

from batchline.flow.results import Phase
from batchline_operator.api.annotation_keys import ABANDON, BACKFILL
from batchline_operator.api.date_record import DateRecord
from batchline_operator.api.kinds import JOB, SCHEDULE
from batchline_operator.api.schedule import ActiveRun, ScheduleStatus
from batchline_operator.control import owned_objects
from batchline_operator.control.resource import Resource
from batchline_operator.control.schedule.decide import Observation, decide
from batchline_operator.control.schedule.one_run_per_time import awaits_its_schedule
from tests.support import ROOT
from tests.support.decisions import new_job, spec_of

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def march(day):
    return date(2027, 3, 1) + (day - 1) * DAY


def examples_in(page):
    """The manifests on a page of the manual, by name."""
    blocks = re.findall(r"```yaml\n(apiVersion:.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    return {each["metadata"]["name"]: each for block in blocks for each in yaml.safe_load_all(block)}


class Nights:
    """By default it fires daily at 01:00, and is created as Monday 1 March 2027 begins."""

    def __init__(self, since="2027-03-01", date_list=None, **spec):
        self.spec = {"schedule": "0 1 * * *", "job": {"run": "app"}, **spec}
        self.spec = {key: value for key, value in self.spec.items() if value is not None}
        self.now, self.date_list, self._numbers = at(since), date_list, count()
        self.runs, self.started, self.events = {}, [], []
        self.claim, self.claim_trouble, self.is_server_up = DateRecord(), None, True
        self.create()

    @property
    def status(self):
        return self.schedule.status

    @property
    def days(self):
        """The day of the month of each run that has begun."""
        return [each.day for each in self.started]

    @property
    def letters(self):
        return self.status.dates.months.get("2027-03", "")

    @property
    def is_stalled(self):
        return any((each.type, each.status) == ("Stalled", "True") for each in self.status.conditions)

    def reasons(self):
        return [event.reason for event in self.events if event.reason != "Fired"]

    def create(self, annotations=None):
        """Create the schedule, or delete it without its runs and create it again."""
        made = new_job(self.spec, "s", f"schedule{next(self._numbers)}", SCHEDULE)
        self.schedule, self._saved = replace(made, created=self.now, annotations=annotations or {}), None
        return self.turn()

    def edit(self, **changes):
        return self.amend(**changes).turn()

    def amend(self, **changes):
        """Edit the spec, with no pass yet."""
        self.spec |= changes
        generation = self.schedule.generation + 1
        self.schedule = replace(self.schedule, spec=spec_of(self.spec, SCHEDULE), generation=generation)
        return self

    def annotate(self, key, value):
        annotations = {**self.schedule.annotations, key: f"{value} #{next(self._numbers)}"}
        self.schedule = replace(self.schedule, annotations=annotations)
        return self

    def backfill(self, first, last, again=""):
        return self.annotate(BACKFILL, f"{march(first)}..{march(last)} {again}").turn()

    def abandon_date(self, day):
        return self.annotate(ABANDON, march(day)).turn()

    def submit(self, day):
        """As `batchline submit --from` does."""
        run = ActiveRun(time=self.now, kind=JOB.name, name=f"hand-{next(self._numbers)}", scheduled_date=day)
        self._add(owned_objects.scheduled_run(self.schedule, self.schedule.spec.parsed, run, fired=False))
        return self

    def one_pass(self, writes=999):
        """The operator dies after so many writes. Returns whether it had any to make."""
        seen = Observation(self.schedule, [*self.runs.values()], {}, (), self.date_list, self._saved)
        self.decision = decision = decide(seen, self.now)
        changed = decision.status != self.status
        if changed and writes:
            status = ScheduleStatus.model_validate(decision.status.to_json())
            self.schedule, self.events = replace(self.schedule, status=status), self.events + decision.events
        left = max(0, writes - changed)
        for run in decision.prune[:left]:
            del self.runs[run.name]
        for manifest in decision.create[: max(0, left - len(decision.prune))]:
            self._add(manifest)
        for run in self.runs.values():
            if run.status.phase is None and not awaits_its_schedule(run, self.schedule):
                self.started.append(run.scheduled_date)
                self.change(run, phase=Phase.RUNNING, execution=1, instance=run.instance)
                changed = True
        return self._save() or changed or decision.create or decision.prune

    def turn(self, wait=timedelta()):
        self.now += wait
        for _ in range(500):
            if not self.one_pass():
                return self
        raise AssertionError(f"it never stops writing: {self.status}")

    def until(self, text):
        return self.turn(at(text) - self.now)

    def with_phase(self, *phases):
        return [run for run in self.runs.values() if run.status.phase in phases]

    def change(self, run, **changes):
        self.runs[run.name] = replace(run, status=run.status.with_changes(**changes))
        return self

    def end(self, run, phase):
        self.now += timedelta(seconds=1)
        return self.change(run, phase=phase, completion_time=self.now)

    def restart(self, run):
        return self.change(run, phase=Phase.RUNNING, completion_time=None, execution=run.status.execution + 1)

    def finish(self, phase=Phase.COMPLETED):
        for run in self.with_phase(Phase.RUNNING):
            self.end(run, phase)
        return self.turn()

    def finish_all(self):
        while self.with_phase(Phase.RUNNING):
            self.finish()
        return self

    def _save(self):
        """As the saver does. Returns whether the schedule is to learn something from that."""
        before = self._saved
        if self.claim_trouble:
            self._saved = self.claim_trouble
        elif self.is_server_up and self.status.dates:
            self._saved = self.claim = self.status.dates.filled_from(self.claim)
        return self._saved != before

    def _add(self, manifest):
        facts = {
            "namespace": "default",
            "uid": f"{next(self._numbers):08}",
            "generation": 1,
            "resourceVersion": "1",
            "creationTimestamp": self.now.isoformat(),
        }
        run = Resource.from_manifest(JOB, {**manifest, "metadata": manifest["metadata"] | facts})
        self.runs.setdefault(run.name, run)
