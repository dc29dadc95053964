"""The BatchQueue's spec and status."""

from __future__ import annotations

from pydantic import Field

from batchline_operator.api.base import Model
from batchline_operator.api.status import ResourceStatus, StatusModel

MAX_RUNNING = 1000


class QueueSpec(Model):
    """How many of the jobs that name this queue may run."""

    max_running: int = Field(1, ge=0, le=MAX_RUNNING)
    """How many run at once. Lowering it stops none. Default: 1."""
    hold: bool = False
    """Lets no more start. Default: false."""


class Admission(StatusModel):
    name: str
    """The job's name."""
    instance: str
    """Its instance."""
    execution: int
    """The execution that may run."""


class QueueStatus(ResourceStatus):
    """What the operator has seen."""

    running: int | None = None
    """How many jobs hold a place."""
    waiting: int | None = None
    """How many wait for one."""
    admitted: list[Admission] = []
    """Those that hold a place. A job starts only once it is recorded here."""
