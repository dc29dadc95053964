"""Decides a step's result from what the supervisor saw."""

from __future__ import annotations

import signal
from collections.abc import Sequence
from dataclasses import dataclass, replace

from batchline.flow.results import Phase, Reason, Result, ended_with, failed, stopped
from batchline.runner import eviction

MEMORY_CURE = "Raise resources.limits.memory, or use less."


@dataclass
class StepFacts:
    """What the supervisor has seen of a step."""

    function_result: Result | None = None
    """The function's result, as its process sent it. None for a `command`."""
    exit_code: int | None = None
    interruption: Result | None = None
    """The result if the supervisor ended the step, or the step could not go on. It overrides all else."""
    lost_work: str | None = None
    """A message about work that the application began and did not finish, which makes the step fail."""
    memory_kills: int = 0
    stop_result: Result | None = None
    """The result that the step gets if it noticed a stop or an eviction."""
    read_flag: bool = False
    """Whether the application read the stop flag after it was set."""
    signalled: bool = False
    """Whether the step was sent SIGTERM to stop it."""
    killed: bool = False
    """Whether the step was killed because it did not stop in time, or the stop was forced."""


def decide_result(facts: StepFacts, success_codes: Sequence[int]) -> Result:
    items = facts.function_result.items if facts.function_result else None
    if facts.interruption:
        return replace(facts.interruption, items=items)
    own = _own_result(facts, success_codes)
    if facts.lost_work and (own.returned or own.phase is Phase.STOPPED):
        own = failed(Reason.EXCEPTION, facts.lost_work)
    if facts.stop_result and (facts.read_flag or facts.signalled or facts.killed):
        return replace(_result_after_stop(facts, facts.stop_result, own), items=items)
    if own.phase is Phase.STOPPED:
        return failed(Reason.EXCEPTION, "The function raised batchline.Stopped, but no stop was requested.")
    return replace(own, items=items)


def _result_after_stop(facts: StepFacts, stop_result: Result, own: Result) -> Result:
    if facts.killed:
        requested = stop_result.reason is Reason.REQUESTED
        killed = stopped(Reason.KILLED, stop_result.message) if requested else stop_result
        return killed.noting("The step was killed.")
    ended_cleanly = facts.function_result is not None and (own.returned or own.phase is Phase.STOPPED)
    if facts.function_result and not ended_cleanly:
        return stop_result.noting(f"The step then failed: {own.message}")
    return eviction.mark_resumable(stop_result, stopped_cleanly=ended_cleanly and facts.read_flag)


def _own_result(facts: StepFacts, success_codes: Sequence[int]) -> Result:
    function_result = facts.function_result
    if facts.exit_code and function_result and function_result.returned:
        function_result = None  # A process that dies after the return may not have flushed its files.
    if facts.memory_kills:
        return _after_memory_kill(function_result)
    if function_result:
        return function_result
    if facts.exit_code is None:
        return failed(Reason.LOST, "The step's process was not seen to end.")
    if facts.exit_code < 0:
        return failed(Reason.SIGNAL, f"The step was killed by {signal_name(-facts.exit_code)}.")
    return ended_with(facts.exit_code, success_codes)


def _after_memory_kill(function_result: Result | None) -> Result:
    # Only a function that returned can have handled it. A shell exits 0 after `hog | cat`.
    if function_result and function_result.returned:
        return function_result.noting("One of the step's processes was killed for memory.")
    result = failed(Reason.OOM_KILLED, f"The step, or a child of it, was killed for memory. {MEMORY_CURE}")
    return result.noting(function_result.message) if function_result else result


def signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"
