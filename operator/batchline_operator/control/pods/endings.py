"""Reads a runner pod: is it waiting, running or ended, and with what result?"""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from batchline.flow.results import Reason, Result, failed
from batchline.protocol import report
from batchline_operator.control.job.sightings import Ended, Leaving, Running, Sighting
from batchline_operator.control.pods.pod import Exit, Pod
from batchline_operator.control.pods.waits import Clues, waiting

NODE_LOST_IT = ("ContainerStatusUnknown", "Unknown")
OUT_OF_MEMORY = "The step was killed for memory. Raise resources.limits.memory, or use less."


def sight(pod: Pod, clues: Clues, now: datetime) -> Sighting:
    seen = _sight(pod, clues)
    if pod.forced and pod.is_overdue(now) and not isinstance(seen, Ended):  # So no other can take its name.
        return Ended(
            failed(Reason.LOST, "The step's pod was deleted, but a finalizer holds it."),
            pod.created,
            node=pod.node,
        )
    return seen


def _sight(pod: Pod, clues: Clues) -> Sighting:
    if pod.exit:
        return _ended(pod, pod.exit)
    if (word := pod.last_word) and word.result and word.attempt == pod.attempt:
        return Ended(word.result, word.started, word.ended, pod.node)
    if pod.running_since and not pod.over:
        return Running(
            pod.running_since, pod.node, _out_of_touch(pod) if pod.out_of_touch else "", pod.winding_up
        )
    if pod.deleting or (pod.over and (pod.evicted or (pod.stretch and pod.running_since))):
        return _leaving(pod)
    if pod.over:
        reason = Reason.LOST if pod.running_since else Reason.START_FAILED
        return Ended(failed(reason, pod.obstacle or "The pod ended early."), pod.running_since, node=pod.node)
    return waiting(pod, clues)


def _leaving(pod: Pod, begun: datetime | None = None) -> Leaving:
    return Leaving(begun, pod.uid[:8], pod.obstacle) if pod.evicted else Leaving(begun)


def _out_of_touch(pod: Pod) -> str:
    when = f"at {pod.gone_by:%Y-%m-%dT%H:%M:%SZ}" if pod.gone_by else "once Kubernetes has evicted its pod"
    return f"Node {pod.node} is not responding. Unless it returns, the step is given up {when}."


def _ended(pod: Pod, exit: Exit) -> Sighting:
    trail = report.decode(exit.message)
    record = trail.records[-1] if trail and trail.records[-1].attempt == pod.attempt else None
    if record and record.result and exit.code == report.exit_code(record.result):
        return Ended(_refined(record.result, pod, exit), record.started, record.ended, pod.node)
    # The runner got as far as a result, and though its report is cut or overwritten, the volume has that.
    if not pod.recovering and (
        exit.code in (0, report.REPORTED_FAILURE) or (record and record.result and exit.reason != "OOMKilled")
    ):
        return Leaving(exit.started or pod.created)
    if pod.deleting or (pod.evicted and record is None):  # Only the volume knows whether the step had begun.
        return _leaving(pod, record.started if record else None)
    started = None if pod.recovering else exit.started
    result = _unreported(pod, exit, begun=record is not None)
    # Only the volume knows which step this hit.
    untold = record.result if record else exit.message and result.reason is not Reason.START_FAILED
    # After a power cut, a report can be older than the volume's records.
    if pod.stretch and (untold or exit.reason in NODE_LOST_IT) and not pod.recovering:
        return Leaving(exit.started or pod.created)
    return Ended(result, started, exit.finished, pod.node)


def _refined(result: Result, pod: Pod, exit: Exit) -> Result:
    """Add what Kubernetes knows and the runner could not."""
    if result.reason is Reason.SIGNAL and exit.reason == "OOMKilled":
        return failed(Reason.OOM_KILLED, OUT_OF_MEMORY)
    if result.reason is Reason.EVICTED and pod.past_deadline:
        return replace(result, reason=Reason.TIMEOUT, message=pod.obstacle, resumable=False)
    if result.reason is Reason.EVICTED:
        return result.noting(pod.obstacle)
    return result


def _unreported(pod: Pod, exit: Exit, *, begun: bool) -> Result:
    if exit.reason in ("StartError", "ContainerCannotRun"):
        cure = "The image needs Python 3.10 or later; set `python` if it is not python3 on the PATH."
        return failed(Reason.START_FAILED, f"{exit.message} {cure if 'exec: ' in exit.message else ''}")
    if exit.reason == "OOMKilled":
        return failed(Reason.OOM_KILLED, OUT_OF_MEMORY)
    if pod.evicted:
        return failed(Reason.EVICTED, pod.obstacle)
    if exit.reason in NODE_LOST_IT:
        return failed(Reason.LOST, f"The node lost the step's container. {pod.obstacle}")
    if exit.code > 128:
        return failed(Reason.SIGNAL, f"The runner was killed by signal {exit.code - 128}. {pod.obstacle}")
    if begun or exit.code in (0, report.REPORTED_FAILURE) or " BLN" in exit.message or " | " in exit.message:
        return failed(Reason.LOST, f"The runner exited with code {exit.code} and reported no result.")
    return failed(Reason.START_FAILED, f"The runner exited with code {exit.code}: {exit.message}")
