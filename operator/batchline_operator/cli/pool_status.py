"""What `batchline list` and `batchline status` show of a pool."""

from __future__ import annotations

from collections.abc import Iterator

from batchline_operator.cli import text
from batchline_operator.control.pool_overview import READY, STARTING, limits_of, state_of, trouble_of
from batchline_operator.control.resource import Pool

COLUMNS = ["STATE", "SIZE", "RUNNERS", "BUSY", "IDLE", "WAITING"]
COLOURS = {READY: "green", STARTING: "yellow"}


def row(pool: Pool) -> list[str]:
    status, state = pool.status, state_of(pool)
    counts = (status.runners, status.busy, status.idle, status.waiting)
    return [text.coloured(state, COLOURS.get(state, "red")), limits_of(pool), *(str(n or 0) for n in counts)]


def page_lines(pool: Pool) -> Iterator[str]:
    """The pool's row, its trouble, and the jobs that wait for a runner, in order."""
    status = pool.status
    yield from text.table([["NAME", *COLUMNS], [pool.name, *row(pool)]])
    if trouble := trouble_of(pool):
        yield text.coloured(text.escape_controls(trouble), "yellow" if state_of(pool) in COLOURS else "red")
    if status.traceback:
        yield from ["", text.escape_controls(status.traceback.rstrip())]
    if status.waiting_jobs:
        rows = [[str(position), name] for position, name in enumerate(status.waiting_jobs, 1)]
        yield from ["", *text.table([["POSITION", "JOB"], *rows])]
        if (more := (status.waiting or 0) - len(rows)) > 0:
            yield f"and {more:,} more"
