"""Which notices a run gets, when it is late, and what the handover does to its status."""

from dataclasses import replace
from datetime import date, timedelta

import pytest

from batchline.flow.results import Phase, Reason, Result, completed, failed
from batchline.protocol import report
from batchline_operator.api.date_record import DateRecord
from batchline_operator.api.kinds import CHAIN, SCHEDULE
from batchline_operator.api.run_status import ChainStatus, JobStatus, QueuePlace
from batchline_operator.api.saved_runs import FoundRun
from batchline_operator.api.schedule import ScheduleStatus
from batchline_operator.api.step_status import EntryStatus
from batchline_operator.control import restored_copies
from batchline_operator.control.chain import decide as chains
from batchline_operator.control.events import events_between
from batchline_operator.control.notices import handover
from batchline_operator.control.notices.of_runs import with_notices
from batchline_operator.control.notices.recording import MAX_IN_STATUS, Occurrence, with_recorded
from batchline_operator.control.queue.decide import AdmissionState
from batchline_operator.control.resource import OwningChain, ScheduleOrigin
from batchline_operator.kube import metrics
from batchline_operator.kube.cache import Caches
from tests.support.decisions import START, asked, exited, new_job, pod_of, run_pass, spec_of
from tests.support.scripted_run import ScriptedRun

PAGER = [{"to": "pager"}]
HOUR = 3600
CRASH = Result(Phase.FAILED, 7, "ACCOUNT 42", Reason.EXCEPTION, "KeyError: 'Ana'\nMore: rm @everyone <@1>")


def begun(created=START, **spec):
    return run_pass(replace(new_job({"run": "app", "notify": PAGER, **spec}), created=created))[0]


def ended(job, result, after=10):
    pod = pod_of(job, exit=exited(report.exit_code(result), result))
    return run_pass(job, pod, after=after)


def events(job):
    return [each.event for each in job.status.notices]


def test_a_failure_is_recorded_once_and_quotes_the_application_only_with_details():
    notify = [
        *PAGER,
        {"to": "team", "details": True},
        {"to": "team"},
        {"to": "boss", "events": ["Completed"]},
    ]
    job, _ = ended(begun(notify=notify, parameters={"scheduledDate": "2026-12-30"}), CRASH)
    (notice,) = job.status.notices
    assert (notice.to, notice.title) == (["pager", "team"], "BatchJob default/job has failed")
    assert notice.text_for("pager").splitlines() == [
        "Date: 2026-12-30",
        "Step: main",
        "Reason: Exception",
        "Time: 2026-12-31 23:59:10 UTC",
        "More: batchline status -n default job/job",
    ]
    assert notice.text_for("team").splitlines()[5:] == [
        "Details: End code 7, exit status ACCOUNT 42. KeyError: 'Ana' More: rm @\u200beveryone <@\u200b1>"
    ]
    handed_over = replace(job, status=handover.status_after(job, {notice.id}, {})[0])
    assert events(run_pass(handed_over, after=20)[0]) == []


def test_each_failed_execution_has_its_own_notice_and_a_restart_keeps_the_earlier_one():
    job = run_pass(asked(ended(begun(), CRASH)[0], restart="1"), after=20)[0]
    job = replace(job, spec=spec_of({"notify": PAGER, "run": "app", "args": ["$(params.absent)"]}))
    job = replace(job, status=job.status.with_changes(spec_hash=None))
    job = run_pass(job, after=30)[0]
    assert len({each.id for each in job.status.notices}) == 2
    assert "Execution: 2" in job.status.notices[1].text


def test_an_invalid_spec_is_reported_to_the_channels_that_parse():
    job = begun(args=["$(params.absent)"], notify=[{"to": "a/b"}, *PAGER], dueBy="25:00")
    assert job.status.reason is Reason.INVALID_SPEC
    assert [each.to for each in job.status.notices] == [["pager"]]


def test_the_ttl_waits_for_the_handover():
    job, decision = ended(begun(ttlSecondsAfterFinished=0), CRASH)
    assert not decision.expired
    assert handover.needs_server(job)
    job = replace(job, status=job.status.with_changes(notices=[]))
    assert run_pass(job, after=11)[1].expired
    assert not handover.needs_server(job)


