"""What the operator keeps of a run on the claim, and what a restored copy of it finds there."""

from __future__ import annotations

from typing import Any

from batchline_operator.api.status import StatusModel


class SavedRun(StatusModel):
    kind: str
    name: str
    instance: str
    work: str
    """The instance whose work folder it uses. For a chain's job that is the chain."""
    entry: str | None = None
    """A job's name in its chain."""
    status: dict[str, Any] | None = None
    """None if the claim has only its attempts' records."""


class StepRecords(StatusModel):
    """What a step's records show, over all of its partitions."""

    execution: int
    """The last in which it began."""
    since: int | None = None
    """The execution from which its newest checkpoint counts, if it has one."""


class FoundRun(StatusModel):
    saved: SavedRun
    steps: dict[str, StepRecords] = {}
    """A job's steps that have begun. They may be further on than the saved status."""
    jobs: list[SavedRun] = []
    """A chain's jobs. So may they."""
