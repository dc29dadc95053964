from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

import pytest

from batchline.flow.results import Phase, Reason, completed, ended_with, failed
from batchline_operator.api.run_status import JobStatus
from batchline_operator.control.events import events_between
from batchline_operator.control.pods.pending import Refusal
from tests.support import outcome
from tests.support.decisions import (
    MAIN,
    START,
    asked,
    begun,
    exited,
    new_job,
    pod_of,
    run_pass,
    spec_of,
    taken,
)


def true_conditions(job):
    return {condition.type for condition in job.status.conditions if condition.status == "True"}


def test_a_job_goes_from_pending_to_completed():
    job, decision = run_pass(
        new_job({"run": "app", "args": ["$(params.a)"], "parameters": {"a": "$(params.a)!"}})
    )
    assert (job.status.phase, true_conditions(job)) == (Phase.PENDING, {"Reconciling"})
    assert [(task.attempt, task.args) for task in decision.pods.create] == [(MAIN, ["$(params.a)!"])]

    job, decision = run_pass(job, pod_of(job, running_since=START, node="n1"), after=1)
    assert (job.status.phase, decision.pods.create, decision.wake_at) == (Phase.RUNNING, [], None)

    job, decision = run_pass(job, pod_of(job, exit=exited(0, completed()), node="n1"), after=120)
    assert outcome(job.status.to_json()) == ("Completed", None, 0, "COMPLETED")
    assert (true_conditions(job), job.status.steps[0].node) == ({"Ready", "Finished"}, "n1")
    assert job.status.joblog == "job/2026-12-31/instance.job-01234567/execution.1"  # Midnight has passed.


def test_a_finished_job_is_left_alone_with_or_without_its_pod():
    job = begun()
    pod = pod_of(job, exit=exited(10, ended_with(8, [0])))
    job, _ = run_pass(job, pod)
    assert true_conditions(job) == {"Stalled", "Finished"}
    for pods in ([pod], []):
        again, decision = run_pass(job, *pods, after=9999)
        assert again == job
        assert decision.pods.create == []
        assert decision.pods.delete == []
        assert decision.wake_at is None


def test_a_failed_job_never_has_end_code_0():
    job = begun()
    job, _ = run_pass(job, pod_of(job, exit=exited(10, ended_with(0, [4]))))
    assert (job.status.end_code, job.status.steps[0].end_code) == (1, 0)


def test_a_completed_job_is_not_ready_while_its_spec_differs():
    job = begun()
    job, _ = run_pass(job, pod_of(job, exit=exited(0, completed())))
    edited, decision = run_pass(replace(job, spec=spec_of({"run": "other"}), generation=2))
    assert (true_conditions(edited), decision.pods.create) == ({"Stalled", "Finished"}, [])
    assert (edited.status.conditions[1].reason, edited.status.observed_generation) == ("SpecChanged", 2)
    assert "Ready" in true_conditions(run_pass(replace(edited, spec=job.spec, generation=3))[0])


def test_a_pod_that_vanishes_is_made_again_only_if_it_had_not_taken_its_attempt():
    job = begun()
    pod = pod_of(job, running_since=START)
    assert [task.attempt for task in run_pass(job)[1].pods.create] == [MAIN]
    for known in (job, run_pass(job, pod)[0]):
        lost, decision = run_pass(known, stored={MAIN: taken(pod, fenced=True)})
        assert (lost.status.reason, decision.pods.create) == (Reason.LOST, [])
        assert (
            run_pass(known, stored={MAIN: taken(pod, result=completed())})[0].status.phase is Phase.COMPLETED
        )


def test_pods_of_an_earlier_job_of_the_same_name_do_not_count():
    job = begun()
    job, decision = run_pass(job, pod_of(new_job(uid="another-uid"), exit=exited(0, completed())))
    assert (job.status.phase, len(decision.pods.create), decision.pods.delete) == (Phase.PENDING, 1, [])


def test_a_job_that_is_being_deleted_starts_nothing():
    assert not run_pass(replace(begun(), deleting=True))[1].pods.create


@pytest.mark.parametrize(
    ("state", "reason"),
    [
        ({"exit": exited(1)}, Reason.LOST),
        ({"exit": exited(0, message=""), "running_since": START}, Reason.LOST),
        ({"exit": exited(137, reason="OOMKilled")}, Reason.OOM_KILLED),
        ({"exit": exited(137, completed(), reason="OOMKilled")}, Reason.LOST),
        ({"exit": exited(137, ended_with(4, [0]), reason="OOMKilled")}, Reason.LOST),
        ({"exit": exited(137)}, Reason.SIGNAL),
        ({"exit": exited(10, failed(Reason.SIGNAL, ""), reason="OOMKilled")}, Reason.OOM_KILLED),
        ({"exit": exited(137), "evicted": True}, Reason.EVICTED),
        (
            {"exit": exited(137, reason="ContainerStatusUnknown", message=""), "running_since": START},
            Reason.LOST,
        ),
        ({"exit": exited(1, message="Batchline needs Python 3.10")}, Reason.START_FAILED),
        ({"over": True, "obstacle": "OutOfcpu"}, Reason.START_FAILED),
        ({"over": True, "running_since": START}, Reason.LOST),
    ],
)
def test_a_pod_that_ends_without_a_sound_report_fails_the_job(state, reason):
    job = begun()
    status = run_pass(job, pod_of(job, **state))[0].status
    assert (status.phase, status.reason) == (Phase.FAILED, reason)


