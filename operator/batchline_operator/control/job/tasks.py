"""The orders for a step's runner."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from batchline.flow.expansion import expand, references
from batchline.flow.results import Phase
from batchline.protocol.itinerary import Itinerary, Leg
from batchline.protocol.task import Task
from batchline_operator.api.base import json_size
from batchline_operator.api.job import JobSpec
from batchline_operator.api.status import JobStatus, PartitionStatus, StepStatus, Work
from batchline_operator.api.step import Step
from batchline_operator.control.job import itineraries, steps
from batchline_operator.control.job.attempts import Terms, attempt_of
from batchline_operator.control.resource import Job
from batchline_operator.control.settings import Placement

# A task travels in an annotation, and a pod's may take 256 KiB in all.
ITINERARY_BYTES = 48 * 1024
LEGS = 100


@dataclass(frozen=True)
class Briefing:
    job: Job
    spec: JobSpec
    status: JobStatus
    parameters: Mapping[str, str]
    part_bytes: int
    placement: Placement | None
    """None where there are no pods to reuse."""

    def task(self, step: StepStatus, work: Work, terms: Terms, values: Mapping[str, str]) -> Task:
        job, status, attempt = self.job, self.status, attempt_of(step.name, work)
        assert status.joblog
        assert status.work_dir
        branch = self.spec.plan.enclosing.get(step.name, ())
        if attempt.partition is not None:
            branch = (step.name, str(attempt.partition))
            values = {**values, "partition": str(attempt.partition)}
        own = _own(terms.step, step, work)
        return Task(
            namespace=job.namespace,
            job=job.name,
            chain=job.owner.name if job.owner else None,
            chain_execution=status.chain_execution,
            application=self.spec.application or job.name,
            instance=job.instance,
            joblog=status.joblog,
            joblog_branch="/".join(branch),
            work=status.work_dir,
            attempt=attempt,
            partitions=step.partitions.count if step.partitions else None,
            parameters=self.parameters,
            source=self.spec.source if status.spec else None,
            deadline=terms.deadline.timestamp() if terms.deadline else None,
            grace_seconds=terms.step.stop_grace_period_seconds,
            part_bytes=self.part_bytes,
            recover_only=work.phase is Phase.RUNNING,
            **{**own, "args": [expand(argument, values) for argument in own["args"]]},
        )

    def with_itinerary(self, task: Task, step: StepStatus, work: Work, values: Mapping[str, str]) -> Task:
        first = self.spec.step(step.name)
        if self.placement is None or not itineraries.may_share(self.spec, first):
            return task
        reserved = work.reserved if isinstance(work, PartitionStatus) else ""
        legs = {first.name: self._leg(first, _own(first, step, Work()) if reserved else {})}
        if not step.partitions:
            self._add_followers(legs, first, self.placement)
        if len(legs) == 1 and not reserved:
            return task
        wanted = {
            name
            for leg in legs.values()
            for text in leg.settings.get("args", ())
            for name in references(text)
        }
        itinerary = Itinerary(
            legs, {name: values[name] for name in sorted(wanted & values.keys())}, reserved
        ).to_json()
        return replace(task, itinerary=itinerary) if json_size(itinerary) <= 2 * ITINERARY_BYTES else task

    def _add_followers(self, legs: dict[str, Leg], first: Step, placement: Placement) -> None:
        reached, size = {each.name: each for each in self.status.steps}, 0
        for step in itineraries.followers(self.spec, self.status, first, placement):
            future = steps.carried_over(reached.get(step.name), self.status, step)
            leg = self._leg(step, _own(step, future, future))
            size += json_size(Itinerary({step.name: leg}).to_json())
            if size > ITINERARY_BYTES or len(legs) == LEGS:
                return
            legs[step.name] = leg

    def _leg(self, step: Step, settings: Mapping[str, Any]) -> Leg:
        return Leg(self.spec.plan.nodes[step.name], self.spec.plan.following[step.name], settings)


def _own(settings: Step, step: StepStatus, work: Work) -> dict[str, Any]:
    """The fields of a task that differ between the steps of one pod."""
    return {
        "run": settings.run,
        "command": settings.command or [],
        "args": settings.args,
        "success_codes": settings.success_codes,
        "timeout_seconds": settings.timeout_seconds,
        "since": step.since,
        "accounted": step.accounted,
        "has_checkpoint": work.checkpointed,
    }
