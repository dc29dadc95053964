"""The entry point of the `batchline` command."""

from __future__ import annotations

import os
import sys

import click

from batchline_operator.cli import exit_codes, windows
from batchline_operator.cli.commands import looking, requests, starting, tools, without_a_cluster
from batchline_operator.cli.options import cluster_options

COMMANDS = (
    without_a_cluster.run_command,
    without_a_cluster.validate_command,
    starting.submit_command,
    starting.wait_command,
    looking.list_command,
    looking.status_command,
    looking.history_command,
    looking.logs_command,
    looking.files_command,
    requests.stop_command,
    requests.restart_command,
    requests.abandon_command,
    requests.purge_command,
    requests.approve_command,
    requests.reject_command,
    starting.backfill_command,
    tools.doctor_command,
    tools.ui_command,
    tools.completion_command,
)


class _Group(click.Group):
    """A command group that lists its commands in the order given."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # As after `| head`. Left to click, it would exit with 1.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return exit_codes.OWN_ERROR


@click.group(cls=_Group, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="batchline")
@cluster_options
def batchline() -> None:
    """Run Python batch applications, with end codes and a joblog for every execution."""


def main() -> None:
    """Run the command, and exit with 252 on any error.

    click's own 1 and 2 will not do, since a scheduler would take them for the job's end code.
    """
    windows.redirect_as_on_linux()
    try:
        # On Windows, click would expand `*`, `~` and `%NAME%` even in a quoted pattern or parameter.
        sys.exit(batchline(standalone_mode=False, windows_expand_args=False))
    except click.ClickException as error:
        error.show()
    except click.Abort:
        pass
    except OSError as error:
        click.echo(f"Error: {error}", err=True)
    except Exception as error:
        if os.getenv("BATCHLINE_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        click.echo(f"Error: {error!r}. This is a bug in Batchline. BATCHLINE_DEBUG=1 shows where.", err=True)
    sys.exit(exit_codes.OWN_ERROR)
