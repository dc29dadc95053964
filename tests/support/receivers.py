"""Receivers of notices: HTTP and SMTP servers on loopback, and a pod."""

import email
import email.policy
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support import until
from tests.support.cluster import RUNNER_IMAGE

TOKEN = "t0ken-in-the-url"


class Webhook:
    """Keeps what is posted to it, if `answer` gives 200 for that. With None, it does not answer."""

    def __init__(self, answer=lambda body: 200):
        self.answer, self.received, self.tries = answer, [], 0
        self._closing, hook = threading.Event(), self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status = hook.answer(body)
                hook.tries += 1
                if status is None:
                    hook._closing.wait()
                    return
                hook.received += [body] * (status == 200)
                self.send_response(status, f"no {self.path}")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"json://user:{TOKEN}@127.0.0.1:{self._server.server_port}/{TOKEN}?rto=60"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def titles(self):
        return [each["title"] for each in self.received]


class Mailbox:
    def __init__(self):
        self.received = []
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self._controller = Controller(self, "127.0.0.1", port, server_hostname="test", ready_timeout=60)
        self.url = f"mailto://127.0.0.1:{port}?from=batch@example.com&to=ops@example.com&mode=insecure"

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


PRINT_POSTS = """
from http.server import BaseHTTPRequestHandler, HTTPServer
class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        print(self.rfile.read(int(self.headers["Content-Length"])).decode(), flush=True)
        self.send_response(200)
        self.end_headers()
    def log_message(self, *_):
        pass
HTTPServer(("", 8000), Handler).serve_forever()
"""


class ReceiverPod:
    """A webhook in the test's namespace. Its Service exists from the start, and its pod after `start`."""

    def __init__(self, ns):
        self._ns = ns
        spec = {"selector": {"app": "receiver"}, "ports": [{"port": 8000}]}
        address = ns.create("services", "receiver", spec=spec)["spec"]["clusterIP"]
        self.url = f"json://{address}:8000/{TOKEN}"

    def start(self):
        security = {
            "runAsNonRoot": True,
            "runAsUser": 65532,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        }
        container = {
            "name": "receiver",
            "image": RUNNER_IMAGE,
            "command": ["python3", "-c", PRINT_POSTS],
            "securityContext": security,
        }
        spec = {"containers": [container], "terminationGracePeriodSeconds": 0}
        self._ns.create(
            "pods", "receiver", metadata={"name": "receiver", "labels": {"app": "receiver"}}, spec=spec
        )
        return self

    @property
    def received(self):
        log = self._ns.kubectl("logs", "receiver", check=False).stdout
        return [json.loads(line) for line in log.splitlines()]

    def wait_for(self, count):
        return until(lambda: len(found := self.received) >= count and found, f"{count} notices", pause=0.5)
