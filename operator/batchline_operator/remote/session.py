"""A user's connection to a cluster, and the messages that describe its errors."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import TypeVar

from batchline_operator.api import API_VERSION
from batchline_operator.api.base import DNS_LABEL
from batchline_operator.api.kinds import KINDS
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.resource import AnyResource, Resource
from batchline_operator.kube.client import (
    ApiError,
    Client,
    Collection,
    is_transient,
)
from batchline_operator.kube.login.choosing import context_to_use
from batchline_operator.kube.login.impersonation import Impersonation
from batchline_operator.kube.login.kubeconfig import KubeconfigError
from batchline_operator.kube.network_errors import NETWORK_ERRORS, NOT_LOGGED_IN, describe_network_error
from batchline_operator.kube.store_server.client import ServerClients, ServerError, UnreachableError
from batchline_operator.kube.transport import open_transport

T = TypeVar("T")

RETRY_SECONDS = 1
DOCTOR_HINT = "`batchline doctor` can tell more."
URL_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")  # As in a proxy's address, which a network error quotes.


class UserError(Exception):
    """An error to show to the user. Its message says what is wrong, and what to do."""


EXPECTED_ERRORS = (UserError, KubeconfigError, ServerError, ApiError, *NETWORK_ERRORS)


@dataclass(frozen=True)
class Session:
    """The clients for a cluster's API server and store servers, with the user's context and namespace."""

    client: Client
    servers: ServerClients
    context: str
    namespace: str
    host: str
    notify: Callable[[str], None]
    """Shows the user a message that is not part of the command's output."""
    reason: str = ""
    """Why the user makes this session's requests, for the audit trail."""
    volume: Path | None = None
    """The volume of `batchline run`, if the session reads that in place of a cluster."""

    @property
    def place(self) -> str:
        """Where the session looks for runs, for a message."""
        return f"{f'on the volume {self.volume}, ' if self.volume else ''}in the namespace {self.namespace}"

    async def with_retries(self, call: Callable[[], Awaitable[T]], seconds: float | None = None) -> T:
        """Await `call`, which must be safe to repeat. Retry transient errors for `seconds`, or for ever."""
        began, notified = time.monotonic(), False
        while True:
            try:
                return await call()
            except EXPECTED_ERRORS as error:
                waited = time.monotonic() - began
                if not (is_transient(error) or isinstance(error, UnreachableError)):
                    raise
                if seconds is not None and waited >= seconds:
                    raise
                if not notified and waited >= 3 * RETRY_SECONDS:
                    notified = True
                    self.notify(f"{describe_error(error, hint=False).strip()} Still trying.")
            await asyncio.sleep(RETRY_SECONDS)


@asynccontextmanager
async def connect(
    kubeconfig: str | None,
    context: str | None,
    namespace: str | None,
    notify: Callable[[str], None],
    impersonation: Impersonation | None = None,
    *,
    attended: bool = True,
) -> AsyncIterator[Session]:
    """Connect where kubectl would, with the same options. If `attended`, an exec plugin may prompt."""
    target = context_to_use(kubeconfig, context)
    home = checked_namespace(namespace or target.namespace)
    async with open_transport(target, impersonation, attended=attended) as transport:
        servers = ServerClients(client := Client(transport))
        try:
            yield Session(client, servers, target.context, home, str(transport.server.origin()), notify)
        finally:
            await servers.close()


def checked_namespace(name: str) -> str:
    if not re.fullmatch(DNS_LABEL, name):
        raise UserError(f"{name!r} cannot be the name of a namespace.")
    return name


def describe_error(error: BaseException, *, hint: bool = True) -> str:
    """An error's message for the user, without any password that a URL in it holds."""
    return URL_PASSWORD.sub("", _error_message(error, f" {DOCTOR_HINT}" if hint else ""))


def _error_message(error: BaseException, hint: str) -> str:
    if isinstance(error, ApiError):
        if error.code == HTTPStatus.UNAUTHORIZED:
            return NOT_LOGGED_IN
        if error.code == HTTPStatus.NOT_FOUND and re.search(
            "page not found|could not find the", error.message
        ):
            return f"Batchline is not installed on this cluster.{hint}"
        return f"The cluster says: {error.message.strip()}"
    if isinstance(error, NETWORK_ERRORS):
        return f"The cluster cannot be reached: {describe_network_error(error)}."
    return f"{error}{hint}" if isinstance(error, UnreachableError) else str(error)


def collection_of(kind: str) -> Collection:
    return Collection(f"/apis/{API_VERSION}", KINDS[kind].plural)


def path_of(resource: AnyResource) -> str:
    return collection_of(resource.kind.name).path(resource.namespace, resource.name)


def resource_of(manifest: Manifest) -> AnyResource:
    return Resource.from_manifest(KINDS[manifest["kind"]], manifest)
