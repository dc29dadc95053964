"""The commands that take a manifest file, and need no cluster."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from batchline_operator.cli import options, windows


@click.command()
@click.argument("file", type=click.File("rb"))
@click.argument("name", required=False)
@click.option(
    "--date", "day", metavar="YYYY-MM-DD", help="The date to run a schedule for. Default: its date today."
)
@click.option(
    "--volume",
    type=click.Path(file_okay=False, path_type=Path),
    default=options.DEFAULT_VOLUME,
    show_default=True,
    help="The folder that stands in for the joblog claim.",
)
@options.parameters
@options.input_files
@click.option("--restart", is_flag=True, help="Resume from where the last run stopped, failed or was killed.")
@click.option("--skip", metavar="STEP", multiple=True, help="With --restart: skip this step.")
@click.option("--from", "start", metavar="STEP", help="With --restart: run again from this step.")
@click.option(
    "--only",
    metavar="STEP",
    multiple=True,
    help="Restart the last run, and run just this step again, with that run's work files.",
)
@click.option(
    "--pdb", "post_mortem", is_flag=True, help="Open the debugger at an exception that fails a step."
)
@click.option(
    "--python", metavar="PATH", help="The interpreter. Default: the job's python, else Batchline's own."
)
@click.option(
    "-o", "--output", type=click.Choice(["json"]), help="Print the final object; the log goes to stderr."
)
def run_command(**arguments: Any) -> int:
    """Run the BatchJob, BatchChain or BatchSchedule in FILE on this machine, with no cluster.

    If the file holds several, NAME says which.

    It asks for approvals on the terminal, and breakpoint() opens the debugger there.

    Ctrl+C stops it gracefully, and a second Ctrl+C by force. Exits with the end code if that is 0 to 249, 250
    for any other, 251 if stopped, and 252 on an error.
    """
    windows.refuse_local_runs("`batchline run`")
    from batchline_operator.cli.run import run

    return run(**arguments)


@click.command()
@click.argument(
    "paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True)
)
def validate_command(**arguments: Any) -> int:
    """Check the jobs, chains, schedules, queues and pools in files or folders, with no cluster.

    Prints each schedule's next five times. Other kinds are ignored. Exits with 1 if anything is wrong.
    """
    from batchline_operator.cli.validate import validate

    return validate(**arguments)
