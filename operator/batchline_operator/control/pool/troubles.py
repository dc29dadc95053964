"""Explains why a pool lacks a runner."""

from __future__ import annotations

from collections.abc import Collection, Sequence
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
RETRY_AFTER, RETRY_FOR_QUOTA = timedelta(seconds=30), timedelta(seconds=5)
MAX_EARLY_ENDS = 3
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


@dataclass(frozen=True)
class StartRecord:
    """Which of a pool's pods have come up, and which have ended without that since one last did."""

    up: frozenset[str] = frozenset()
    early_ends: frozenset[str] = frozenset()

    def after(self, pods: Sequence[Pod], heard_from: Collection[str]) -> StartRecord:
        """The record once these are the pool's pods. `heard_from` are the UIDs that the server knows."""
        up = frozenset(pod.uid for pod in pods if pod.uid in heard_from or pod.uid in self.up)
        early = frozenset() if up - self.up else self.early_ends
        if len(early) < MAX_EARLY_ENDS:
            early |= {pod.uid for pod in pods if (pod.deleting or not pod.may_run) and pod.uid not in up}
        return StartRecord(up, early)

    def failed_to_start(self, pod: Pod) -> bool:
        """Whether a pod has ended before it took any attempt, as another like it probably would.

        An eviction or a kill counts only once several pods in a row have ended before they came up.
        """
        if pod.may_run or pod.deleting:
            return False
        if len(self.early_ends) >= MAX_EARLY_ENDS and pod.uid not in self.up:
            return True
        if pod.evicted or pod.was_killed:
            return False
        return pod.exit is None or (pod.exit.code != 0 and report.decode(pod.exit.message) is None)


def retry_after(refusal: Refusal) -> timedelta:
    return RETRY_FOR_QUOTA if refusal.is_for_quota else RETRY_AFTER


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
    """A routine start is no trouble at first, or each would rewrite the status of every job that waits."""
    trouble = (
        Trouble(SILENT, timed=True) if pod.running_since else _of_state(state_while_pending(pod, events))
    )
    is_routine = (pod.running_since or not trouble.message) and silent_for < TIME_TO_TAKE
    return Trouble() if is_routine else trouble


def _of_state(state: Waiting | Ended) -> Trouble:
    """The trouble of a pool whose pod is in a state that would keep a job's own pod from starting."""
    if isinstance(state, Ended):
        return _cannot_start(state.result.message)
    return _cannot_start(state.cause) if state.timed and state.cause else Trouble(state.cause, state.timed)


def _cannot_start(cause: str) -> Trouble:
    return Trouble(f"A runner cannot start. {cause}".strip(), True, Reason.START_FAILED.value)
