"""A runner's orders. A pod pins the runner that came with its task, so this needs no version."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from batchline.flow.attempts import Attempt


@dataclass(frozen=True)
class Task:
    namespace: str
    job: str
    chain: str | None
    chain_execution: int
    application: str
    instance: str
    joblog: str
    joblog_branch: str
    """Where below the execution's folder a flow or partition writes. Empty for the main flow."""
    work: str
    """The instance whose work folder to use: the job's own, or its chain's."""
    attempt: Attempt
    partitions: int | None
    run: str | None
    command: Sequence[str]
    args: Sequence[str]
    parameters: Mapping[str, str]
    source: Mapping[str, str] | None
    """None if it is too large to travel here. It is then in the site's spec."""
    success_codes: Sequence[int]
    timeout_seconds: int | None
    deadline: float | None
    """In seconds since 1970."""
    grace_seconds: int
    part_bytes: int
    since: int
    """Checkpoints and results from before this execution have been cleared."""
    accounted: Sequence[int]
    """The rank of the last attempt whose own result the status has had."""
    has_checkpoint: bool
    recover_only: bool
    """The attempt is known to have begun. Report on it but never run it, even if the volume has no record."""
    claim: str = ""
    """The UID of the claim that the pod mounts."""
    itinerary: Mapping[str, Any] | None = None
    """An Itinerary as JSON, if the runner may go on to other steps or partitions."""

    def encode(self) -> str:
        return json.dumps(
            {**vars(self), "attempt": vars(self.attempt)}, ensure_ascii=False, separators=(",", ":")
        )

    @classmethod
    def decode(cls, text: str | bytes) -> Task:
        data = json.loads(text)
        return cls(**{**data, "attempt": Attempt(**data["attempt"])})
