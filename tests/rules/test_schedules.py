import random
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from batchline.flow.results import Phase, Reason
from batchline_operator.api.kinds import JOB, SCHEDULE
from batchline_operator.api.schedule import ScheduleStatus
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.resource import Resource
from batchline_operator.control.schedule.decide import Observation, decide
from batchline_operator.control.schedule.one_run_per_time import awaits_its_schedule
from tests.support.decisions import new_job, pod_of, run_pass, spec_of

YEAR = datetime(2027, 1, 1, tzinfo=UTC)
MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)


class Clockwork:
    """A schedule, and its runs as plain values."""

    def __init__(self, schedule="0 * * * *", **spec):
        self.spec = {"schedule": schedule, "job": {"run": "app", "args": ["$(params.scheduledDate)"]}, **spec}
        self.schedule = replace(new_job(self.spec, "s", kind=SCHEDULE), created=YEAR)
        self.runs, self.started, self.events, self.now, self.made = {}, [], [], YEAR, 0
        self.turn()

    @property
    def status(self):
        return self.schedule.status

    def edit(self, **changes):
        self.spec |= changes
        self.schedule = replace(
            self.schedule, spec=spec_of(self.spec, SCHEDULE), generation=self.schedule.generation + 1
        )
        return self.turn()

    def one_pass(self, writes=99, refusals=None, pods=()):
        """It dies after so many writes."""
        self.decision = decision = decide(
            Observation(self.schedule, list(self.runs.values()), refusals or {}, pods), self.now
        )
        changed = decision.status != self.status
        if writes:
            self.schedule = replace(
                self.schedule, status=ScheduleStatus.model_validate(decision.status.to_json())
            )
            self.events += decision.events * changed
            for run in decision.prune:
                del self.runs[run.name]
        for manifest in decision.create[: max(0, writes - 1)]:
            self.made += 1
            facts = {
                "namespace": "default",
                "uid": f"u{self.made}",
                "generation": 1,
                "resourceVersion": "1",
                "creationTimestamp": self.now.isoformat(),
            }
            self.runs.setdefault(
                manifest["metadata"]["name"],
                Resource.from_manifest(JOB, {**manifest, "metadata": manifest["metadata"] | facts}),
            )
        for run in self.runs.values():
            if run.status.phase is None and not awaits_its_schedule(run, self.schedule):
                self.started.append(run.spec.parsed.parameters["scheduledTime"])
                self.runs[run.name] = replace(run, status=run.status.with_changes(phase=Phase.RUNNING))
        return changed or decision.create

    def turn(self, wait=timedelta()):
        self.now += wait
        while self.one_pass():
            pass
        return self

    def finish(self, phase=Phase.COMPLETED):
        for run in self.runs.values():
            if run.status.phase is Phase.RUNNING:
                self.runs[run.name] = replace(
                    run, status=run.status.with_changes(phase=phase, completion_time=self.now)
                )
        return self.turn()

    def hours(self):
        return [int(time[11:13]) for time in self.started]

    def warnings(self):
        return [event.reason for event in self.events if event.warning]


@pytest.mark.parametrize(
    "zone", ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "America/Santiago"]
)
@pytest.mark.parametrize("time", ["30 2", "30 1", "0 0"])
def test_a_daily_schedule_runs_once_a_day_through_both_clock_changes(zone, time):
    clock = Clockwork(f"{time} * 3-4,9-11 *", timeZone=zone, historyLimits={"completed": 0})
    while clock.decision.wake_at.year == 2027:
        clock.turn(clock.decision.wake_at - clock.now).finish().turn(40 * MINUTE)
    days = Counter(time[:10] for time in clock.started)
    assert (len(days), set(days.values()), clock.warnings()) == (31 + 30 + 30 + 31 + 30, {1}, [])
    assert len({time[19:] for time in clock.started}) == 2


def test_an_hourly_schedule_runs_in_both_of_a_repeated_hour():
    clock = Clockwork("0 * 31 10 *", timeZone="Europe/Berlin")
    for _ in range(5):
        clock.turn(clock.decision.wake_at - clock.now).finish()
    assert [time[11:] for time in clock.started[2:4]] == ["02:00:00+02:00", "02:00:00+01:00"]


