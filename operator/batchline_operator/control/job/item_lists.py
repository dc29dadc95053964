"""How a step with `partitions.values` or `partitions.over` gets its list.

1. As the step first starts, the store makes and keeps the list. The status has only its length and digest.
2. From then on the step has that list, whatever becomes of `values` or of the step in `over`, until a restart
   clears the step.
3. While the store cannot be asked, the step waits as it would for a runner, and no partition begins.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import timedelta

from batchline.flow.plan import Plan
from batchline.flow.results import Reason, Result, failed
from batchline_operator.api.item_lists import ItemList, ListRequest, UnusableListError
from batchline_operator.api.run_status import JobStatus
from batchline_operator.api.step import Partitions
from batchline_operator.api.step_status import StepStatus
from batchline_operator.control.job import value_sources
from batchline_operator.control.job.attempt_states import Waiting

ASK_AGAIN = timedelta(seconds=3)
# An execution with a large spec takes edits until it first starts a pod.
EDITED = failed(
    Reason.INVALID_SPEC, "Its partitions were edited before any had begun. Restart to apply that."
)

ListAnswer = ItemList | Waiting | Result
"""A step's list; or what it waits for; or its failure, if it cannot have one."""
ListLookup = Callable[[ListRequest], ListAnswer]


def no_store(request: ListRequest) -> ListAnswer:
    return Waiting()


def as_failure(error: UnusableListError | str) -> Result:
    return failed(Reason.INVALID_SPEC, str(error))


def list_for(
    step: StepStatus,
    partitions: Partitions,
    job: JobStatus,
    plan: Plan,
    passed: Collection[str] | None,
    look_up: ListLookup,
) -> ListAnswer:
    """The list of a step that has started.

    `passed` has the steps that the route has passed. It may be None after the step's first pass.
    """
    assert job.instance
    request = ListRequest(job.instance, step.name, step.since)
    if step.partitions:
        request = replace(request, digest=step.partitions.list_digest)
    elif (name := partitions.over) is None:
        request = replace(request, values=tuple(partitions.values or ()))
    else:
        on_route = (each for each in job.steps if each.name == name and (passed is None or name in passed))
        source = value_sources.source_of(next(on_route, None), plan, name)
        if isinstance(source, str):
            return as_failure(f"partitions.over: Step {name} has no result to read: it {source}.")
        request = replace(request, over=source)
    answer = look_up(request)
    return replace(answer, has_no_runner=True) if isinstance(answer, Waiting) else answer
