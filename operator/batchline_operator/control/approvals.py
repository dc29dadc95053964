"""`wait.approval`: what is asked, which answers count, and why nothing else gets past it.

1. The question is a digest of the execution, its spec and parameters, and the outputs before the approval.
2. An answer counts if it names a question that is open, and the admission policy is in force, which checks
   the user's name and right. With `notSubmitter`, those who submitted, backfilled or restarted the run can
   only reject.
3. An answer holds for the spec and parameters that were shown. Under others, the approval is asked again.
4. An instance keeps the approvals that it began with. A spec that drops or changes one, or gives a way around
   it, runs nothing.

restart/next_execution.py asks again when a restart goes back before an approval, and `skip` is refused.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TypeVar

from batchline.flow.plan import Plan
from batchline.flow.results import Result, completed, rejected
from batchline_operator.api import requesters
from batchline_operator.api.audit import ApprovalStatus, Requester, RequiredApproval
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.requesters import Statement
from batchline_operator.api.status import FlowNodeStatus, RunStatus
from batchline_operator.control.audit.values import parameters_of, to_show
from batchline_operator.control.resource import Spec, canonical
from batchline_operator.control.restart.options import override_values

S = TypeVar("S", bound=RunStatus)

NO_POLICY = (
    "the admission policy that checks an approver's name is not in force. "
    "Install the chart with admissionPolicy=true"
)


class RefusedAnswerError(Exception):
    """An answer does not count. The message says why."""


def ask(
    spec: Spec[FlowSpec], status: RunStatus, name: str, outputs: Mapping[str, Mapping[str, str]]
) -> ApprovalStatus:
    """The question of the approval `name`. `outputs` has those of each step or job that has a result."""
    parsed, basis = _parsed(spec), _basis(spec, status)
    approval, parameters = parsed.waits[name].approval, parameters_of(parsed, status)
    assert approval
    earlier = {
        f"{node}.{key}": value
        for node, values in outputs.items()
        if values and node in parsed.plan.nodes and name in parsed.plan.nodes_after(node)
        for key, value in values.items()
    }
    shown = to_show(parameters), to_show(earlier)
    return ApprovalStatus(
        digest=_hash([status.instance, status.execution, name, basis, earlier])[:16],
        parameters=shown[0],
        outputs=shown[1],
        is_cut=shown != (parameters, earlier),
        not_submitter=approval.not_submitter,
        basis=basis,
    )


def state_of(approval: ApprovalStatus) -> Result | str:
    """The result of an approval or, while it has no answer, a message."""
    if approval.by is None:
        return "It waits for approval."
    if approval.approved:
        return completed("APPROVED")
    return rejected(f"{approval.by.name} rejected it. {approval.by.reason}".strip())


def open_questions(status: RunStatus) -> dict[str, FlowNodeStatus]:
    """The steps or entries that wait for an answer, by their questions."""
    return {
        requesters.question(status.instance or "", status.execution, node.name, node.approval.digest): node
        for node in status.reached.values()
        if node.approval and not (node.approval.by or node.result or status.stop or status.result)
    }


def with_answer(status: S, text: str, *, has_policy: bool) -> S:
    """The status with the answer in this annotation recorded. Raises RefusedAnswerError."""
    stated, questions = Statement.parse(text), open_questions(status)
    verb, _, question = stated.subject.partition(" ")
    if verb not in (requesters.APPROVE, requesters.REJECT) or not stated.user:
        raise RefusedAnswerError("it is not an answer. Use `batchline approve` or `batchline reject`")
    if not questions:
        raise RefusedAnswerError(
            "nothing is waiting for approval, and an answer cannot come before its question"
        )
    if question not in questions:
        raise RefusedAnswerError("it answers something other than what is now waiting for approval")
    if not has_policy:
        raise RefusedAnswerError(NO_POLICY)
    node, approved = questions[question], verb == requesters.APPROVE
    assert node.approval
    if approved and node.approval.not_submitter and stated.user in status.submitters:
        raise RefusedAnswerError(
            f"{stated.user} has submitted or restarted this run, so another must approve it"
        )
    answered = node.approval.with_changes(
        approved=approved, by=Requester(user=stated.user, reason=stated.reason)
    )
    return status.with_reached((status.reached | {node.name: node.with_changes(approval=answered)}).values())


def under_spec(status: S, spec: Spec[FlowSpec]) -> tuple[S, str | None]:
    """Apply rules 3 and 4 to an execution of a valid spec. Returns the status, and why it must not run."""
    if not (status.approvals or _parsed(spec).plan.approvals):
        return status, None
    if cause := why_weakened(status, spec):
        return status, f"It cannot run, since {cause}."
    basis = _basis(spec, status)
    return status.with_changes(approvals=_required(spec)).with_reached(
        status.blank(node.name) if node.approval and node.approval.basis != basis else node
        for node in status.reached.values()
    ), None


def why_weakened(status: RunStatus, spec: Spec[FlowSpec]) -> str | None:
    """How a valid spec drops, changes or goes around an approval that the instance has had, if it does."""
    plan, cure = _parsed(spec).plan, "Undo that edit, or submit a new run"
    now = {each.name: each for each in _required(spec)} if status.approvals else {}
    for before in status.approvals:
        if before.name not in now:
            return f"the approval {before.name} has been removed from the spec. {cure}"
        if now[before.name].definition != before.definition:
            return f"the approval {before.name} has been changed. {cure}"
        for name in sorted((plan.nodes.keys() & before.guards) - {*now[before.name].guards}):
            return f"{name} could now run without the approval {before.name}. {cure}"
    return None


def excludes_submitters(spec: Spec[FlowSpec]) -> bool:
    """Whether the spec has an approval with `notSubmitter`."""
    parsed = spec.parsed
    waits = parsed.waits.values() if isinstance(parsed, FlowSpec) else ()
    return any(wait.approval and wait.approval.not_submitter for wait in waits)


@lru_cache(maxsize=64)
def _required(spec: Spec[FlowSpec]) -> list[RequiredApproval]:
    parsed = _parsed(spec)
    plan = parsed.plan
    return [
        RequiredApproval(
            name=name,
            definition=_hash([parsed.waits[name].to_json(), *_routes_of(plan, name)])[:32],
            guards=sorted(plan.reached_only_through(name)),
        )
        for name in plan.approvals
    ]


def _routes_of(plan: Plan, name: str) -> Iterator[object]:
    """The transitions of an approval, and of the splits around it, which could take a rejection."""
    for each in plan.with_enclosing_splits(name):
        yield from (vars(transition) for transition in plan.nodes[each].transitions)


def _basis(spec: Spec[FlowSpec], status: RunStatus) -> str:
    return _hash([spec.text, override_values(status)])[:32]


def _hash(data: object) -> str:
    return hashlib.sha256(canonical(data).encode()).hexdigest()


def _parsed(spec: Spec[FlowSpec]) -> FlowSpec:
    assert isinstance(spec.parsed, FlowSpec)
    return spec.parsed
