"""`batchline ui`."""

from __future__ import annotations

import asyncio
from contextlib import suppress

import click

from batchline_operator.cli import text
from batchline_operator.cli.cluster_command import with_session
from batchline_operator.console.browser import opened_in_browser
from batchline_operator.console.web_app import serve_console
from batchline_operator.remote.session import Session


@with_session
async def ui(session: Session, all_namespaces: bool, port: int, browser: bool) -> None:
    with suppress(asyncio.CancelledError):
        async with serve_console(session, None if all_namespaces else session.namespace, port) as (
            address,
            running,
        ):
            click.echo(address)
            text.notify("Whoever has this address can act as you. Ctrl+C ends the console.")
            with opened_in_browser(address if browser else None):
                await running
