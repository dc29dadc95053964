"""The commands that are about no one run."""

from __future__ import annotations

from typing import Any

import click

from batchline_operator.cli import options


@click.command()
@options.output
@options.cluster_options
def doctor_command(**arguments: Any) -> int:
    """Check the CRDs, the operator, storage, nodes, pods, pools and your rights.

    Exits with 1 if there is a problem.
    """
    from batchline_operator.cli.doctor import doctor

    return doctor(**arguments)


@click.command()
@options.all_namespaces
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free port.")
@click.option("--browser/--no-browser", default=True, help="Whether to open a browser. Default: yes.")
@options.cluster_options
def ui_command(**arguments: Any) -> int:
    """Serve the web console on this machine, with your credentials, until Ctrl+C."""
    from batchline_operator.cli.ui import ui

    return ui(**arguments)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion_command(context: click.Context, shell: str) -> None:
    """Print a completion script. For bash: eval "$(batchline completion bash)"."""
    from click.shell_completion import get_completion_class

    script = get_completion_class(shell)
    assert script
    source = script(context.find_root().command, {}, "batchline", "_BATCHLINE_COMPLETE").source()
    click.echo(source.encode())  # As bytes, since a shell on Windows cannot read a script with CRLF.
