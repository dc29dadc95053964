"""What a `wait.schedule` finds, and when the operator wakes the run that waits."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from batchline.flow.results import Phase, completed
from batchline_operator.control.schedule.awaited_dates import look_up
from batchline_operator.control.schedule.decide import Observation, decide
from batchline_operator.control.waits import AwaitedDate
from batchline_operator.kube.cache import Caches, key_of
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.schedule.lookups import ScheduleLookups
from tests.support.decisions import new_job
from tests.support.schedules import DAY, HOUR, Nights, march

WAITER = new_job(name="waiter")


def found(nights, day, own=None, *, explicit=False):
    awaited, runs = AwaitedDate("s", march(day), explicit), [*nights.runs.values()]
    return look_up(awaited, nights.schedule, nights.decision.timetable, runs, own)


def test_the_wait_goes_on_through_a_failure_and_ends_even_if_the_run_is_pruned():
    nights = Nights(historyLimits={"completed": 0})
    assert found(nights, 1) == "It is due at 2027-03-01T01:00Z."
    assert found(nights.turn(HOUR), 1) == "That date is running."
    assert found(nights.finish(Phase.FAILED), 1) == "That date is Failed, in s-20270301-0100."
    nights.restart(*nights.runs.values()).turn().finish()
    assert (found(nights, 1), nights.runs) == (completed(), {})


@pytest.mark.parametrize(
    ("spec", "day", "cause"),
    [
        ({}, 0, "`batchline backfill s 2027-02-28` runs it"),
        ({"suspend": True}, 1, "is suspended"),
        ({"schedule": None}, 1, "only on demand"),
        ({"timeZone": "Mars"}, 1, "spec is invalid"),
        ({"calendar": {"configMap": "days"}}, 6, "ConfigMap days does not exist"),
        ({"calendar": {"configMap": "days"}, "date_list": {"closed": "2027-12-24"}}, 400, "has run out"),
    ],
)
def test_a_wait_that_may_yet_end_says_what_holds_it(spec, day, cause):
    assert cause in found(Nights(**spec), day)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"calendar": {}}, "never fires for 2027-03-06"),
        ({"schedule": "@hourly"}, "more than once a day"),
        ({"dateOffset": -1}, "Give the wait a `date`"),
    ],
)
def test_a_wait_that_cannot_end_fails_at_once(spec, cause):
    result = found(Nights(**spec), 6, replace(Nights().schedule, name="other"))
    assert (result.phase, cause in result.message) == (Phase.FAILED, True)


def test_a_run_can_wait_for_its_own_schedule_only_with_a_date():
    nights = Nights().turn(HOUR).finish().turn(DAY)
    assert "would wait for itself" in found(nights, 2, nights.schedule).message
    assert found(nights, 1, nights.schedule, explicit=True) == completed()


def test_a_date_that_waits_to_run_is_awaited_though_the_calendar_has_since_closed_it():
    nights = Nights(overlap="InOrder").turn(DAY + HOUR).edit(calendar={"closed": ["2027-03-02"]})
    assert "has yet to start" in found(nights, 2)
    assert found(nights.finish_all(), 2) == completed()


def test_a_date_is_not_failed_before_the_claim_has_been_read():
    nights = Nights(calendar={}).submit(march(6)).turn().finish()
    nights.runs, nights.is_server_up = {}, False
    assert "has yet to read" in found(nights.create(), 6)
    nights.is_server_up = True
    assert found(nights.turn(), 6) == completed()


class Operator:
    """The operator's caches and lookups. `woken` has the keys that it has queued."""

    def __init__(self):
        self.woken, self._version = set(), 0
        self.informers = Informers(Caches(), SimpleNamespace(add=self.woken.add))
        self.lookups = ScheduleLookups(self.informers)

    def sees(self, *resources):
        for each in resources:
            self._version += 1
            informer = replace(self.informers.for_kind(each.kind.name), parse=lambda resource: resource)
            informer.update(replace(each, version=self._version))

    def sees_deleted(self, run):
        self._version += 1
        self.informers.jobs.forget(replace(run, version=self._version))

    def ask(self, day):
        self.woken.clear()
        return self.lookups.dates_for(WAITER)(AwaitedDate("s", march(day), False))

    @property
    def has_woken_the_waiter(self):
        return key_of(WAITER) in self.woken


def test_the_waiter_is_woken_by_each_change_that_may_end_its_wait_and_by_no_idle_pass():
    operator, nights = Operator(), Nights(date_list={"closed": "2027-12-24"}, calendar={"configMap": "days"})

    def a_pass():
        operator.lookups.note_timetable(nights.schedule, nights.turn().decision.timetable, nights.date_list)

    assert "no such BatchSchedule" in operator.ask(25)
    operator.sees(nights.schedule)
    assert (operator.has_woken_the_waiter, "has yet to read" in operator.ask(25)) == (True, True)
    a_pass()
    assert (operator.has_woken_the_waiter, "is due" in operator.ask(25)) == (True, True)
    a_pass()
    assert not operator.has_woken_the_waiter
    nights.date_list = {"closed": "2027-03-25"}  # It is too far ahead to change the schedule's status.
    a_pass()
    assert (operator.has_woken_the_waiter, operator.ask(25).phase) == (True, Phase.FAILED)

    operator.sees(nights.turn(HOUR).schedule, *nights.runs.values())
    assert operator.ask(1) == "That date is running."
    operator.sees(*nights.end(*nights.runs.values(), Phase.COMPLETED).runs.values())
    assert (operator.has_woken_the_waiter, operator.ask(1)) == (True, completed())


def test_a_waiter_that_has_been_deleted_is_forgotten():
    operator = Operator()
    operator.ask(1)
    operator.sees_deleted(WAITER)
    operator.woken.clear()
    operator.sees(Nights().schedule)
    assert not operator.has_woken_the_waiter


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize("result", [Phase.COMPLETED, Phase.ABANDONED])
def test_a_run_that_is_deleted_just_after_it_ended_keeps_its_result(by_hand, result):
    operator, nights = Operator(), Nights(historyLimits={"completed": 0})
    nights.submit(march(1)).turn() if by_hand else nights.turn(HOUR)
    if result is Phase.ABANDONED:
        nights.finish(Phase.FAILED)
    operator.sees(nights.schedule, *nights.runs.values())
    operator.sees_deleted(*nights.end(*nights.runs.values(), result).runs.values())

    key = key_of(nights.schedule)
    decision = decide(Observation(nights.schedule, operator.lookups.runs_of(key)), nights.now)
    assert (decision.status.dates.result(march(1)), decision.status.last_run.phase) == (result, result)
    assert (decision.prune, decision.events) == ([], [])
    operator.sees(replace(nights.schedule, status=decision.status))
    assert operator.lookups.runs_of(key) == []
