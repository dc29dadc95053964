"""Decides a step's result from what the supervisor saw."""

from __future__ import annotations

import signal
from collections.abc import Sequence
from dataclasses import dataclass, replace

from batchline.flow.results import Phase, Reason, Result, ended_with, failed, stopped

MEMORY_CURE = "Raise resources.limits.memory, or use less."


@dataclass
class StepFacts:
    told: Result | None = None
    """What the function did, as its process told it."""
    exit_code: int | None = None
    interruption: Result | None = None
    """Why the supervisor ended the application, or why it could not go on. This overrides all else."""
    lost_work: str | None = None
    """Work that the application began and that was not done, which spoils the result that it chose."""
    memory_kills: int = 0
    request: Result | None = None
    """Why the application was asked to stop, as the result that it gets if it noticed."""
    read_flag: bool = False
    signalled: bool = False
    killed: bool = False


def decide_result(seen: StepFacts, success_codes: Sequence[int]) -> Result:
    items = seen.told.items if seen.told else None
    if seen.interruption:
        return replace(seen.interruption, items=items)
    own = _own_result(seen, success_codes)
    if seen.lost_work and (own.returned or own.phase is Phase.STOPPED):
        own = failed(Reason.EXCEPTION, seen.lost_work)
    if seen.request and (seen.read_flag or seen.signalled or seen.killed):
        return replace(_after_request(seen, seen.request, own), items=items)
    if own.phase is Phase.STOPPED:
        return failed(Reason.EXCEPTION, "The function raised batchline.Stopped, but no stop was requested.")
    return replace(own, items=items)


def _after_request(seen: StepFacts, request: Result, own: Result) -> Result:
    if seen.killed:
        killed = stopped(Reason.KILLED, request.message) if request.reason is Reason.REQUESTED else request
        return killed.noting("The step was killed.")
    orderly = seen.told is not None and (own.returned or own.phase is Phase.STOPPED)
    if seen.told and not orderly:
        return request.noting(f"The step then failed: {own.message}")
    return replace(request, resumable=request.reason is Reason.EVICTED and orderly and seen.read_flag)


def _own_result(seen: StepFacts, success_codes: Sequence[int]) -> Result:
    # A process that dies after its function has returned may not have flushed its files.
    told = None if seen.exit_code and seen.told and seen.told.returned else seen.told
    if seen.memory_kills:
        return _after_memory_kill(told)
    if told:
        return told
    if seen.exit_code is None:
        return failed(Reason.LOST, "The step's process was not seen to end.")
    if seen.exit_code < 0:
        return failed(Reason.SIGNAL, f"The step was killed by {signal_name(-seen.exit_code)}.")
    return ended_with(seen.exit_code, success_codes)


def _after_memory_kill(told: Result | None) -> Result:
    # Only a function that returned can have handled it. A shell exits 0 after `hog | cat`.
    if told and told.returned:
        return told.noting("One of the step's processes was killed for memory.")
    result = failed(Reason.OOM_KILLED, f"The step, or a child of it, was killed for memory. {MEMORY_CURE}")
    return result.noting(told.message) if told else result


def signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"
