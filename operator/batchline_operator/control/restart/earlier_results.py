"""What the results of earlier executions mean for a restart: where the flow leads, and which are stale.

A result is stale if it stands though a step or job before it has run again, as after a restart with `only`.
Waits do no work, and a step with `rerunIfCompleted` is meant to run alone, so neither makes a result stale.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from batchline.flow import engine
from batchline.flow.plan import Plan
from batchline.flow.results import SKIPPED, Phase, Reason, Result
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.job import JobSpec
from batchline_operator.api.run_status import RunStatus
from batchline_operator.control.restart.repeated_work import listed


def standing_results(status: RunStatus) -> dict[str, Result]:
    """The results that the flow is routed by."""
    return {name: node.result for name, node in status.reached.items() if node.result and not node.again}


def route_by(
    plan: Plan, results: Mapping[str, Result], fired_stops: Collection[str], may_run: Callable[[str], bool]
) -> set[str]:
    """The nodes that these results lead the flow to. It passes one with no result only if that `may_run`."""
    known = dict(results)
    while True:
        position = engine.evaluate(plan, engine.State(known, fired_stops=fired_stops))
        if not (due := list(filter(may_run, position.due))):
            return {*position.judged, *position.open_splits, *position.due}
        known |= dict.fromkeys(due, SKIPPED)


def with_stale_named(
    ended: engine.RunResult, status: RunStatus, spec: FlowSpec, route: Collection[str]
) -> engine.RunResult:
    """The result of an execution that took this route. If it is Completed, it names the stale results."""
    if ended.result.phase is not Phase.COMPLETED or status.execution == 1:
        return ended
    plan, reached = spec.plan, status.reached
    ran_in = {name: reached[name].execution or 1 for name in work_done(status, plan) if name in route}
    stale = {
        later
        for name, execution in ran_in.items()
        if execution > 1 and not (isinstance(spec, JobSpec) and spec.step(name).rerun_if_completed)
        for later in plan.nodes_after(name)
        if ran_in.get(later, execution) < execution
    }
    if not stale:
        return ended
    note = f"Stale, since an earlier {plan.noun} has run again: {listed([n for n in ran_in if n in stale])}."
    return replace(ended, result=replace(ended.result, message=f"{note} {ended.result.message}".strip()))


def work_done(status: RunStatus, plan: Plan) -> list[str]:
    """The nodes that ran a program, and whose results stand. They are in the spec's order."""
    results = standing_results(status)
    return [
        name
        for name, node in plan.nodes.items()
        if name in results and results[name].reason is not Reason.SKIPPED
        if not (node.split or node.only_waits)
    ]
