"""How a runner is told to stop its step."""

from __future__ import annotations

from enum import Enum

from batchline.protocol.task import AttemptKey


class Stop(str, Enum):
    """The values of the stop annotation, which a runner reads from the file `RunnerPaths.stop_request`."""

    GRACEFUL = "true"
    FORCE = "force"

    def only_for(self, key: AttemptKey) -> str:
        """The annotation's value on a pool's pod, where it must not reach the attempts that follow."""
        return " ".join(map(str, [self.value, *key.to_json()]))