def test_a_chains_ttl_waits_for_the_handover_of_its_jobs_notices():
    entry = {"name": "a", "job": {"run": "app", "notify": PAGER}}
    status = ChainStatus(phase=Phase.FAILED, execution=1, completion_time=START)
    chain = replace(new_job({"ttlSecondsAfterFinished": 0, "jobs": [entry]}, kind=CHAIN), status=status)
    job = replace(ended(begun(), CRASH)[0], owner=OwningChain(chain.name, chain.uid, "a"))
    handed_over = replace(job, status=job.status.with_changes(notices=[]))
    seen = [chains.Observation(chain, chain.spec, [each]) for each in (job, handed_over)]
    assert [chains.decide(each, START).expired for each in seen] == [False, True]


def test_nothing_is_sent_for_a_result_from_before_notify_or_from_a_backup():
    old = ended(begun(notify=[]), CRASH)[0]
    assert events(run_pass(replace(old, spec=spec_of({"run": "app", "notify": PAGER})), after=20)[0]) == []

    original = ended(begun(lateAfterSeconds=5), CRASH)[0]
    assert events(original) == ["Late", "Failed"]
    copy = replace(new_job(original.spec.data, uid="abcdef0123"), created=START + timedelta(hours=1))
    copy = replace(copy, annotations={"batchline.dev/instance": original.instance})
    found = FoundRun(saved=restored_copies.run_to_save(original))
    copy = replace(copy, status=restored_copies.restored_status(copy, found, copy.created))
    copy = run_pass(copy, after=HOUR + 1)[0]
    assert (copy.status.phase, events(copy)) == (Phase.FAILED, [])


def test_a_queued_job_is_late_once_and_goes_on():
    queued = {"admission_state": lambda job, name: AdmissionState(False, position=1, message="It waits.")}
    spec = {"run": "app", "notify": PAGER, "queue": "q", "dueBy": "06:00", "timeZone": "Europe/Berlin"}
    job, decision = run_pass(replace(new_job(spec), created=START), **queued)
    assert decision.wake_at == job.status.due_time == START + timedelta(hours=5, minutes=1)
    late = run_pass(job, after=6 * HOUR, **queued)[0]
    assert (late.status.is_late, late.status.phase, events(late)) == (True, Phase.PENDING, ["Late"])
    assert (
        "Due: 2027-01-01 06:00:00 Europe/Berlin\nPhase: Pending\nReason: Queued"
        in late.status.notices[0].text
    )
    assert [each.reason for each in events_between(job.status, late.status)] == ["Late"]
    assert run_pass(late, after=7 * HOUR, **queued)[0].status == late.status


def test_a_run_that_failed_in_time_is_late_and_its_restart_is_not_late_again():
    job, decision = ended(begun(lateAfterSeconds=60), CRASH)
    assert decision.wake_at == START + timedelta(seconds=60)
    job = run_pass(job, after=60)[0]
    assert events(job) == ["Failed", "Late"]
    job = run_pass(asked(replace(job, status=job.status.with_changes(notices=[])), restart="1"), after=70)[0]
    assert (job.status.execution, job.status.is_late, events(job)) == (2, True, [])


def test_a_run_is_not_late_once_it_or_another_run_has_settled_its_date():
    done = ended(begun(lateAfterSeconds=60), completed())[0]
    abandoned = run_pass(asked(ended(begun(lateAfterSeconds=60), CRASH)[0], abandon="true"), after=20)[0]
    assert abandoned.status.phase is Phase.ABANDONED
    assert not any(run_pass(job, after=HOUR)[0].status.is_late for job in (done, abandoned))

    job = ended(begun(lateAfterSeconds=60, parameters={"scheduledDate": "2026-12-30"}), CRASH)[0]
    record = DateRecord().with_results({date(2026, 12, 30): Phase.COMPLETED})
    schedule = replace(new_job({"job": {"run": "app"}}, kind=SCHEDULE), status=ScheduleStatus(dates=record))
    assert not run_pass(job, after=HOUR, schedule=schedule)[0].status.is_late


def test_a_rerun_has_a_due_time_of_its_own():
    job = ended(begun(lateAfterSeconds=5, rerunOnChange=True), completed())[0]
    assert job.status.is_late
    job = run_pass(replace(job, spec=spec_of({**job.spec.data, "args": ["2"]}), generation=2), after=HOUR)[0]
    assert (job.status.is_late, job.status.due_time) == (False, START + timedelta(seconds=HOUR + 5))
    assert events(job) == ["Late"]


