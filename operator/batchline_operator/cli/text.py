"""Tables, times and colours for a terminal."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import click
import yaml

from batchline.flow.results import Phase, Reason
from batchline_operator.api.status import NotifyingStatus, PhaseStatus
from batchline_operator.api.usage import UsageStatus
from batchline_operator.control.step_progress import StepProgress

COLOURS = {
    Phase.COMPLETED: "green",
    Phase.FAILED: "red",
    Phase.RUNNING: "blue",
    Phase.STOPPING: "yellow",
    Phase.STOPPED: "yellow",
}
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
BAR_CELLS = 20
TABLE_ROWS = 1000
"""A longer history is several tables, since each is held in memory."""


def escape_controls(text: str) -> str:
    """The text with its control characters escaped, so that an application cannot drive the terminal."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def notify(text: str) -> None:
    """Print a message for the user on stderr."""
    click.echo(escape_controls(text), err=True)


def coloured(text: str, colour: str | None) -> str:
    return click.style(text, fg=colour) if colour and text and not os.getenv("NO_COLOR") else text


def phase_of(progress: PhaseStatus) -> str:
    if progress.reason is Reason.SKIPPED:
        return coloured(Reason.SKIPPED.value, "yellow")
    phase = progress.phase or Phase.PENDING
    return coloured(
        phase.value + (f" ({progress.reason.value})" if progress.reason else ""), COLOURS.get(phase)
    )


def end_code_of(progress: PhaseStatus) -> str:
    return "" if progress.end_code is None else str(progress.end_code)


def exit_status_of(progress: PhaseStatus) -> str:
    return escape_controls(progress.exit_status or "").replace("\n", "\\n")


def describe_result(name: str, progress: PhaseStatus) -> str:
    """One line with a run's name and phase and, once it has ended, its end code and exit status."""
    if not progress.result:
        return f"{name}: {phase_of(progress)}"
    end_code = end_code_of(progress) or "none"
    return f"{name}: {phase_of(progress)}, end code {end_code}, exit status {exit_status_of(progress)}"


def warnings(status: NotifyingStatus) -> Iterator[str]:
    """Lines on missing schedules, a channel that cannot be used, and notices still with the operator."""
    if status.missing_schedules:
        missing = ", ".join(status.missing_schedules)
        yield coloured(f"It names BatchSchedules that do not exist: {missing}", "yellow")
    if status.notice_trouble:
        yield coloured(escape_controls(status.notice_trouble), "yellow")
    if status.notices:
        yield coloured(f"Notices that wait for the store server: {len(status.notices)}", "yellow")


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The rows as lines with aligned columns. Colour codes do not count towards a cell's width."""
    widths = [max(len(click.unstyle(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell + " " * (width - len(click.unstyle(cell))) for cell, width in zip(row, widths, strict=True)
        )
        yield "  ".join(cells).rstrip()


def duration(start: datetime | None, end: datetime | None = None) -> str:
    """The time from `start` to `end`, or to now if there is no end, in a form such as `3m20s`."""
    return span(((end or datetime.now(UTC)) - start).total_seconds()) if start else ""


def short_span(seconds: float) -> str:
    """As `span`, but with a fraction if it is short."""
    return f"{seconds:.2f}s" if seconds < 10 else span(seconds)


def span(seconds: float) -> str:
    seconds = max(0, int(seconds))
    for size, unit, part_size, part in ((86400, "d", 3600, "h"), (3600, "h", 60, "m"), (60, "m", 1, "s")):
        if seconds >= size:
            return f"{seconds // size}{unit}{seconds % size // part_size}{part}"
    return f"{seconds}s"


def timestamp(time: datetime | None) -> str:
    """The time in UTC, the zone that joblogs use."""
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}Z" if time else ""


def progress_bar(fraction: float) -> str:
    fraction = min(max(fraction, 0), 1)
    return f"[{('#' * int(fraction * BAR_CELLS)).ljust(BAR_CELLS, '-')}] {int(fraction * 100)}%"


def number(value: float) -> str:
    """A whole number, or two significant digits of a small one."""
    return f"{value:,.0f}" if value >= 10 or value == int(value) else f"{value:.2g}"


def progress_notes(progress: StepProgress) -> list[str]:
    """A step's bar, its numbers from `job.progress`, its rate and its time left, as far as they are known."""
    notes = [] if progress.fraction is None else [progress_bar(progress.fraction)]
    if progress.done is not None:
        whole = "done" if progress.total is None else f"of {number(progress.total)}"
        notes.append(f"{number(progress.done)} {whole}")
    return notes + pace_notes(progress)


def pace_notes(progress: StepProgress) -> list[str]:
    """The rate, in the shortest period in which it comes to 1 or more, and the time left."""
    notes = []
    if (rate := progress.rate) is not None:
        period, seconds = next((each for each in (("s", 1), ("min", 60)) if rate * each[1] >= 1), ("h", 3600))
        notes.append(f"{number(rate * seconds)} {progress.unit}/{period}")
    return notes + ([] if progress.seconds_left is None else [f"{span(progress.seconds_left + 0.999)} left"])


def usage_notes(usage: UsageStatus | None) -> list[str]:
    if usage is None:
        return []
    cpu = [f"CPU {short_span(usage.cpu_seconds)}"] if usage.cpu_seconds else []
    return [f"peak {usage.usage.describe_memory()}", *cpu]


def dump(data: object, style: str) -> None:
    """Print the data as JSON or YAML."""
    click.echo(json.dumps(data, indent=2) if style == "json" else yaml.safe_dump(data).rstrip("\n"))
