"""What the operator, the server and a pool's runner agree on."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from batchline.flow.results import Reason, Result

VARIABLE = "BATCHLINE_POOL"
"""The variable that makes a runner a pool's, and holds its RunnerSettings. No step inherits it."""

PRELOAD_FAILED = 12
"""The exit code of a runner that could not preload. Its termination message is then the traceback's end."""

# Kubernetes may add to these results once the container has ended, or the pod itself may be unfit.
_ENDS_RUNNER = (Reason.SIGNAL, Reason.OOM_KILLED, Reason.EVICTED, Reason.LOST, Reason.SYSTEM_ERROR)


@dataclass(frozen=True)
class RunnerSettings:
    preload: Sequence[str]
    grace_seconds: int
    """The longest that a step may go on after SIGTERM, since the pod's own grace period is fixed."""

    def to_text(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_text(cls, text: str) -> RunnerSettings:
        return cls(**json.loads(text))


def may_stay(result: Result) -> bool:
    """Whether a pool's runner goes on after this result. It still leaves if it cannot clean its pod."""
    return result.reason not in _ENDS_RUNNER
