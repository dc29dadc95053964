"""The summary that `batchline run` prints when the run has ended."""

from __future__ import annotations

from collections.abc import Iterator

from batchline_operator.api.status import StepStatus
from batchline_operator.cli import text
from batchline_operator.control.resource import Run
from batchline_operator.local.state import LocalState


def summary_lines(state: LocalState) -> Iterator[str]:
    root = state.root
    if state.chain or len(root.status.reached) > 1:
        yield from text.table([["NAME", "PHASE", "END CODE", "EXIT STATUS", ""], *_rows(state, root, "")])
    yield text.describe_result(root.name, root.status)
    if root.status.message:
        yield text.escape_controls(root.status.message)


def _rows(state: LocalState, run: Run, indent: str) -> Iterator[list[str]]:
    for node in run.status.reached.values():
        if node.phase is None:
            continue
        notes = [f"from execution {node.execution}"] if node.execution != run.status.execution else []
        if isinstance(node, StepStatus) and node.partitions:
            notes.append(f"{node.partitions.completed} of {node.partitions.count} partitions")
        if isinstance(node, StepStatus) and node.items:
            notes += [f"{count} {name}" for name, count in node.items if count and name != "committed"]
        result = [text.phase_of(node), text.end_code_of(node), text.exit_status_of(node)]
        yield [indent + node.name, *result, ", ".join(notes)]
        job = state.jobs.get(getattr(node, "job", None) or "")
        if job and [step.name for step in job.status.steps] != ["main"]:
            yield from _rows(state, job, indent + "  ")
