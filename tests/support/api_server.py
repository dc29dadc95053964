"""Stand-ins on loopback for an API server or an identity provider."""

import json
import ssl
import sys
import threading
from contextlib import contextmanager
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    method: str
    path: str
    authorization: str | None
    body: str
    headers: Message
    certificate: str | None
    """The name in the client's certificate."""


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *arguments):
        if not isinstance(sys.exception(), OSError):  # A client may leave at any moment.
            super().handle_error(*arguments)


@contextmanager
def listening(handler, certificate=None, client_authority=None):
    """Run a server with `url` and `requests`, which the handler fills."""
    with _Server(("127.0.0.1", 0), handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            if client_authority:
                context.verify_mode = ssl.CERT_OPTIONAL
                context.load_verify_locations(client_authority.certificate)
            server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        server.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def serving(answer, certificate=None, client_authority=None):
    """Run a server. `answer` takes a Request, and returns a status, and JSON or bytes."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            peer = client_authority and self.connection.getpeercert()
            name = peer["subject"][0][0][1] if peer else None
            request = Request(
                self.command, self.path, self.headers["Authorization"], body, self.headers, name
            )
            self.server.requests.append(request)
            status, data = answer(request)
            text = data if isinstance(data, bytes) else json.dumps(data).encode() + b"\n"
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text)

        do_POST = do_CONNECT = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    return listening(Handler, certificate, client_authority)
