"""Turns a run into the JSON that its page draws. console-lint/types/run.d.ts types it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from batchline.flow.results import SETTLED
from batchline_operator.api.audit import ApprovalStatus
from batchline_operator.api.flow import FlowSpec
from batchline_operator.console.flow_view import flow_view
from batchline_operator.console.views import summary
from batchline_operator.control.approvals import open_questions
from batchline_operator.control.audit.entries import last_parameters
from batchline_operator.control.audit.values import parameters_of
from batchline_operator.control.audit.wording import printable
from batchline_operator.control.resource import Job, Run
from batchline_operator.remote.causes import Cause, causes_of
from batchline_operator.remote.outline import Outline


def run_page(run_outline: Outline, jobs: Mapping[str, Job]) -> dict[str, Any]:
    """What a run's page shows of its spec and status. `jobs` are a chain's, by entry name."""
    run = run_outline.run
    status = run.status
    return {
        **summary(run, jobs),
        **flow_view(run_outline, jobs),
        "pools": sorted({item.pool for _, item in run_outline.walk() if item.pool}),
        "parameters": parameters_in_use(run),
        "dueTime": status.due_time.isoformat() if status.due_time and status.phase not in SETTLED else None,
        "isLate": status.is_late,
        "causes": list(map(cause_view, causes_of(run, jobs))),
        "questions": [_question(each.name, each.approval, run) for each in open_questions(status)],
        "refused": [each.message for each in status.requests.refused],
        "lastRecord": status.audit[-1].id if status.audit else None,
    }


def parameters_in_use(run: Run) -> dict[str, str] | None:
    """The current execution's parameters, whatever the spec says since. None if nothing has recorded them."""
    status, spec = run.status, run.spec.parsed
    if isinstance(spec, FlowSpec) and status.work_hash in (None, run.spec.work_hash):
        return parameters_of(spec, status)
    return last_parameters(status) if status.audit else None


def cause_view(cause: Cause) -> dict[str, Any]:
    return {**vars(cause), "label": cause.label}


def _question(name: str, approval: ApprovalStatus, run: Run) -> dict[str, Any]:
    def shown(values: Mapping[str, str]) -> dict[str, str]:
        """With escapes for the characters that could hide or reorder what is to be approved."""
        return {printable(key): printable(value) for key, value in values.items()}

    return {
        "name": name,
        "digest": approval.digest,
        "parameters": shown(approval.parameters),
        "outputs": shown(approval.outputs),
        "bypassed": shown(approval.bypassed),
        "isCut": approval.is_cut,
        "excluded": run.status.submitters if approval.not_submitter else [],
    }
