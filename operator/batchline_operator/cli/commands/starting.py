"""The commands that start runs on a cluster."""

from __future__ import annotations

from typing import Any

import click

from batchline_operator.cli import options

_timeout = click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="Give up waiting after this long.",
)


@click.command()
@click.argument("file", type=click.File("rb"), required=False)
@click.option(
    "--from", "schedule", metavar="NAME", help="Start the job or chain that this BatchSchedule stores."
)
@options.parameters
@options.input_files
@click.option("--id", "key", metavar="KEY", help="Run at most once for this key, and otherwise reattach.")
@click.option("--wait", "waiting", is_flag=True, help="Wait for the end, and exit as `batchline wait` does.")
@_timeout
@options.reason
@options.output
@options.cluster_options
def submit_command(**arguments: Any) -> int:
    """Start a new run of the BatchJob or BatchChain in FILE, and print its name.

    The file's ConfigMaps and Secrets are applied first.
    """
    from batchline_operator.cli.submit import submit

    return submit(**arguments)


@click.command()
@options.name_argument()
@_timeout
@options.output
@options.cluster_options
def wait_command(**arguments: Any) -> int:
    """Wait for a job or chain to end.

    Exits with its end code if that is 0 to 249, 250 for any other, 251 if it was stopped, and 252 on an
    error. Ctrl+C leaves it running.
    """
    from batchline_operator.cli.submit import wait

    return wait(**arguments)


@click.command()
@click.argument("name")
@click.argument("dates", metavar="[FIRST..LAST]", required=False)
@click.option("--again", is_flag=True, help="Also run the dates that have run, or may have.")
@click.option("--dry-run", is_flag=True, help="Only list what would be done with each date.")
@click.option("--cancel", is_flag=True, help="Start no more dates of the backfill that is under way.")
@options.reason
@options.cluster_options
def backfill_command(**arguments: Any) -> int:
    """Run those of a schedule's dates that have never run, oldest first and one at a time.

    The operator does the work, so this returns at once. It exits with 252 if it leaves out a date for lack
    of --again.
    """
    from batchline_operator.cli.backfill import backfill

    return backfill(**arguments)
