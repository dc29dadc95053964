"""How a run ended, for people."""

from __future__ import annotations

from collections.abc import Iterator

from batchline_operator.api.status import Progress, StepStatus
from batchline_operator.control.resource import Run
from batchline_operator.local.world import World


def summary(world: World) -> Iterator[str]:
    root = world.root
    if world.chain or len(root.status.reached) > 1:
        rows = [["NAME", "PHASE", "END CODE", "EXIT STATUS", ""], *_rows(world, root, "")]
        widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
        yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    status = root.status
    end_code = _end_code(status) or "none"
    yield f"{root.name}: {_phase(status)}, end code {end_code}, exit status {status.exit_status}"
    if status.message:
        yield status.message


def _rows(world: World, run: Run, indent: str) -> Iterator[list[str]]:
    for node in run.status.reached.values():
        if node.phase is None:
            continue
        notes = [f"from execution {node.execution}"] if node.execution != run.status.execution else []
        if isinstance(node, StepStatus) and node.partitions:
            notes.append(f"{node.partitions.completed} of {node.partitions.count} partitions")
        if isinstance(node, StepStatus) and node.items:
            notes += [f"{count} {name}" for name, count in node.items if count and name != "committed"]
        yield [indent + node.name, _phase(node), _end_code(node), node.exit_status or "", ", ".join(notes)]
        job = world.jobs.get(getattr(node, "job", None) or "")
        if job and [step.name for step in job.status.steps] != ["main"]:
            yield from _rows(world, job, indent + "  ")


def _phase(progress: Progress) -> str:
    assert progress.phase
    return progress.phase.value + (f" ({progress.reason.value})" if progress.reason else "")


def _end_code(progress: Progress) -> str:
    return "" if progress.end_code is None else str(progress.end_code)
