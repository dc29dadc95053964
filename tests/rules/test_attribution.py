"""Whom a request is credited to, and the names that the commands write."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from batchline_operator.api.annotation_keys import (
    ANSWER,
    BACKFILL,
    INSTANCE,
    RESTART,
    RESTART_WITH,
    STOP,
    SUBMITTED_BY,
    by_key,
)
from batchline_operator.api.audit import Requester
from batchline_operator.api.kinds import SCHEDULE
from batchline_operator.api.requesters import Statement, checked_reason
from batchline_operator.api.schedule import ActiveRun
from batchline_operator.control.audit import attribution
from batchline_operator.kube.admission_policy import REFUSAL, AdmissionPolicy
from batchline_operator.kube.client import ApiError
from batchline_operator.remote import identity
from batchline_operator.remote.session import Session
from tests.support import ROOT
from tests.support.decisions import START, begun, new_job

ANA, UNKNOWN = Requester(user="ana", reason="why"), Requester(manager="tool")
CLAIMED = Requester(claimed_user="ana", manager="tool", reason="why")
SKIP = {RESTART: "one", RESTART_WITH: '{"skip": ["a"]}'}
NIGHTLY = new_job({"job": {"run": "app"}}, "nightly", "schedule", SCHEDULE)


def session(error=None, notify=print):
    request = AsyncMock(return_value={"status": {"userInfo": {"username": "ana"}}}, side_effect=error)
    return Session(SimpleNamespace(request=request), None, "", "default", "", notify, "why")


def annotated(resource, changes):
    annotations = {key: text for key, text in {**resource.annotations, **changes}.items() if text is not None}
    return replace(resource, annotations=annotations, managers=dict.fromkeys([*annotations, "spec"], "tool"))


def asked_by_ana(resource, changes):
    return annotated(resource, asyncio.run(identity.with_name(session(), resource, changes)))


@pytest.mark.parametrize(
    ("make", "changes"),
    [
        (new_job, {STOP: "true"}),
        (begun, SKIP),
        (begun, {RESTART: "two\nlines", RESTART_WITH: None}),
        (lambda: NIGHTLY, {BACKFILL: "2027-03-01 #1"}),
    ],
)
def test_a_name_counts_with_the_policy_and_is_a_claim_without(make, changes):
    resource, key = asked_by_ana(make(), changes), next(iter(changes))
    assert [attribution.of_request(resource, key, has_policy=each) for each in (True, False)] == [
        ANA,
        CLAIMED,
    ]


def test_a_stop_keeps_its_name_if_the_run_begins_meanwhile():
    job = asked_by_ana(new_job(), {STOP: "true"}).with_status(begun().status)
    assert attribution.of_request(job, STOP, has_policy=True) == ANA


@pytest.mark.parametrize(
    "later",
    [
        lambda job: annotated(job, {RESTART: "two"}),
        lambda job: annotated(job, {RESTART_WITH: '{"skip": ["b"]}'}),
        lambda job: annotated(job, {RESTART_WITH: None}),
        lambda job: annotated(job, {by_key(RESTART): None}),
        lambda job: annotated(job, {by_key(RESTART): "ana"}),
        lambda job: job.with_status(job.status.with_changes(execution=2)),
        lambda job: replace(job, uid="a-copy"),
    ],
)
def test_a_name_never_passes_to_another_request(later):
    assert attribution.of_request(later(asked_by_ana(begun(), SKIP)), RESTART, has_policy=True) == UNKNOWN


@pytest.mark.parametrize(
    ("annotations", "by"),
    [
        ({}, UNKNOWN),
        ({SUBMITTED_BY: ""}, UNKNOWN),
        ({SUBMITTED_BY: "ana"}, Requester(user="ana")),
        ({SUBMITTED_BY: "ana\nwhy\n"}, ANA),
        ({SUBMITTED_BY: "ana\nwhy", INSTANCE: "renamed-0123abcd"}, ANA),
        ({SUBMITTED_BY: "ana\nwhy", INSTANCE: "job-0123abcd"}, CLAIMED),
    ],
)
def test_who_submitted_a_run(annotations, by):
    assert attribution.of_submit(annotated(new_job(), annotations), None, has_policy=True) == by


@pytest.mark.parametrize(
    ("uid", "backfiller", "by"),
    [
        ("run", None, Requester(through="schedule/nightly")),
        ("run", ANA, ANA.with_changes(through="schedule/nightly")),
        ("a-lookalike", ANA, UNKNOWN),
    ],
)
def test_only_the_run_that_a_schedule_started_is_credited_to_it(uid, backfiller, by):
    active = ActiveRun(time=START, kind="BatchJob", name="job", uid="run", by=backfiller)
    schedule = NIGHTLY.with_status(NIGHTLY.status.with_changes(active=[active]))
    assert attribution.of_submit(annotated(new_job(uid=uid), {}), schedule, has_policy=True) == by


def test_a_submit_takes_no_name_or_answer_from_its_file():
    saved = {SUBMITTED_BY: "ben", ANSWER: "ben", by_key(STOP): "ben", "team": "payroll"}
    written = asyncio.run(identity.with_submitter(session(), saved))
    assert written == {"team": "payroll", SUBMITTED_BY: "ana\nwhy\n"}


def test_a_cluster_that_tells_no_names_still_takes_requests():
    warnings = []
    nameless = session(ApiError(403, "no"), warnings.append)
    changes = asyncio.run(identity.with_name(nameless, begun(), {STOP: "true"}))
    assert changes == {STOP: "true", by_key(STOP): None}
    assert asyncio.run(identity.with_submitter(nameless, {SUBMITTED_BY: "ben"})) == {}
    assert ["no name or reason is recorded" in each for each in warnings] == [True, True]


@pytest.mark.parametrize(("text", "kept"), [("a\nb", "a b"), ("é" * 250, "é" * 250), ("=1, <b>", "=1, <b>")])
def test_a_reason_is_kept_whole_on_one_line(text, kept):
    stated = Statement("ana", checked_reason(text), "subject")
    assert Statement.parse(str(stated)) == ("ana", kept, "subject")


@pytest.mark.parametrize("text", ["x" * 501, "é" * 251, "x" * 100_000], ids=len)
def test_a_reason_that_is_too_long_is_refused(text):
    with pytest.raises(ValueError, match="keeps at most 500"):
        checked_reason(text)


def is_in_force(error):
    return asyncio.run(AdmissionPolicy(session(error).client).is_in_force("default"))


def test_only_the_policys_own_refusal_shows_that_it_is_in_force():
    assert REFUSAL in (ROOT / "charts/batchline/templates/admission-policy.yaml").read_text()
    assert is_in_force(ApiError(403, f"denied request: {REFUSAL}, operator"))
    others = [None, ApiError(403, "it needs a team label"), ApiError(500, "failed calling webhook")]
    assert not any(map(is_in_force, others))


@pytest.mark.parametrize("code", [401, 429, 503])
def test_an_outage_is_not_taken_for_a_missing_policy(code):
    with pytest.raises(ApiError):
        is_in_force(ApiError(code, "later"))
