"""How a stop ends an attempt that has no runner to act on it.

A live runner gets the stop as an annotation on its pod (`pod_actions.py`), and reports the result itself.
"""

from __future__ import annotations

from dataclasses import replace

from batchline.flow.results import Phase, Reason, Result, stopped
from batchline.protocol.stop import Stop
from batchline_operator.api.step_status import WorkStatus
from batchline_operator.control.job.attempt_states import AttemptState, Ended, Unknown, Waiting

RUNNER_GONE = stopped(Reason.KILLED, "A forced stop was requested, and the step's runner is gone.")


def end_if_without_runner(work: WorkStatus, state: AttemptState | None, stop: Stop | None) -> Ended | None:
    """Stop an attempt that has no runner. Only a forced stop ends an attempt that may have begun."""
    has_no_runner = state is None or (isinstance(state, Waiting) and state.has_no_runner)
    if stop and has_no_runner and work.phase is not Phase.RUNNING:
        return Ended(stopped(Reason.REQUESTED, "A stop was requested before the step began."))
    if stop is not Stop.FORCE:
        return None
    if isinstance(state, Unknown) and state.pod_has_ended:
        ending = state.ending or work.pod_ending
        if ending and ending.finished and not state.is_stored:
            return Ended(RUNNER_GONE.noting(ending.message), unrecorded=True)
        return Ended(RUNNER_GONE)
    return Ended(RUNNER_GONE) if has_no_runner else None


def as_killed_if_lost(end: Ended, stop: Stop | None) -> Result:
    """The attempt's result, in which Lost is Stopped under a forced stop, unless the step had finished."""
    result = end.result
    if stop is Stop.FORCE and result.reason is Reason.LOST and not end.unrecorded:
        killed = stopped(Reason.KILLED, f"A forced stop was requested. {result.message}")
        return replace(killed, items=result.items, checkpointed=result.checkpointed)
    return result
