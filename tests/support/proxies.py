"""An HTTP and a SOCKS5 proxy on loopback. Whatever host they are asked for, they connect to loopback."""

import base64
import re
import selectors
import socket
from socketserver import StreamRequestHandler
from typing import NamedTuple
from urllib.parse import urlsplit

from tests.support.api_server import listening


class Asked(NamedTuple):
    host: str
    login: str | None
    head: str = ""
    """All that an HTTP proxy was sent before it connected."""


class _Proxy(StreamRequestHandler):
    rbufsize, disable_nagle_algorithm = 0, True

    def take(self, count):
        data = b""
        while len(data) < count:
            if not (more := self.connection.recv(count - len(data))):
                raise ConnectionResetError
            data += more
        return data

    def relay(self, port, first=b""):
        with socket.create_connection(("127.0.0.1", port)) as far, selectors.DefaultSelector() as selector:
            far.sendall(first)
            selector.register(self.connection, selectors.EVENT_READ, far)
            selector.register(far, selectors.EVENT_READ, self.connection)
            while True:
                for key, _ in selector.select():
                    if not (data := key.fileobj.recv(1 << 16)):
                        return
                    key.data.sendall(data)


class _Http(_Proxy):
    def handle(self):
        head = ""
        while not head.endswith("\r\n\r\n"):
            head += self.take(1).decode("latin-1")
        method, target, _ = head.split(" ", 2)
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        login = re.search(r"(?i)proxy-authorization: Basic (\S+)", head)
        self.server.requests.append(Asked(url.hostname, login and base64.b64decode(login[1]).decode(), head))
        if method == "CONNECT":
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.relay(url.port, b"" if method == "CONNECT" else head.encode("latin-1"))


class _Socks(_Proxy):
    def counted(self):
        return self.take(self.take(1)[0])

    def handle(self):
        self.take(1)
        login = None
        if 2 in self.counted():  # The client offers a name and password.
            self.wfile.write(b"\5\2")
            self.take(1)
            login = f"{self.counted().decode()}:{self.counted().decode()}"
            self.wfile.write(b"\1\0")
        else:
            self.wfile.write(b"\5\0")
        host = socket.inet_ntoa(self.take(4)) if self.take(4)[3] == 1 else self.counted().decode()
        port = int.from_bytes(self.take(2))
        self.server.requests.append(Asked(host, login))
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        self.relay(port)


def http_proxy(certificate=None):
    return listening(_Http, certificate)


def socks_proxy():
    return listening(_Socks)
