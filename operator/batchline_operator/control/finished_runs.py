"""Whether a run that has a result is over, or is about to run again."""

from __future__ import annotations

from batchline.flow.results import Phase
from batchline_operator.api.annotation_keys import RESTART_WITH
from batchline_operator.api.run_status import RunStatus
from batchline_operator.control.requests import has_pending_restart
from batchline_operator.control.rerun_on_change import will_rerun
from batchline_operator.control.resource import Run
from batchline_operator.control.restart.refusals import RESTARTABLE


def has_ended(run: Run, status: RunStatus) -> bool:
    """Whether the run is over. It is not while a restart or a rerun is pending, though it has a result."""
    return bool(status.result) and not (will_restart(run, status) or will_rerun(run, status))


def will_restart(run: Run, status: RunStatus) -> bool:
    """Whether the run has a result and a restart request pending, which may yet be refused."""
    has_options = status.phase is Phase.COMPLETED and RESTART_WITH in run.annotations
    return (status.phase in RESTARTABLE or has_options) and has_pending_restart(run, status)
