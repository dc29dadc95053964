"""What the tables of `batchline list` and `batchline history` share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from batchline_operator.api.status import PhaseStatus
from batchline_operator.cli import text

RESULT_COLUMNS = ["PHASE", "END CODE", "EXIT STATUS"]


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The rows as a table, which has a DATE column only if a run has a date."""
    columns = [each for each in zip(*rows, strict=True) if each[0] != "DATE" or any(each[1:])]
    return text.table(list(zip(*columns, strict=True)))


def result_cells(progress: PhaseStatus) -> list[str]:
    return [text.phase_of(progress), text.end_code_of(progress), text.exit_status_of(progress)]


def duration_of(progress: PhaseStatus) -> str:
    return text.duration(progress.start_time, progress.completion_time)
