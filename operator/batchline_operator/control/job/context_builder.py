"""Works out what the rules need to know of a step: its settings, stop, deadline and references."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from batchline.flow.engine import FlowPosition
from batchline.flow.results import PAST_DEADLINE
from batchline_operator.api.job import JobSpec
from batchline_operator.api.references import used_by
from batchline_operator.api.run_status import JobStatus
from batchline_operator.api.step_status import StepStatus
from batchline_operator.control import approvals, flow_status, waits
from batchline_operator.control.job import deadlines, item_lists
from batchline_operator.control.job.step_context import StepContext
from batchline_operator.control.resource import Spec


@dataclass(frozen=True)
class ContextBuilder:
    """Builds the contexts of one pass, from the values that all of an execution's steps share."""

    spec: JobSpec
    stored_spec: Spec[JobSpec]
    """The same spec, with its text."""
    parameters: Mapping[str, str]
    now: datetime
    deadline: datetime | None
    reusable: Collection[str]
    """The steps whose pods may be given other attempts afterwards."""
    look_up_date: waits.DateLookup
    look_up_list: item_lists.ListLookup

    def for_step(self, job: JobStatus, name: str, status: StepStatus | None) -> StepContext:
        """The named step's context. `status` is None for a step that is about to start."""
        plan, step, deadline = self.spec.plan, self.spec.step(name), self.deadline
        is_finally = name in plan.finally_names
        if is_finally and deadline:
            deadline = deadlines.finally_deadline(deadline, step, status, self.now)
        return StepContext(
            step,
            plan.nodes[name],
            self.now,
            flow_status.stop_for(job, plan, name),
            deadline,
            is_finally_during_stop=is_finally and bool(job.stop),
            may_reuse_pod=name in self.reusable,
        )

    def with_list(
        self, context: StepContext, job: JobStatus, step: StepStatus, position: FlowPosition | None
    ) -> StepContext:
        """The context with the step's list, if it fans out. `position` is needed only as the step starts."""
        progress = step.partitions
        if progress and context.step.fans_out != (progress.list_digest is not None):
            return replace(context, item_list=item_lists.EDITED)
        if not (context.step.partitions and context.step.fans_out):
            return context
        passed = position.judged if position else None
        found = item_lists.list_for(
            step, context.step.partitions, job, self.spec.plan, passed, self.look_up_list
        )
        return replace(context, item_list=found)

    def for_wait(self, job: JobStatus, context: StepContext) -> waits.WaitContext:
        """The context of a step that is a wait for a time or a schedule."""
        from_chain, start = self.spec.chain, job.first_start_time or self.now
        if from_chain and from_chain.started:
            start = datetime.fromtimestamp(from_chain.started, UTC)
        return waits.WaitContext(
            self.now,
            self.reference_values(job, context.step.name, None),
            self.spec.time_zone,
            waits.time_origin(self.parameters, start),
            self.look_up_date,
            context.stop is not None,
            PAST_DEADLINE if context.is_past_deadline else None,
            partial(
                approvals.ask,
                self.stored_spec,
                job,
                outputs={s.name: s.outputs for s in job.steps if not s.again},
            ),
        )

    def reference_values(self, job: JobStatus, name: str, position: FlowPosition | None) -> dict[str, str]:
        """The values of the `$(references)` that the named step can use.

        `position` may be None for a step that has started, whose references were all found to have values.
        """
        values = dict(self.spec.chain.values) if self.spec.chain else {}
        values |= {f"params.{key}": value for key, value in self.parameters.items()}
        used = [reference for _, reference in used_by(self.spec.own_steps[name])]
        if not used:  # Most use none, and a job can have many steps.
            return values
        for step in job.steps:
            # Not one that only an earlier execution's route passed.
            if position is None or step.name in position.judged:
                values |= {f"steps.{step.name}.{key}": value for key, value in step.outputs.items()}
        if name in self.spec.plan.finally_names and position and position.result_before_finally:
            values = flow_status.values_for_finally(position.result_before_finally, values, used)
        return values
