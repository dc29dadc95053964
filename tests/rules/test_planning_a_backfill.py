"""What `batchline backfill` lists, and which dates `batchline submit --from` takes."""

import asyncio

import pytest

from batchline.flow.results import Phase
from batchline_operator.api.backfill import BackfillRequest
from batchline_operator.api.schedule import ActiveRun
from batchline_operator.control import owned_objects
from batchline_operator.control.schedule import dates
from batchline_operator.control.schedule.backfills import Action
from batchline_operator.remote import submitting
from batchline_operator.remote.backfilling import planned_dates
from batchline_operator.remote.session import UserError
from tests.support.schedules import Nights, march


@pytest.mark.parametrize(
    ("again", "actions"),
    [
        ("", ["NEEDS_AGAIN", "AWAIT", "AWAIT", "RUN", "AWAIT", None, None, "RUN", "NOT_DUE"]),
        ("again", ["RUN", "AWAIT", "RUN", "RUN", "AWAIT", None, None, "RUN", "NOT_DUE"]),
    ],
)
def test_the_list_is_what_the_operator_then_does(again, actions):
    nights = Nights("2027-03-08T12:00", calendar={})
    nights.submit(march(3)).turn().runs.clear()
    nights.submit(march(1)).turn().finish().submit(march(2)).turn().finish(Phase.FAILED)
    nights.submit(march(5)).turn().started.clear()
    request, runs = BackfillRequest((march(1), march(9)), bool(again)), [*nights.runs.values()]
    names = dates.runs_by_date(nights.status, runs)
    planned = planned_dates(request, nights.status, nights.decision.timetable, names, nights.now)
    assert [each.action and each.action.name for each in planned] == actions
    assert planned[1].cause.startswith(f"it is Failed; restart or abandon {names[march(2)]}")

    nights.backfill(1, 9, again).finish_all().end(nights.runs[names[march(2)]], Phase.ABANDONED).turn()
    nights.finish_all().abandon_date(3).finish_all()
    assert nights.started == [
        each.day
        for each in planned
        if each.action is Action.RUN or (each.day == march(5) and "runs again" in each.cause)
    ]


@pytest.mark.parametrize("text", ["yesterday", "2027-02-29", "20270301", "2027-03-01\n", ""])
def test_a_submitted_date_must_be_a_date(text):
    schedule = (nights := Nights()).schedule
    run = ActiveRun(time=nights.now, kind="BatchJob", name="s")
    template = owned_objects.scheduled_run(schedule, schedule.spec.parsed, run, fired=False)
    with pytest.raises(UserError, match=r"scheduledDate: .* is not a date"):
        asyncio.run(submitting.submit(None, template, {"scheduledDate": text}, None, []))
