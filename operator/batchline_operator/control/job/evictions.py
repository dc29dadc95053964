"""What the operator does when a step's pod is evicted or deleted.

The pod's half is in `batchline/runner/eviction.py`. SIGTERM to the runner stops the step gracefully. A step
that ends without noticing keeps its own result. Otherwise the result is Failed, Evicted, and it is
`resumable` only if the step had not begun, or if it stopped in good order and there is a checkpoint.

The operator's half is here:

1. If the runner had not taken the attempt, nothing has run, and a new pod gets the same attempt. After 10
   such pods have been evicted or killed, the step is Failed, StartFailed.
2. If the store has no result, the runner's report stands in for it: a failure or stop as it is, and a step
   that had finished as Failed, Lost. With no report either, the step is Failed and not resumable: Evicted, or
   Lost if the pod was only deleted. But if the task never reached the runner, nothing ran, and it resumes.
   A kubelet that evicts a pod for node pressure kills it after about 2 s, so this is the usual end there.
3. An Evicted result gets Kubernetes' cause. If that is the pod's activeDeadlineSeconds, it is a Timeout.
4. If the step was being stopped, it is Stopped, as was asked.
5. A resumable result is followed at once by the next attempt, in a new pod, which uses up no retry. But after
   10 evictions in a row with nothing new committed, the result is no longer resumable. Nor does a step
   resume past the job's deadline.
6. An Evicted result that is not resumable is a failure like any other, to which `retries.py` applies.
"""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from batchline.flow.results import Reason, Result, failed, stopped
from batchline.protocol.stop import Stop
from batchline_operator.api.step_status import WorkStatus
from batchline_operator.control.job.attempt_numbers import W, next_attempt
from batchline_operator.control.job.attempt_states import AttemptState, Ended, PodLeaving
from batchline_operator.control.pods.pod import Pod

MAX_EVICTIONS_BEFORE_START = 10
MAX_STALLED_RESUMES = 10

KILLED_EARLY = (
    "It was killed before it could stop in good order, and so does not resume by itself: "
    "the work since its last commit would be done again."
)
TASK_NOT_RECEIVED = replace(
    failed(Reason.EVICTED, "The step's runner left before it had received the attempt."),
    resumable=True,
    stalled=True,
)


def state_before_start(pod: Pod, *, exited_without_taking: bool) -> PodLeaving | None:
    """The state of an attempt whose pod is going without having taken it. None for any other pod."""
    if pod.deleting or (not pod.may_run and (pod.evicted or pod.predates_server or exited_without_taking)):
        return PodLeaving(pod.uid[:8], pod.obstacle) if pod.evicted else PodLeaving()
    if pod.was_killed:  # It may only have been waiting for the server, and it has done nothing.
        return PodLeaving(pod.uid[:8], "Its runner was killed.")
    return None


def count_eviction_before_start(work: W, state: AttemptState | None) -> W:
    """Record a pod that was evicted before it took the attempt. Each pod counts once."""
    if isinstance(state, PodLeaving) and state.evicted_uid and state.evicted_uid not in work.evicted_pods:
        return work.with_changes(evicted_pods=[*work.evicted_pods, state.evicted_uid])
    return work


def end_if_never_starting(work: WorkStatus, state: AttemptState | None) -> Ended | None:
    """Fail an attempt that has had too many pods evicted before it began."""
    if isinstance(state, PodLeaving) and len(work.evicted_pods) >= MAX_EVICTIONS_BEFORE_START:
        message = f"Its pod was evicted {MAX_EVICTIONS_BEFORE_START} times before it began. {state.cause}"
        return Ended(failed(Reason.START_FAILED, message))
    return None


def result_if_unreported(pod: Pod) -> Result | None:
    """The result of an attempt whose runner reported none, if its pod was evicted."""
    return failed(Reason.EVICTED, pod.obstacle).noting(KILLED_EARLY) if pod.evicted else None


def with_cause(result: Result, pod: Pod) -> Result:
    """Add Kubernetes' cause to an Evicted result. The runner saw only SIGTERM."""
    if result.reason is not Reason.EVICTED:
        return result
    if pod.past_deadline:
        return replace(result, reason=Reason.TIMEOUT, message=pod.obstacle, resumable=False)
    return result.noting(pod.obstacle)


def as_stopped_during_stop(result: Result, stop: Stop | None) -> Result:
    """Turn an Evicted result into Stopped, if the step was being stopped."""
    if stop and result.reason is Reason.EVICTED:
        requested = stopped(Reason.REQUESTED, "A stop was requested.")
        return replace(requested, items=result.items, checkpointed=result.checkpointed)
    return result


def limit_stalled_resumes(work: W, result: Result) -> tuple[W, Result]:
    """Count evictions in a row with nothing new committed. At the limit, the result is not resumable."""
    if not result.resumable:
        return work, result
    work = work.with_changes(stalled_resumes=work.stalled_resumes + 1 if result.stalled else 0)
    if work.stalled_resumes >= MAX_STALLED_RESUMES:
        result = replace(result, resumable=False).noting(
            f"It was evicted {work.stalled_resumes} times in a row before it could commit anything new. "
            "Mend what evicts it, or make it commit sooner, and restart."
        )
    return work, result


def resume(work: W, now: datetime) -> W:
    """Begin the next attempt after a resumable result. It counts as a resume, so it uses up no retry."""
    return next_attempt(work, now).with_changes(resumes=work.resumes + 1)
