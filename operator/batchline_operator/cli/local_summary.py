"""The summary that `batchline run` prints when the run has ended."""

from __future__ import annotations

from collections.abc import Iterator

from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.step_status import StepStatus
from batchline_operator.cli import text
from batchline_operator.control.resource import Run
from batchline_operator.local.state import LocalState
from batchline_operator.remote import not_started, outline


def summary_lines(state: LocalState) -> Iterator[str]:
    root = state.root
    if state.chain or len(root.status.reached) > 1 or root.status.held_up or root.status.passed_over:
        yield from text.table([["NAME", "PHASE", "END CODE", "EXIT STATUS", ""], *_rows(state, root, "")])
    yield text.describe_result(root.name, root.status)
    if root.status.message:
        yield text.escape_controls(root.status.message)


def _rows(state: LocalState, run: Run, indent: str) -> Iterator[list[str]]:
    spec, reached = run.spec.parsed, run.status.reached
    assert isinstance(spec, FlowSpec)
    unstarted = not_started.explain(run.status, spec)
    # The order in which a graph's nodes were reached differs from run to run.
    for name in dict.fromkeys([*(spec.plan.nodes if spec.plan.has_graph else ()), *reached]):
        if name in unstarted:
            yield [indent + name, unstarted[name].state, "", "", unstarted[name].cause]
            continue
        if (node := reached.get(name)) is None or node.phase is None:
            continue
        notes = [f"from execution {node.execution}"] if node.execution != run.status.execution else []
        if isinstance(node, StepStatus) and node.partitions:
            notes.append(f"{node.partitions.completed} of {node.partitions.count} partitions")
        if isinstance(node, StepStatus) and node.items:
            notes += [f"{count} {kind}" for kind, count in node.items if count and kind != "committed"]
        result = [text.phase_of(node), text.end_code_of(node), text.exit_status_of(node)]
        yield [indent + node.name, *result, ", ".join(notes)]
        job = outline.job_of_entry(node, state.jobs.get(getattr(node, "job", None) or ""))
        if job and [step.name for step in job.status.steps] != ["main"]:
            yield from _rows(state, job, indent + "  ")
