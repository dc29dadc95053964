"""The notices of a job or a chain.

Each is recorded in the write that has its cause, by comparing the new status with the stored one. So a result
from before `notify` was set, or one that a restored copy took from the claim, is never reported.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import Field, replace
from datetime import UTC, datetime
from typing import Any, ClassVar, Protocol, TypeVar

from batchline.flow.results import SETTLED, Phase, Reason
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.notices import NoticeEvent
from batchline_operator.api.run_status import ChainStatus, RunStatus
from batchline_operator.api.step_status import EntryStatus, FlowNodeStatus
from batchline_operator.control import approvals
from batchline_operator.control.flow_status import is_underway
from batchline_operator.control.notices.lateness import fire_time, with_lateness
from batchline_operator.control.notices.recording import Occurrence, command_line, local_time, with_recorded
from batchline_operator.control.notices.settings import settings_of
from batchline_operator.control.resource import Run, Schedule

MAX_NAMES = 10
_ENDINGS: dict[Phase | None, tuple[NoticeEvent, str]] = {
    Phase.FAILED: ("Failed", "has failed"),
    Phase.STOPPED: ("Stopped", "has stopped"),
    Phase.COMPLETED: ("Completed", "has completed"),
}


class _Decision(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    @property
    def status(self) -> RunStatus: ...
    @property
    def wake_at(self) -> datetime | None: ...
    @property
    def expired(self) -> bool: ...


D = TypeVar("D", bound=_Decision)


def with_notices(
    decision: D, run: Run, now: datetime, schedule: Schedule | None, chain: Run | None = None
) -> D:
    """A job's or chain's decision with its lateness and notices. Its TTL waits while it has any notice."""
    if decision.status.phase is None or run.deleting:
        return decision
    now = now.replace(microsecond=0)
    status = with_lateness(run, decision.status, now, schedule, chain)
    status = with_recorded(run, status, _occurrences(run, status) if settings_of(run).notify else (), now)
    due = status.due_time if status.phase not in SETTLED else None
    wakes = [decision.wake_at, due if due and due > now else None]
    return replace(
        decision,
        status=status,
        wake_at=min(filter(None, wakes), default=None),
        expired=decision.expired and not status.notices,
    )


def deletion(run: Run) -> Occurrence | None:
    """What to report of a run that has been deleted. Nothing if it had ended, or had never been taken up."""
    if run.status.phase is None or run.status.result:
        return None
    facts = {**_origin_facts(run), **_node_facts(run.status, _underway(run.status)), "Reason": "Lost"}
    return Occurrence("Failed", deletion_key(run.uid), "was deleted before it ended", facts)


def deletion_key(uid: str) -> str:
    """Is the same for a run and its schedule, since both may report the deletion."""
    return f"{uid}/deleted"


def late_key(owner: str, due: datetime) -> str:
    """Is the same for a run and its schedule, since both may see a time pass as the run is created."""
    return f"{owner}/late/{due.astimezone(UTC).isoformat()}"


def _occurrences(run: Run, status: RunStatus) -> Iterator[Occurrence]:
    old = run.status
    if status.is_late and not (old.is_late and old.due_time == status.due_time):
        yield from _lateness(run, status)
    if status.approvals:
        yield from _questions(run, status)
    is_new = (old.phase, old.execution, old.instance) != (status.phase, status.execution, status.instance)
    if is_new and status.phase in _ENDINGS:
        yield _ending(run, status)
    if (failures := _failed_branches(run, status)) and not _failed_branches(run, old):
        facts = {**_origin_facts(run), **_node_facts(status.with_changes(reason=None), failures)}
        key = f"{run.uid}/{status.instance}/{status.execution}/branch"
        yield Occurrence("Failed", key, "has a failure, and other branches go on", facts, failures[0].message)


def _failed_branches(run: Run, status: RunStatus) -> list[FlowNodeStatus]:
    """The failures in a graph that still has other work, which may take hours or end in a stop."""
    failed = [node for node in status.reached.values() if node.phase is Phase.FAILED]
    if status.result or not failed or not isinstance(spec := run.spec.parsed, FlowSpec):
        return []
    names = {node.name for node in spec.plan.main if node.after is not None}
    if not any(is_underway(node) for node in status.reached.values() if node.name in names):
        return []
    return [node for node in failed if node.name in names and not (node.handled or node.again)]


def _questions(run: Run, status: RunStatus) -> Iterator[Occurrence]:
    asked = {each.key for each in approvals.open_questions(run.status)}
    for key, name, approval in approvals.open_questions(status):
        if key not in asked:
            facts = {
                **_origin_facts(run),
                **_node_facts(status, [status.blank(name)]),
                "Not successful before it": ", ".join(list(approval.bypassed)[:MAX_NAMES]),
                "To answer": f"{command_line('approve', run)} {name}",
            }
            shown = {**approval.parameters, **approval.outputs}
            details = ", ".join(f"{each}={value}" for each, value in shown.items())
            yield Occurrence("Approval", key, "waits for approval", facts, details)


def _ending(run: Run, status: RunStatus) -> Occurrence:
    event, headline = _ENDINGS[status.phase]
    nodes = [
        node
        for node in status.reached.values()
        if node.phase is status.phase is not Phase.COMPLETED and not (node.handled or node.again)
    ]
    nodes.sort(key=lambda node: node.name != status.failed_step)
    facts = {
        **_origin_facts(run),
        "Execution": status.execution if status.execution != 1 else None,
        **_node_facts(status, nodes),
        "Reason": status.reason and status.reason.value,
    }
    code = "No end code" if status.end_code is None else f"End code {status.end_code}"
    details = f"{code}, exit status {status.exit_status}. {status.message}".strip()
    key = f"{run.uid}/{status.instance}/{status.execution}/{event}"
    return Occurrence(event, key, headline, facts, details)


def _lateness(run: Run, status: RunStatus) -> Iterator[Occurrence]:
    assert status.due_time
    time = fire_time(run)
    # The schedule, or the original of a restored copy, has reported that already.
    if (time or status.restored) and run.created and status.due_time <= run.created:
        return
    facts = {
        **_origin_facts(run),
        "Due": local_time(status.due_time, settings_of(run).zone),
        "Phase": status.phase and status.phase.value,
        **_node_facts(
            status, _underway(status) or [n for n in status.reached.values() if _is_blamed(n, status)]
        ),
        "Reason": status.reason and status.reason.value,
    }
    owner = f"{run.schedule.uid}/{time.timestamp()}" if run.schedule and time else f"{run.uid}"
    yield Occurrence("Late", late_key(owner, status.due_time), "is late", facts, status.message)


def _is_blamed(node: FlowNodeStatus, status: RunStatus) -> bool:
    return node.name == status.failed_step


def _underway(status: RunStatus) -> list[FlowNodeStatus]:
    return [node for node in status.reached.values() if node.phase and not node.phase.finished]


def _origin_facts(run: Run) -> dict[str, object]:
    return {
        "Schedule": run.schedule and run.schedule.name,
        "Chain": run.owner and run.owner.name,
        "Date": run.scheduled_date,
    }


def _node_facts(status: RunStatus, nodes: list[FlowNodeStatus]) -> dict[str, str]:
    """A line that names the steps or jobs."""
    more = [f"and {len(nodes) - MAX_NAMES} more"] if len(nodes) > MAX_NAMES else []
    label = ("Job" if isinstance(status, ChainStatus) else "Step") + ("s" if len(nodes) > 1 else "")
    return {label: ", ".join([*(_described(node, status.reason) for node in nodes[:MAX_NAMES]), *more])}


def _described(node: FlowNodeStatus, run_reason: Reason | None) -> str:
    step = f"step {node.failed_step}" if isinstance(node, EntryStatus) and node.failed_step else ""
    notes = ", ".join(
        filter(
            None, [step, node.reason.value if node.reason not in (None, run_reason) and node.reason else ""]
        )
    )
    return f"{node.name} ({notes})" if notes else node.name
