"""Brings a chain's entry up to date with its job, or with what it waits for."""

from __future__ import annotations

from http import HTTPStatus

from batchline.flow import results
from batchline.flow.results import Reason, Result, failed, stopped
from batchline.protocol.report import shorten
from batchline_operator.api.step_status import EntryStatus
from batchline_operator.control import names, waits
from batchline_operator.control.chain import entries
from batchline_operator.control.chain.view import PAST_DEADLINE, ChainView, is_launched
from batchline_operator.control.flow_status import with_result
from batchline_operator.control.job.attempt_states import Waiting
from batchline_operator.control.pods.pending import state_after_refusal


def updated(entry: EntryStatus, view: ChainView) -> EntryStatus:
    """The entry as it is now. One that is not under way stays as it is."""
    if view.is_waiting(entry):
        return waits.updated(entry, view.spec.waits[entry.name], view.wait_context())
    if not view.is_active(entry):
        return entry
    job, halt = view.job_of(entry), _result_without_beginning(entry, view)
    if job and (is_launched(job, entry) or not halt):
        entry = entry.with_changes(job=job.name, uid=job.uid)
        return _naming_the_deadline(entries.updated_from_job(entry, job, view.spec, view.now), view)
    if entry.uid and not job:
        return _after_deletion(entry, view)
    return with_result(entry, halt, view.now) if halt else _after_refusal(entry, view)


def _result_without_beginning(entry: EntryStatus, view: ChainView) -> Result | None:
    """The result of a job that may no longer be created or restarted, after a stop or the deadline."""
    if view.stop_for(entry):
        return stopped(Reason.REQUESTED, "A stop was requested before the job began.")
    if view.overdue and not view.is_finally(entry):
        return view.overdue.noting(entry.message or "The job had not begun.")
    return None


def _naming_the_deadline(entry: EntryStatus, view: ChainView) -> EntryStatus:
    """The entry with a message that says so if the deadline that ended its job was the chain's."""
    limit, ended = view.deadline, entry.completion_time
    if (
        entry.reason is not Reason.TIMEOUT
        or view.is_finally(entry)
        or not (limit and ended and ended >= limit)
    ):
        return entry
    rest = entry.message.replace(results.PAST_DEADLINE.message, "").strip().removesuffix(":")
    return entry.with_changes(message=shorten(f"{PAST_DEADLINE.message} {rest}"))


def _after_deletion(entry: EntryStatus, view: ChainView) -> EntryStatus:
    if entry.uid in view.winding_down:
        return entry
    # The job may have committed work that the chain never heard of.
    lost = failed(Reason.LOST, f"Its BatchJob {entry.job} was deleted before it ended.")
    return with_result(entry.with_changes(has_progress=True), lost, view.now)


def _after_refusal(entry: EntryStatus, view: ChainView) -> EntryStatus:
    """The entry whose job is yet to be created, after the API server's refusal to do so, if any."""
    refusal = view.refusals.get(entry.job or "")
    if refusal is None:
        return entry
    other_name = names.chain_job(view.chain, entry.name, taken=True)
    if refusal.code == HTTPStatus.CONFLICT and entry.job != other_name:
        return entry.with_changes(job=other_name)
    outcome = state_after_refusal(refusal)
    if isinstance(outcome, Waiting):
        return entry.with_changes(reason=Reason.WAITING, message=shorten(outcome.cause))
    return with_result(entry, outcome.result, view.now)
