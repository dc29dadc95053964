"""The runner's HTTPS client for the store server. Any request may be sent twice."""

from __future__ import annotations

import json
import socket
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from batchline.protocol import server_api
from batchline.protocol.runner_paths import RunnerPaths
from batchline.protocol.task import AttemptKey

_known = set(sys.modules)
import ssl  # noqa: E402
from http import HTTPStatus  # noqa: E402
from http.client import HTTPConnection, HTTPException  # noqa: E402

MODULES_FOR_HTTP = [name for name in sys.modules.keys() - _known if not name.startswith(("_", "encodings"))]

CONNECT_SECONDS = 3
ANSWER_SECONDS = 10
LONGEST_PAUSE_SECONDS = 1
# A token may be signed by a key that the server has yet to hear of.
TEMPORARY_ERRORS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.INTERNAL_SERVER_ERROR, HTTPStatus.SERVICE_UNAVAILABLE)

KeepWaiting = Callable[[float], bool]
"""A function that says whether to go on waiting for a server that is unavailable for so many seconds."""


class StoreError(Exception):
    """The store did not do what was asked. The message is a sentence."""


class ServerUnavailableError(StoreError):
    """The server gave no answer, or a temporary error. The request may or may not have had its effect."""


class FencedError(StoreError):
    """The server has fenced the attempt, which can therefore write nothing more."""


class VolumeFullError(StoreError):
    pass


class RefusedFilesError(StoreError):
    """The step's files cannot be copied as they are, and waiting would not help."""


REFUSALS: Mapping[int, type[StoreError]] = {
    HTTPStatus.CONFLICT: RefusedFilesError,
    HTTPStatus.GONE: FencedError,
    HTTPStatus.INSUFFICIENT_STORAGE: VolumeFullError,
    **dict.fromkeys(TEMPORARY_ERRORS, ServerUnavailableError),
}


def encoded(value: object) -> bytes:
    return json.dumps(value, allow_nan=False).encode()


class StoreClient(HTTPConnection):
    """One connection, for one thread at a time. It uses neither DNS nor a proxy."""

    def __init__(self, paths: RunnerPaths) -> None:
        super().__init__(server_api.HOST_NAME)
        self._paths, self._token = paths, ""

    def connect(self) -> None:
        """Connect, reading the address and token again, since the one can change and the other is renewed."""
        address, _, certificate = self._paths.server.read_text().partition("\n")
        host, _, port = address.rpartition(":")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=certificate)
        self._token = self._paths.token.read_text()
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as plain:
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            plain.settimeout(CONNECT_SECONDS)
            plain.connect((host, int(port)))
            plain.settimeout(ANSWER_SECONDS)
            self.sock = context.wrap_socket(plain, server_hostname=server_api.HOST_NAME)

    def interrupt(self) -> None:
        """Make the request in progress fail. Call this from another thread."""
        with suppress(OSError, TypeError):
            socket.socket.shutdown(self.sock, socket.SHUT_RDWR)

    def open(self, route: str, key: AttemptKey | None, body: Any, seconds: float = ANSWER_SECONDS) -> Any:
        """Send a request once, and return the reply to read. Raises OSError, HTTPException or StoreError."""
        if self.sock is None:
            self.connect()
        self.sock.settimeout(seconds)
        headers = {"Authorization": f"Bearer {self._token}"}
        if key:
            headers[server_api.ATTEMPT_HEADER] = json.dumps(key.to_json())
        self.request("POST", f"/{server_api.VERSION}/{route}", body, headers)
        reply = self.getresponse()
        if reply.status != HTTPStatus.OK:
            cause = reply.read().decode(errors="replace")
            self.close()
            raise REFUSALS.get(reply.status, StoreError)(cause)
        return reply

    def call(self, route: str, key: AttemptKey | None, body: object, keep_waiting: KeepWaiting) -> Any:
        """Send bytes, or any other value as JSON, until the server answers. Raises StoreError."""
        data = body if isinstance(body, bytes) else encoded(body)
        return self.retrying(lambda: json.loads(self.open(route, key, data).read()), keep_waiting)

    def retrying(self, exchange: Callable[[], Any], keep_waiting: KeepWaiting) -> Any:
        """Repeat an exchange while the server is unavailable, for as long as `keep_waiting` allows."""
        began, pause = time.monotonic(), 0.0
        while True:
            try:
                return exchange()
            except (OSError, HTTPException, ServerUnavailableError) as error:
                self.close()
                seconds = time.monotonic() - began
                # The first failure may only be that of a connection that the server had closed.
                if pause and not keep_waiting(seconds):
                    cause = str(error).rstrip(".") or type(error).__name__
                    raise ServerUnavailableError(
                        f"The store server has been away for {seconds:.0f} s ({cause})."
                    ) from None
            time.sleep(pause)
            pause = min(2 * pause or 0.05, LONGEST_PAUSE_SECONDS)
