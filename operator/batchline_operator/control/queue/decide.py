"""The decision about a BatchQueue: which jobs it admits, and in what order the others wait."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from batchline.flow.results import Reason
from batchline_operator.api.queue import Admission, QueueSpec, QueueStatus
from batchline_operator.control.conditions import with_readiness
from batchline_operator.control.resource import Job, Queue

# Each admission moves every waiting job. Past this position, a status is rewritten only when a tenth out.
EXACT_POSITIONS = 20


@dataclass(frozen=True)
class AdmissionState:
    """A queue's answer to one job: admitted, or its position and a message on why it waits."""

    admitted: bool = False
    position: int | None = None
    message: str = ""


@dataclass(frozen=True)
class Decision:
    status: QueueStatus
    waiting: Sequence[Job]
    """The jobs that still wait, in order."""


def decide(queue: Queue, jobs: Sequence[Job], winding_down: Collection[str], now: datetime) -> Decision:
    """Admit waiting jobs up to `maxRunning`.

    A job that the status names and that is missing from `jobs` must be known to be gone. `winding_down` has
    the instances of deleted jobs whose pods still run, which keep their places.
    """
    spec = queue.spec.parsed
    members = [job for job in jobs if _is_in(job, queue.name)]
    present = [admission_of(job) for job in members]
    admitted = [each for each in queue.status.admitted if each in present or each.instance in winding_down]
    # A queue that was deleted and made again has forgotten these.
    admitted += [
        each
        for job, each in zip(members, present, strict=True)
        if job.status.queue and job.status.queue.admission_time and each not in admitted
    ]
    waiting = waiting_in(queue, members, admitted)
    room = max(0, spec.max_running - len(admitted)) if isinstance(spec, QueueSpec) and not spec.hold else 0
    admitted += map(admission_of, waiting[:room])
    status = queue.status.with_changes(admitted=admitted, running=len(admitted), waiting=len(waiting[room:]))
    return Decision(with_readiness(queue, status, now), waiting[room:])


def waiting_in(queue: Queue, jobs: Sequence[Job], admitted: Sequence[Admission]) -> list[Job]:
    """The jobs that wait in the queue, highest priority first, and then longest waiting."""
    holders = {each.instance for each in admitted}
    waiting = (job for job in jobs if _is_in(job, queue.name) and job.status.reason is Reason.QUEUED)
    return sorted((job for job in waiting if job.instance not in holders), key=_admission_order)


def admission_of(job: Job) -> Admission:
    return Admission(
        name=job.name, instance=job.instance, execution=job.status.execution or 1, turn=job.status.queue_turn
    )


def _admission_order(job: Job) -> tuple[object, ...]:
    """A job that queues again starts at the back, or polls could keep out the job that they wait for."""
    place = job.status.queue
    assert place
    return -place.priority, place.since or job.status.start_time, job.created, job.name


def admission_state(job: Job, name: str, queue: Queue | None, position: int | None) -> AdmissionState:
    """The answer of the queue `name` to a job. `position` is the job's exact position, if that is known."""
    if queue is None:
        return AdmissionState(
            message=f"It waits for the BatchQueue {name}, which does not exist in this namespace."
        )
    if admission_of(job) in queue.status.admitted:
        return AdmissionState(admitted=True)
    shown = job.status.queue.position if job.status.queue else None
    if position is None or (shown and position > EXACT_POSITIONS and abs(shown - position) * 10 < position):
        position = shown
    place = f" at position {'about ' if position > EXACT_POSITIONS else ''}{position}" if position else ""
    held = ", which is on hold" if getattr(queue.spec.parsed, "hold", False) else ""
    return AdmissionState(position=position, message=f"It waits{place} in the queue {name}{held}.")


def _is_in(job: Job, queue: str) -> bool:
    return job.status.queue is not None and job.status.queue.name == queue and not job.status.result
