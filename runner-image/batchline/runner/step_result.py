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
    function_result: Result | None = None
    """What the function did, as its process told it."""
    exit_code: int | None = None
    interruption: Result | None = None
    """Why the supervisor ended the application, or why it could not go on. This overrides all else."""
    lost_work: str | None = None
    """Work that the application began and that was not done, which spoils the result that it chose."""
    memory_kills: int = 0
    stop_result: Result | None = None
    """Why the application was asked to stop, as the result that it gets if it noticed."""
    read_flag: bool = False
    signalled: bool = False
    killed: bool = False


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
        killed = (
            stopped(Reason.KILLED, stop_result.message)
            if stop_result.reason is Reason.REQUESTED
            else stop_result
        )
        return killed.noting("The step was killed.")
    ended_cleanly = facts.function_result is not None and (own.returned or own.phase is Phase.STOPPED)
    if facts.function_result and not ended_cleanly:
        return stop_result.noting(f"The step then failed: {own.message}")
    return eviction.mark_resumable(stop_result, stopped_cleanly=ended_cleanly and facts.read_flag)


def _own_result(facts: StepFacts, success_codes: Sequence[int]) -> Result:
    # A process that dies after its function has returned may not have flushed its files.
    function_result = (
        None
        if facts.exit_code and facts.function_result and facts.function_result.returned
        else facts.function_result
    )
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
