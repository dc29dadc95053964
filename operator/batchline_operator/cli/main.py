"""The entry point of the `batchline` command."""

from __future__ import annotations

import os
import sys
import traceback
from importlib import import_module

import click
from click.shell_completion import get_completion_class

from batchline_operator.cli import exit_codes
from batchline_operator.cli.options import cluster_options

# Each command's module. They are imported lazily, since the Kubernetes client is slow to import.
COMMANDS = {
    "run": "run",
    "validate": "validate",
    "submit": "submit",
    "wait": "submit",
    "list": "listing",
    "status": "status",
    "history": "history",
    "logs": "logs",
    "files": "files",
    **dict.fromkeys(["stop", "restart", "abandon"], "stop_and_restart"),
    "purge": "purge",
    **dict.fromkeys(["approve", "reject"], "approve"),
    "backfill": "backfill",
    "doctor": "doctor",
    "ui": "ui",
}


class _LazyGroup(click.Group):
    """A command group that imports a command's module only when that command is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS, *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return self.commands.get(cmd_name)
        module = import_module(f"batchline_operator.cli.{COMMANDS[cmd_name]}")
        return next(c for c in vars(module).values() if isinstance(c, click.Command) and c.name == cmd_name)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # As after `| head`. Left to click, it would exit with 1.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return exit_codes.OWN_ERROR


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="batchline")
@cluster_options
def batchline() -> None:
    """Run Python batch applications, with end codes and a joblog for every execution."""


@batchline.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a completion script. For bash: eval "$(batchline completion bash)"."""
    script = get_completion_class(shell)
    assert script
    click.echo(script(batchline, {}, "batchline", "_BATCHLINE_COMPLETE").source())


def main() -> None:
    """Run the command, and exit with 252 on any error.

    click's own 1 and 2 will not do, since a scheduler would take them for the job's end code.
    """
    try:
        sys.exit(batchline(standalone_mode=False))
    except click.ClickException as error:
        error.show()
    except click.Abort:
        pass
    except OSError as error:
        click.echo(f"Error: {error}", err=True)
    except Exception as error:
        if os.getenv("BATCHLINE_DEBUG"):
            traceback.print_exc()
        click.echo(f"Error: {error!r}. This is a bug in Batchline. BATCHLINE_DEBUG=1 shows where.", err=True)
    sys.exit(exit_codes.OWN_ERROR)
