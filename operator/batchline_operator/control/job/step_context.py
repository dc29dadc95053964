"""The facts about a step and its job that the rules for its attempts depend on."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from batchline.flow.plan import Node
from batchline.protocol.stop import Stop
from batchline_operator.api.step import Step
from batchline_operator.control.job.item_lists import ListAnswer


@dataclass(frozen=True)
class StepContext:
    """A step's settings, and the stop and deadline that apply to it in this pass."""

    step: Step
    node: Node
    now: datetime
    stop: Stop | None = None
    deadline: datetime | None = None
    is_finally_during_stop: bool = False
    """Whether it is a `finally` step of a job that is stopping. None of its waits may then be endless."""
    may_reuse_pod: bool = False
    """Whether the step's pod may be given other attempts afterwards."""
    item_list: ListAnswer | None = None
    """Set for a step that has started, if it fans out over a list."""

    @property
    def is_past_deadline(self) -> bool:
        return self.deadline is not None and self.now >= self.deadline

    @property
    def must_end(self) -> bool:
        """Whether a stop or the deadline forbids further attempts."""
        return self.stop is not None or self.is_past_deadline