@pytest.mark.parametrize(
    ("retention", "result", "state", "kept"),
    [
        ("Always", completed(), {}, True),
        ("Always", completed(), {"sidecars_alive": True}, False),
        ("Always", completed(), {"sidecars_alive": True, "over": True}, True),
        ("OnFailure", completed(), {}, False),
        ("OnFailure", ended_with(1, [0]), {}, True),
        ("Never", ended_with(1, [0]), {}, False),
    ],
)
def test_pod_retention(retention, result, state, kept):
    job = begun({"run": "app", "podRetention": retention})
    pod = pod_of(job, exit=exited(10 * result.end_code, result), **state)
    assert run_pass(job, pod)[1].pods.delete == ([] if kept else [pod])


def test_the_start_timeout_counts_from_scheduling_and_removes_the_pod():
    job = begun()
    pod = pod_of(
        job, node="n1", scheduled=START + timedelta(seconds=1000), obstacle="ErrImagePull: no such image"
    )
    job, decision = run_pass(job, pod, after=1599)
    assert (job.status.phase, job.status.message) == (Phase.PENDING, pod.obstacle)
    assert decision.wake_at == START + timedelta(seconds=1600)
    job, decision = run_pass(job, pod, after=1600)
    assert (job.status.reason, decision.pods.delete) == (Reason.START_FAILED, [pod])
    assert pod.obstacle in job.status.message


SELECTOR = "1 node(s) didn't match Pod's node affinity/selector"
APART = "1 node(s) didn't match pod affinity rules"


@pytest.mark.parametrize(
    ("reasons", "fails"),
    [
        ("2 Insufficient cpu", "never"),
        (SELECTOR, "never"),
        (f"1 Insufficient cpu, {APART}, {SELECTOR}", "never"),
        ("1 Insufficient cpu, 1 node(s) had volume node affinity conflict", "never"),
        ("pod has unbound immediate PersistentVolumeClaims", "at the deadline"),
        (f"{SELECTOR}, {APART}, 1 node(s) had untolerated taint(s)", "at the deadline"),
        (f"{SELECTOR}, {APART}", "at once"),
        (f"{SELECTOR}, {APART}, 1 node(s) had untolerated taint {{node-role.kubernetes.io/x: }}", "at once"),
        (f"{SELECTOR}, 1 node(s) didn't match PersistentVolume's node affinity", "at once"),
    ],
)
def test_an_unschedulable_pod(reasons, fails):
    job = begun()
    message = f"0/3 nodes are available: {reasons}. preemption: 0/3 nodes are available: 3 No victims."
    pod = pod_of(job, unschedulable=message, only_pinned=True)
    early, late = (run_pass(job, pod, after=seconds)[0].status for seconds in (1, 600))
    assert (early.phase.finished, late.phase.finished) == (fails == "at once", fails != "never")
    assert reasons in early.message


@pytest.mark.parametrize(
    ("refusal", "early", "late"),
    [
        (Refusal(403, "exceeded quota: pods"), Phase.PENDING, Phase.PENDING),
        (Refusal(403, "error looking up service account default/a"), Phase.PENDING, Phase.FAILED),
        (Refusal(500, "failed calling webhook"), Phase.PENDING, Phase.FAILED),
        (Refusal(403, "violates PodSecurity"), Phase.FAILED, Phase.FAILED),
    ],
)
def test_a_refused_pod(refusal, early, late):
    job, decision = run_pass(begun(), refusals={MAIN: refusal})
    assert (job.status.phase, bool(decision.wake_at)) == (early, early is Phase.PENDING)
    assert refusal.message in job.status.message
    assert run_pass(job, after=5)[0].status == job.status  # Trying again costs no write.
    assert run_pass(job, refusals={MAIN: refusal}, after=600)[0].status.phase is late


@pytest.mark.parametrize("wait", ["quota", "node"])
def test_a_wait_that_no_timeout_ends_is_not_charged_to_the_next(wait):
    job, webhook = begun(), {MAIN: Refusal(500, "failed calling webhook")}
    if wait == "quota":
        job, _ = run_pass(job, refusals={MAIN: Refusal(403, "exceeded quota: pods")})
    else:
        job, _ = run_pass(job, pod_of(job, unschedulable="0/2 nodes are available: 2 Insufficient cpu."))
    phases = []
    for seconds in (700, 1299, 1300):
        job, _ = run_pass(job, refusals=webhook, after=seconds)
        phases.append(job.status.phase)
    assert phases == [Phase.PENDING, Phase.PENDING, Phase.FAILED]


