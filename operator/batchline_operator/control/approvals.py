"""`wait.approval`: what is asked, which answers count, and why nothing else gets past it.

1. The question is a digest of the execution, its spec and parameters, and the results before the approval.
2. An answer counts if it names a question that is open, and the admission policy is in force, which checks
   the user's name and right. With `notSubmitter`, those who submitted, backfilled or restarted the run can
   only reject.
3. An answer holds for the spec and parameters that were shown. Under others, the approval is asked again.
4. A spec that weakens an approval runs nothing. required_approvals.py says what that is.

restart/next_execution.py asks again when a restart runs something before an approval, or repeats work after
it. restart/refusals.py refuses to `skip` one.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeVar

from batchline.flow.results import WAIT_FAILURES, Phase, Reason, Result, completed, rejected
from batchline_operator.api import requesters
from batchline_operator.api.audit import ApprovalStatus, Requester
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.requesters import Statement
from batchline_operator.api.run_status import RunStatus
from batchline_operator.api.step_status import FlowNodeStatus
from batchline_operator.control import required_approvals
from batchline_operator.control.audit.values import parameters_of, to_show
from batchline_operator.control.flow_status import is_underway
from batchline_operator.control.required_approvals import long_hash, parsed, why_weakened
from batchline_operator.control.resource import Spec
from batchline_operator.control.restart.options import override_values

S = TypeVar("S", bound=RunStatus)

NO_POLICY = (
    "the admission policy that checks an approver's name is not in force. "
    "Install the chart with admissionPolicy=true"
)


class Question(NamedTuple):
    """One asking of an approval."""

    key: str
    """What an answer must name."""
    name: str
    """The step's or entry's name."""
    approval: ApprovalStatus

    @property
    def digest(self) -> str:
        return self.approval.digest


class RefusedAnswerError(Exception):
    """An answer does not count. The message says why."""


def ask(
    spec: Spec[FlowSpec],
    status: RunStatus,
    name: str,
    outputs: Mapping[str, Mapping[str, str]],
    jobs: Mapping[str, RunStatus] | None = None,
) -> ApprovalStatus:
    """The question of the approval `name`.

    `outputs` has those of each step or job that has a result, and `jobs` the statuses of a chain's jobs.
    """
    plan, basis = parsed(spec).plan, _basis(spec, status)
    approval, parameters = parsed(spec).waits[name].approval, parameters_of(parsed(spec), status)
    assert approval
    before = [
        node
        for node in status.reached.values()
        if node.name in plan.nodes.keys() - plan.splits and name in plan.nodes_after(node.name)
    ]
    earlier = {f"{n.name}.{key}": value for n in before for key, value in outputs.get(n.name, {}).items()}
    bypassed = dict(each for node in before for each in _bypassed(node, (jobs or {}).get(node.name)))
    shown = to_show(parameters), to_show(earlier), to_show(bypassed)
    # With the last answer in it, no question is ever asked twice.
    asking = [status.instance, status.execution, name, status.requests.answered]
    return ApprovalStatus(
        digest=long_hash([*asking, basis, earlier, bypassed])[:16],
        parameters=shown[0],
        outputs=shown[1],
        bypassed=shown[2],
        is_cut=shown != (parameters, earlier, bypassed),
        not_submitter=approval.not_submitter,
        basis=basis,
    )


def _bypassed(node: FlowNodeStatus, job: RunStatus | None) -> Iterator[tuple[str, str]]:
    """The step or entry if it was skipped or has failed, and otherwise such steps of its job."""
    if node.again:
        return
    if node.reason is Reason.SKIPPED or node.phase is Phase.FAILED or node.reason in WAIT_FAILURES:
        yield node.name, (node.reason if node.reason is Reason.SKIPPED else Phase.FAILED).value
    elif job and node.result:
        for step in job.reached.values():
            yield from ((f"{node.name}.{name}", how) for name, how in _bypassed(step, None))


def state_of(approval: ApprovalStatus) -> Result | str:
    """The result of an approval or, while it has no answer, a message."""
    if approval.by is None:
        return "It waits for approval."
    if approval.approved:
        return completed("APPROVED")
    return rejected(f"{approval.by.name} rejected it. {approval.by.reason}".strip())


def open_questions(status: RunStatus) -> list[Question]:
    """The approvals that wait for an answer."""
    if status.stop or status.result or not status.approvals:
        return []
    instance, execution = status.instance or "", status.execution
    return [
        Question(requesters.question(instance, execution, node.name, asked.digest), node.name, asked)
        for node in status.reached.values()
        if (asked := node.approval) and not (asked.by or node.result)
    ]


def with_answer(status: S, text: str, *, has_policy: bool) -> S:
    """The status with the answer in this annotation recorded. Raises RefusedAnswerError."""
    stated, questions = Statement.parse(text), {each.key: each for each in open_questions(status)}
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
    node, approved = status.reached[questions[question].name], verb == requesters.APPROVE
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
    """Apply rules 3 and 4 to an execution of a valid spec. Returns the status, and why it must not run.

    Besides a restart, an edit reaches an execution that is queued to begin, or has lost its copy of the spec.
    """
    plan = parsed(spec).plan
    if not (status.approvals or plan.approvals):
        return status, None
    if cause := why_weakened(status, spec):
        return status, f"It cannot run, since {cause}."
    basis, reached = _basis(spec, status), status.reached
    void = [name for name in plan.approvals if name in reached and _is_void(reached[name], basis)]
    reached |= {name: status.blank(name) for name in void}
    # A stop that has fired was for the old answer. Passing it could take a rejection on to the next step.
    rerouted = {each for name in void for each in plan.with_enclosing_splits(name)}
    status = status.with_reached(reached.values()).with_changes(
        approvals=required_approvals.updated(status, spec),
        fired_stops=[name for name in status.fired_stops if name not in rerouted],
    )
    underway = {name for name, node in reached.items() if is_underway(node)}
    for each in status.approvals:
        has_ended = each.name in reached and reached[each.name].result
        for name in () if has_ended else sorted(underway & {*each.guards, *each.delays}):
            return status, (
                f"An edit has reached it while {name} was under way, and the approval {each.name} has not "
                "been given for the edited spec. Restart it, and it asks."
            )
    return status, None


def _is_void(node: FlowNodeStatus, basis: str) -> bool:
    """Whether an approval's status is for another spec or parameters, or for a step that had its name."""
    if node.approval:
        return node.approval.basis != basis
    return node.result is not None and node.reason is not Reason.START_LIMIT


def excludes_submitters(spec: Spec[FlowSpec]) -> bool:
    """Whether the spec has an approval with `notSubmitter`."""
    return isinstance(spec.parsed, FlowSpec) and spec.parsed.excludes_submitters


def _basis(spec: Spec[FlowSpec], status: RunStatus) -> str:
    return long_hash([spec.text, override_values(status)])
