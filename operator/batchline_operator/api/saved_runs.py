"""The copy of a run's status that is saved on the claim, and what a restored copy finds there."""

from __future__ import annotations

from typing import Any

from batchline_operator.api.status_model import StatusModel


class SavedRun(StatusModel):
    kind: str
    name: str
    instance: str
    work: str
    """The instance whose work folder the run uses. For a chain's job that is the chain's."""
    entry: str | None = None
    """A job's name in its chain."""
    status: dict[str, Any] | None = None
    """The run's status. None if the claim has only the records of its attempts."""


class StepRecords(StatusModel):
    """A summary of a step's records, over all of its partitions."""

    execution: int
    """The last execution in which the step began."""
    since: int | None = None
    """The execution from which the step's newest checkpoint or list of items counts, if it has one."""


class FoundRun(StatusModel):
    """What the claim has of a restored copy's original."""

    saved: SavedRun
    steps: dict[str, StepRecords] = {}
    """For a job: the steps that have begun. They may be further on than the saved status."""
    jobs: list[SavedRun] = []
    """For a chain: its jobs. They may be further on than the saved status."""