def test_events_mark_the_start_a_wait_and_the_end_once_each():
    job, statuses = begun(), [JobStatus()]
    for state in ({}, {"obstacle": "a"}, {"obstacle": "b"}, *[{"exit": exited(10, ended_with(8, [0]))}] * 2):
        job, _ = run_pass(job, pod_of(job, node="n1", **state))
        statuses.append(job.status)
    events = [event for pair in pairwise(statuses) for event in events_between(*pair)]
    assert [(event.reason, event.warning) for event in events] == [
        ("Started", False),
        ("Waiting", True),
        ("EndCode", True),
    ]


def test_a_stop_is_passed_to_a_running_pod_once():
    job = asked(begun(), stop="true")
    pod = pod_of(job, running_since=START)
    assert run_pass(job, pod)[1].pods.stops == [(pod, "true")]
    assert run_pass(job, replace(pod, stop="true"))[1].pods.stops == []


def test_a_stop_withdraws_a_pod_that_has_not_started_and_waits_until_it_has_gone():
    job = asked(begun(), stop="true")
    pod = pod_of(job, unschedulable="0/2 nodes are available")
    job, decision = run_pass(job, pod)
    assert (job.status.phase, decision.pods.delete) == (Phase.STOPPING, [pod])
    assert run_pass(job, replace(pod, deleting=True))[0].status.phase is Phase.STOPPING
    job, decision = run_pass(job)
    assert (job.status.phase, decision.pods.create) == (Phase.STOPPED, [])


def test_no_attempt_starts_while_the_last_ones_pod_may_still_run():
    job = begun()
    old = pod_of(job, node="n1", obstacle="ErrImagePull")
    job, _ = run_pass(job, old, after=600)
    job, decision = run_pass(asked(job, restart="again"), replace(old, deleting=True), after=601)
    assert (job.status.execution, decision.pods.create) == (2, [])
    assert [task.attempt.execution for task in run_pass(job, after=602)[1].pods.create] == [2]


def test_an_evicted_pod_that_took_nothing_makes_way_for_another():
    job = begun()
    pod = pod_of(job, over=True, evicted=True)
    job, decision = run_pass(job, pod)
    assert (job.status.phase, decision.pods.delete) == (Phase.PENDING, [pod])


@pytest.mark.parametrize(
    "exit",
    [exited(0, message='{"cut'), exited(10, message=""), exited(10, completed()), exited(137, completed())],
)
def test_the_stores_result_stands_whatever_the_report_says(exit):
    job = begun()
    pod = pod_of(job, exit=exit)
    job, decision = run_pass(job, pod, stored={MAIN: taken(pod, result=ended_with(8, [0]))})
    assert (outcome(job.status.to_json()), decision.pods.create) == (("Failed", "EndCode", 8, "8"), [])


def test_a_node_that_stops_answering_is_shown_and_its_pod_is_given_up_when_overdue():
    job = begun()
    pod = pod_of(job, running_since=START, node="n1", out_of_touch=True)
    job, decision = run_pass(job, pod, after=50)
    assert "n1 is not responding" in job.status.message
    assert decision.pods.delete == []
    pod = replace(pod, deleting=True, deletion_deadline=START + timedelta(seconds=485))
    job, decision = run_pass(job, pod, after=350)
    assert decision.pods.force_delete == []
    assert decision.pods.create == []
    assert decision.wake_at == pod.deletion_deadline
    assert run_pass(job, pod, after=485)[1].pods.force_delete == [pod]
    fenced = {MAIN: taken(pod, fenced=True)}
    assert run_pass(job, replace(pod, forced=True), after=545, stored=fenced)[0].status.reason is Reason.LOST


def test_a_refusal_that_differs_only_in_its_port_costs_no_write():
    down = [
        Refusal(500, f"failed calling webhook: read tcp 10.0.0.1:{port}->10.0.0.2:443") for port in (1, 2)
    ]
    job, _ = run_pass(begun(), refusals={MAIN: down[0]}, after=1)
    assert (job.status.phase, run_pass(job, refusals={MAIN: down[1]}, after=100)[0]) == (Phase.PENDING, job)


@pytest.mark.parametrize(("code", "reason"), [(137, "Error"), (255, "Unknown")])
def test_a_runner_that_is_killed_before_it_takes_its_attempt_is_replaced(code, reason):
    job = begun()
    pod = pod_of(job, exit=exited(code, reason=reason, message=""))
    job, decision = run_pass(job, pod)
    assert (job.status.phase, decision.pods.delete) == (Phase.PENDING, [pod])


def test_a_pod_that_is_always_evicted_before_it_begins_is_not_made_for_ever():
    job = begun()
    for number in range(10):
        assert job.status.phase is Phase.PENDING
        pod = replace(pod_of(job, over=True, evicted=True, obstacle="Too much disk."), uid=str(number))
        job = run_pass(run_pass(job, pod)[0], pod)[0]
    assert job.status.reason == Reason.START_FAILED
    assert "Too much disk." in job.status.message
