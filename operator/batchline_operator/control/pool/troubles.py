"""Explains why a pool lacks a runner."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta

from batchline.flow.results import Reason
from batchline.protocol import pools, report
from batchline_operator.api.validation import InvalidError
from batchline_operator.control.job.attempt_states import Ended, Waiting
from batchline_operator.control.job.observing import TIME_TO_TAKE
from batchline_operator.control.pods import termination
from batchline_operator.control.pods.pending import (
    PodEvents,
    Refusal,
    state_after_refusal,
    state_while_pending,
)
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import Pool

PRELOAD_FAILED = "PreloadFailed"
SILENT = (
    "A runner is up, and has not asked for work. Either its preload is slow, "
    "or it cannot reach the store server, which `batchline doctor` checks."
)


@dataclass(frozen=True)
class Trouble:
    message: str = ""
    timed: bool = False
    """Whether startTimeoutSeconds ends a job's wait for this."""
    reason: str = ""
    """The reason of the condition Stalled, if this stalls the pool."""
    traceback: str = ""


def failed_to_start(pod: Pod) -> bool:
    """Whether a pod has ended by itself before it took any attempt, as another like it probably would."""
    if pod.may_run or pod.deleting or pod.evicted or pod.was_killed:
        return False
    return pod.exit is None or (pod.exit.code != 0 and report.decode(pod.exit.message) is None)


def of_spec(pool: Pool | None) -> Trouble:
    if pool and isinstance(error := pool.spec.parsed, InvalidError):
        return Trouble(f"The pool's spec is invalid: {error}", True, Reason.INVALID_SPEC.value)
    return Trouble("The pool is being deleted.", timed=True)


def of_failed_pod(pod: Pod) -> Trouble:
    if pod.exit and pod.exit.code == pools.PRELOAD_FAILED:
        traceback = pod.exit.message.strip()
        last_line = traceback.rpartition("\n")[2]
        return Trouble(
            f"A module in preload cannot be imported: {last_line}", True, PRELOAD_FAILED, traceback
        )
    if pod.exit and pod.exit.reason == "OOMKilled":
        return _cannot_start("It was killed for memory. Raise resources.limits.memory, or preload less.")
    ending = termination.explain(pod, pod.attempt, begun=False)
    return _cannot_start(ending.message if ending else "")


def of_refusal(refusal: Refusal) -> Trouble:
    return _of_state(state_after_refusal(refusal))


def of_starting_pod(pod: Pod, events: PodEvents, silent_for: timedelta) -> Trouble:
    if pod.running_since:
        return Trouble(SILENT if silent_for >= TIME_TO_TAKE else "", timed=True)
    return _of_state(state_while_pending(pod, events))


def _of_state(state: Waiting | Ended) -> Trouble:
    """The trouble of a pool whose pod is in a state that would keep a job's own pod from starting."""
    if isinstance(state, Ended):
        return _cannot_start(state.result.message)
    return _cannot_start(state.cause) if state.timed and state.cause else Trouble(state.cause, state.timed)


def _cannot_start(cause: str) -> Trouble:
    return Trouble(f"A runner cannot start. {cause}".strip(), True, Reason.START_FAILED.value)
