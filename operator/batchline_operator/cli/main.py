"""The entry point."""

from __future__ import annotations

import sys
import traceback

import click

from batchline_operator.cli import exits
from batchline_operator.cli.run import run
from batchline_operator.cli.validate import validate


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="batchline")
def batchline() -> None:
    """Run Python batch applications, with end codes and a joblog for every execution."""


batchline.add_command(run)
batchline.add_command(validate)


def main() -> None:
    """No error of our own may exit with 1 or 2, which a scheduler would take for the job's end code."""
    try:
        sys.exit(batchline(standalone_mode=False))
    except click.ClickException as error:
        error.show()
    except click.Abort:
        sys.exit(exits.STOPPED)
    except OSError as error:
        click.echo(f"Error: {error}", err=True)
    except Exception:
        traceback.print_exc()
    sys.exit(exits.OWN_ERROR)
