"""Finds how far along its stretch a pod is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from batchline.flow.attempts import Attempt, Record
from batchline.protocol import report
from batchline.protocol.report import Trail
from batchline_operator.api.status import JobStatus
from batchline_operator.control.job.attempts import attempt_of
from batchline_operator.control.job.sightings import Ended, Passed
from batchline_operator.control.job.steps import work_in
from batchline_operator.control.pods.pod import Exit, Pod


@dataclass(frozen=True)
class Traced:
    pod: Pod
    """With the attempt in hand as its `attempt`, so that whatever befalls it is charged to that one."""
    passed: dict[Attempt, Passed]


def trace(pod: Pod, status: JobStatus, live: Trail | None) -> Traced:
    """`live` is the report as the joblog server last saw it."""
    if live and live.has_completed and pod.may_run and not pod.deleting:
        pod = replace(pod, last_word=live.records[-1])
    if not pod.stretch:
        return Traced(pod, {})
    working = {attempt_of(step.name, work): work for step in status.steps for work in work_in(step)}
    hand = next((attempt for attempt, work in working.items() if work.pod == pod.name), pod.attempt)
    trail = _reported(pod.exit) if pod.exit else live
    if hand not in working:
        ended = [attempt_of(step.name, step) for step in status.steps if step.pod == pod.name]
        last = (
            trail.records[-1].attempt
            if trail and (pod.exit or pod.last_word)
            else next(reversed(ended), hand)
        )
        return Traced(replace(pod, attempt=hand if last in working else last), {})
    records: Sequence[Record] = trail.starting_at(hand) if trail else ()
    if records or hand != pod.attempt:
        pod = replace(pod, attempt=records[-1].attempt if records else hand)
        # The kubelet's word that the container runs can come later than the runner's.
        if pod.may_run and not pod.running_since:
            pod = replace(pod, running_since=records[0].started if records else pod.created)
    passed = {
        record.attempt: Passed(Ended(record.result, record.started, record.ended, pod.node), onward, pod.name)
        for record, onward in pairwise(records)
        if record.result
    }
    return Traced(replace(pod, winding_up=bool(trail and records and trail.final)), passed)


def _reported(exit: Exit) -> Trail | None:
    """The report, if the exit code bears it out: the last result's, or a kill's before there was one."""
    trail = report.decode(exit.message)
    if trail is None:
        return None
    result = trail.records[-1].result
    agrees = (
        exit.code == report.exit_code(result) if result else exit.code not in (0, report.REPORTED_FAILURE)
    )
    return trail if agrees else None
