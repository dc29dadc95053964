"""The waits that run nothing, `until`, `schedule` and `approval`, for steps and a chain's entries alike.

A wait is Running, with the reason Awaiting. It completes when what it waits for has come. Otherwise a stop,
the run's deadline or its own timeoutSeconds ends it, in that order. job/polls.py has the wait for a file.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from batchline.flow.checks import suggestion
from batchline.flow.expansion import expand
from batchline.flow.results import Phase, Reason, Result, completed, failed, stopped, timed_out
from batchline.protocol.report import shorten
from batchline_operator.api.audit import ApprovalStatus
from batchline_operator.api.status import PhaseStatus
from batchline_operator.api.step_status import FlowNodeStatus
from batchline_operator.api.times import TIME, describe_bad_date, next_time_of_day, parse_date
from batchline_operator.api.waits import Wait
from batchline_operator.control import approvals
from batchline_operator.control.flow_status import with_result

N = TypeVar("N", bound=FlowNodeStatus)


class AwaitedDate(NamedTuple):
    """The run that a wait for a schedule waits for."""

    schedule: str
    date: date
    is_explicit: bool
    """Whether the wait has a `date`, rather than taking its own run's."""


DateLookup = Callable[[AwaitedDate], Result | str]
"""Gives the result of a wait for a schedule or, if the wait goes on, a sentence on why. It may be empty."""


def no_schedules(awaited: AwaitedDate) -> Result | str:
    """The lookup where there are no schedules."""
    return "There is no such BatchSchedule."


@dataclass(frozen=True)
class WaitContext:
    """What a wait's status depends on in one pass."""

    now: datetime
    values: Mapping[str, str]
    """The values of its `$(references)`."""
    zone: str
    origin: datetime
    """The moment from which a time of day counts. See `time_origin`."""
    look_up: DateLookup
    is_stopping: bool
    overdue: Result | None
    """The result to give if the run's deadline has passed."""
    ask: Callable[[str], ApprovalStatus]
    """Gives the question of the approval with this name."""


def time_origin(parameters: Mapping[str, str], start: datetime) -> datetime:
    """The moment from which a run's times of day count: its scheduledTime, or else its start."""
    with suppress(ValueError, OverflowError):
        scheduled = datetime.fromisoformat(parameters.get(TIME, ""))
        if scheduled.tzinfo and parse_date(scheduled.date().isoformat()):
            return scheduled.astimezone(UTC)
    return start


def updated(node: N, wait: Wait, context: WaitContext) -> N:
    """The status of a wait that is due or under way."""
    now = context.now
    node = node.with_changes(start_time=node.start_time or now)
    if wait.approval and not node.approval:
        node = node.with_changes(approval=context.ask(node.name))
    state = approvals.state_of(node.approval) if node.approval else _state(wait, context)
    if isinstance(state, str):
        state = (
            end_early(
                state, timeout_time(node, wait.timeout_seconds), now, context.is_stopping, context.overdue
            )
            or state
        )
    if isinstance(state, Result):
        return with_result(node, state, now)
    return node.with_changes(phase=Phase.RUNNING, reason=Reason.AWAITING, message=shorten(state))


def wake_time(node: FlowNodeStatus, wait: Wait, context: WaitContext) -> datetime | None:
    """When a wait that is under way ends by the clock, if it does."""
    times = [timeout_time(node, wait.timeout_seconds), _awaited_time(wait, context) if wait.until else None]
    return min(filter(None, times), default=None)


def timeout_time(status: PhaseStatus, seconds: int | None) -> datetime | None:
    """When a wait or poll runs out of time. Each execution gives it all of its timeoutSeconds."""
    return status.start_time + timedelta(seconds=seconds) if status.start_time and seconds else None


def end_early(
    message: str, timeout: datetime | None, now: datetime, is_stopping: bool, overdue: Result | None
) -> Result | None:
    """The result of a wait or poll that may not go on. `message` is its status, which begins "It waits"."""
    waited = message.replace("It waits", "It was waiting", 1)
    if is_stopping:
        return stopped(Reason.REQUESTED, f"A stop was requested. {waited}")
    if overdue:
        return overdue.noting(waited)
    if timeout and now >= timeout:
        return timed_out(f"Its timeoutSeconds ran out at {timeout:%Y-%m-%dT%H:%M:%SZ}. {waited}")
    return None


def _state(wait: Wait, context: WaitContext) -> Result | str:
    """The wait's result, or else a message on what it waits for."""
    if wait.until:
        time, zone = _awaited_time(wait, context), wait.time_zone or context.zone
        local = time.astimezone(ZoneInfo(zone))
        return completed() if context.now >= time else f"It waits until {local:%Y-%m-%d %H:%M} {zone}."
    assert wait.schedule
    try:
        text = expand(wait.date_text, context.values).strip()
    except KeyError as error:
        name = error.args[0]
        cause = f"nothing set it{suggestion(name, context.values)}"
        return failed(Reason.INVALID_SPEC, f"$({name}) has no value: {cause}")
    if (day := parse_date(text)) is None:
        return failed(Reason.INVALID_SPEC, f"wait.date: {describe_bad_date(text)}.")
    found = context.look_up(AwaitedDate(wait.schedule, day, wait.date is not None))
    if isinstance(found, Result):
        return found
    return f"It waits for the schedule {wait.schedule} to complete {day}. {found}".strip()


def _awaited_time(wait: Wait, context: WaitContext) -> datetime:
    assert wait.until
    return next_time_of_day(wait.until, wait.time_zone or context.zone, context.origin)
