"""Which changes to a job's status may be written a little later, together with the next one.

A write costs more than a short step does, so such a step goes from Pending straight to its result.
"""

from __future__ import annotations

from datetime import timedelta

from batchline_operator.api.status import JobStatus, WorkStatus
from batchline_operator.control.job.decide import Decision
from batchline_operator.control.job.steps import work_by_attempt

LONGEST_DELAY = timedelta(seconds=1)


def may_wait(stored: JobStatus, decision: Decision) -> bool:
    """Whether the new status only tells that attempts have got a node or have begun.

    The pods and the store know that too, so nothing is lost if the operator dies first.
    """
    status, acts = decision.status, decision.pods.create or decision.pods.delete or decision.pods.force_delete
    if acts or decision.pods.stops or decision.pass_up or status.stop != stored.stop:
        return False
    before, after = work_by_attempt(stored), work_by_attempt(status)
    return before != after and all(
        attempt in before
        and attempt in after
        and _apart_from_start(before[attempt]) == _apart_from_start(after[attempt])
        for attempt in {*before, *after}
    )


def _apart_from_start(work: WorkStatus) -> WorkStatus:
    return work.with_changes(phase=None, start_time=None, node=None)
