"""Finds work that a restart would repeat though nobody asked for that: causes 11 to 14 in refusals.py.

Each function returns why the restart is refused, with what to do about it, or None.
"""

from __future__ import annotations

from collections.abc import Collection

from batchline.flow import engine
from batchline.flow.plan import Plan
from batchline.flow.results import SKIPPED, Phase
from batchline_operator.api.job import JobSpec
from batchline_operator.api.run_status import JobStatus, RunStatus
from batchline_operator.api.step_status import EntryStatus, StepStatus
from batchline_operator.control.work_done import has_progress

NAMES_SHOWN = 5


def by_changed_partitions(following: JobStatus, spec: JobSpec) -> str | None:
    """Finds a step with progress whose `partitions` are of another kind, so that its records do not fit."""
    for step in following.steps:
        began, edited = step.partitions, spec.step(step.name)
        fits = began.fits(edited) if began else edited.partitions is None
        if step.again and not fits and has_progress(step):
            how = "in partitions" if began else "without partitions"
            if began and edited.partitions:
                how += " over a list" if began.list_digest else " by a count"
            return (
                f"{step.name} has done work {how}, which would "
                f"be repeated. Undo that edit, or name {step.name} in `from` to run it from its start"
            )
    return None


def by_renaming(last: RunStatus, plan: Plan, named: Collection[str]) -> str | None:
    """Finds a node with progress that an edit removed while adding another, which may be the same renamed.

    `named` has the nodes that the restart's `skip` and `from` cover.
    """
    leaves, reached = plan.nodes.keys() - plan.splits, last.reached
    gone = [n for n in reached if n not in leaves and n not in named and has_progress(reached[n])]
    known = {*reached, *last.unreached, *named, *plan.finally_names, *plan.splits}
    new = [name for name in plan.nodes if name not in known]
    if not (gone and new):
        return None
    return (
        f"the spec no longer has the {plan.noun} {listed(gone)}, which has done work that the new "
        f"{plan.noun} {listed(new)} would repeat if it is the same one renamed. Give it its old name back. "
        f"Or name {gone[0]} in `skip` to drop what it has done, or {new[0]} in `from` to start there"
    )


def by_unrecorded_result(last: RunStatus, plan: Plan, named: Collection[str]) -> str | None:
    """Finds a step that had finished when its pod was lost, and that is not among `named`."""
    for name, step in last.reached.items():
        if isinstance(step, StepStatus) and step.unrecorded and name in plan.nodes and name not in named:
            what = f"a partition of step {name}" if step.partitions else f"step {name}"
            return (
                f"{what} had finished when its pod was lost, so running it would repeat its work. Check that "
                f"work. Then name {name} in `skip` to go on without it, or in `from` to run it from its start"
            )
    return None


def before_from(last: RunStatus, following: RunStatus, plan: Plan, start: str) -> str | None:
    """Finds unfinished nodes that the flow would run before it reached the `from` node, `start`.

    Nodes that run in every execution are taken to end as they last did, except that a gate opens.
    """
    earlier = {name for name in plan.nodes if name not in plan.finally_names and _precedes(name, start, plan)}
    reached = following.reached
    results = {n: r for n, node in last.reached.items() if (r := node.result) and r.phase is Phase.COMPLETED}
    results |= {name: node.result for name, node in reached.items() if node.result}
    for name, node in reached.items():
        if isinstance(node, EntryStatus) and node.restart:  # The restart says what is to become of it.
            results[name] = SKIPPED
        elif node.again:
            results.pop(name, None)
    unfinished: list[str] = []
    while due := [
        name
        for name in engine.evaluate(plan, engine.State(results, fired_stops=last.fired_stops)).due
        if name in earlier
    ]:
        unfinished += due
        results |= dict.fromkeys(due, SKIPPED)
    if not unfinished:
        return None
    return (
        f"{start} comes after {listed(unfinished)}, which has not completed and would run first. "
        f"Name that in `skip` to go on without it, or leave `from` out to resume it"
    )


def _precedes(name: str, other: str, plan: Plan) -> bool:
    return other in plan.finally_names or other in plan.nodes_after(name)


def listed(names: list[str]) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more
