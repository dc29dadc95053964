"""Connects a command to the cluster or a local volume, and completes names in the shell."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from batchline_operator.api.kinds import RUN_KINDS
from batchline_operator.api.validation import InvalidError
from batchline_operator.cli.options import cluster_option_value, cluster_words, groups_to_act_as
from batchline_operator.cli.text import escape_controls, notify
from batchline_operator.kube.login.impersonation import Impersonation
from batchline_operator.manifest_files.given_files import GivenFileError
from batchline_operator.remote.lookup import kind_named, list_manifests
from batchline_operator.remote.session import EXPECTED_ERRORS, Session, UserError, connect, describe_error

# A cloud's credential plugin alone takes seconds, and so does a busy API server.
COMPLETION_SECONDS = 15


def with_session(command: Callable[..., Awaitable[int | None]]) -> Callable[..., int]:
    """Wrap an async command so that it connects to the cluster and gets the Session as its first argument.

    Given --volume, the Session has the local runs instead.
    """

    async def connected(arguments: dict[str, Any]) -> int:
        try:
            async with _open_session() as session:
                reason = cluster_option_value("reason") or ""
                return await command(replace(session, reason=reason), **arguments) or 0
        except BrokenPipeError:
            raise
        except (*EXPECTED_ERRORS, GivenFileError, InvalidError) as error:
            raise click.ClickException(escape_controls(describe_error(error))) from None

    @functools.wraps(command)
    def run(**arguments: Any) -> int:
        return asyncio.run(connected(arguments))

    return run


def _open_session(
    context: click.Context | None = None, *, attended: bool = True
) -> AbstractAsyncContextManager[Session]:
    given = functools.partial(cluster_option_value, context=context)
    namespace, folder = given("namespace"), given("volume")
    if folder is None:
        acting_as = Impersonation(given("as"), given("as_uid"), groups_to_act_as(context))
        return connect(given("kubeconfig"), given("context"), namespace, notify, acting_as, attended=attended)
    if words := cluster_words(context):
        raise UserError(f"--volume reads no cluster, so it cannot go with {words[0]}.")
    from batchline_operator.remote.local_session import open_volume  # It imports the server.

    return open_volume(Path(folder), namespace, notify)


def names_beginning_with(typed: str, context: click.Context) -> list[str]:
    word, slash, _ = typed.rpartition("/")

    async def names(session: Session) -> list[str]:
        found = await list_manifests(session, [kind_named(word)] if slash else RUN_KINDS, session.namespace)
        return [word + slash + each["metadata"]["name"] for each in found]

    async def fetch() -> list[str]:
        async with asyncio.timeout(COMPLETION_SECONDS), _open_session(context, attended=False) as session:
            return await names(session)

    with suppress(*EXPECTED_ERRORS):
        return sorted({name for name in asyncio.run(fetch()) if name.startswith(typed)})
    return []
