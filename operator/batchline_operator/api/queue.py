"""The BatchQueue's spec and status."""

from __future__ import annotations

from pydantic import Field

from batchline_operator.api.base import Model
from batchline_operator.api.status import ResourceStatus
from batchline_operator.api.status_model import StatusModel

MAX_RUNNING = 1000


class QueueSpec(Model):
    """How many of the jobs that name this queue may run."""

    max_running: int = Field(1, ge=0, le=MAX_RUNNING)
    """How many jobs run at once. Lowering it stops none. Default: 1."""
    hold: bool = False
    """Admits no more jobs. Default: false."""


class Admission(StatusModel):
    name: str
    """The job's name."""
    instance: str
    """The job's instance."""
    execution: int
    """The execution that may run."""
    turn: int = 0
    """The job's queueTurn, so that a place that it has given up does not admit it again."""


class QueueStatus(ResourceStatus):
    """The queue's jobs. The operator writes this."""

    running: int | None = None
    """How many jobs are admitted."""
    waiting: int | None = None
    """How many jobs wait to be admitted."""
    admitted: list[Admission] = []
    """The admitted jobs. A job starts only once it is recorded here."""
