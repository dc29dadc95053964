"""Random nights of a schedule with a backfill, against what an observer of its runs would note."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from batchline.flow.results import Phase
from batchline_operator.api.annotation_keys import ABANDON
from tests.support.schedules import HOUR, Nights, march

SETTLED, UNSETTLED = (Phase.COMPLETED, Phase.ABANDONED), (Phase.FAILED, Phase.STOPPED)


class WatchedNights(Nights):
    """Notes each date's result apart from the record, and checks each run that the operator starts."""

    def __init__(self, dice, **spec):
        self.dice, self.results, self.last_runs, self.by_hand = dice, {}, {}, Counter()
        super().__init__("2027-03-10T12:00", calendar={}, **spec)

    def one_pass(self, writes=999):
        begun = {run.uid for run in self.runs.values() if run.status.phase}
        went_on = super().one_pass(writes)
        for run in (run for run in self.with_phase(Phase.RUNNING) if run.uid not in begun):
            day = run.scheduled_date
            assert not (run.schedule.time and day in self.results), f"{day} runs twice"
            if run.schedule.backfill or (run.schedule.time and self.spec["overlap"] == "InOrder"):
                before = max((each for each in self.results if each < day), default=None)
                assert self.results.get(before, Phase.COMPLETED) in SETTLED, f"{day} did not wait"
            self.results[day] = Phase.RUNNING
        return went_on

    def end(self, run, phase):
        self.results[run.scheduled_date] = phase
        return super().end(run, phase)

    def _add(self, manifest):
        super()._add(manifest)
        run = self.runs[manifest["metadata"]["name"]]
        self.last_runs[run.scheduled_date] = run.name

    def dates_with_no_run_left(self):
        gone = [day for day, name in self.turn().last_runs.items() if name not in self.runs]
        return [day for day in gone if self.results[day] in UNSETTLED]

    def deciding(self, *phases):
        """One of the runs in these phases that is the last of its date."""
        return self.dice.choice(
            [run for run in self.with_phase(*phases) if run.name in self.last_runs.values()]
        )

    def a_run_ends(self):
        self.end(self.deciding(Phase.RUNNING), self.dice.choice([Phase.COMPLETED] * 4 + [*UNSETTLED]))

    def time_passes(self):
        self.now += self.dice.randint(1, self.dice.choice([20, 20, 20, 100])) * HOUR

    def a_run_is_restarted(self):
        self.restart(run := self.deciding(*UNSETTLED))
        self.results[run.scheduled_date] = Phase.RUNNING

    def a_run_is_abandoned(self):
        self.end(self.deciding(*UNSETTLED), Phase.ABANDONED)

    def a_run_is_deleted(self):
        run = self.turn().runs.pop(self.dice.choice(list(self.runs)))
        if run.status.phase is Phase.RUNNING:
            self.results[run.scheduled_date] = Phase.FAILED

    def a_date_is_submitted(self):
        day = self.dice.choice([day for day, result in self.turn().results.items() if result in UNSETTLED])
        self.by_hand[day] += 1
        self.submit(day).turn()

    def a_date_is_abandoned(self):
        self.give_up(self.dice.choice(self.dates_with_no_run_left()))

    def the_spec_is_edited(self):
        hour = self.dice.randrange(24) if self.spec["overlap"] == "InOrder" else 1
        self.amend(
            **self.dice.choice([{"schedule": f"0 {hour} * * *"}, {"suspend": self.dice.random() < 0.4}])
        )

    def give_up(self, day):
        self.results[day] = Phase.ABANDONED
        self.annotate(ABANDON, day).turn()

    def settle_every_date(self):
        while {*self.turn().results.values()} - {*SETTLED}:
            for day in self.dates_with_no_run_left():
                self.give_up(day)
            with suppress(IndexError):
                self.end(self.deciding(Phase.RUNNING), Phase.COMPLETED)
            with suppress(IndexError):
                self.a_run_is_abandoned()


@pytest.mark.parametrize("seed", range(18))
def test_each_date_runs_once_and_in_order_whatever_happens(seed):
    dice = random.Random(seed)
    overlap = "InOrder" if seed % 3 else dice.choice(["Skip", "Wait", "Allow"])
    limits = dice.choice([{"completed": 0, "restartable": 1}, {}])
    nights = WatchedNights(dice, overlap=overlap, historyLimits=limits).backfill(2, 10)
    events = [
        *[nights.a_run_ends, nights.time_passes, nights.a_run_ends] * 3,
        *[nights.a_run_is_restarted, nights.a_run_is_abandoned, nights.a_run_is_deleted],
        *[nights.a_date_is_submitted, nights.a_date_is_abandoned, nights.the_spec_is_edited],
    ]
    for _ in range(70):
        nights.one_pass(writes=dice.randint(0, 2))
        with suppress(IndexError):  # There is nothing for it to happen to.
            dice.choice(events)()
    results = nights.edit(suspend=False).results
    assert nights.status.failed_dates == sorted(day for day in results if results[day] is Phase.FAILED)

    nights.settle_every_date()
    end = nights.status.next_time.date() if overlap == "InOrder" else march(11)
    assert {day for n in range(2, 400) if (day := march(n)) < end and day.weekday() < 5} <= results.keys()
    assert Counter(nights.started) - nights.by_hand == Counter(results.keys())
    assert {day: nights.claim.result(day) for day in results} == results
    assert nights.status.backfill.phase == "Completed"
