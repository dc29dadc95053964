"""The approvals that a run keeps, whatever is edited.

A run's status lists each approval that its spec has had, with the steps or jobs behind it. A spec that drops
or changes one, or gives one of those a way around it, runs nothing.
"""

from __future__ import annotations

import hashlib
from functools import lru_cache

from batchline.flow.guards import reached_only_through
from batchline_operator.api.audit import RequiredApproval
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.run_status import RunStatus
from batchline_operator.control.resource import Spec, canonical

MAX_NAMES = 300
"""How many names an approval's `guards` or `delays` may have, with those that edits have removed."""


def why_weakened(status: RunStatus, spec: Spec[FlowSpec]) -> str | None:
    """How a valid spec drops, changes or goes around an approval that the run has had, if it does."""
    if not status.approvals:
        return None
    names, cure = parsed(spec).plan.nodes.keys(), "Undo that edit, or submit a new run"
    required = {each.name: each for each in _of_spec(spec)}
    for before in status.approvals:
        if (now := required.get(before.name)) is None:
            return f"the approval {before.name} has been removed from the spec. {cure}"
        if now.definition != before.definition:
            return f"the approval {before.name}, or a transition that decides on it, has been changed. {cure}"
        freed = ({*before.guards} - {*now.guards}) | ({*before.delays} - {*now.guards, *now.delays})
        for name in sorted(freed & names):
            return f"{name} could now run without the approval {before.name}. {cure}"
    return None


def updated(status: RunStatus, spec: Spec[FlowSpec]) -> list[RequiredApproval]:
    """The run's approvals under a spec that weakens none.

    Removed steps stay listed, so that a second edit cannot put one back before the approval.
    """
    known, names = {each.name: each for each in status.approvals}, parsed(spec).plan.nodes

    def with_removed(now: list[str], before: list[str]) -> list[str]:
        return [*now, *(name for name in before if name not in names)][:MAX_NAMES]

    return [
        now.with_changes(
            guards=with_removed(now.guards, known.get(now.name, now).guards),
            delays=with_removed(now.delays, known.get(now.name, now).delays),
        )
        for now in _of_spec(spec)
    ]


@lru_cache(maxsize=64)
def _of_spec(spec: Spec[FlowSpec]) -> list[RequiredApproval]:
    return [_required(parsed(spec), name) for name in parsed(spec).plan.approvals]


def _required(spec: FlowSpec, name: str) -> RequiredApproval:
    plan, wait = spec.plan, spec.waits[name]
    assert wait.approval
    # Defaults are left out of the hash, so that it stays the same when a release adds a field.
    routes = [
        {key: value for key, value in vars(transition).items() if value}
        for each in plan.with_enclosing_splits(name)
        for transition in plan.nodes[each].transitions
    ]
    guards = reached_only_through(plan, name, approved=True)
    return RequiredApproval(
        name=name,
        definition=long_hash([wait.model_dump(mode="json", exclude_defaults=True), routes]),
        not_submitter=wait.approval.not_submitter,
        guards=sorted(guards),
        delays=sorted(reached_only_through(plan, name, approved=False) - guards),
    )


def long_hash(data: object) -> str:
    """A hash that is too long for anyone to find other data that has it."""
    return hashlib.sha256(canonical(data).encode()).hexdigest()[:32]


def parsed(spec: Spec[FlowSpec]) -> FlowSpec:
    """A spec that is known to be valid."""
    assert isinstance(spec.parsed, FlowSpec)
    return spec.parsed
