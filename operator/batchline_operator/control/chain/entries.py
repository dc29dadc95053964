"""A chain's entries: the status of each, and the spec that its job is given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from batchline.flow.engine import RunResult
from batchline.flow.matching import matching_transition
from batchline.flow.plan import Node
from batchline.flow.results import TIMEOUT, Phase, Reason, Result, failed
from batchline.flow.routing import MATCHABLE_FAILURES
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.job import JobTemplate
from batchline_operator.api.run_status import ChainStatus, JobStatus
from batchline_operator.api.step_status import EntryStatus
from batchline_operator.control.flow_status import apply_routing, with_result
from batchline_operator.control.job import given_work
from batchline_operator.control.resource import Chain, Job
from batchline_operator.control.restart.options import override_values
from batchline_operator.control.work_done import has_progress


def new_entry(before: EntryStatus | None, name: str, execution: int) -> EntryStatus:
    """The Pending status of an entry that is due, with what it keeps from an earlier execution."""
    kept = (
        before.model_dump(include={"job", "uid", "since", "restart", "has_progress"})
        if before
        else {"since": execution}
    )
    return EntryStatus(**kept, name=name, phase=Phase.PENDING, execution=execution)


def deadline(spec: ChainSpec, status: ChainStatus) -> datetime | None:
    """When the chain's execution runs out of deadlineSeconds. Its jobs outside `finally` share that time."""
    if status.start_time and spec.deadline_seconds:
        return status.start_time + timedelta(seconds=spec.deadline_seconds)
    return None


def job_spec(chain: Chain, spec: ChainSpec, entry: EntryStatus, values: Mapping[str, str]) -> dict[str, Any]:
    """The spec of an entry's BatchJob. `values` has the values of its references to the chain."""
    template = spec.templates[entry.name]
    parameters = spec.parameters_for(entry.name, values, override_values(chain.status))
    instructions: dict[str, object] = {
        "execution": entry.execution,
        "since": entry.since,
        "values": dict(values),
    }
    inherited, status = {"time_zone"}, chain.status
    if status.first_start_time and (
        template.due_by or any(s.wait for s in map(template.step, template.own_steps))
    ):
        instructions["started"] = int(status.first_start_time.timestamp())
    if entry.name not in spec.plan.finally_names:
        inherited |= {"queue", "priority"}
        if limit := deadline(spec, status):
            instructions["deadline"] = int(limit.timestamp())
    job = {
        "application": spec.application or chain.name,
        **spec.model_dump(include=inherited, by_alias=True, exclude_unset=True),
        **template.to_json(),
        "parameters": parameters,
    }
    if spec.plan.approvals:
        instructions["workHash"] = given_work.hash_of(job)
    return {**job, "chain": instructions | (entry.restart.to_json() if entry.restart else {})}


def updated_from_job(entry: EntryStatus, job: Job, spec: ChainSpec, now: datetime) -> EntryStatus:
    """The entry with its job's phase and result. Unchanged until the job has acted on this execution."""
    status = job.status
    if status.chain_execution != entry.execution:
        return entry
    entry = entry.with_changes(
        has_progress=_has_progress(status, spec.templates[entry.name]),
        joblog=status.joblog,
        start_time=status.start_time if status.phase is not Phase.PENDING else None,
    )
    if status.result is None:
        phase = Phase.PENDING if status.phase is Phase.PENDING else Phase.RUNNING
        return entry.with_changes(phase=phase, reason=status.reason, message=status.message)
    result = _result(status, spec.templates[entry.name], spec.plan.nodes[entry.name], now)
    return with_result(entry, result, status.completion_time or now).with_changes(
        failed_step=status.failed_step,
        checkpointed=any(step.checkpointed and step.phase is not Phase.COMPLETED for step in status.steps),
        unrecorded=any(step.unrecorded for step in status.steps),
        outputs=referenced_outputs(entry.name, status, spec),
        restart=None,
    )


def _has_progress(status: JobStatus, template: JobTemplate) -> bool:
    return any(has_progress(step) for step in status.steps if step.name not in template.plan.finally_names)


def referenced_outputs(name: str, status: JobStatus, spec: ChainSpec) -> dict[str, str]:
    """The job's outputs that the chain refers to. All the outputs of all the jobs could outgrow a status."""
    referenced = set().union(*spec.output_references.values())
    return {key: value for key, value in outputs_of(status).items() if f"jobs.{name}.{key}" in referenced}


def outputs_of(status: JobStatus) -> dict[str, str]:
    """All of a job's outputs, named STEP.OUTPUT."""
    steps = (step for step in status.steps if not step.again)
    return {f"{step.name}.{key}": value for step in steps for key, value in step.outputs.items()}


def _result(status: JobStatus, template: JobTemplate, node: Node, now: datetime) -> Result:
    """A finished job's result, as the chain routes it."""
    result = status.result
    assert result
    if status.chain_refusal or result.phase is Phase.ABANDONED:
        return failed(Reason.JOB_FAILED, status.chain_refusal or "It was abandoned.")
    if result.phase is not Phase.STOPPED:
        return _routable_result(RunResult(result, status.failed_step), status, template, node)
    # The stop may have raced an ending that the chain has a route for. That work must not be run again.
    unstopped = apply_routing(status.with_changes(stop=None), template.plan, now)[1].result_before_finally
    if unstopped and unstopped.result.phase is Phase.FAILED:
        returned = _routable_result(unstopped, status, template, node)
        if matching_transition(node, returned):
            return returned
    # A stop by the job's own transition must not pass for one by a transition of the chain.
    return replace(result, reason=Reason.REQUESTED) if result.reason is Reason.TRANSITION else result


def _routable_result(run_result: RunResult, status: JobStatus, template: JobTemplate, node: Node) -> Result:
    """A job's result with the reason that decides how the chain routes a failure.

    A failure that the job chose, with nothing else failed, is EndCode, as if an application had returned it.
    A wait that ran out, with nothing else failed, stays WaitTimeout. Otherwise either is JobFailed. Other
    reasons stay.
    """
    result = run_result.result
    if result.phase is not Phase.FAILED or result.reason not in (*MATCHABLE_FAILURES, Reason.TRANSITION):
        return result
    if result.reason is Reason.WAIT_TIMEOUT and result.exit_status != TIMEOUT:
        result = replace(result, reason=Reason.TRANSITION)  # The job's own `finish` has renamed it.
    elif result.reason is Reason.WAIT_TIMEOUT:
        result = replace(result, end_code=None)  # Otherwise a chain that takes it would complete with 1.
    others = [
        step
        for step in status.steps
        if step.phase in (Phase.FAILED, Phase.STOPPED)
        and not (step.handled or step.again or step.name in template.plan.splits)
        and (step.name != run_result.node or (step.partitions and step.reason is not Reason.TRANSITION))
    ]
    # The end code of a job's own `finish: Failed` says nothing, so only its exit status can be taken.
    taken = matching_transition(node, replace(result, reason=Reason.END_CODE))
    by_chance = result.reason is Reason.TRANSITION and taken is not None and taken.when is None
    chosen = not (others or by_chance or run_result.node in template.plan.finally_names)
    matchable = Reason.END_CODE if result.reason is Reason.TRANSITION else result.reason
    return replace(result, reason=matchable if chosen else Reason.JOB_FAILED)
