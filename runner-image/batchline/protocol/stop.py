"""How a runner is told to stop its step."""

from enum import Enum


class Stop(str, Enum):
    """The values of the stop annotation, which a runner reads from the file `RunnerPaths.stop_request`."""

    GRACEFUL = "true"
    FORCE = "force"
