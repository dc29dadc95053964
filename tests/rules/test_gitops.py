"""What an edit, or time, does to a job that has ended."""

from dataclasses import replace
from datetime import timedelta

import pytest

from batchline.flow.results import Phase, Reason, completed, stopped
from batchline_operator.api.annotation_keys import RESTART, STOP
from batchline_operator.api.kinds import JOB
from batchline_operator.api.run_status import StopStatus
from batchline_operator.control import names
from batchline_operator.control.events import events_between
from batchline_operator.control.resource import Resource
from tests.support.decisions import MAIN, START, begun, exited, pod_of, run_pass, spec_of
from tests.support.scripted_run import CRASH

RERUN = {"run": "app", "rerunOnChange": True}


def ended(spec, result=None):
    run, result = begun(spec), result or completed()
    pod = pod_of(run, exit=exited(0 if result.phase is Phase.COMPLETED else 10, result))
    return run_pass(run, pod)[0], pod


def edited(run, spec):
    return replace(run, spec=spec_of(spec), generation=run.generation + 1)


def ready(run):
    return next((each.status, each.reason) for each in run.status.conditions if each.type == "Ready")


@pytest.mark.parametrize("result", [completed(), CRASH], ids=["completed", "failed"])
def test_with_rerun_on_change_an_edit_runs_a_new_instance_once(result):
    old, pod = ended(RERUN, result)
    new, decision = run_pass(edited(old, RERUN | {"args": ["2"]}), pod)
    (task,) = decision.pods.create
    assert task.args == ["2"]
    assert task.attempt == MAIN
    assert task.instance == task.work == new.instance != old.instance
    assert decision.pods.delete == [pod]
    assert names.pod(new, MAIN) != pod.name
    assert ready(new)[0] == "False"
    done, decision = run_pass(run_pass(new, pod_of(new, exit=exited(0, completed())))[0])
    assert (ready(done), decision.pods.create, done.instance) == (("True", "Completed"), [], new.instance)


def test_an_edit_waits_for_the_active_execution_and_is_never_ready_meanwhile():
    run = begun(RERUN)
    seen = {"spec": run.spec}
    changed = edited(run, RERUN | {"args": ["2"]})
    run, decision = run_pass(changed, pod_of(run, running_since=START), **seen)
    assert (run.instance, decision.pods.create) == (changed.instance, [])
    run, _ = run_pass(run, pod_of(run, exit=exited(0, completed())), **seen)
    assert (run.status.phase, ready(run)[0], run_pass(run)[1].pods.create[0].args) == (
        Phase.COMPLETED,
        "False",
        ["2"],
    )


@pytest.mark.parametrize("result", [completed(), CRASH], ids=["completed", "failed"])
def test_a_job_that_is_about_to_be_rerun_neither_looks_ended_nor_expires(result):
    spec = RERUN | {"ttlSecondsAfterFinished": 0}
    old, _ = ended(spec, result)
    run, decision = run_pass(edited(old, spec | {"args": ["2"]}), pod_of(old, running_since=START))
    holding = [each.type for each in run.status.conditions if each.status == "True"]
    assert run.instance == old.instance
    assert holding == ["Reconciling"]
    assert not decision.expired
    assert run_pass(run)[1].pods.create[0].args == ["2"]


def test_a_restart_that_waited_for_stopped_neither_looks_ended_nor_expires():
    run = begun({"run": "app", "ttlSecondsAfterFinished": 0})
    run, _ = run_pass(
        replace(run, annotations={STOP: "true", RESTART: "1"}), pod_of(run, running_since=START)
    )
    run, decision = run_pass(run, pod_of(run, exit=exited(10, stopped(Reason.REQUESTED, ""))))
    holding = [each.type for each in run.status.conditions if each.status == "True"]
    assert run.status.phase == Phase.STOPPED
    assert holding == ["Reconciling"]
    assert not decision.expired
    assert run_pass(replace(run, annotations={RESTART: "1"}))[0].status.execution == 2


def test_a_job_that_failed_under_a_stop_is_not_rerun():
    run, _ = ended(RERUN, CRASH)
    run = replace(run, status=run.status.with_changes(stop=StopStatus(time=START, force=False, late=True)))
    assert run_pass(edited(run, RERUN | {"args": ["2"]}))[1].pods.create == []


@pytest.mark.parametrize("result", [completed(), CRASH], ids=["completed", "failed"])
def test_a_stop_just_before_a_rerun_stops_the_new_instance(result):
    old, _ = ended(RERUN, result)
    run = replace(edited(old, RERUN | {"args": ["2"]}), annotations={STOP: "true"})
    run, _ = run_pass(run, pod_of(old, running_since=START))
    run, decision = run_pass(run)
    assert (run.status.phase, run.status.requests.refused) == (Phase.STOPPED, [])
    assert run.instance != old.instance
    assert decision.pods.create == []
    assert decision.unannotate == ()
    assert run_pass(replace(run, annotations={RESTART: "1"}))[1].pods.create[0].args == ["2"]