@pytest.mark.parametrize(("catch_up", "hours"), [(0, []), (1, [8]), (3, [6, 7, 8])])
@pytest.mark.parametrize("overlap", ["Skip", "Wait", "Allow"])
def test_after_200_missed_times_the_latest_few_run_and_then_normal_service(catch_up, hours, overlap):
    clock = Clockwork(catchUp=catch_up, overlap=overlap).turn(200 * HOUR + 10 * MINUTE)
    assert len(clock.started) == (catch_up if overlap == "Allow" else min(catch_up, 1))
    assert (clock.finish().finish().finish().hours(), clock.warnings()) == (hours, ["Missed"])
    assert clock.turn(50 * MINUTE).hours() == [*hours, 9]


@pytest.mark.parametrize(
    ("overlap", "meanwhile", "in_all"),
    [("Skip", [1], [1]), ("Wait", [1], [1, 2, 3]), ("Allow", [1, 2, 3], [1, 2, 3])],
)
def test_overlap(overlap, meanwhile, in_all):
    clock = Clockwork(overlap=overlap).turn(HOUR).turn(HOUR).turn(HOUR)
    assert (clock.hours(), clock.finish().finish().hours()) == (meanwhile, in_all)
    assert (clock.warnings(), clock.status.skipped) == (
        (["Skipped"] * 2, 2) if overlap == "Skip" else ([], 0)
    )


