"""Holds the context that `batchline.context()` returns."""

from __future__ import annotations

import os

from batchline.protocol import variables
from batchline.sdk import growing_files
from batchline.sdk.context import Context

_current: Context | None = None


def context() -> Context:
    """Return the running step's `Context`.

    Outside a job, as in a unit test, this returns a working stand-in with temporary folders.
    """
    global _current
    if _current is None:
        _current = Context(os.environ, None) if variables.INSTANCE in os.environ else _new_stand_in()
    return _current


def install(job: Context | None) -> Context | None:
    """Make `job` the context that `context()` returns. Returns the previous one."""
    global _current
    previous, _current = _current, job
    growing_files.send_events_to(job._internals.progress.files if job and job._internals else None)
    return previous


def _new_stand_in() -> Context:
    from batchline.sdk.testing.stand_ins import StandInAttempt  # A real step never comes here.

    attempt = StandInAttempt()
    return attempt.context(attempt.first_store())
