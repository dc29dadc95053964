"""Which of a job's pods to delete, once they have no attempt to run."""

from __future__ import annotations

from datetime import datetime, timedelta

from batchline.flow.attempts import Record
from batchline.flow.results import Phase
from batchline_operator.api.job import JobSpec
from batchline_operator.api.run_status import JobStatus
from batchline_operator.control.job.attempt_numbers import attempt_of
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import Spec
from batchline_operator.control.restart.next_execution import HISTORY

TIME_TO_EXIT = timedelta(seconds=60)


def exit_due(last: Record | None) -> datetime | None:
    """When a runner should have ended by itself, if its last attempt has a result."""
    return last.ended + TIME_TO_EXIT if last and last.ended else None


class Retention:
    """The job's `podRetention`, applied to the results in one status."""

    def __init__(self, status: JobStatus, spec: Spec[JobSpec]) -> None:
        self._policy = spec.parsed.pod_retention if isinstance(spec.parsed, JobSpec) else "Always"
        self._oldest = (status.execution or 1) - HISTORY
        # The keys are the name of a pod that was reused, and otherwise the attempt that it was made for.
        self._phases = {
            step.pod or attempt_of(step.name, step): step.phase
            for step in status.steps
            if not step.partitions
        }
        # A poll may make any number of pods, so only the one that ended it is kept.
        self._last_polls = {
            step.name: attempt_of(step.name, step) if step.result else None
            for step in status.steps
            if step.polls
        }
        self._failed_partitions = {
            each.pod or attempt_of(step.name, each)
            for step in status.steps
            for each in (step.partitions.failures if step.partitions else ())
        }

    def keeps(self, pod: Pod, last: Record | None, now: datetime) -> bool:
        """Whether to keep a pod that has no active attempt. `last` is its last attempt, if known."""
        if pod.may_run:  # Nothing may go on running, or start later, for an attempt that has ended.
            due = exit_due(last)
            return due is not None and now < due
        if pod.sidecars_alive and not pod.over:
            return False
        if self._policy == "Never" or pod.attempt.execution < self._oldest:
            return False
        if self._failed_partitions & {pod.name, pod.attempt}:
            return True
        was_reused = pod.name in self._phases
        if not was_reused and self._last_polls.get(pod.attempt.step, pod.attempt) != pod.attempt:
            return False
        phase = self._phases.get(pod.name) or self._phases.get(pod.attempt)
        if pod.attempt.partition is not None and phase is None:
            return False
        succeeded = phase is Phase.COMPLETED if phase else pod.exit is not None and pod.exit.code == 0
        return self._policy == "Always" or not succeeded
