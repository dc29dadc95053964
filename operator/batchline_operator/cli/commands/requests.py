"""The commands that send requests to the operator."""

from __future__ import annotations

from typing import Any

import click

from batchline_operator.cli import options
from batchline_operator.cli.options import F

_yes = click.option("-y", "--yes", is_flag=True, help="With -l: do not ask first.")


def _answer_parameters(command: F) -> F:
    for parameter in (
        click.option("-y", "--yes", is_flag=True, help="Do not ask first."),
        click.option("--digest", metavar="DIGEST", help="Only if this is what `batchline status` shows."),
        options.reason,
        click.argument("step", required=False),
        options.name_argument(),
    ):
        command = parameter(command)
    return command


@click.command()
@options.name_argument(required=False, many=True)
@options.selector
@click.option("--force", is_flag=True, help="Kill at once, and skip `finally`.")
@options.reason
@options.cluster_options
def stop_command(**arguments: Any) -> int:
    """Stop jobs or chains. A graceful stop first commits the work in progress."""
    from batchline_operator.cli.stop_and_restart import stop

    return stop(**arguments)


@click.command()
@options.name_argument(required=False, many=True)
@options.selector
@options.parameters
@click.option("--skip", metavar="STEP", multiple=True, help="Skip this step. In a chain: JOB or JOB.STEP.")
@click.option(
    "--from", "start", metavar="STEP", help="Run again from this step, clearing results from there on."
)
@click.option(
    "--only",
    metavar="STEP",
    multiple=True,
    help="Of a Completed run: run this step again, and keep later results. In a chain: JOB or JOB.STEP.",
)
@options.reason
@_yes
@click.option("--dry-run", is_flag=True, help="Only say what would be cleared, run again and left stale.")
@click.option("--wait", "waiting", is_flag=True, help="Wait for the end, and exit as `batchline wait` does.")
@options.cluster_options
def restart_command(**arguments: Any) -> int:
    """Resume jobs or chains from where they stopped or failed.

    Completed work runs again only by --from or --only, which also work on a Completed run.
    """
    from batchline_operator.cli.stop_and_restart import restart

    return restart(**arguments)


@click.command()
@options.name_argument(required=False, many=True)
@options.selector
@click.option(
    "--date", "dates", metavar="DATE", help="Abandon this date, or FIRST..LAST, of the schedule NAME."
)
@options.reason
@_yes
@options.cluster_options
def abandon_command(**arguments: Any) -> int:
    """Make sure that Stopped or Failed jobs or chains are never restarted.

    With --date, give up on a schedule's Failed or Stopped dates, even if their runs are gone.
    """
    from batchline_operator.cli.stop_and_restart import abandon

    return abandon(**arguments)


@click.command()
@options.name_argument(required=False)
@click.option(
    "--execution", type=click.IntRange(min=1), metavar="N", help="Only this execution. Default: all."
)
@click.option(
    "--older-than",
    "days",
    type=click.IntRange(min=0),
    metavar="DAYS",
    help="Only joblogs not written to for this many days.",
)
@click.option("--dry-run", is_flag=True, help="Only list what would be removed.")
@options.reason
@options.cluster_options
def purge_command(**arguments: Any) -> int:
    """Remove the joblogs and print files of a job or chain, or all that are older than some days.

    Nothing of an active run is removed. The job or chain itself stays, with its checkpoints. So does the
    audit trail, which records the purge.
    """
    from batchline_operator.cli.purge import purge

    return purge(**arguments)


@click.command()
@_answer_parameters
@options.cluster_options
def approve_command(**arguments: Any) -> int:
    """Show what a job or chain wants approved, and let it go on.

    If it waits for several approvals, STEP names the step or entry.
    """
    from batchline_operator.cli.approve import approve

    return approve(**arguments)


@click.command()
@_answer_parameters
@options.cluster_options
def reject_command(**arguments: Any) -> int:
    """Show what a job or chain wants approved, and reject that.

    If it waits for several approvals, STEP names the step or entry.
    """
    from batchline_operator.cli.approve import reject

    return reject(**arguments)
