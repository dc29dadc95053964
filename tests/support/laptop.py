"""A home folder with kubeconfigs, and the stand-in servers and proxies that they name.

In a kubeconfig or a variable, $dev and the like stand for a stand-in's port, and $CA for a file in base64.
"""

import base64
import json
import os
import pty
import sys
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass, field
from string import Template
from subprocess import PIPE, Popen
from unittest.mock import patch
from urllib.parse import urlsplit

import pytest

from batchline_operator.cli.main import main
from tests.support import ENVIRONMENT_LOCK
from tests.support.api_server import serving
from tests.support.certificates import make_certificate
from tests.support.proxies import http_proxy, socks_proxy

V1, V1BETA1 = "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"
DEV = {"server": "https://127.0.0.1:$dev", "certificate-authority": "../pki/ca.crt"}
# kubectl does not count this address as loopback, so HTTPS_PROXY applies. Yet it leads to this machine.
UNSPECIFIED = "0.0.0.0"
# It notes what it is told, and prints its first argument as the status.
PLUGIN = """#!/bin/sh
printf %s "$KUBERNETES_EXEC_INFO" >"$HOME/told"
version=$(printf %s "$KUBERNETES_EXEC_INFO" | grep -o 'client.authentication.k8s.io/v1[a-z0-9]*')
printf '{"apiVersion": "%s", "kind": "ExecCredential", "status": %s}' "$version" "${STATUS:-$1}"
"""


@dataclass(frozen=True)
class Row:
    """A kubeconfig, work/config, with the variables and options that go with it."""

    expected: dict | str
    """What `seen` gives or, for a refusal, a part of the command's message."""
    user: dict = field(default_factory=lambda: {"token": "ana"})
    cluster: dict = field(default_factory=dict)
    env: dict = field(default_factory=dict)
    options: str = ""
    shows: str = ""
    """What both programs write to stderr."""


def seen(server="dev", authorization="Bearer ana", namespace="default", **more):
    """Where a request arrives, and as whom. `more` may be certificate, acting_as, proxy, prefix and told."""
    return {"server": server, "authorization": authorization, "namespace": namespace, **more}


def config(current="", **sections):
    named = {
        plural: [{"name": name, plural[:-1]: settings} for name, settings in entries.items()]
        for plural, entries in sections.items()
    }
    return json.dumps({"apiVersion": "v1", "kind": "Config", "current-context": current, **named})


def plugin(status='{"token": "ana"}', **settings):
    return {"exec": {"apiVersion": V1BETA1, "command": "./plugin", "args": [status], **settings}}


def script(text, **settings):
    return plugin(**{"command": "sh", "args": ["-c", text], **settings})


def answer(request):
    """As much of an API server as `kubectl get pods` and `batchline list` need."""
    path = urlsplit(request.path).path
    if path.endswith("/api"):
        return 200, {"kind": "APIVersions", "versions": ["v1"]}
    if path.endswith("/api/v1"):
        pods = {"name": "pods", "kind": "Pod", "namespaced": True, "verbs": ["list"]}
        return 200, {"kind": "APIResourceList", "groupVersion": "v1", "resources": [pods]}
    if path.endswith("/apis"):
        return 200, {"kind": "APIGroupList", "apiVersion": "v1", "groups": []}
    if "watch=true" in request.path:
        return 200, {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "1"}}}
    return 200, {"kind": "PodList", "apiVersion": "v1", "metadata": {"resourceVersion": "1"}, "items": []}


