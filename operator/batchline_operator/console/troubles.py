"""Says what has gone wrong, and what to do, without the words of Python's network libraries."""

from __future__ import annotations

from http import HTTPStatus

from aiohttp import ClientSSLError

from batchline_operator.kube.client import ApiError, is_transient
from batchline_operator.kube.login.kubeconfig import KubeconfigError
from batchline_operator.kube.network_errors import NETWORK_ERRORS, describe_network_error
from batchline_operator.kube.store_server.client import UnreachableError
from batchline_operator.remote.session import describe_error

NO_ANSWER = "The cluster does not answer. Check your network or VPN; the console keeps trying."
CATCHING_UP = "`batchline ui` was paused, and is reading the cluster again."
LOG_IN = "Log in again, and if that does not help, start `batchline ui` again."


def in_plain_words(error: BaseException) -> str:
    """The message for an error of one request."""
    if isinstance(error, ClientSSLError):
        return "The cluster's certificate is not one that your kubeconfig trusts. Check it with kubectl."
    if isinstance(error, NETWORK_ERRORS):
        return "The cluster does not answer. Check your network or VPN."
    if isinstance(error, ApiError) and error.code == HTTPStatus.UNAUTHORIZED:
        return f"The cluster no longer accepts your credentials. {LOG_IN}"
    if isinstance(error, ApiError) and error.code == HTTPStatus.FORBIDDEN:
        return f"You are not allowed to do this. {describe_error(error)}"
    if isinstance(error, KubeconfigError):
        return f"{describe_error(error)} {LOG_IN}"
    if isinstance(error, UnreachableError) and isinstance(error.__cause__, NETWORK_ERRORS):
        return describe_error(error).replace(f": {describe_network_error(error.__cause__)}.", ".")
    return describe_error(error)


def why_not_live(error: BaseException) -> str:
    """The notice for an error that keeps the console from following the cluster."""
    if is_transient(error):
        return NO_ANSWER
    if isinstance(error, ApiError) and error.code == HTTPStatus.FORBIDDEN:
        return f"You may no longer read these runs. Ask for the role view. {describe_error(error)}"
    return in_plain_words(error)
