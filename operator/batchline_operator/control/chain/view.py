"""What one pass knows of a chain's execution, and the questions that its stages ask of that."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from batchline.flow.engine import FlowPosition
from batchline.flow.results import Reason, Result, failed
from batchline.protocol.stop import Stop
from batchline_operator.api.audit import ApprovalStatus
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.job import JobSpec
from batchline_operator.api.run_status import ChainStatus
from batchline_operator.api.step_status import EntryStatus
from batchline_operator.control import approvals, flow_status, waits
from batchline_operator.control.chain import entries
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.resource import Chain, Job, Spec
from batchline_operator.control.restart.options import override_values

PAST_DEADLINE = failed(Reason.TIMEOUT, "The chain ran for longer than deadlineSeconds.")


@dataclass(frozen=True)
class ChainView:
    chain: Chain
    """The chain, with its status as far as the pass has brought it."""
    spec: ChainSpec
    """The spec that the execution runs, with its stored jobs."""
    stored_spec: Spec[ChainSpec]
    """The same spec, with its text."""
    jobs: Sequence[Job]
    """The jobs that the chain owns, less those that are being deleted."""
    winding_down: Collection[str]
    refusals: Mapping[str, Refusal]
    look_up_date: waits.DateLookup
    now: datetime

    @property
    def status(self) -> ChainStatus:
        return self.chain.status

    def with_status(self, status: ChainStatus) -> ChainView:
        return replace(self, chain=replace(self.chain, status=status))

    @property
    def deadline(self) -> datetime | None:
        return entries.deadline(self.spec, self.status)

    @property
    def overdue(self) -> Result | None:
        """The result of what has yet to start or still waits, once the deadline has passed."""
        return PAST_DEADLINE if self.deadline and self.now >= self.deadline else None

    def is_active(self, entry: EntryStatus) -> bool:
        """Whether the entry is a job that has no result yet."""
        return entry.name in self.spec.templates and flow_status.is_underway(entry)

    def is_waiting(self, entry: EntryStatus) -> bool:
        """Whether the entry is a `wait` that has no result yet."""
        return entry.name in self.spec.waits and flow_status.is_underway(entry)

    def is_finally(self, entry: EntryStatus) -> bool:
        return entry.name in self.spec.plan.finally_names

    def job_of(self, entry: EntryStatus) -> Job | None:
        if entry.uid:
            return next((job for job in self.jobs if job.uid == entry.uid), None)
        return next((job for job in self.jobs if job.owner and job.owner.entry == entry.name), None)

    def stop_for(self, entry: EntryStatus) -> Stop | None:
        return flow_status.stop_for(self.status, self.spec.plan, entry.name)

    def wait_context(self) -> waits.WaitContext:
        status = self.status
        parameters = self.spec.parameters | override_values(status)
        values = {f"jobs.{e.name}.{key}": value for e in status.jobs for key, value in e.outputs.items()}
        return waits.WaitContext(
            self.now,
            values | {f"params.{key}": value for key, value in parameters.items()},
            self.spec.time_zone,
            waits.time_origin(parameters, status.first_start_time or self.now),
            self.look_up_date,
            status.stop is not None,
            self.overdue,
            self._ask,
        )

    def _ask(self, name: str) -> ApprovalStatus:
        jobs = {entry.name: job.status for entry in self.status.jobs if (job := self.job_of(entry))}
        return approvals.ask(self.stored_spec, self.status, name, self._all_outputs(), jobs)

    def _all_outputs(self) -> dict[str, dict[str, str]]:
        """Each finished entry's outputs. Of a job that is deleted or skipped, those that the chain kept."""
        return {
            entry.name: entries.outputs_of(job.status)
            if entry.reason is not Reason.SKIPPED and (job := self.job_of(entry))
            else entry.outputs
            for entry in self.status.jobs
            if entry.result and not entry.again
        }

    def reference_values(self, name: str, position: FlowPosition) -> dict[str, str]:
        """The values of an entry's references to jobs' outputs and, in `finally`, to the result."""
        used = self.spec.output_references[name]
        passed = [entry for entry in self.status.jobs if entry.name in position.judged]
        every = {
            f"jobs.{entry.name}.{key}": value for entry in passed for key, value in entry.outputs.items()
        }
        values = {key: value for key, value in every.items() if key in used}
        if name in self.spec.plan.finally_names and position.result_before_finally:
            return flow_status.values_for_finally(position.result_before_finally, values, used)
        return values


def is_launched(job: Job, entry: EntryStatus) -> bool:
    """Whether the job has the spec for this execution of the chain."""
    if job.status.chain_execution == entry.execution:
        return True
    spec = job.spec.parsed
    return isinstance(spec, JobSpec) and spec.chain is not None and spec.chain.execution == entry.execution
