"""Each of a schedule's times starts at most one run.

The schedule records a time, creates its run, and then records the run's UID. The run starts only after that.
So a run that is missing and not on record has done nothing, and one that is on record is never made again.
"""

from __future__ import annotations

from datetime import datetime

from batchline.flow.results import Reason, failed
from batchline_operator.api.flow import FlowSpec
from batchline_operator.control import names
from batchline_operator.control.conditions import with_conditions
from batchline_operator.control.flow_status import S, with_result
from batchline_operator.control.requests import apply_requests
from batchline_operator.control.resource import Resource, Run, Schedule


def awaits_its_schedule(run: Run, schedule: Schedule | None) -> bool:
    """Whether a schedule's run must not start, because the schedule does not have its UID on record."""
    if run.status.phase is not None or not (run.schedule and run.schedule.uid and run.schedule.time):
        return False
    name, uid, time = run.schedule.name, run.schedule.uid, run.schedule.time
    # A copy that someone made of a run keeps its labels and its owner, but is not the schedule's.
    own = (names.scheduled_run(name, uid, time, run.schedule.backfill, taken=each) for each in (False, True))
    if run.name not in own:
        return False
    return schedule is None or all(firing.uid != run.uid for firing in schedule.status.active)


def unrecorded_run_status(run: Resource[FlowSpec, S], schedule: Schedule | None, now: datetime) -> S:
    """The status of a run that awaits its schedule.

    It is unchanged if the schedule may yet record the run. Otherwise the run is a copy of one that has
    already begun, and is Failed.
    """
    if schedule is None or any(each.name == run.name and not each.uid for each in schedule.status.active):
        return run.status
    cause = "Its schedule has started a run for this time already. To run it all the same, restart it."
    # A restart token that was copied with the run is counted as used.
    requests = apply_requests(run, run.spec, now).status.requests
    status = run.status.with_changes(
        instance=run.instance, execution=1, spec_hash=run.spec.hash, requests=requests
    )
    now = now.replace(microsecond=0)
    return with_conditions(run, with_result(status, failed(Reason.START_FAILED, cause), now), now)
