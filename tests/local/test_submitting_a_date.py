"""`submit --from SCHEDULE --param scheduledDate=` gives a run the time that a backfill would."""

import asyncio
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from batchline_operator.control.notices.lateness import with_lateness
from batchline_operator.remote import submitting
from batchline_operator.remote.session import resource_of
from tests.support import manifest

WEEKDAYS = {"schedule": "0 1 * * 1-5", "timeZone": "Europe/Berlin", "dueBy": "06:00", "job": {"run": "app"}}
FACTS = {"namespace": "a", "uid": "1", "generation": 1, "resourceVersion": "1"}


def submitted(spec, **parameters):
    """The run's manifest, and what the user was told."""

    async def get(collection, *_):
        schedule = manifest(spec, "night", "BatchSchedule")
        schedule["metadata"] |= FACTS | {"creationTimestamp": "2020-01-01T00:00:00Z"}
        return schedule if collection.plural == "batchschedules" else None

    told = []
    session = SimpleNamespace(client=SimpleNamespace(get=get), namespace="a", notify=told.append)
    template = asyncio.run(submitting.template_from_schedule(session, "night", parameters))
    return submitting._manifest_from_template(template, parameters, None), told


@pytest.mark.parametrize(
    ("spec", "parameters", "time"),
    [
        (WEEKDAYS, {}, "2020-03-03T01:00:00+01:00"),
        (WEEKDAYS | {"dateOffset": -1}, {}, "2020-03-04T01:00:00+01:00"),
        (WEEKDAYS, {"scheduledTime": "2020-03-03T09:00:00+01:00"}, "2020-03-03T09:00:00+01:00"),
    ],
)
def test_the_time_is_the_dates_own_unless_one_is_given(spec, parameters, time):
    run, told = submitted(spec, scheduledDate="2020-03-03", **parameters)
    assert (run["spec"]["parameters"], told) == ({"scheduledDate": "2020-03-03", "scheduledTime": time}, [])


@pytest.mark.parametrize(
    ("spec", "warnings"),
    [(WEEKDAYS, 0), ({"job": {"run": "app"}}, 0), (WEEKDAYS | {"calendar": {"configMap": "absent"}}, 1)],
)
def test_it_is_now_if_the_date_has_no_known_time(spec, warnings):
    before = datetime.now(UTC).replace(microsecond=0)
    run, told = submitted(spec, scheduledDate="2020-03-01")  # A Sunday.
    assert datetime.fromisoformat(run["spec"]["parameters"]["scheduledTime"]) >= before
    assert (run["metadata"]["labels"]["batchline.dev/date"], len(told)) == ("2020-03-01", warnings)


@pytest.mark.parametrize(
    ("created", "due"),
    [("2020-03-03T03:00:00Z", datetime(2020, 3, 3, 5, tzinfo=UTC)), ("2020-03-10T03:00:00Z", None)],
)
def test_due_by_is_that_dates_and_does_not_apply_once_it_has_passed(created, due):
    found, _ = submitted(WEEKDAYS, scheduledDate="2020-03-03")
    found["metadata"] |= FACTS | {"creationTimestamp": created}
    run = resource_of(found)
    status = with_lateness(run, run.status, run.created, None, None)
    assert (status.due_time, status.is_late) == (due, False)
