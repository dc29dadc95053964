"""Builds the task that a runner is offered for an attempt."""

from __future__ import annotations

import glob
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, replace

from batchline.flow.expansion import expand, expand_with_item
from batchline.protocol import partition_items
from batchline.protocol.task import Task, WorkDirMode
from batchline.volume import layout
from batchline_operator.api.item_lists import ItemList
from batchline_operator.api.job import JobSpec
from batchline_operator.api.run_status import JobStatus
from batchline_operator.api.step_status import StepStatus, WorkStatus
from batchline_operator.api.waits import StepWait
from batchline_operator.control.job import polls
from batchline_operator.control.job.attempt_numbers import attempt_of
from batchline_operator.control.job.step_context import StepContext
from batchline_operator.control.resource import Job


@dataclass(frozen=True)
class TaskBuilder:
    """Builds the tasks of one execution, from the values that they all share."""

    job: Job
    spec: JobSpec
    status: JobStatus
    parameters: Mapping[str, str]
    part_bytes: int
    outage_seconds: int
    default_mode: WorkDirMode
    source_files: Mapping[str, str]
    """The files of `sourceFrom` in base64, for the steps in pools."""

    def task(
        self,
        step: StepStatus,
        work: WorkStatus,
        context: StepContext,
        values: Mapping[str, str],
        earlier: Mapping[str, object],
    ) -> Task:
        """The task for the current attempt of `work`. `values` are those of the step's `$(references)`."""
        job, status, attempt, settings = self.job, self.status, attempt_of(step.name, work), context.step
        assert status.joblog
        assert status.work_dir
        branch = self.spec.plan.joblog_branch(step.name)
        if attempt.partition is not None:
            branch = (step.name, str(attempt.partition))
            values = {**values, "partition": str(attempt.partition)}
        task = Task(
            job=job.name,
            chain=job.owner.name if job.owner else None,
            chain_execution=status.chain_execution,
            application=self.spec.application or job.name,
            instance=job.instance,
            joblog=status.joblog,
            joblog_branch="/".join(branch),
            work=status.work_dir,
            work_dir_mode=settings.work_dir_mode or self.default_mode,
            work_files=settings.work_files,
            attempt=attempt,
            partitions=step.partitions.count if step.partitions else None,
            run=settings.run,
            command=settings.command or [],
            args=[expand(argument, values) for argument in settings.args],
            parameters=self.parameters,
            source=self.spec.source,
            success_codes=settings.success_codes,
            timeout_seconds=settings.timeout_seconds,
            deadline=context.deadline.timestamp() if context.deadline else None,
            grace_seconds=settings.stop_grace_period_seconds,
            outage_seconds=self.outage_seconds,
            part_bytes=self.part_bytes,
            since=step.since,
            accounted=step.accounted,
            has_checkpoint=work.checkpointed,
            is_last=not context.may_reuse_pod,
            polling=polls.polling(step, settings),
            earlier=earlier,
        )
        if isinstance(context.item_list, ItemList) and attempt.partition is not None:
            item = context.item_list.items[attempt.partition]
            args = [expand_with_item(each, values, partition_items.as_text(item)) for each in settings.args]
            task = replace(task, item=item, args=args)
        if settings.pool:
            env = {each.name: each.value or "" for each in settings.env}
            task = replace(
                task, pool=settings.pool, work_dir_mode="Copied", env=env, source_from=self.source_files
            )
        return self._as_look(task, step, settings.wait, values) if settings.wait else task

    def _as_look(self, task: Task, step: StepStatus, wait: StepWait, values: Mapping[str, str]) -> Task:
        """The task of a look for a file. It gets none of the job's source, and no other work files."""
        assert wait.file
        # Only the pattern itself has wildcards. A value in it stays text.
        pattern = expand(wait.file, {name: glob.escape(value) for name, value in values.items()})
        seen, own_files = step.seen_file, self.spec.own_steps[step.name].work_files or []
        return replace(
            task,
            args=[pattern, str(wait.stable_seconds), seen.version if seen else ""],
            source={},
            source_from={},
            work_files=[*_within_work_dir(pattern, task.work), *own_files],
        )


def _within_work_dir(pattern: str, work: str) -> list[str]:
    """The pattern as `workFiles` would have it, or nothing if it leads elsewhere."""
    pattern = posixpath.normpath(pattern).rpartition(f"/{layout.work_folder(work)}/")[2]
    return [] if pattern.startswith(("/", "../")) else [pattern]