class Laptop:
    def __init__(self, home, stack):
        self.home, self.answer = home, answer
        (pki := home / "pki").mkdir()
        root, hosts = make_certificate(pki, "ca"), ["127.0.0.1", UNSPECIFIED, "api.localhost"]
        middle = make_certificate(pki, "middle", issuer=root, authority=True)
        for name in ("ana", "bo"):
            make_certificate(pki, name, issuer=root)
        make_certificate(pki, "stranger")
        certificates = {
            "dev": make_certificate(pki, "dev", hosts, root),
            "prod": make_certificate(pki, "prod", hosts, middle),
            "named": make_certificate(pki, "named", ["kubernetes.default"], root),
        }
        self.servers = {
            name: stack.enter_context(serving(lambda request: self.answer(request), pair, pair and root))
            for name, pair in {**certificates, "clear": None}.items()
        }
        proxies = {"http": http_proxy(), "https": http_proxy(certificates["dev"]), "socks": socks_proxy()}
        self.proxies = {name: stack.enter_context(proxy) for name, proxy in proxies.items()}
        self._values = {name: each.server_port for name, each in (self.servers | self.proxies).items()}
        for name, file in {"CA": "ca.crt", "ANA": "ana.crt", "ANA_KEY": "ana.key"}.items():
            self._values[name] = base64.b64encode((pki / file).read_bytes()).decode()
        self.write("work/plugin", PLUGIN).chmod(0o755)
        for name in ("ana", "bo"):
            certificate, key = ((pki / f"{name}.{end}").read_text() for end in ("crt", "key"))
            status = {"clientCertificateData": certificate, "clientKeyData": key}
            printed = {"apiVersion": V1BETA1, "kind": "ExecCredential", "status": status}
            self.write(f"pki/{name}.json", json.dumps(printed))

    def filled(self, text):
        return Template(text).safe_substitute(self._values)

    def write(self, name, text):
        (path := self.home / name).parent.mkdir(exist_ok=True)
        path.write_text(self.filled(text))
        return path

    def prepare(self, row):
        """Write the row's kubeconfig, forget all requests, and return the whole environment."""
        contexts = {"work": {"cluster": "work", "user": "ana"}}
        cluster = {key: value for key, value in (DEV | row.cluster).items() if value is not None}
        self.write(
            "work/config",
            config("work", clusters={"work": cluster}, users={"ana": row.user}, contexts=contexts),
        )
        (self.home / "told").unlink(missing_ok=True)
        for each in (self.servers | self.proxies).values():
            each.requests.clear()
        env = {
            "HOME": str(self.home),
            "PATH": os.environ["PATH"],
            "KUBECONFIG": "work/config",
            "KUBERNETES_MASTER": self.servers["clear"].url,  # Where kubectl turns if it finds no cluster.
        }
        return env | {name: self.filled(value) for name, value in row.env.items()}

    @contextmanager
    def entered(self, row):
        """Give this process the row's environment, and the home as its working folder."""
        with ENVIRONMENT_LOCK, patch.dict(os.environ, self.prepare(row), clear=True), chdir(self.home):
            yield

    def run(self, row, *words):
        """Run the command in this process, which takes a fiftieth of the time. Returns its exit code."""
        with (
            self.entered(row),
            patch.object(sys, "argv", ["batchline", *words, *row.options.split()]),
            pytest.raises(SystemExit) as ended,
        ):
            main()
        return ended.value.code or 0

    def arrivals(self):
        """Each different `seen` among the requests for a namespace."""
        found = [
            self._seen(name, request)
            for name, server in self.servers.items()
            for request in server.requests
            if "/namespaces/" in request.path
        ]
        return [each for index, each in enumerate(found) if each not in found[:index]]

    def check(self, row, code, stderr):
        assert row.shows in stderr
        if isinstance(row.expected, str):
            assert code, stderr
            assert [request for server in self.servers.values() for request in server.requests] == []
        else:
            assert code == 0, stderr
            assert self.arrivals() == [json.loads(self.filled(json.dumps(row.expected)))]

    def _seen(self, server, request):
        path, told = urlsplit(request.path).path, self.home / "told"
        asked = {(name, *each[:2]) for name, proxy in self.proxies.items() for each in proxy.requests}
        more = {
            "certificate": request.certificate,
            "acting_as": {
                name.lower().removeprefix("impersonate-"): request.headers.get_all(name)
                for name in request.headers
                if name.lower().startswith("impersonate-")
            },
            "proxy": ", ".join(" ".join(filter(None, each)) for each in asked),
            "prefix": path.partition("/api")[0],
            "told": told.exists() and json.loads(told.read_text())["spec"],
        }
        namespace = path.partition("/namespaces/")[2].split("/")[0]
        return seen(server, request.authorization, namespace, **{k: v for k, v in more.items() if v})


@contextmanager
def open_laptop(home, files):
    with ExitStack() as stack:
        laptop = Laptop(home, stack)
        for name, text in files.items():
            laptop.write(name, text)
        yield laptop


PROMPTING = Row(
    seen(authorization="Bearer 123456", told={"interactive": True}),
    script('printf "Code: " >&2; read -r code; work/plugin "{\\"token\\": \\"$code\\"}"'),
    shows="Code: ",
)


def check_prompt(laptop, words):
    """Run a program with a terminal as its input only, and answer its plugin once the prompt shows."""
    keyboard, terminal = pty.openpty()
    env, pipes = laptop.prepare(PROMPTING), dict.fromkeys(["stdout", "stderr"], PIPE)
    with Popen(words, env=env, cwd=laptop.home, stdin=terminal, text=True, **pipes) as process:
        os.close(terminal)
        try:
            prompt = process.stderr.read(len(PROMPTING.shows))
            os.write(keyboard, b"123456\n")
            stderr = prompt + process.communicate(timeout=240)[1]
        finally:
            os.close(keyboard)
    laptop.check(PROMPTING, process.returncode, stderr)
