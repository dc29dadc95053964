"""Turns a run's outline into the items that its page draws as a graph and as a timeline."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from batchline.flow.results import Phase
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.status import PhaseStatus
from batchline_operator.api.step_status import StepStatus
from batchline_operator.control.resource import Job, Run
from batchline_operator.remote.critical_path import critical_path
from batchline_operator.remote.outline import Outline, OutlineItem
from batchline_operator.remote.step_history import ONLY_STEP

RESULT_FIELDS = {*PhaseStatus.model_fields, "again", "handled"}
WORK_FIELDS = {"attempts", "polls", "node", "usage", "partitions"}


def flow_view(run_outline: Outline, jobs: Mapping[str, Job]) -> dict[str, Any]:
    run = run_outline.run
    spec, items = run.spec.parsed, _Items(run, jobs)
    return {
        "main": list(map(items.of_run, run_outline.main)),
        "final": list(map(items.of_run, run_outline.final)),
        "criticalPath": critical_path(run.status, spec.plan) if isinstance(spec, FlowSpec) else [],
    }


@dataclass(frozen=True)
class _Items:
    run: Run
    jobs: Mapping[str, Job]

    def of_run(self, item: OutlineItem) -> dict[str, Any]:
        """A step, split or entry of the run itself."""
        status, job = item.status, self.jobs.get(item.name)
        view = {
            **_facts(item),
            "after": list(item.after),
            "edges": [vars(edge) for edge in item.edges],
            "flows": [list(map(self.of_run, flow)) for flow in item.flows.values()],
            "job": job and _address(job),
            **_undone_in(item),
        }
        if status and _has_joblog(item):
            place = "step" if isinstance(status, StepStatus) else "entry"
            view["log"] = _log(self.run, execution=status.execution, **{place: item.name})
        if item.steps is None:
            return view
        if [each.name for each in item.inner] == [ONLY_STEP]:
            # The result stays the entry's, since the chain's transitions can overrule the step's.
            log = view["log"] and _log(self.run, **view["log"]["query"], step=ONLY_STEP)
            return view | _work(item.inner[0]) | {"log": log}
        steps = [each for _, each in item.steps.walk() if not each.flows]
        return view | {"steps": [self._of_job(item, each) for each in _in_order(steps)]}

    def _of_job(self, entry: OutlineItem, step: OutlineItem) -> dict[str, Any]:
        """A step of an entry's job. Its `execution` is the chain's, or None for an earlier one."""
        assert entry.steps
        assert entry.status
        job, status = entry.steps.run, step.status
        view = _facts(step) | {"name": f"{entry.name}.{step.name}"}
        if status is None:
            return view
        if status.execution == job.status.execution and not self._has_kept_result(entry, job):
            execution = entry.status.execution
            log = _log(self.run, execution=execution, entry=entry.name, step=step.name)
        else:
            execution, log = None, _log(job, execution=status.execution, step=step.name)
        return view | {"execution": execution, "log": log if _has_joblog(step) else None}

    def _has_kept_result(self, entry: OutlineItem, job: Run) -> bool:
        """Whether this execution came to a job that had completed already, and so did not run it."""
        began, own = self.run.status.start_time, job.status.start_time
        is_current = entry.status and entry.status.execution == self.run.status.execution
        return bool(is_current and began and own and own < began)


def _undone_in(item: OutlineItem) -> dict[str, list[str]]:
    """The names of what was skipped, and of what failed, in a split or in an entry's job."""
    work = list(_work_in(item))
    return {
        "skipped": [each.name for each in work if each.is_skipped],
        "failed": [
            each.name
            for each in work
            if each.status and each.status.phase is Phase.FAILED and not each.status.again
        ],
    }


def _work_in(item: OutlineItem) -> Iterator[OutlineItem]:
    for each in item.inner:
        yield from _work_in(each) if each.inner else [each]


def _in_order(steps: list[OutlineItem]) -> list[OutlineItem]:
    """The steps in the order in which they began or were skipped, and then those to come."""

    def place(step: OutlineItem) -> tuple[bool, float]:
        time = step.status and (step.status.start_time or step.status.completion_time)
        return not time, time.timestamp() if time else 0

    return sorted(steps, key=place)


def _has_joblog(item: OutlineItem) -> bool:
    return bool(item.status and not (item.only_waits or item.is_skipped or item.flows))


def _facts(item: OutlineItem) -> dict[str, Any]:
    status = item.status
    approval = status and status.approval
    return {
        **_fields(status, RESULT_FIELDS),
        **_work(item),
        "name": item.name,
        "approval": approval and {"approved": approval.approved},
        "onlyWaits": item.only_waits,
        "notStarted": item.not_started and vars(item.not_started),
        "log": None,
        "steps": [],
    }


def _work(item: OutlineItem) -> dict[str, Any]:
    """A step's attempts, cost and pace."""
    progress = item.progress
    return {
        **_fields(item.status, WORK_FIELDS),
        "items": progress.items and vars(progress.items),
        "fraction": progress.fraction,
        "pace": {
            "done": progress.done,
            "total": progress.total,
            "rate": progress.rate,
            "unit": progress.unit,
            "secondsLeft": progress.seconds_left,
        },
    }


def _fields(status: PhaseStatus | None, names: set[str]) -> dict[str, Any]:
    if status is None:
        return {}
    return status.model_dump(mode="json", by_alias=True, exclude_defaults=True, include=names)


def _address(run: Run) -> dict[str, str]:
    return {"kind": run.kind.name, "namespace": run.namespace, "name": run.name, "instance": run.instance}


def _log(run: Run, **query: object) -> dict[str, Any]:
    return {"run": _address(run), "query": query}
