"""Reads how a pod ended, to explain an attempt that left no result in the store, or add to its result."""

from __future__ import annotations

from dataclasses import replace

from batchline.flow.attempts import Attempt, Record
from batchline.flow.results import Phase, Reason, Result, failed
from batchline.flow.usage import Usage
from batchline.protocol import report
from batchline_operator.api.step_status import PodEnding
from batchline_operator.control.job import evictions
from batchline_operator.control.pods.pod import LOST_BY_NODE, Exit, Pod

OUT_OF_MEMORY = "The step was killed for memory. Raise resources.limits.memory, or use less."


def as_seen_by(pod: Pod, instance: str) -> Pod:
    """A pool's pod, without its report if that is about another job, whose attempts have the same numbers."""
    found = pod.exit and report.decode(pod.exit.message)
    if not (pod.exit and found and found.record) or found.of == report.instance_mark(instance):
        return pod
    code = 0 if has_stored(pod, found.record.attempt) else pod.exit.code
    return replace(
        pod, exit=replace(pod.exit, code=code, message=report.encode(report.Report(None)).decode())
    )


def explain(pod: Pod, attempt: Attempt, *, begun: bool) -> PodEnding | None:
    """Why a pod ended without storing the attempt's result. None if Kubernetes has not seen it end."""
    if pod.exit is None and not pod.over:
        return None
    result = _reported_result(pod, attempt)
    # This report is believed whatever the exit code, since it can only keep work from being repeated.
    if result and result.returned:
        how = f"{result.phase.value}, end code {result.end_code}, exit status {result.exit_status}"
        message = (
            f"The step had finished ({how}), but its pod went before the store had its result and files."
        )
        return PodEnding(reason=Reason.LOST, message=message, finished=True)
    result = unfinished_result(pod, attempt) or _result_from_pod(pod, begun=begun)
    return PodEnding(reason=result.reason or Reason.LOST, message=report.shorten(result.message))


def unfinished_result(pod: Pod, attempt: Attempt) -> Result | None:
    """The failure or stop that a runner reported as it gave up on the server."""
    result = _reported_result(pod, attempt)
    if not (result and pod.exit) or result.returned or pod.exit.code != report.NOT_RECORDED:
        return None
    return with_pod_cause(result, pod)


def exited_without_taking(pod: Pod, attempt: Attempt) -> bool:
    """Whether the runner exited in good order, having run only other attempts, or none."""
    found = pod.exit and report.decode(pod.exit.message)
    if not (found and pod.exit):
        return False
    if (last := found.record) is None:
        return pod.exit.code == 0
    return last.attempt != attempt and has_stored(pod, last.attempt)


def has_stored(pod: Pod, attempt: Attempt) -> bool:
    """Whether the runner's exit code and report show that the store has this attempt's result."""
    result = _reported_result(pod, attempt)
    return result is not None and pod.exit is not None and pod.exit.code == report.exit_code(result)


def reported_record(pod: Pod, attempt: Attempt) -> Record | None:
    """The attempt's record in the runner's report, if this was the runner's last attempt."""
    found = pod.exit and report.decode(pod.exit.message)
    return found.record if found and found.record and found.record.attempt == attempt else None


def awaits_container_exit(result: Result) -> bool:
    """Whether `with_pod_cause` may have something to add to a result, once the container has ended."""
    return result.phase is Phase.FAILED and result.reason in (Reason.SIGNAL, Reason.EVICTED)


def with_pod_cause(result: Result, pod: Pod) -> Result:
    """The result with what Kubernetes knows and the runner could not: an OOM kill or eviction."""
    if result.reason is Reason.SIGNAL and pod.exit and pod.exit.reason == "OOMKilled":
        return replace(result, reason=Reason.OOM_KILLED, message=OUT_OF_MEMORY)
    return evictions.with_cause(result, pod)


def usage_of(pod: Pod, attempt: Attempt) -> Usage | None:
    """What the attempt cost, by its report. A kill for memory may take the runner too, at the limit."""
    if result := _reported_result(pod, attempt):
        return result.usage
    limit = pod.memory_limit if pod.exit and pod.exit.reason == "OOMKilled" else None
    return Usage(limit, memory_limit_bytes=limit) if limit else None


def _reported_result(pod: Pod, attempt: Attempt) -> Result | None:
    record = reported_record(pod, attempt)
    return record.result if record else None


def _result_from_pod(pod: Pod, *, begun: bool) -> Result:
    """The failure that a pod's status shows, when its runner reported no usable result."""
    exit = pod.exit
    if exit and exit.reason == "OOMKilled":
        return failed(Reason.OOM_KILLED, OUT_OF_MEMORY)
    if evicted := evictions.result_if_unreported(pod):
        return evicted
    if exit is None:
        return failed(Reason.LOST if begun else Reason.START_FAILED, pod.obstacle or "The pod ended early.")
    if not begun:
        return failed(Reason.START_FAILED, _why_not_started(exit))
    if exit.reason in LOST_BY_NODE:
        return failed(Reason.LOST, f"The node lost the step's container. {pod.obstacle}")
    if pod.deleting:
        return failed(Reason.LOST, "The step's pod was deleted while it ran, and it left no result.")
    if exit.code > 128:
        return failed(Reason.SIGNAL, f"The runner was killed by signal {exit.code - 128}. {pod.obstacle}")
    return failed(Reason.LOST, f"The runner exited with code {exit.code} and recorded no result.")


def _why_not_started(exit: Exit) -> str:
    if exit.reason in ("StartError", "ContainerCannotRun"):
        cure = "The image needs Python 3.10 or later; set `python` if it is not python3 on the PATH."
        return f"{exit.message} {cure if 'exec: ' in exit.message else ''}"
    return f"The runner exited with code {exit.code}: {exit.message}"
