"""Turns a run's history into the JSON for its executions, the record of its requests, and a step's chart."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from batchline.flow.results import Phase
from batchline_operator.api.flow import FlowSpec
from batchline_operator.control.audit.wording import describe, describe_values
from batchline_operator.control.resource import Run
from batchline_operator.remote.history import Execution, History
from batchline_operator.remote.step_history import StepRun


def history_view(run: Run, history: History) -> dict[str, Any]:
    """The executions of the run's instance, and its requests. Both are newest first.

    The history of a chain also has those of its jobs in which steps were skipped.
    """
    every = [each for each in history.executions() if each.subject.execution]
    executions = [each for each in every if each.subject.instance == run.instance]
    of_jobs = [each for each in every if each.subject.chain_instance == run.instance]
    executions.sort(key=lambda each: each.subject.execution or 0, reverse=True)
    requests = [request for each in executions for request in reversed(each.requests)]
    return {
        "executions": [_execution(run, each, of_jobs) for each in executions],
        "requests": [
            {"id": each.id, "time": each.time.isoformat(), "text": describe(each)} for each in requests
        ],
    }


def _execution(run: Run, execution: Execution, of_jobs: Sequence[Execution]) -> dict[str, Any]:
    spec = run.spec.parsed
    splits = spec.plan.splits if isinstance(spec, FlowSpec) else frozenset()
    ran = [
        each.model_dump(mode="json", include={"name", "phase", "reason"})
        for each in execution.steps
        if each.name not in splits and not _has_only_skipped(each.name, execution, of_jobs)
    ]
    return {
        **execution.outcome.to_json(),
        "ran": ran if execution.has_steps_recorded else None,
        "skipped": execution.skipped,
        "parameters": describe_values(execution.parameters),
    }


def _has_only_skipped(entry: str, execution: Execution, of_jobs: Sequence[Execution]) -> bool:
    """Whether the entry's job began no step in this execution of its chain, since it skipped them."""
    start, end = execution.outcome.start_time, execution.outcome.completion_time
    during = [
        each
        for each in of_jobs
        if each.subject.entry == entry and start and (began := each.outcome.start_time)
        if start <= began <= (end or began)
    ]
    return bool(during) and all(
        each.outcome.phase is Phase.COMPLETED and each.skipped and each.has_steps_recorded and not each.steps
        for each in during
    )


def step_run_view(run: StepRun) -> dict[str, Any]:
    step, usage = run.step, run.step.usage
    return {
        **step.model_dump(mode="json", by_alias=True, include={"phase", "reason", "start_time"}),
        "instance": run.instance,
        "execution": run.execution,
        "date": run.scheduled_date and str(run.scheduled_date),
        "seconds": run.seconds,
        "peakMemoryBytes": usage and usage.peak_memory_bytes,
        "memoryLimitBytes": usage and usage.memory_limit_bytes,
    }
