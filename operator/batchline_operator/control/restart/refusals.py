"""When a restart is refused."""

from batchline.flow.results import Phase

RESTARTABLE = (Phase.STOPPED, Phase.FAILED)


class RefusedError(Exception):
    """The message completes the sentence "It cannot be restarted:"."""
