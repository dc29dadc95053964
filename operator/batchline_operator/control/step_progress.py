"""Puts together a step's progress, from its status and what the store says of its running attempts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from batchline.flow.results import Counts, Phase
from batchline.protocol.pace import Pace
from batchline_operator.api.step_status import StepStatus, WorkStatus
from batchline_operator.control.job.attempt_lifecycle import as_counts
from batchline_operator.control.job.steps import active_work


@dataclass(frozen=True)
class StepProgress:
    """Whatever is unknown is None."""

    items: Counts | None = None
    fraction: float | None = None
    done: float | None = None
    """As given to `job.progress`, like `total`, in a step without partitions."""
    total: float | None = None
    rate: float | None = None
    """How many of `unit` are done in a second."""
    unit: str = "items"
    seconds_left: float | None = None


def questions(instance: str, step: StepStatus) -> list[list[Any]]:
    """What to ask the store's `/progress` about each of the step's running attempts."""
    return [[instance, step.name, getattr(work, "index", None), step.since] for work in _running(step)]


def of_step(step: StepStatus, answers: Sequence[Mapping[str, Any]], now: datetime) -> StepProgress:
    """The step's progress, given the answers to its `questions`. With none, what its status alone shows."""
    recorded = as_counts(step.items) if step.items else None
    committed = [Counts(**answer["items"]) for answer in answers if "items" in answer]
    paces = [_pace_in(answer) for answer in answers]
    if step.partitions is None:
        pace = paces[0] if paces else Pace()
        return StepProgress(committed[0] if committed else recorded, **pace._asdict())
    items = sum(committed, recorded or Counts()) if committed else recorded
    return replace(_of_partitions(step, paces, now), items=items)


def _running(step: StepStatus) -> list[WorkStatus]:
    return [work for work in active_work(step) if work.phase is Phase.RUNNING]


def _pace_in(answer: Mapping[str, Any]) -> Pace:
    pace = Pace(*answer.get("pace", ())[: len(Pace._fields)])
    saved = answer.get("fraction")
    if pace.done is None and isinstance(saved, int | float) and saved >= 0:  # The checkpoint's is the later.
        return pace._replace(fraction=min(saved, 1))
    return pace


def _of_partitions(step: StepStatus, paces: Sequence[Pace], now: datetime) -> StepProgress:
    partitions = step.partitions
    assert partitions
    if not partitions.count:
        return StepProgress()
    under_way = sum(pace.fraction or 0 for pace in paces)
    rates = [pace.rate for pace in paces if pace.rate is not None]
    progress = StepProgress(
        fraction=(partitions.completed + under_way) / partitions.count, rate=sum(rates) if rates else None
    )
    if step.phase is not Phase.RUNNING or not step.start_time:
        return progress
    unfinished = partitions.count - partitions.completed - partitions.failed
    finished = partitions.completed - partitions.completed_earlier + partitions.failed
    waiting, elapsed = unfinished - len(paces), (now - step.start_time).total_seconds()
    by_turns = _time_for_turns(paces, waiting)
    if not (finished and elapsed > 0 and (waiting or by_turns is None)):
        return replace(progress, seconds_left=by_turns)
    # The partitions that have ended in this execution also show how long each waits for a runner.
    per_second = (finished + under_way) / elapsed
    progress = replace(progress, seconds_left=max((unfinished - under_way) / per_second, by_turns or 0))
    return progress if rates else replace(progress, rate=per_second, unit="partitions")


def _time_for_turns(paces: Sequence[Pace], waiting: int) -> float | None:
    """When the last partition ends, if each that waits follows a running one, and takes as long."""
    wholes = [
        pace.seconds_left / (1 - pace.fraction)
        for pace in paces
        if pace.seconds_left is not None and pace.fraction is not None and pace.fraction < 1
    ]
    if not wholes:
        return None
    whole = sum(wholes) / len(wholes)
    lefts = sorted(
        whole * (1 - (pace.fraction or 0)) if pace.seconds_left is None else pace.seconds_left
        for pace in paces
    )
    turns, place = divmod(waiting - 1, len(lefts))
    return max(lefts[-1], lefts[place] + (turns + 1) * whole)
