"""`batchline history NAME --step STEP`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Any

import click

from batchline_operator.api.status import PhaseStatus
from batchline_operator.api.times import DATE
from batchline_operator.api.trail import TrailQuery
from batchline_operator.cli import data_output, text
from batchline_operator.cli.run_tables import table
from batchline_operator.control.audit.wording import printable
from batchline_operator.remote import lookup
from batchline_operator.remote.history import History
from batchline_operator.remote.session import Session
from batchline_operator.remote.step_history import StepRun, StepSearch

HEADER = [
    "INSTANCE",
    "DATE",
    "EXECUTION",
    "PHASE",
    "STARTED",
    "TOOK",
    "ITEMS",
    "ITEMS/S",
    "CPU",
    "PEAK MEMORY",
]
COLUMNS = (
    *("instance", DATE, "execution", "step", "phase", "cause", "startTime", "completionTime", "seconds"),
    *(
        "attempts",
        "partitions",
        "items",
        "itemsPerSecond",
        "cpuSeconds",
        "peakMemoryBytes",
        "memoryLimitBytes",
    ),
)


async def show(
    session: Session, query: TrailQuery, runs: History, step: str, output: str | None
) -> list[str]:
    """Print the step's row for each of the executions in `runs`. Returns warnings."""
    search = StepSearch(step)
    with closing(History(search.entry_query(query))) as jobs:
        warnings = await search.add_jobs_of_chains(session, query, runs, jobs)
        results = search.results(runs, jobs)
        first = list(islice(results, 1))
        if not first and not (query.since or query.user):
            raise lookup.NotFoundError(f"{query.name} has no record of a step {step}{search.hint()}")
        _print(chain(first, results), output)
        if not (first or output):
            text.notify(f"Nothing was found in the namespace {session.namespace}.")
    return warnings


def _print(results: Iterator[StepRun], output: str | None) -> None:
    if output == "json":
        data_output.print_json(map(_as_data, results))
    elif output == "yaml":
        data_output.print_yaml(map(_as_data, results))
    elif output == "csv":
        data_output.print_csv(COLUMNS, map(_as_data, results))
    else:
        while page := list(islice(results, text.TABLE_ROWS)):
            click.echo("\n".join(table([HEADER, *map(_row, page)])))


def _row(run: StepRun) -> list[str]:
    step, rate = run.step, run.items_per_second
    usage = step.usage.usage if step.usage else None
    return [
        printable(run.instance),
        str(run.scheduled_date or ""),
        str(run.execution),
        text.phase_of(PhaseStatus(phase=step.phase, reason=step.reason)),
        text.timestamp(step.start_time),
        "" if run.seconds is None else text.short_span(run.seconds),
        f"{usage.items:,}" if usage and usage.items is not None else "",
        "" if rate is None else text.number(rate),
        text.short_span(usage.cpu_seconds) if usage and usage.cpu_seconds else "",
        usage.describe_memory() if usage else "",
    ]


def _as_data(run: StepRun) -> dict[str, Any]:
    fields, seconds, rate = run.step.to_json(), run.seconds, run.items_per_second
    fields |= fields.get("usage", {}) | {
        "instance": run.instance,
        DATE: run.scheduled_date and str(run.scheduled_date),
        "execution": run.execution,
        "step": run.step.name,
        "cause": fields.get("reason"),
        "seconds": seconds and round(seconds, 3),
        "itemsPerSecond": rate and float(f"{rate:.6g}"),
    }
    return {key: fields[key] for key in COLUMNS if fields.get(key) is not None}
