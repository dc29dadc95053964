"""The commands that show runs, their joblogs and their files."""

from __future__ import annotations

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from batchline.flow.results import Phase
from batchline_operator.cli import options


def _since(context: click.Context, _option: click.Parameter, value: str | None) -> datetime | None:
    if value is None or context.resilient_parsing:
        return None
    from batchline_operator.cli.history import parse_since

    try:
        return parse_since(value, datetime.now(UTC))
    except (ValueError, OverflowError):
        forms = "a date (2026-12-31), a time (2026-12-31T18:00+01:00) or a duration (12h, 30d)"
        raise click.BadParameter(f"{value!r} is not {forms}") from None


@click.command()
@click.argument(
    "kind",
    required=False,
    shell_complete=lambda *typed: [
        word for word in ("jobs", "chains", "schedules", "queues", "pools") if word.startswith(typed[-1])
    ],
)
@options.all_namespaces
@options.selector
@click.option(
    "--phase",
    "phases",
    multiple=True,
    type=click.Choice([p.value for p in Phase], case_sensitive=False),
    help="Only runs in this phase.",
)
@click.option("--awaiting-approval", is_flag=True, help="Only runs that wait for an approval.")
@options.output
@options.cluster_options
def list_command(**arguments: Any) -> int:
    """List jobs, chains, schedules, queues and pools, or only those of one KIND."""
    from batchline_operator.cli.listing import list_

    return list_(**arguments)


@click.command()
@options.name_argument()
@click.option("-w", "--watch", is_flag=True, help="Keep updating until the run ends.")
@options.output
@options.volume
@options.cluster_options
def status_command(**arguments: Any) -> int:
    """Show a job's or chain's steps, their progress, and the cause of a failure.

    NAME may also be schedule/NAME, for its dates and next times, or queue/NAME or pool/NAME, for who waits.
    """
    from batchline_operator.cli.status import status

    return status(**arguments)


@click.command()
@options.name_argument(required=False)
@click.option(
    "--since",
    metavar="WHEN",
    callback=_since,
    help="Only executions with a request or result since this date, time (default: UTC) or duration (30d).",
)
@click.option("--user", metavar="USER", help="Only executions with a request by this user.")
@click.option(
    "--step",
    metavar="STEP",
    help="Show this step's duration, rate and peak memory instead. In a chain, it is JOB.STEP.",
)
@click.option("-o", "--output", type=click.Choice(["json", "yaml", "csv"]), help="Print this instead.")
@options.volume
@options.cluster_options
def history_command(**arguments: Any) -> int:
    """Show executions, with their results and who asked for what, even after their runs are deleted.

    NAME is a job, a chain, a schedule or a submitted file. Without it, show the whole namespace.
    """
    from batchline_operator.cli.history import history

    return history(**arguments)


@click.command()
@options.name_argument()
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the run ends.")
@click.option("--failed", is_flag=True, help="Only the last attempt of each step that failed.")
@options.execution
@click.option("--step", metavar="STEP", help="Only this step. In a chain: JOB, STEP or JOB.STEP.")
@click.option("--partition", type=click.IntRange(min=0), metavar="N", help="Only this partition.")
@click.option(
    "--zip",
    "archive",
    metavar="[FILE]",
    is_flag=False,
    flag_value="",
    help="Save the execution's joblogs and print files.",
)
@options.volume
@options.cluster_options
def logs_command(**arguments: Any) -> int:
    """Print the joblog of a job or chain, even one that has been deleted."""
    from batchline_operator.cli.logs import logs

    return logs(**arguments)


@click.command()
@options.name_argument()
@click.argument("patterns", metavar="[FILE]...", nargs=-1)
@options.execution
@click.option("--work", is_flag=True, help="The files in work_dir. It takes the right to change the run.")
@click.option(
    "--to", "folder", type=click.Path(file_okay=False, path_type=Path), help="Save them in this folder."
)
@options.output
@options.volume
@options.cluster_options
def files_command(**arguments: Any) -> int:
    """List the print files or work files of a job or chain, print those named, or save them.

    FILE may have wildcards. By default, each print file comes from the latest execution that has it.
    """
    from batchline_operator.cli.files import files

    return files(**arguments)
