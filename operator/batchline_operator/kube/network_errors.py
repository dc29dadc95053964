"""The errors of reaching the API server, and how they are put to a user."""

from __future__ import annotations

import ssl

from aiohttp import ClientConnectorError, ClientError, ClientHttpProxyError, ClientProxyConnectionError

NETWORK_ERRORS = (ClientError, ConnectionError, TimeoutError)
NOT_LOGGED_IN = "The cluster does not accept your credentials. Log in again."


def describe_network_error(error: BaseException) -> str:
    """What went wrong, as the end of a sentence. aiohttp's own text shows a TLS context's repr."""
    if isinstance(error, ClientHttpProxyError):
        return f"its proxy answers {error.status} {error.message}"
    if not isinstance(error, ClientConnectorError):
        return str(error) or "it timed out"
    place = (
        f"{'its proxy ' if isinstance(error, ClientProxyConnectionError) else ''}{error.host}:{error.port}"
    )
    cause = error.__cause__ or error
    if isinstance(cause, ssl.SSLCertVerificationError):
        why = getattr(cause, "verify_message", None) or str(cause)  # macOS and Windows may give none.
        return f"the certificate of {place} cannot be verified: {why.rstrip('.')}"
    if isinstance(cause, ConnectionRefusedError):  # asyncio words it as "Connect call failed".
        return f"{place} refuses the connection"
    return f"there is no connection to {place}: {str(cause) or type(cause).__name__}"
