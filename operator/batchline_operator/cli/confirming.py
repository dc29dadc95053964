"""Lists the runs that a request by label would change, and asks the user before it is sent."""

from __future__ import annotations

import signal
import sys
from collections.abc import Mapping, Sequence

import click

from batchline_operator.cli import text
from batchline_operator.control.resource import Run
from batchline_operator.remote.lookup import reference_to
from batchline_operator.remote.session import UserError


def can_ask() -> bool:
    """Whether there is a terminal to show a question on, and to read the answer from."""
    return bool(sys.stdin and sys.stdin.isatty()) and (sys.stderr.isatty() or sys.stdout.isatty())


def confirm(question: str, runs: Sequence[Run], details: Mapping[str, Sequence[str]]) -> None:
    """List the runs, each with the `details` under its UID, and ask. Raises UserError unless it is yes."""
    on_stderr = sys.stderr.isatty()
    for run in runs:
        head = f"{reference_to(run)}: {text.phase_of(run.status)}, execution {run.status.execution}"
        lines = [*filter(None, [run.status.message]), *details.get(run.uid, ())]
        click.echo("\n  ".join([head, *map(text.escape_controls, lines)]), err=on_stderr)
    if not is_agreed(question, on_stderr=on_stderr):
        raise UserError("Nothing was sent.")


def is_agreed(question: str, *, on_stderr: bool) -> bool:
    """Ask on the terminal, and return whether the answer is yes. Ctrl+C is a no.

    `input`, and so `click.confirm`, misses a Ctrl+C that comes just as the question appears.
    """
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio's would wait for the line.
    try:
        click.echo(f"{question} [y/N]: ", nl=False, err=on_stderr)
        return sys.stdin.readline().strip().lower() in ("y", "yes")
    except KeyboardInterrupt:
        click.echo(err=on_stderr)
        return False
    finally:
        signal.signal(signal.SIGINT, handler)
