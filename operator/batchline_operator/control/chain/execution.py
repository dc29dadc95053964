"""Advances a chain's execution: takes its jobs' stops, records results, routes, and adds the due entries."""

from __future__ import annotations

from collections.abc import Mapping

from batchline.flow.checks import suggestion
from batchline.flow.engine import FlowPosition
from batchline.flow.results import Phase, Reason, Result, failed
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.job import JobSpec
from batchline_operator.api.run_status import ChainStatus
from batchline_operator.api.step_status import EntryStatus
from batchline_operator.api.validation import InvalidError
from batchline_operator.control import flow_status, names
from batchline_operator.control.chain import entries, recording
from batchline_operator.control.chain.view import ChainView
from batchline_operator.control.requests import with_stop
from batchline_operator.control.resource import Spec, canonical, digest
from batchline_operator.control.restart.options import override_values


def advance(view: ChainView, spec: Spec[ChainSpec], *, is_new: bool) -> tuple[ChainView, FlowPosition]:
    """Take an execution as far as its entries' results allow. `is_new` is for its first pass."""
    if is_new:
        view = view.with_status(_with_start(view))
    if not view.status.stop and any(_is_asked_to_stop(entry, view) for entry in view.status.jobs):
        view = view.with_status(with_stop(view.status, spec, view.now, force=False))
    view = view.with_status(view.status.with_reached(recording.updated(e, view) for e in view.status.jobs))
    view, position = _route(view)
    while position.due:  # An entry can end as it starts, such as a wait for a time that has passed.
        view, position = _route(view.with_status(_with_due_entries(view, position)))
    return view, position


def _with_start(view: ChainView) -> ChainStatus:
    """The status with the execution's start, and with the entries that a restart kept refreshed."""
    status = view.status
    parameters = digest(canonical(view.spec.declared_parameters() | override_values(status)))
    status = status.with_changes(start_time=status.start_time or view.now, parameters_hash=parameters)
    return status.with_reached(_refreshed(entry, view) for entry in status.jobs)


def _refreshed(entry: EntryStatus, view: ChainView) -> EntryStatus:
    """A kept entry at a restart: forget a deleted job, and fetch outputs that an edit now uses."""
    job = view.job_of(entry)
    if job is None or entry.name in view.spec.waits:
        return entry.with_changes(job=None, uid=None) if entry.again or not entry.result else entry
    if entry.result and entry.reason is not Reason.SKIPPED:
        return entry.with_changes(outputs=entries.referenced_outputs(entry.name, job.status, view.spec))
    return entry


def _is_asked_to_stop(entry: EntryStatus, view: ChainView) -> bool:
    """Whether the entry's job is active and has a stop request, which stops the chain. Never in `finally`."""
    job = view.job_of(entry) if view.is_active(entry) and not view.is_finally(entry) else None
    if job is None:
        return False
    is_current = job.status.chain_execution == entry.execution and not job.status.chain_refusal
    return is_current and job.status.stop is not None


def _route(view: ChainView) -> tuple[ChainView, FlowPosition]:
    unroutable = [entry.name for entry in view.status.jobs if _is_unroutable(entry, view)]
    status, position = flow_status.apply_routing(
        view.status, view.spec.plan, view.now, view.overdue, unroutable, view.spec.parallelism
    )
    return view.with_status(status), position


def _is_unroutable(entry: EntryStatus, view: ChainView) -> bool:
    """Whether a failure ends its branch whatever `when: FAILED` says, as a step's would."""
    node = view.spec.plan.nodes.get(entry.name)
    if node is None or node.split or entry.phase is not Phase.FAILED:
        return False
    is_late = not entry.handled and flow_status.forbids_catching(entry, node, view.deadline, view.now)
    return entry.unrecorded or is_late


def _with_due_entries(view: ChainView, position: FlowPosition) -> ChainStatus:
    reached = {entry.name: entry for entry in view.status.jobs}
    for name in position.due:
        entry = entries.new_entry(reached.pop(name, None), name, view.status.execution or 1)
        if name in view.spec.waits:
            entry = entry.with_changes(job=None, uid=None)
        elif view.job_of(entry) is None:
            entry = entry.with_changes(job=names.chain_job(view.chain, name, taken=False), uid=None)
        if failure := _failure_before_start(entry, view, view.reference_values(name, position)):
            entry = flow_status.with_result(entry, failure, view.now)
        reached[name] = recording.updated(entry, view)
    return view.status.with_reached(reached.values())


def _failure_before_start(entry: EntryStatus, view: ChainView, values: Mapping[str, str]) -> Result | None:
    """Why a due entry fails without running: a deleted job, a missing output or an invalid spec."""
    is_job = entry.name in view.spec.templates
    if is_job and entry.has_progress and view.job_of(entry) is None:
        cure = f'To run all of it again, restart with {{"from": "{entry.name}"}}.'
        return failed(Reason.LOST, f"Its BatchJob was deleted, with the record of what it had done. {cure}")
    for name in sorted(view.spec.required_outputs(entry.name, override_values(view.status)) - values.keys()):
        return failed(
            Reason.INVALID_SPEC, f"$({name}) has no value: nothing set it{suggestion(name, values)}"
        )
    if not is_job:
        return None
    parsed = Spec(JobSpec, canonical(entries.job_spec(view.chain, view.spec, entry, values))).parsed
    return failed(Reason.INVALID_SPEC, str(parsed)) if isinstance(parsed, InvalidError) else None
