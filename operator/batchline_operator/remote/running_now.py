"""Starts a schedule's run on demand, once for each time that a user has seen what will run and agreed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from batchline.flow.results import UNSETTLED, Phase
from batchline_operator.api.calendar import CalendarError
from batchline_operator.api.kinds import RUN_KINDS
from batchline_operator.api.schedule import ScheduleSpec
from batchline_operator.api.times import DATE, TIME, describe_bad_date, parse_date
from batchline_operator.api.validation import parse
from batchline_operator.control import names
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.resource import Run, Schedule, canonical, digest
from batchline_operator.control.schedule import dates
from batchline_operator.remote import submitting
from batchline_operator.remote.lookup import run_of
from batchline_operator.remote.schedules import find_schedule, runs_of, timetable_of
from batchline_operator.remote.session import Session, UserError, collection_of

MOVED_ON = (
    "Nothing was started, since the schedule or its runs have changed since you were asked. Look again."
)
NAMES_SHOWN = 3


@dataclass(frozen=True)
class Proposal:
    """What would run."""

    schedule: Schedule
    template: Manifest
    day: date
    parameters: dict[str, str]
    """Those that the user may change."""
    warnings: list[str]
    basis: str
    """A hash of all that the user's consent rests on."""


async def propose(session: Session, name: str, day_text: str) -> Proposal:
    """The run for the date, or by default for the date of a run that starts now. Raises UserError."""
    if day_text and parse_date(day_text) is None:
        raise UserError(f"{DATE}: {describe_bad_date(day_text)}.")
    schedule, spec = await find_schedule(session, name)
    template = await submitting.template_from_schedule(session, name, {DATE: day_text} if day_text else {})
    declared = parse(RUN_KINDS[template["kind"]].spec, template["spec"], "spec").declared_parameters()
    day, runs = date.fromisoformat(declared[DATE]), await runs_of(session, schedule)
    warnings, last = list(_warnings(schedule, runs, day)), schedule.status.last_run
    if await _fires_later_for(session, schedule, spec, day):
        warnings.append(f"The schedule has yet to fire for {day}, and will run that date again then.")
    of_date = sorted(run.uid for run in runs if run.scheduled_date == day)
    # With the last run's end in it, the basis never comes back, even once the new run has been pruned.
    facts = [schedule.uid, schedule.generation, str(day), warnings, of_date, last and last.to_json()]
    parameters = {key: value for key, value in declared.items() if key not in (DATE, TIME)}
    return Proposal(schedule, template, day, parameters, warnings, digest(canonical(facts)))


async def start(
    session: Session, name: str, day_text: str, parameters: Mapping[str, str], basis: str
) -> tuple[Run, bool]:
    """Start the run that was proposed with this basis. Returns it, and whether it was there already.

    Raises UserError if the proposal would now be another.
    """
    proposal, token = await propose(session, name, day_text), canonical([basis, parameters])
    collection = collection_of(proposal.template["kind"])
    if found := await session.client.get(collection, session.namespace, names.submitted_run(name, token)):
        return run_of(found), True
    if proposal.basis != basis:
        raise UserError(MOVED_ON)
    return run_of(await submitting.submit_once(session, proposal.template, parameters, token)), False


async def _fires_later_for(session: Session, schedule: Schedule, spec: ScheduleSpec, day: date) -> bool:
    """Whether the schedule will start a run of its own for the date. Under InOrder, one run is enough."""
    following = schedule.status.next_time
    if following is None or spec.suspend or spec.overlap == "InOrder" or not spec.has_one_run_a_day:
        return False
    with suppress(CalendarError):
        time = (await timetable_of(session, schedule, spec)).time_for(day)
        return time is not None and time >= following
    return False


def _warnings(schedule: Schedule, runs: Sequence[Run], day: date) -> Iterator[str]:
    """Yield a sentence for each way in which the run would repeat work, or go out of turn."""
    record = schedule.status.dates
    decisive = dates.deciding_run(record, runs, day) if record else None
    result = dates.result_of(decisive) if decisive else record and record.result(day)
    if result in UNSETTLED and decisive:
        yield (
            f"{day} is {result.value}. A new run does all its work again. To go on from where it ended, "
            f"restart {decisive.name} instead."
        )
    elif result:
        yield f"{day} is already {result.value}. A new run does its work again."
    elif record and record.may_have_run(day):
        yield f"{day} may have run before the record of dates began."
    if active := sorted(run.name for run in runs if dates.result_of(run) is Phase.RUNNING):
        more = " and others" if len(active) > NAMES_SHOWN else ""
        yield f"It does not wait for what is still active: {', '.join(active[:NAMES_SHOWN])}{more}."
    is_in_order = schedule.spec.data.get("overlap") == "InOrder"
    if is_in_order and record and (before := dates.unsettled_date_before(record, day)):
        yield f"The schedule runs its dates in order, but this run does not wait for {before}."
