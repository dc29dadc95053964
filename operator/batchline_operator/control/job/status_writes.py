"""Which changes to a job's status may be written a little later, together with the next one.

A write costs more than a short step does, so such a step goes from Pending straight to its result.
"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

from batchline.flow.results import Phase
from batchline_operator.api.status import JobStatus, WorkStatus
from batchline_operator.control.job.decide import Decision
from batchline_operator.control.job.observing import StoreView
from batchline_operator.control.job.steps import work_by_attempt

LONGEST_DELAY = timedelta(seconds=1)


@dataclass(frozen=True)
class DelayedWrite:
    """A status that has been decided and not yet written."""

    replaces: JobStatus
    status: JobStatus
    due: datetime

    def is_only_evidence(self, store: StoreView) -> bool:
        """Whether the store no longer shows the starts in this status, as when the server has gone.

        It must then be written before the next decision, which would take those attempts as never begun.
        """
        recorded = {attempt for attempt, stored in store.attempts.items() if stored.record}
        begun = {each for each, work in work_by_attempt(self.status).items() if work.phase is Phase.RUNNING}
        return store.absence is not None or not begun <= recorded


def may_wait(stored: JobStatus, decision: Decision) -> bool:
    """Whether the write may be delayed, since it only says that attempts have a node or have begun.

    The pods and the store know that too, so nothing is lost if the operator dies first.
    """
    status, pods = decision.status, decision.pods
    changes_pods = pods.create or pods.delete or pods.force_delete or pods.stops
    if changes_pods or decision.pass_up or status.stop != stored.stop:
        return False
    before, after = work_by_attempt(stored), work_by_attempt(status)
    return before != after and all(
        attempt in before
        and attempt in after
        and _without_start(before[attempt]) == _without_start(after[attempt])
        for attempt in {*before, *after}
    )


def _without_start(work: WorkStatus) -> WorkStatus:
    return work.with_changes(phase=None, start_time=None, node=None)