OLD = START - timedelta(days=3)


@pytest.mark.parametrize(
    ("origin", "settings", "due"),
    [
        (ScheduleOrigin("s", None, OLD), {"dueBy": "06:00"}, OLD + timedelta(hours=6, minutes=1)),
        (
            ScheduleOrigin("s", None, OLD),
            {"dueBy": "06:00", "lateAfterSeconds": 9},
            OLD + timedelta(seconds=9),
        ),
        (ScheduleOrigin("s", None, OLD), {"dueBy": "23:59"}, OLD + timedelta(days=1)),
        (ScheduleOrigin("s", None, OLD, "backfill"), {"dueBy": "06:00"}, None),
        (ScheduleOrigin("s", None, OLD, "backfill"), {"lateAfterSeconds": 9}, START + timedelta(seconds=9)),
        (ScheduleOrigin("s", None, None), {"dueBy": "06:00"}, None),
        (None, {"lateAfterSeconds": 9}, START + timedelta(seconds=9)),
    ],
)
def test_only_a_run_that_its_schedule_fired_is_late_for_an_old_time(origin, settings, due):
    spec = {"run": "app", "notify": PAGER, "parameters": {"scheduledTime": OLD.isoformat()}, **settings}
    job = run_pass(replace(new_job(spec), created=START, schedule=origin))[0]
    assert job.status.due_time == due
    assert job.status.is_late == bool(due and due < START)
    assert events(job) == []  # Its schedule has reported it.


@pytest.mark.parametrize(("backfill", "expected"), [(None, ["Late"]), ("b", [])])
def test_a_chains_job_is_due_as_its_chain_would_be(backfill, expected):
    chain = replace(new_job({"jobs": []}, kind=CHAIN), schedule=ScheduleOrigin("s", None, OLD, backfill))
    spec = {"run": "app", "notify": PAGER, "dueBy": "06:00", "parameters": {"scheduledTime": OLD.isoformat()}}
    job = replace(new_job(spec), created=START, owner=OwningChain("job", chain.uid, "a"), entry="a")
    decision = with_notices(chains.Decision(JobStatus(phase=Phase.PENDING)), job, START, None, chain)
    assert [each.event for each in decision.status.notices] == expected


def test_a_chain_that_only_waits_needs_the_server_and_is_late():
    spec = {"notify": PAGER, "lateAfterSeconds": 60, "jobs": [{"name": "dawn", "wait": {"until": "06:00"}}]}
    chain = replace(new_job(spec, kind=CHAIN), created=START)
    for seconds in (0, 60):
        decision = chains.decide(chains.Observation(chain, chain.spec), START + timedelta(seconds=seconds))
        chain = replace(chain, status=decision.status)
        assert handover.needs_server(chain)
    assert "Phase: Running\nJob: dawn\nReason: Awaiting" in chain.status.notices[0].text


def test_a_chains_notice_names_each_failure_that_counts():
    entries = [
        EntryStatus(name="handled", phase=Phase.FAILED, handled=True),
        EntryStatus(name="bill", phase=Phase.FAILED, reason=Reason.OOM_KILLED, failed_step="print"),
        EntryStatus(name="rates", phase=Phase.FAILED, reason=Reason.TIMEOUT),
    ]
    status = ChainStatus(phase=Phase.FAILED, reason=Reason.TIMEOUT, failed_step="rates", jobs=entries)
    decision = with_notices(chains.Decision(status), new_job({"notify": PAGER}, kind=CHAIN), START, None)
    assert "Jobs: rates, bill (step print, OOMKilled)\nReason: Timeout" in decision.status.notices[0].text


def test_a_deleted_run_leaves_its_notices_and_is_reported_only_if_it_had_not_ended():
    titles = [
        [each.notice.title.partition("/")[2] for each in handover.left_by_deleted(job, START)]
        for job in (begun(), ended(begun(), failed(Reason.EXCEPTION, ""))[0], ended(begun(), completed())[0])
    ]
    assert titles == [["job was deleted before it ended"], ["job has failed"], []]


def test_a_full_status_drops_failures_last():
    job = new_job({"notify": PAGER})
    many = [Occurrence("Failed", "first", ""), *(Occurrence("Late", str(n), str(n)) for n in range(50))]
    notices = with_recorded(job, job.status, many, START).notices
    assert (len(notices), notices[0].event, notices[-1].title[-2:]) == (MAX_IN_STATUS, "Failed", "49")