def test_a_stop_that_was_refused_before_the_edit_does_not_stop_the_rerun():
    run, _ = run_pass(replace(ended(RERUN)[0], annotations={STOP: "true"}))
    run = edited(run, RERUN | {"args": ["2"]})
    assert run_pass(run)[1].unannotate == [STOP]
    assert run_pass(replace(run, annotations={}))[1].pods.create[0].args == ["2"]


def test_a_pod_on_a_dead_node_is_given_up_in_time_under_a_ttl_and_holds_up_no_rerun():
    spec = RERUN | {"ttlSecondsAfterFinished": 86_400}
    run, _ = ended(spec, CRASH)
    pod = pod_of(run, running_since=START, deleting=True, forced=True, deletion_deadline=START)
    assert run_pass(run, pod)[1].wake_at == pod.given_up_at
    changed = edited(run, spec | {"args": ["2"]})
    assert [len(run_pass(changed, pod, after=seconds)[1].pods.create) for seconds in (59, 60)] == [0, 1]


def test_a_stopped_job_is_not_rerun_and_one_without_the_field_is_only_stalled():
    halted, _ = ended(RERUN, stopped(Reason.REQUESTED, ""))
    assert run_pass(edited(halted, RERUN | {"args": ["2"]}))[1].pods.create == []
    run, decision = run_pass(edited(ended({"run": "app"})[0], {"run": "other"}))
    assert (ready(run), decision.pods.create) == (("False", "SpecChanged"), [])


@pytest.mark.parametrize(
    "change", [{"rerunOnChange": True}, {"ttlSecondsAfterFinished": 99}, {"priority": 1}]
)
def test_an_edit_that_leaves_the_work_as_it_was_repeats_nothing(change):
    run, decision = run_pass(edited(ended({"run": "app"})[0], RERUN | change))
    assert (ready(run)[0], decision.pods.create) == ("True", [])


def test_a_job_expires_only_once_it_has_been_finished_for_its_ttl():
    spec = {"run": "app", "ttlSecondsAfterFinished": 60}
    assert not run_pass(begun(spec), after=999)[1].expired
    run, _ = ended(spec, CRASH)
    assert run_pass(run, after=59)[1].wake_at == START + timedelta(seconds=60)
    assert not run_pass(run, after=59)[1].expired
    assert run_pass(run, after=60)[1].expired
    assert not run_pass(replace(run, annotations={"batchline.dev/restart": "1"}), after=60)[1].expired


HELM = {"labels": {"app.kubernetes.io/managed-by": "Helm"}}
HELM_HOOK = {"annotations": {"helm.sh/hook": "pre-upgrade"}}
ARGO_HOOK = {"annotations": {"argocd.argoproj.io/hook": "PreSync"}}


@pytest.mark.parametrize(
    ("metadata", "tool"),
    [
        ({"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}, "Flux"),
        ({"labels": {**HELM["labels"], "helm.toolkit.fluxcd.io/name": "pay"}}, "Flux"),
        ({"annotations": {"argocd.argoproj.io/tracking-id": "pay:batchline.dev/BatchJob:a/job"}}, "Argo CD"),
        ({"managedFields": [{"manager": "argocd-controller"}]}, "Argo CD"),
        ({"annotations": {"meta.helm.sh/release-name": "pay"}}, "Helm"),
        (HELM, "Helm"),
        (HELM | HELM_HOOK, None),
        (HELM | ARGO_HOOK, "Helm"),
        (HELM | ARGO_HOOK | {"managedFields": [{"manager": "argocd-controller"}]}, None),
        (HELM | HELM_HOOK | {"managedFields": [{"manager": "argocd-controller"}]}, None),
        (HELM | HELM_HOOK | {"managedFields": [{"manager": "helm-controller"}]}, None),
        (HELM | ARGO_HOOK | {"managedFields": [{"manager": "helm-controller"}]}, "Flux"),
        (HELM | HELM_HOOK | {"managedFields": [{"manager": "kustomize-controller"}]}, "Flux"),
        ({"labels": {**HELM["labels"], "batchline.dev/submitted-as": "job"}}, None),
        ({"labels": {"app.kubernetes.io/instance": "pay"}, "managedFields": [{"manager": "kubectl"}]}, None),
    ],
)
def test_a_ttl_keeps_a_job_that_its_gitops_tool_would_create_again(metadata, tool):
    spec = {"run": "app", "ttlSecondsAfterFinished": 0}
    old, _ = ended(spec)
    facts = {"namespace": old.namespace, "name": old.name, "uid": old.uid, "generation": 1}
    facts |= {"resourceVersion": "1", "creationTimestamp": START.isoformat()}
    stored = {"metadata": facts | metadata, "spec": spec, "status": old.status.to_json()}
    run, decision = run_pass(Resource.from_manifest(JOB, stored), after=999)
    assert (decision.expired, run.status.kept_for) == (tool is None, tool)
    assert [tool in event.message for event in events_between(old.status, run.status)] == [True] * bool(tool)
