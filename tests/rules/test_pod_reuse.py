"""Which steps share a pod, and what becomes of a pod between attempts."""

from dataclasses import replace
from datetime import timedelta

import pytest

from batchline.flow.attempts import Attempt
from batchline.flow.results import Phase, Reason, completed, ended_with
from batchline_operator.control.job import pod_reuse
from batchline_operator.control.settings import Placement
from tests.support.decisions import (
    ADDRESS,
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
from tests.support.scripted_run import CRASH, job, step

A, B, C = (Attempt(name, 1, 1) for name in "abc")
ABC = job("a", "b", "c")


def downward_api(path):
    return {"name": "A", "valueFrom": {"fieldRef": {"fieldPath": path}}}


def mounting(path):
    return {"spec": {"containers": [{"name": "runner", "volumeMounts": [{"name": "v", "mountPath": path}]}]}}


@pytest.mark.parametrize(
    ("spec", "sharing"),
    [
        (ABC, "abc"),
        (ABC | {"reusePods": False}, ""),
        (job("a", step("b", timeoutSeconds=5, successCodes=[4], retry={"limit": 1}), "c"), "abc"),
        (job("a", "b", step("c", image="other"), "d"), "abd"),
        (job("a", step("b", env=[{"name": "A", "value": "b"}])), ""),
        (job("a", step("b", stopGracePeriodSeconds=1)), ""),
        (job("a", step("b", workDirMode="Shared")), ""),
        (job("a", step("b", partitions={"count": 2})), "ab"),
        (job(step("a", partitions={"count": 2})), "a"),
        (job("a", step("b", split=["f"]), f=["c"]), "ac"),
        (job("a", last=["z"]), "az"),
        (ABC | {"env": [downward_api("metadata.namespace")]}, "abc"),
        (ABC | {"env": [downward_api("metadata.name")]}, ""),
        (ABC | {"env": [downward_api("metadata.labels['batchline.dev/partition']")]}, ""),
        (ABC | {"podTemplate": mounting("/inbox")}, "abc"),
        (ABC | {"podTemplate": mounting("/tmp")}, ""),
        (ABC | {"podTemplate": mounting("/tmp/data")}, ""),
        (ABC | {"podTemplate": {"spec": {"initContainers": [{"name": "i", "image": "i"}]}}}, ""),
        (ABC | {"podTemplate": {"spec": {"containers": [{"name": "proxy", "image": "i"}]}}}, ""),
        (ABC | {"podTemplate": {"spec": {"volumes": [{"name": "v", "emptyDir": {}}]}}}, ""),
    ],
)
def test_steps_share_a_pod_only_where_that_cannot_show(spec, sharing):
    assert "".join(sorted(pod_reuse.groups(spec_of(spec), Placement()))) == sharing
    assert run_pass(new_job(spec))[1].pods.create[0].is_last == (not sharing)


def test_a_step_that_the_chart_places_elsewhere_gets_its_own_pod():
    placement = Placement.model_validate({"programs": [{"match": "far", "nodeSelector": {"pool": "far"}}]})
    assert list(pod_reuse.groups(spec_of(job("a", "b", step("c", run="far"))), placement)) == ["a", "b"]


def phases(run):
    return {each.name: each.reason or each.phase for each in run.status.steps}


def offered(decision):
    return {uid: task.attempt for uid, task in decision.pods.offers.tasks.items()}


def created(decision):
    return [task.attempt for task in decision.pods.create]


def after_a(spec=ABC, result=None, after=0, **state):
    """The job, its first pod and the decision, once that pod has ended step a."""
    run = begun(spec)
    pod = pod_of(run, A, running_since=START, node="n", **state)
    run, decision = run_pass(run, pod, stored={A: taken(pod, A, result or completed())}, after=after)
    return run, pod, decision


def test_the_next_step_is_offered_to_the_same_pod_which_is_dismissed_after_the_last():
    run, pod, decision = after_a()
    assert (offered(decision), decision.pods.create, run.status.steps[1].pod) == ({pod.uid: B}, [], pod.name)
    stored = {each: taken(pod, each, completed()) for each in (A, B, C)}
    run, decision = run_pass(run, pod, stored=stored)
    assert (run.status.phase, {each.node for each in run.status.steps}) == (Phase.COMPLETED, {"n"})
    assert offered(decision) == {}
    assert decision.pods.offers.dismissed == [pod.uid]
    assert decision.pods.delete == []
    assert decision.wake_at == START + timedelta(seconds=60)
    assert run_pass(run, pod, stored=stored, after=60)[1].pods.delete == [pod]  # It should have left by then.


@pytest.mark.parametrize(
    "case",
    [
        {"after": 300},
        {"deleting": True},
        {"out_of_touch": True},
        {"spec": job("a", step("b", image="other"), "c", step("d", image="other"))},
    ],
    ids=str,
)
def test_a_pod_that_is_old_or_leaving_or_unlike_the_steps_own_is_not_reused(case):
    _, _, decision = after_a(**case)
    assert (offered(decision), created(decision)) == ({}, [B])


def test_a_retry_gets_a_new_pod():
    _, _, decision = after_a(job(step("a", retry={"limit": 1, "backoffSeconds": 0}), "b"), ended_with(8, [0]))
    assert (offered(decision), created(decision)) == ({}, [Attempt("a", 1, 2)])


@pytest.mark.parametrize("exit", [None, exited(0, completed(), attempt=A), exited(137, message="")])
def test_a_step_whose_reused_pod_ends_without_taking_it_gets_its_own(exit):
    run, pod, _ = after_a()
    run, decision = run_pass(run, *([replace(pod, exit=exit)] if exit else []), stored={})
    assert (created(decision), run.status.steps[1].pod, phases(run)["b"]) == ([B], None, Phase.PENDING)


def test_a_step_whose_runner_left_without_hearing_that_it_had_begun_goes_on_and_spends_no_retry():
    run, pod, _ = after_a()
    left = replace(pod, exit=exited(0, completed(), attempt=A))
    run, decision = run_pass(run, left, stored={B: taken(left, B)})
    assert (created(decision), run.status.steps[1].resumes) == ([Attempt("b", 1, 2)], 1)


def test_a_runner_that_left_without_a_step_does_not_speak_for_another_that_began_it():
    run, pod, _ = after_a()
    left = replace(pod, exit=exited(0, completed(), attempt=A))
    run, decision = run_pass(run, left, stored={B: replace(taken(left, B), runner=None)})
    assert (created(decision), phases(run)["b"]) == ([], Reason.LOST)


def test_a_kill_for_memory_is_charged_to_the_step_in_hand():
    run, pod, _ = after_a()
    run, _ = run_pass(run, replace(pod, exit=exited(137, reason="OOMKilled", attempt=B)))
    assert phases(run) == {"a": Phase.COMPLETED, "b": Reason.OOM_KILLED}


def test_a_stop_withdraws_the_offer_and_a_step_that_ran_before_it_arrived_does_not_run_again():
    run, pod, _ = after_a()
    run, decision = run_pass(asked(run, stop="true"), pod)
    assert (run.status.phase, offered(decision), decision.pods.stops) == (Phase.STOPPING, {}, [(pod, "true")])
    run, _ = run_pass(run, replace(pod, exit=exited(0, completed(), attempt=B)))
    assert (run.status.phase, phases(run)) == (Phase.STOPPED, {"a": Phase.COMPLETED, "b": Phase.COMPLETED})
    assert created(run_pass(asked(run, restart="1"))[1]) == [Attempt("c", 2, 1)]


@pytest.mark.parametrize(("count", "following"), [(9, 2), (2, 1)], ids=["the next", "one with no node"])
def test_a_pod_that_has_ended_a_partition_takes_another(count, following):
    run, parts = (
        begun(job(step("p", partitions={"count": count, "parallelism": 2}))),
        [Attempt("p", 1, 1, number) for number in range(3)],
    )
    quick, stuck = pod_of(run, parts[0], running_since=START), pod_of(run, parts[1], unschedulable="No room.")
    _, decision = run_pass(run, quick, stuck, stored={parts[0]: taken(quick, result=completed())})
    assert (offered(decision)[quick.uid], decision.pods.create) == (parts[following], [])
    assert decision.pods.delete == [stuck] * (following == 1)


@pytest.mark.parametrize(
    ("retention", "result", "kept"),
    [
        ("Always", completed(), True),
        ("OnFailure", completed(), False),
        ("OnFailure", CRASH, True),
        ("Never", CRASH, False),
    ],
)
def test_pod_retention_goes_by_a_pods_last_step(retention, result, kept):
    run, pod, _ = after_a(job("a", "b", podRetention=retention))
    pod = replace(pod, exit=exited(10 * result.end_code, result, attempt=B))
    assert run_pass(run, pod)[1].pods.delete == ([] if kept else [pod])


def test_of_the_pods_of_partitions_only_those_that_failed_are_kept():
    run = begun(job(step("p", partitions={"count": 2, "parallelism": 2}), podRetention="Always"))
    good, bad = (
        pod_of(run, attempt, exit=exited(10 * result.end_code, result, attempt=attempt))
        for attempt, result in [(Attempt("p", 1, 1, 0), completed()), (Attempt("p", 1, 1, 1), CRASH)]
    )
    assert run_pass(run, good, bad)[1].pods.delete == [good]


def test_a_live_pod_is_told_when_the_server_has_another_address():
    assert after_a(server=ADDRESS)[2].pods.readdress == []
    _, pod, decision = after_a(server="another")
    assert decision.pods.readdress == [pod]
