"""Turns a run's history into the JSON for its executions, the record of its requests, and a step's chart."""

from __future__ import annotations

from typing import Any

from batchline_operator.api.flow import FlowSpec
from batchline_operator.control.audit.wording import describe, describe_values
from batchline_operator.control.resource import Run
from batchline_operator.remote.history import Execution, History
from batchline_operator.remote.step_history import StepRun


def history_view(run: Run, history: History) -> dict[str, Any]:
    """The executions of the run's instance, and its requests. Both are newest first."""
    executions = [
        each
        for each in history.executions()
        if each.subject.instance == run.instance and each.subject.execution
    ]
    executions.sort(key=lambda each: each.subject.execution or 0, reverse=True)
    requests = [request for each in executions for request in reversed(each.requests)]
    return {
        "executions": [_execution(run, each) for each in executions],
        "requests": [
            {"id": each.id, "time": each.time.isoformat(), "text": describe(each)} for each in requests
        ],
    }


def _execution(run: Run, execution: Execution) -> dict[str, Any]:
    spec = run.spec.parsed
    splits = spec.plan.splits if isinstance(spec, FlowSpec) else frozenset()
    ran = [
        each.model_dump(mode="json", include={"name", "phase", "reason"})
        for each in execution.steps
        if each.name not in splits
    ]
    return {
        **execution.outcome.to_json(),
        "ran": ran if execution.has_steps_recorded else None,
        "skipped": execution.skipped,
        "parameters": describe_values(execution.parameters),
    }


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
