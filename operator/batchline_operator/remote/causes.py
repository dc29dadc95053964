"""Finds the failures that a run's result is owed to, as opposed to those that a transition went around."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from batchline.flow.results import Phase
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.run_status import JobStatus
from batchline_operator.api.step_status import EntryStatus, FlowNodeStatus
from batchline_operator.control.resource import Job, Run
from batchline_operator.remote.outline import job_of_entry


@dataclass(frozen=True)
class Cause:
    """A failed step, or a chain's entry that failed without a step."""

    entry: str | None
    step: str | None
    message: str
    execution: int | None
    """The run's execution in which it failed."""
    joblog: str | None
    """None if it never began, or only waited."""

    @property
    def label(self) -> str:
        return ".".join(filter(None, (self.entry, self.step)))


def causes_of(run: Run, jobs: Mapping[str, Job]) -> list[Cause]:
    """The run's failures that nothing has handled, the one that failed it first.

    A run that goes on, or was stopped or abandoned, can have them too. `jobs` are a chain's, by entry name.
    """
    found: list[Cause] = []
    for node in _unhandled_failures(run):
        if isinstance(node, EntryStatus):
            found += _causes_in_entry(node, jobs.get(node.name))
        else:
            found.append(Cause(None, node.name, node.message, node.execution, _joblog_of(run, node)))
    return found


def _unhandled_failures(run: Run) -> list[FlowNodeStatus]:
    status, spec = run.status, run.spec.parsed
    if status.phase is Phase.COMPLETED:
        return []
    splits = spec.plan.splits if isinstance(spec, FlowSpec) else frozenset()
    failures = [
        node
        for node in status.reached.values()
        if node.result and not node.again and node.name not in splits
        if node.name == status.failed_step or (node.phase is Phase.FAILED and not node.handled)
    ]
    return sorted(failures, key=lambda node: node.name != status.failed_step)


def _causes_in_entry(entry: EntryStatus, job: Job | None) -> Iterator[Cause]:
    whole = Cause(entry.name, entry.failed_step, entry.message, entry.execution, entry.joblog)
    if job and job.status.chain_refusal:  # Its failed step and its joblog are from before.
        whole = replace(whole, step=None, joblog=None)
    inner = causes_of(own, {}) if (own := job_of_entry(entry, job)) else []
    if not inner:
        yield whole
    for cause in inner:
        yield replace(cause, entry=entry.name, execution=entry.execution)


def _joblog_of(run: Run, step: FlowNodeStatus) -> str | None:
    status, spec = run.status, run.spec.parsed
    assert isinstance(status, JobStatus)
    node = spec.plan.nodes.get(step.name) if isinstance(spec, FlowSpec) else None
    if not step.start_time or (node and node.only_waits):
        return None
    joblogs = {past.execution: past.joblog for past in status.history} | {status.execution: status.joblog}
    return joblogs.get(step.execution)
