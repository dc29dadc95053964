"""A job's waits for a time and for a schedule, which run nothing."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest

from batchline.flow.results import Phase, Reason, Result, completed
from batchline_operator.control.waits import AwaitedDate
from tests.support.decisions import START, begun, new_job, run_pass, spec_of
from tests.support.scripted_run import CRASH, ScriptedRun, code, job, step, when
from tests.support.waiting_examples import example

TIMED_OUT = ("Failed", "WaitTimeout", 1, "TIMEOUT")
DATED = {"parameters": {"scheduledDate": "2026-12-31"}}


def waiting(*transitions, **wait):
    return {"name": "w", "wait": wait, "transitions": [*transitions]}


def test_the_manuals_example_waits_until_the_morning():
    run = ScriptedRun(example("statements")).end("prepare")
    assert (run.status.phase, run.status.reason, run.running) == (Phase.RUNNING, Reason.AWAITING, [])
    assert run.status.message == "Step morning: It waits until 2027-01-01 06:00 Europe/London."
    assert (run.wait().now, run.ran) == (datetime(2027, 1, 1, 6, tzinfo=UTC), "prepare send")


@pytest.mark.parametrize(
    ("scheduled", "until", "ends"),
    [
        ("2027-03-27T22:00:00+00:00", "06:00", "2027-03-28T05:00Z"),  # The night is an hour shorter.
        ("2027-10-30T22:00:00+01:00", "06:00", "2027-10-31T06:00Z"),
        ("2027-03-27T22:00:00+00:00", "01:30", "2027-03-28T01:00Z"),  # The clocks skip that time.
        ("2027-10-30T22:00:00+01:00", "01:30", "2027-10-31T00:30Z"),  # They show it twice.
        ("2027-06-01T06:00:00+01:00", "6:00", "2027-06-01T05:00Z"),
        ("2027-06-01T06:01:00+01:00", "06:00", "2027-06-02T05:00Z"),
        ("not a time", "00:00", "2027-01-01T00:00Z"),
        ("9999-12-31T23:00:00+00:00", "00:00", "2027-01-01T00:00Z"),
    ],
)
def test_a_time_counts_from_the_scheduled_time_by_the_zones_clocks(scheduled, until, ends):
    spec = job(waiting(until=until), timeZone="Europe/London", parameters={"scheduledTime": scheduled})
    run = ScriptedRun(spec).run_to_end()
    assert (run.status.phase, run.now) == (Phase.COMPLETED, datetime.fromisoformat(ends))


def test_a_time_that_passed_while_the_job_ran_or_was_stopped_is_not_awaited_for_another_day():
    spec = job("a", waiting(until="06:00"), "b")
    assert ScriptedRun(spec).wait(7 * 3600).end("a").ran == "a b"
    assert ScriptedRun(spec).end("a").annotate(stop="true").wait(7 * 3600).restart().ran == "b"


@pytest.mark.parametrize("wait", [{"until": "06:00"}, {"schedule": "other"}])
def test_a_wait_causes_no_writes_and_needs_no_pod_or_server(wait):
    first = begun(job(waiting(**wait, timeoutSeconds=7200), **DATED))
    assert (first.status.phase, first.status.reason) == (Phase.RUNNING, Reason.AWAITING)
    for seconds in (1, 61, 7199):
        later, decision = run_pass(first, after=seconds)
        assert (later.status, decision.pods.create, decision.needs_server) == (first.status, [], False)
        assert decision.wake_at == START + timedelta(seconds=7200)


def test_a_wait_for_a_schedule_says_what_it_finds_and_ends_with_that_date():
    run, asked = ScriptedRun(job(waiting(schedule="other"), "a", **DATED)), []
    run.look_up_date = lambda awaited: asked.append(awaited) or "That date is Failed."
    message = "Step w: It waits for the schedule other to complete 2026-12-31. That date is Failed."
    assert (run.reconcile().status.message, run.decision.wake_at) == (message, None)
    assert set(asked) == {AwaitedDate("other", date(2026, 12, 31), is_explicit=False)}
    run.look_up_date = lambda _: completed()
    assert run.reconcile().ran == "a"


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ({"day": "2026-12-24"}, "It waits for the schedule other to complete 2026-12-24."),
        ({"day": "2026-02-30"}, "wait.date: '2026-02-30' is not a date"),
        ({"day": "$(params.scheduledDate)"}, "is not a date"),
        ({}, "$(steps.a.day) has no value"),
    ],
)
def test_the_date_can_be_an_output(outputs, message):
    run = ScriptedRun(job("a", waiting(schedule="other", date="$(steps.a.day)"), **DATED))
    assert message in run.end("a", Result(Phase.COMPLETED, 0, "COMPLETED", outputs=outputs)).status.message


@pytest.mark.parametrize(
    ("transitions", "outcome", "ran"),
    [
        ([], TIMED_OUT, "z"),
        ([when("*", "late")], TIMED_OUT, "z"),
        ([when("TIME*", "late")], TIMED_OUT, "z"),
        ([code(">=0", "late")], TIMED_OUT, "z"),
        ([when("TIMEOUT", finish="Failed")], TIMED_OUT, "z"),
        ([when("TIMEOUT", "late")], ("Completed", None, 0, "COMPLETED"), "late z"),
        ([when("FAILED", "late")], ("Completed", None, 0, "COMPLETED"), "late z"),
    ],
)
def test_what_takes_a_timeout(transitions, outcome, ran):
    wait = waiting(*transitions, until="06:00", timeoutSeconds=60) | {"next": "a"}
    run = ScriptedRun(job(wait, "a", "late", last=["z"], retry={"limit": 3})).run_to_end()
    assert (run.outcome, run.ran, run.now) == (outcome, ran, START + timedelta(seconds=60))
    assert run.node("w").message == (
        "Its timeoutSeconds ran out at 2027-01-01T00:00:00Z. It was waiting until 2027-01-01 06:00 UTC."
    )


def test_a_transition_for_the_timeout_alone_lets_a_success_go_on():
    spec = job(
        waiting(when("TIMEOUT", "late"), until="00:00", timeoutSeconds=600), step("a", next="end"), "late"
    )
    assert ScriptedRun(spec).run_to_end().ran == "a"


def test_a_restart_gives_a_wait_its_whole_timeout_again_unless_a_transition_took_it():
    run = ScriptedRun(job(waiting(until="06:00", timeoutSeconds=60))).run_to_end().restart()
    assert (run.run_to_end().outcome, run.now) == (TIMED_OUT, START + timedelta(seconds=120))
    assert run.restart(skip=["w"]).status.phase is Phase.COMPLETED
    spec = job(waiting(when("TIMEOUT", "a"), until="06:00", timeoutSeconds=60), "a")
    assert ScriptedRun(spec, a=CRASH).run_to_end().restart().ran == "a"


@pytest.mark.parametrize(("how", "ran"), [("true", "z"), ("force", "")])
def test_a_stop_ends_a_wait_at_once(how, ran):
    run = ScriptedRun(job(waiting(until="06:00"), "a", last=["z"])).annotate(stop=how).run_to_end()
    assert (run.outcome, run.ran, run.now) == (("Stopped", "Requested", None, "STOPPED"), ran, START)
    assert "It was waiting until" in run.status.message
    assert run.restart().status.reason is Reason.AWAITING


@pytest.mark.parametrize("timeout", [60, 600])
def test_no_transition_takes_the_deadline(timeout):
    wait = waiting(when("TIMEOUT", "a"), when("FAILED", "a"), until="06:00", timeoutSeconds=timeout)
    run = ScriptedRun(job(wait, "a", last=["z"], deadlineSeconds=60)).run_to_end()
    assert (run.outcome, run.ran) == (("Failed", "Timeout", 1, "FAILED"), "z")
    assert run.now == START + timedelta(seconds=60)


def test_an_edit_does_not_reach_a_wait_and_the_message_says_so():
    first = begun(job(waiting(until="06:00")))
    edited = replace(first, spec=spec_of(job(waiting(until="00:00"))))
    status = run_pass(edited, spec=first.spec, after=120)[0].status
    assert status.message.endswith(
        "06:00 UTC. The spec has been edited, which takes a stop and a restart to apply."
    )


def test_an_edit_that_applies_at_once_is_not_said_to_need_a_restart():
    spec = job(waiting(until="06:00"))
    first, notices = begun(spec), {"notify": [{"to": "pager"}], "dueBy": "07:00", "lateAfterSeconds": 9000}
    status = run_pass(replace(first, spec=spec_of(spec | notices)), spec=first.spec, after=120)[0].status
    assert status.due_time
    assert status.message == first.status.message


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"wait": {"until": "24:00"}}, "wait.until: '24:00' is not a time of day"),
        ({"wait": {"until": 360}}, "wait.until: must be a string"),
        ({"wait": {"until": "06:00", "timeZone": "London"}}, "wait.timeZone: 'London' is not a time zone"),
        ({"wait": {"until": "06:00", "file": "a"}}, "set exactly one of schedule, until, file and approval"),
        ({"wait": {"until": "06:00", "everySeconds": 5}}, "wait.everySeconds: goes only with `file`"),
        ({"wait": {"until": "06:00"}, "retry": {"limit": 1}}, "retry: does nothing on this wait"),
        ({"wait": {"until": "06:00"}, "timeoutSeconds": 5}, "set wait.timeoutSeconds"),
        ({"wait": {"schedule": "other"}}, "wait.date: is required"),
        ({"wait": {"schedule": "other", "date": "31.12.2026"}}, "wait.date: '31.12.2026' is not a date"),
        ({"wait": {"file": "/inbox/"}}, "wait.file: names a folder"),
        ({"wait": {"file": "$(params.absent)"}}, "wait.file: $(params.absent) is unknown"),
        ({"wait": {"file": "a"}, "successCodes": [1]}, "successCodes: does nothing on this wait"),
        ({"run": "app", "poll": {"when": "NOT_*"}}, "poll.when: must be one exit status"),
        ({"run": "app", "poll": {"when": "TIMEOUT"}}, "poll.when: cannot be TIMEOUT"),
        ({"run": "app", "poll": {"when": 1}, "partitions": {"count": 2}}, "poll cannot go with partitions"),
    ],
)
def test_a_bad_wait_or_poll_is_refused_by_its_field(fields, error):
    assert error in str(new_job(job({"name": "w", **fields})).spec.parsed)