def test_a_channels_trouble_shows_with_one_event_until_the_server_says_it_is_mended():
    job, unusable = begun(), {"pager": "No key pager.", "other": "No key other."}
    status, warnings = handover.status_after(job, (), unusable)
    assert status.notice_trouble == warnings[0].message == "No key pager."
    job = run_pass(replace(job, status=status), after=1)[0]
    assert (
        handover.status_after(job, (), unusable) == handover.status_after(job, (), None) == (job.status, [])
    )
    assert handover.status_after(job, (), {})[0].notice_trouble == ""


def gauges(*resources):
    caches = Caches()
    for each in resources:
        (caches.schedules if each.kind is SCHEDULE else caches.jobs).put(each)
    families = metrics.StateCollector(caches, {}, "", lambda: True).collect()
    return {s.name.removeprefix("batchline_"): s.value for family in families for s in family.samples}


def test_only_time_in_the_queue_counts_as_that():
    back, job = START + timedelta(hours=5), replace(begun(), namespace="requeued")
    awaiting = job.status.with_changes(phase=Phase.RUNNING, reason=Reason.AWAITING)
    assert "queue_oldest_timestamp_seconds" not in gauges(replace(job, status=awaiting))
    queued = replace(job, status=awaiting.with_changes(queue=QueuePlace(name="q", since=back)))
    assert gauges(queued)["queue_oldest_timestamp_seconds"] == back.timestamp()
    place = queued.status.queue.with_changes(admission_time=back + timedelta(seconds=3))
    admitted = replace(job, status=awaiting.with_changes(queue=place))
    metrics.count_change(queued, admitted)
    metrics.count_change(admitted, admitted)
    labels = {"namespace": "requeued", "queue": "q"}
    assert metrics.REGISTRY.get_sample_value("batchline_queue_wait_seconds_sum", labels) == 3


@pytest.mark.parametrize(("failed_dates", "failing"), [(0, 0), (2, 1)])
def test_a_schedule_fails_for_a_failed_date_but_not_for_one_that_waits_its_turn(failed_dates, failing):
    status = ScheduleStatus(reason=Reason.AWAITING, failed=failed_dates)
    found = gauges(replace(new_job({"job": {"run": "app"}}, kind=SCHEDULE), status=status))
    assert (found["schedule_failing"], found["schedule_failed_dates"]) == (failing, failed_dates)


def test_late_runs_and_unsent_notices_are_counted():
    late = run_pass(begun(lateAfterSeconds=5), after=5)[0]
    assert (gauges(late)["runs_late"], gauges(late)["notices_unsent"]) == (1, 1)
    assert gauges(ended(late, completed())[0])["runs_late"] == 0


def test_a_graphs_first_failure_is_reported_while_other_branches_go_on():
    steps = [{"name": name, "after": [], "run": "app"} for name in "abc"]
    scripted = ScriptedRun({"steps": steps, "notify": PAGER}).end("a", CRASH).end("b", CRASH)
    (notice,) = scripted.status.notices
    assert (notice.event, notice.title) == (
        "Failed",
        "BatchJob default/job has a failure, and other branches go on",
    )
    assert "Step: a (Exception)" in notice.text.splitlines()
    assert [each.title for each in scripted.end("c").status.notices][1:] == [
        "BatchJob default/job has failed"
    ]


@pytest.mark.parametrize("first", [{"transitions": [{"when": "FAILED"}]}, {}])
def test_a_failure_that_is_taken_or_that_leaves_only_finally_is_not_reported_early(first):
    steps = [{"name": "a", "after": [], "run": "app", **first}, {"name": "b", "run": "app"}]
    spec = {"steps": steps, "finally": [{"name": "last", "run": "app"}], "notify": PAGER}
    scripted = ScriptedRun(spec).end("a", CRASH)
    assert (len(scripted.running), scripted.status.notices) == (1, [])


def test_a_run_that_completed_in_time_is_not_late_when_a_part_of_it_runs_again():
    run = ScriptedRun({"run": "app", "lateAfterSeconds": 60}).run_to_end().wait(7 * 86400)
    assert (run.restart(only=["main"]).status.execution, run.status.is_late) == (2, False)
    assert not run.run_to_end().status.is_late
