"""Calls the application as an attempt of `assert_resumable`, and describes how that ended."""

from __future__ import annotations

import json
import pickle
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from batchline.sdk import calling
from batchline.sdk.context import check_no_loop_was_dropped, internals_of
from batchline.sdk.testing.application import Application
from batchline.sdk.testing.crashing_store import CrashingStore
from batchline.sdk.testing.stand_ins import StandIn, running


@dataclass
class Ending:
    """How an attempt ended: by a crash, by an error, or with values."""

    store: CrashingStore
    """The store for the next attempt."""
    commits: int
    has_crashed: bool = False
    error: str = ""
    """The traceback, if the application raised."""
    values: dict[str, Any] = field(default_factory=dict)
    """What it returned and set, under the names of `Outcome`'s fields."""


def run_to_the_end(application: Application, args: Sequence[str], job: StandIn) -> dict[str, Any]:
    """Run the application under the context, and return an Ending's values. Raises what it raises."""
    with running(job):
        returned = _call(application.load(job), args)
        check_no_loop_was_dropped(job)
    return {
        "returned": _copied(returned),
        "exit_status": job.exit_status,
        "outputs": dict(job.outputs),
        "result": json.loads(internals_of(job, "result").progress.result.text() or "null"),
    }


def _call(function: Any, args: Sequence[str]) -> object:
    sys.argv[1:] = args
    try:
        return calling.call(
            function, calling.arguments_for(function, list(args), "args", "argv", "arguments")
        )
    except SystemExit as exiting:
        if not isinstance(exiting.code, int | None):
            raise
        return exiting.code


def _copied(value: object) -> object:
    """A copy that can leave the attempt's process, or else the value's text."""
    try:
        return pickle.loads(pickle.dumps(value))
    except Exception:
        return repr(value)
