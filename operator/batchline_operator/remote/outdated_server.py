"""Explains the failure of a request for a route that an earlier release's store server lacks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from batchline_operator.kube.store_server.client import ServerError

NO_SUCH_ROUTE = "404: Not Found"  # A missing joblog has the same status, with a message of its own.


@contextmanager
def explained_if_outdated(namespace: str) -> Iterator[None]:
    try:
        yield
    except ServerError as error:
        if error.code == HTTPStatus.NOT_FOUND and str(error).endswith(NO_SUCH_ROUTE):
            raise ServerError(
                f"The store server in {namespace} is older than this command. It is replaced a few minutes "
                "after the operator has been upgraded. Until then, use the command line."
            ) from None
        raise
