"""Which steps' values a step may read, by `job.result_of` or `partitions.over`.

Only that of a step which comes before it, which this execution's route has passed, and whose result is
Completed. So a value that an earlier execution has left in the store is read only while its result stands.
"""

from __future__ import annotations

from collections.abc import Collection

from batchline.flow.plan import Plan
from batchline.flow.results import Phase, Reason
from batchline.protocol.step_values import ValueSource
from batchline_operator.api.run_status import JobStatus
from batchline_operator.api.step_status import StepStatus


def for_task(job: JobStatus, plan: Plan, reader: str, passed: Collection[str]) -> dict[str, object]:
    """A task's `earlier`. `passed` has the steps that the route has passed."""
    steps = {step.name: step for step in job.steps if step.name in passed}
    found = {name: source_of(steps.get(name), plan, name) for name in plan.nodes_before(reader)}
    return {name: each if isinstance(each, str) else each.to_json() for name, each in found.items()}


def source_of(step: StepStatus | None, plan: Plan, name: str) -> ValueSource | str:
    """Where a step's value is, or else why it has none, in words that follow "it"."""
    if plan.nodes[name].split:
        return "is a split"
    if plan.nodes[name].only_waits:
        return "is a wait"
    if step is None or step.again or step.result is None:
        return "has not run, since the flow did not come to it"
    if step.reason is Reason.SKIPPED:
        return "was skipped"
    if step.phase is not Phase.COMPLETED:
        return "failed" if step.phase is Phase.FAILED else "was stopped"
    if step.partitions:
        return ValueSource(name, step.since, step.execution or 1, partitions=step.partitions.count)
    return ValueSource(name, step.since, step.execution or 1, step.attempts)
