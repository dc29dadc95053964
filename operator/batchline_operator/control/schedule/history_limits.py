"""`historyLimits`: which of a schedule's finished runs are deleted."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime

from batchline.flow.results import SETTLED, UNSETTLED
from batchline_operator.api.schedule import HistoryLimits
from batchline_operator.control.finished_runs import has_ended
from batchline_operator.control.resource import Run


def runs_to_prune(runs: Iterable[Run], limits: HistoryLimits) -> list[Run]:
    """The oldest runs beyond each limit. Those that could be restarted have a limit of their own."""
    finished = [run for run in ended_runs(runs) if not run.deleting]
    over = [run for run in finished if run.status.phase in SETTLED]
    restartable = [run for run in finished if run.status.phase in UNSETTLED]
    return [
        *over[: max(0, len(over) - limits.completed)],
        *restartable[: max(0, len(restartable) - limits.restartable)],
    ]


def ended_runs(runs: Iterable[Run]) -> list[Run]:
    """The runs that have ended, in the order in which they did."""
    return sorted((run for run in runs if has_ended(run, run.status)), key=_end_order)


def _end_order(run: Run) -> tuple[datetime | None, str]:
    return run.status.completion_time, run.name
