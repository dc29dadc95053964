"""The BatchPool's spec and status."""

from __future__ import annotations

from typing import Annotated, Self

from pydantic import Field, model_validator

from batchline_operator.api.base import Model, Rule, field_error
from batchline_operator.api.pod_settings import PodSettings
from batchline_operator.api.status import ResourceStatus
from batchline_operator.api.step import DOTTED

MAX_RUNNERS = 250
DEFAULT_MAX_RUNNERS = 8
WAITING_JOBS_KEPT = 20


class RunnerCounts(Model):
    rules = (
        Rule(
            "min must not be above max",
            "!has(self.min) || !has(self.max) || self.min <= self.max",
            lambda counts: counts.max is None or counts.min <= counts.max,
        ),
    )

    min: int = Field(1, ge=0, le=MAX_RUNNERS)
    """How many runners the pool keeps while it has no work. Default: 1."""
    max: int | None = Field(None, ge=1, le=MAX_RUNNERS)
    """How many runners it grows to while jobs wait. Default: 8, or min if that is more."""

    @property
    def limit(self) -> int:
        return self.max or max(self.min, DEFAULT_MAX_RUNNERS)


class PoolSpec(PodSettings):
    """The runners' pods, what they import in advance, and how many there are."""

    preload: list[Annotated[str, Field(max_length=253, pattern=rf"^{DOTTED}$")]] = Field([], max_length=100)
    """Modules of the image that each runner imports once, before it takes any work."""
    runners: RunnerCounts = RunnerCounts()
    """How many runners the pool has. Each runs one step or partition at a time."""
    idle_seconds: int = Field(300, ge=0, le=2**30)
    """How long a runner above runners.min may have no work before it leaves. Default: 300."""
    stop_grace_period_seconds: int = Field(120, ge=0, le=2**30)
    """The longest that a step may go on once its runner is evicted. Default: 120."""

    @model_validator(mode="after")
    def _runner_can_be_cleaned(self) -> Self:
        if self.pod_template and "activeDeadlineSeconds" in self.pod_template.spec:
            why = "would end whichever step a runner then has; set timeoutSeconds on the steps"
            raise field_error(why, "podTemplate", "spec", "activeDeadlineSeconds")
        return self


class PoolStatus(ResourceStatus):
    """The pool's runners, and the jobs that wait for one. The operator writes this, a moment late."""

    runners: int | None = None
    """How many runners there are: busy, idle and starting."""
    busy: int | None = None
    """How many runners have a step or partition."""
    idle: int | None = None
    """How many runners are ready for one."""
    waiting: int | None = None
    """How many jobs wait for a runner."""
    waiting_jobs: list[str] = []
    """The first 20 of those jobs, in the order in which they get runners."""
    message: str = ""
    """What keeps a runner from starting, if anything does."""
    traceback: str = ""
    """The end of the traceback, if a module in preload cannot be imported."""
