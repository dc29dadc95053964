"""Which changes to a chain's status may be written a little later, together with the next one."""

from __future__ import annotations

from batchline_operator.api.run_status import ChainStatus
from batchline_operator.control.chain.decide import Decision

_OF_A_START = {"phase": None, "start_time": None, "joblog": None, "has_progress": False}


def may_wait(stored: ChainStatus, decision: Decision) -> bool:
    """Whether the write only says that jobs have begun, which their own statuses say too."""
    if decision.launches or decision.stops or decision.status == stored:
        return False
    return _without_starts(stored) == _without_starts(decision.status) and not decision.status.result


def _without_starts(status: ChainStatus) -> ChainStatus:
    jobs = [
        entry.with_changes(**_OF_A_START) if entry.uid and not entry.result else entry
        for entry in status.jobs
    ]
    holding = [(each.type, each.status) for each in status.conditions]
    return status.with_changes(jobs=jobs, phase=None, conditions=holding)
