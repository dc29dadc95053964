"""Chooses the proxy that kubectl would use, and makes HTTP sessions that go through it."""

from __future__ import annotations

import ssl
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import Any

from aiohttp import (
    BaseConnector,
    ClientConnectionError,
    ClientConnectorSSLError,
    ClientRequest,
    ClientSession,
    DummyCookieJar,
    TCPConnector,
)
from aiohttp.client_proto import ResponseHandler
from yarl import URL

from batchline_operator.kube.login.kubeconfig import KubeconfigError

SOCKS_SCHEMES, SOCKS_PORT = ("socks5", "socks5h"), 1080
LOOPBACK_NETWORKS = ("127.0.0.0/8", "::1/128")


def proxy_from_environment(url: URL, environ: Mapping[str, str]) -> URL | None:
    """The proxy that HTTPS_PROXY or HTTP_PROXY gives, unless the host is this machine or in NO_PROXY."""

    def value(name: str) -> str:
        return environ.get(name) or environ.get(name.lower(), "")

    proxy = value(variable := f"{url.scheme.upper()}_PROXY")
    exceptions = [*LOOPBACK_NETWORKS, *value("NO_PROXY").lower().split(",")]
    if not proxy or url.host == "localhost" or any(_matches(each.strip(), url) for each in exceptions):
        return None
    return checked_proxy(proxy if "://" in proxy else f"http://{proxy}", variable)


def checked_proxy(address: str, source: str) -> URL:
    """A proxy's URL. The error names its source, since the address may hold a password."""
    with suppress(ValueError):
        if (url := URL(address)).host and url.scheme in ("http", "https", *SOCKS_SCHEMES):
            return url
    raise KubeconfigError(f"{source} is not a URL that begins with http://, https:// or socks5://")


def session_through(proxy: URL | None, **settings: Any) -> ClientSession:
    """A session that uses only this proxy. With `trust_env`, aiohttp would also send what is in .netrc."""
    if proxy and proxy.scheme in SOCKS_SCHEMES:
        return ClientSession(connector=_SocksConnector(proxy), cookie_jar=DummyCookieJar(), **settings)
    return ClientSession(
        connector=TCPConnector(limit=0), proxy=proxy, cookie_jar=DummyCookieJar(), **settings
    )


def _matches(entry: str, url: URL) -> bool:
    """Whether an entry of NO_PROXY covers the URL: `*`, a network, or an address or domain and its port."""
    host = url.raw_host or ""
    with suppress(ValueError):
        network = ip_network(entry, strict=False)
        return ip_address(host) in network
    name, colon, port = entry.rpartition(":")
    if not colon:
        name = entry
    elif port != str(url.port):
        return False
    with suppress(ValueError):
        return ip_address(name.strip("[]")) == ip_address(host)
    if name.startswith((".", "*.")):
        return host.endswith(name.removeprefix("*"))
    return entry == "*" or (bool(name) and f".{host}".endswith(f".{name}"))


class _SocksConnector(BaseConnector):
    """Connects through a SOCKS5 proxy, which looks up the host. aiohttp-socks ignores `tls-server-name`."""

    def __init__(self, proxy: URL) -> None:
        super().__init__(limit=0)
        self._proxy = proxy

    async def _create_connection(self, req: ClientRequest, traces: Any, timeout: Any) -> ResponseHandler:
        from python_socks import ProxyError, ProxyType
        from python_socks.async_.asyncio import Proxy

        host, port = self._proxy.raw_host or "", self._proxy.port or SOCKS_PORT
        proxy = Proxy(ProxyType.SOCKS5, host, port, self._proxy.user, self._proxy.password, rdns=True)
        try:
            connected = await proxy.connect(req.host, req.port or 0)
        except (ProxyError, OSError) as error:
            raise ClientConnectionError(f"its SOCKS proxy {host}:{port} failed: {error}") from error
        tls: dict[str, Any] = {"ssl": req.ssl, "server_hostname": req.server_hostname or req.host}
        try:
            made = await self._loop.create_connection(
                self._factory, sock=connected, **(tls if req.is_ssl() else {})
            )
        except ssl.SSLError as error:
            raise ClientConnectorSSLError(req.connection_key, error) from error
        return made[1]
