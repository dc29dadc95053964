"""The SDK's exceptions, and the advice that many of their messages end with."""

START_AGAIN = 'To run the step from its start, restart with {"from": "STEP"}. Rows in a database stay.'


class Stopped(BaseException):
    """Raised when the step must end now: it was asked to stop, or it can no longer commit.

    Let it propagate. Like KeyboardInterrupt it is not an Exception, so that a handler for bad data does not
    swallow it.
    """


class DataError(ValueError):
    """Raised when an input or output is invalid, or has changed since the checkpoint.

    The message says where the fault is, and what to do.
    """


class VanishingOutputError(DataError):
    """Raised when a step ends with an output file in storage that is deleted with the pod."""
