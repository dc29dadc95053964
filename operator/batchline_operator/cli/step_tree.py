"""Draws a run's steps as the tree that `batchline status` prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from batchline.flow.results import Phase
from batchline_operator.api.status import PhaseStatus
from batchline_operator.api.step_status import PartitionStatus, StepStatus, WorkStatus
from batchline_operator.cli import text
from batchline_operator.control.audit.wording import printable
from batchline_operator.control.flow_status import WAIT_REASONS
from batchline_operator.remote.not_started import listed
from batchline_operator.remote.outline import Outline, OutlineItem

HEADER = ["PHASE", "END CODE", "EXIT STATUS", "STARTED", "TOOK", "NODE", ""]
PARTITIONS_SHOWN = 10
# Above this many items, there is a line of counts, and a Completed job is shown without its steps.
LONG = 20

Branch = tuple[list[str], Sequence["Branch"]]


def tree_lines(run_outline: Outline) -> Iterator[str]:
    first = "JOB" if run_outline.run.status.nodes_field == "jobs" else "STEP"
    rows = [row for branch in _branches(run_outline) for row in _rows(branch, "", "")]
    yield from text.table([[first, *HEADER], *rows])
    if len(run_outline.main) > LONG:
        counts = Counter(map(_state_of, run_outline.main))
        yield from ["", ", ".join(f"{count} {state}" for state, count in counts.most_common())]


def _state_of(item: OutlineItem) -> str:
    if item.status and item.status.phase:
        return "Skipped" if item.is_skipped else item.status.phase.value
    return ((item.not_started and item.not_started.state) or "not started").lower()


def _rows(branch: Branch, own: str, below: str) -> Iterator[list[str]]:
    (name, *cells), children = branch
    yield [own + name, *cells, *[""] * (len(HEADER) - len(cells))]
    for number, child in enumerate(children, 1):
        last = number == len(children)
        yield from _rows(child, below + ("└─ " if last else "├─ "), below + ("   " if last else "│  "))


def _branches(run_outline: Outline) -> list[Branch]:
    final: list[Branch] = (
        [(["finally"], [_branch(item, run_outline) for item in run_outline.final])]
        if run_outline.final
        else []
    )
    return [*(_branch(item, run_outline) for item in run_outline.main), *final]


def _branch(item: OutlineItem, run_outline: Outline) -> Branch:
    status = item.status
    children: list[Branch] = [
        ([name], [_branch(each, run_outline) for each in flow]) for name, flow in item.flows.items()
    ]
    if status is None:
        state = text.coloured(item.not_started.state, "yellow") if item.not_started else ""
        return [
            item.name,
            state or "-",
            *[""] * (len(HEADER) - 2),
            _remarks(item, _pool_notes(item)),
        ], children
    detail = item
    if item.steps and [each.name for each in (*item.steps.main, *item.steps.final)] == ["main"]:
        detail = item.steps.main[0]
    elif item.steps and not (status.phase is Phase.COMPLETED and len(run_outline.main) > LONG):
        children = _branches(item.steps)
    notes = (
        [f"from execution {status.execution}"] if status.execution != run_outline.run.status.execution else []
    )
    notes += ["to run again"] if status.again and not run_outline.run.status.result else []
    if status.approval and status.approval.by:
        notes.append(printable(f"by {status.approval.by.name}"))
    step, nodes = detail.status, ""
    if isinstance(step, StepStatus):
        nodes = ",".join(step.partitions.nodes) if step.partitions else step.node or ""
        if step.partitions:
            shown = [*step.partitions.failures, *step.partitions.active][:PARTITIONS_SHOWN]
            children = [_partition_branch(each) for each in shown]
    remarks = _remarks(
        item,
        [*_progress_notes(detail), *_pool_notes(detail), *notes],
        with_wait=not (item.steps and children),
    )
    return [item.name, *_result_cells(status), nodes, remarks], children


def _remarks(item: OutlineItem, notes: Sequence[str], *, with_wait: bool = False) -> str:
    """The last cell: the item's notes, what it comes after, and what it still waits for."""
    cause, after = item.not_started.cause if item.not_started else "", listed(item.after)
    remarks = [", ".join(notes), f"after {after}" if after and cause != f"waits for {after}" else "", cause]
    if with_wait and item.status and item.status.reason in WAIT_REASONS:
        remarks.append(text.escape_controls(item.status.message))
    return "; ".join(filter(None, remarks))


def _partition_branch(partition: PartitionStatus) -> Branch:
    cells = [*_result_cells(partition), partition.node or "", ", ".join(_attempt_notes(partition))]
    return [text.escape_controls(f"partition {partition.title}"), *cells], []


def _result_cells(progress: PhaseStatus) -> list[str]:
    return [
        text.phase_of(progress),
        text.end_code_of(progress),
        text.exit_status_of(progress),
        text.timestamp(progress.start_time)[11:],
        text.duration(progress.start_time, progress.completion_time),
    ]


def _pool_notes(item: OutlineItem) -> list[str]:
    return [f"in the pool {item.pool}"] if item.pool else []


def _attempt_notes(work: WorkStatus) -> list[str]:
    """The attempt's number, if it is not the first, and what the attempts have cost."""
    notes = (
        [f"{'look' if work.polls else 'attempt'} {work.attempts}"] if work.polls or work.attempts > 1 else []
    )
    return notes + text.usage_notes(work.usage)


def _progress_notes(item: OutlineItem) -> list[str]:
    step = item.status
    if not isinstance(step, StepStatus):
        return []
    notes = [] if step.phase is Phase.COMPLETED else text.progress_notes(item.progress)
    if step.partitions:
        notes.append(f"{step.partitions.completed:,} of {step.partitions.count:,} partitions")
        notes += [f"{step.partitions.failed:,} failed"] if step.partitions.failed else []
    if items := item.progress.items:
        notes += [f"{count:,} {name}" for name, count in vars(items).items() if count and name != "committed"]
    return notes + _attempt_notes(step)