def test_each_time_starts_one_run_whenever_the_operator_dies_and_whatever_is_deleted():
    for seed in range(100):
        dice, clock = (
            random.Random(seed),
            Clockwork(overlap="Allow", catchUp=100, historyLimits={"completed": 0}),
        )
        for _ in range(60):
            clock.now += dice.choice([0, 0, 0, 1, 20, 50]) * MINUTE
            clock.one_pass(writes=dice.randint(0, 3))
            if clock.runs and dice.random() < 0.3:
                name = dice.choice(list(clock.runs))
                run = clock.runs.pop(name)
                if run.status.phase and dice.random() < 0.5:
                    clock.runs[name] = replace(
                        run, status=run.status.with_changes(phase=Phase.COMPLETED, completion_time=clock.now)
                    )
        clock.turn()
        assert sorted(clock.started) == [
            (YEAR + n * HOUR).isoformat() for n in range(1, (clock.now - YEAR) // HOUR + 1)
        ]


def test_the_status_shows_the_last_and_next_times_and_the_last_result():
    status = Clockwork().turn(HOUR).finish().turn(HOUR).finish(Phase.FAILED).status
    assert status.last_time == YEAR + 2 * HOUR
    assert status.next_time == YEAR + 3 * HOUR
    assert status.last_success_time == YEAR + HOUR
    assert status.last_run.name == "s-20270101-0200"
    assert status.last_run.phase == Phase.FAILED
    assert status.active == []


def test_a_run_that_is_deleted_before_it_ends_is_a_failure():
    clock = Clockwork().turn(HOUR)
    clock.runs.clear()
    clock.one_pass(pods=[pod_of(new_job(name="s-20270101-0100"), deleting=True)])
    assert len(clock.status.active) == 1
    assert (clock.turn().status.last_run.reason, clock.hours()) == (Reason.LOST, [1])


@pytest.mark.parametrize("chain", [None, "by-hand"])
@pytest.mark.parametrize(("overlap", "hours"), [("Wait", [1]), ("Skip", [])])
def test_a_deleted_run_that_no_time_started_is_active_until_its_pod_has_ended(chain, overlap, hours):
    clock = Clockwork(overlap=overlap)
    ending = pod_of(new_job(name="by-hand"), deleting=True, chain=chain, schedule="s")
    clock.now += HOUR
    clock.one_pass(pods=[ending])
    assert (clock.status.active, clock.decision.wake_at) == ([], clock.now + timedelta(seconds=1))
    clock.one_pass(pods=[replace(ending, over=True), replace(ending, schedule="another")])
    assert (len(clock.status.active), clock.turn().hours()) == (len(hours), hours)


def test_a_run_whose_restart_is_due_is_still_active():
    clock = Clockwork(overlap="Wait", historyLimits={"restartable": 1}).turn(HOUR).turn(HOUR)
    ((name, run),) = clock.runs.items()
    clock.runs[name] = replace(run, annotations={"batchline.dev/restart": "1"})
    assert (clock.finish(Phase.STOPPED).hours(), list(clock.runs)) == ([1], [name])


def test_a_saved_copy_of_a_restarted_run_does_not_run_again():
    clock = Clockwork().turn(HOUR).finish()
    (run,) = clock.runs.values()
    copy = replace(run, uid="copy", status=JOB.status(), annotations={"batchline.dev/restart": "1"})
    for _ in range(2):
        copy, decision = run_pass(copy, schedule=clock.schedule)
    assert (copy.status.phase, copy.status.execution, decision.pods.create) == (Phase.FAILED, 1, [])


def test_a_run_that_looks_active_after_an_outage_does_not_cost_the_missed_time():
    assert Clockwork().turn(HOUR).turn(HOUR + 10 * MINUTE).finish().hours() == [1, 2]


def test_suspending_drops_the_times_that_wait_even_with_a_bad_spec():
    clock = Clockwork(overlap="Wait").turn(HOUR).turn(HOUR).edit(suspend=True, timeZone="Mars").turn(5 * HOUR)
    assert clock.edit(suspend=False, timeZone="UTC").finish().hours() == [1]


def test_a_run_that_is_created_again_from_a_copy_fails_and_says_why():
    clock = Clockwork().turn(HOUR).finish()
    (run,) = clock.runs.values()
    copy, decision = run_pass(replace(run, uid="other", status=JOB.status()), schedule=clock.schedule)
    assert copy.status.phase == Phase.FAILED
    assert "already" in copy.status.message
    assert len(decision.pods.create) == 0
    assert (
        len(
            run_pass(replace(copy, annotations={"batchline.dev/restart": "1"}), schedule=clock.schedule)[
                1
            ].pods.create
        )
        == 1
    )


def test_history_keeps_more_of_what_could_be_restarted():
    clock = Clockwork(historyLimits={"completed": 1, "restartable": 2})
    for phase in [Phase.FAILED] * 3 + [Phase.COMPLETED] * 3:
        clock.turn(HOUR).finish(phase)
    assert [name[-4:] for name in clock.runs] == ["0200", "0300", "0600"]


def test_times_that_passed_under_suspension_or_before_an_edit_never_fire():
    clock = Clockwork().edit(suspend=True).turn(5 * HOUR + 30 * MINUTE).edit(suspend=False)
    assert clock.turn(10 * MINUTE).edit(schedule="35 * * * *").started == []
    assert clock.turn(55 * MINUTE).hours() == [6]


def test_a_refused_run_is_told_and_tried_again_and_a_taken_name_is_avoided():
    clock = Clockwork()
    clock.now += HOUR
    clock.one_pass(writes=1)
    clock.one_pass(refusals={"s-20270101-0100": Refusal(403, "exceeded quota")})
    assert "exceeded quota" in clock.status.message
    assert clock.decision.wake_at < clock.now + MINUTE
    refused = clock.status
    clock.one_pass(writes=1)
    assert clock.status == refused
    assert len(clock.decision.create) == 1  # A write would queue another pass at once.
    clock.one_pass(refusals={"s-20270101-0100": Refusal(409, "taken")})
    assert clock.turn().hours() == [1]
    assert clock.status.message == ""
    assert "s-20270101-0100" not in clock.runs


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"schedule": "61 * * * *"}, "spec.schedule: '61 * * * *' is not a cron expression: bad minute"),
        ({"schedule": "0 0 30 2 *"}, "spec.schedule"),
        ({"schedule": "0 0 0 * * *"}, "five fields"),
        ({"schedule": ""}, "five fields"),
        ({"schedule": "CRON_TZ=UTC 0 0 * * *"}, "set timeZone"),
        ({"timeZone": "Europe/Berlim"}, "did you mean Europe/Berlin?"),
        ({"timeZone": "../etc/passwd"}, "not a time zone"),
        ({"job": {"run": "app", "args": ["$(params.scheduledDay)"]}}, "spec.job.args[0]"),
    ],
)
def test_a_bad_spec_is_reported_at_once_and_starts_nothing(change, cause):
    clock = Clockwork(**change)
    assert cause in clock.status.message, clock.status.message
    assert clock.warnings() == ["InvalidSpec"], clock.status.message
    assert [(each.type, each.status) for each in clock.status.conditions] == [
        ("Ready", "False"),
        ("Stalled", "True"),
    ]
    assert clock.turn(48 * HOUR).started == []
