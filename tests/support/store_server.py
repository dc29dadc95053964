"""The real store server as a process of its own on loopback, with a test in the operator's place.

with StoreServer(tmp_path) as server:
    task = task_for(app(CODE))
    runner = server.run(task)
    server.kill()
    server.start()
    assert runner.process.wait() == 0 and server.inspect(task).result
"""

import http.client
import json
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlencode

from batchline.protocol import server_api
from batchline.protocol.runner_paths import RunnerPaths
from batchline.protocol.stop import Stop
from batchline.runner.store_client import StoreClient
from batchline_operator.api.store_messages import Offers, StoredAttempt
from batchline_operator.control.job.execution import ExecutionOptions, advance
from batchline_operator.local.runner_process import Host, RunnerProcess
from batchline_operator.local.store_server import TokenIssuer
from batchline_operator.server.key_digest import digest
from tests.support import server_process
from tests.support.decisions import new_job

KEY = "the operator's key"
AWAY = (OSError, http.client.HTTPException)

# A server that is forked from one that has done its imports starts in a hundredth of the time.
# Each also runs the imports of the main script, which is pytest's.
multiprocessing.set_forkserver_preload([server_process.__name__, "pytest"])


def task_for(spec, name="job", attempt=None, **changes):
    """The task of the job's first step. `attempt` is an execution and a number."""
    job = new_job(spec, name)
    moved = advance(job, job.spec, {}, datetime(2026, 12, 31, tzinfo=UTC), ExecutionOptions(2**20))
    assert moved.due, moved.status.message
    if attempt:
        changes["attempt"] = replace(moved.due[0].attempt, execution=attempt[0], number=attempt[1])
    return replace(moved.due[0], **{"is_last": True, **changes})


class StoreServer:
    """A store server's process, usable as a LocalServer. Servers given one folder share a volume."""

    def __init__(self, folder, namespace="default", claim="", *, issuer=None, forked=True, faulty=False):
        """Measure memory only on a server that is not `forked`. A `faulty` server obeys `fail_to_open`."""
        self.folder, self.namespace, self.claim = folder, namespace, claim
        self.issuer, self.volume = issuer or TokenIssuer(), folder / "volume"
        self.paths = RunnerPaths(Path(tempfile.mkdtemp(prefix="server", dir=folder)))
        self.volume.mkdir(exist_ok=True)
        self.paths.volume.symlink_to(self.volume)
        self.paths.operator_key.parent.mkdir()
        self.paths.operator_key.write_text(digest(KEY))
        self.paths.token_keys.write_text(self.issuer.keys)
        self._context = multiprocessing.get_context("forkserver" if forked else "spawn")
        self._fault = self.paths.root / "fault" if faulty else None
        self._reserved = [reserve_port(), reserve_port()]
        self.port, self.runner_port = (each.getsockname()[1] for each in self._reserved)
        self._tasks, self._runners, self._clients = {}, [], []
        self.process, self.address = None, ""

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        for runner in self._runners:
            runner.stop(Stop.FORCE)
        self.kill()
        for runner in self._runners:
            runner.process.wait(60)
        for each in (*self._reserved, *self._clients):
            each.close()

    def start(self, trap=None):
        """Start the server on the same ports as before, and send its offers again, as the operator would."""
        ports = (self.port, self.runner_port)
        arguments = (self.namespace, self.claim, self.paths, ports, trap, self._fault)
        self.process = self._context.Process(target=server_process.serve, args=arguments, daemon=True)
        self.process.start()
        deadline = time.monotonic() + 120
        while True:
            with suppress(*AWAY):
                self.identity = self.operator("changes", server="", version=0)["identity"]
                break
            assert self.process.is_alive(), self.errors
            assert time.monotonic() < deadline, self.errors
            time.sleep(0.005)
        self.address = f"127.0.0.1:{self.runner_port}\n{self.identity.get('certificate', '')}"
        for instance in {task.instance for task in self._tasks.values()}:
            self._send_offers(instance)
        return self

    def kill(self):
        self.process.kill()
        self.process.join()

    @property
    def is_frozen(self):
        return "T (stopped)" in Path(f"/proc/{self.process.pid}/status").read_text()

    def thaw(self):
        os.kill(self.process.pid, signal.SIGCONT)

    def fail_to_open(self, name, number):
        self._fault.write_text(f"{number} {name}")

    @property
    def errors(self):
        """What the server has written to stderr."""
        return (self.paths.root / "stderr").read_text()

    @property
    def peak_bytes(self):
        facts = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(facts.partition("VmHWM:")[2].split()[0]) * 1024

    def ask(self, route, body=None, headers=None, **query):
        """The status and the body of a request on its loopback port."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            path = f"/{route}?{urlencode(query, True, errors='surrogateescape')}"
            method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
            connection.request(method, path, data, headers or {})
            with connection.getresponse() as reply:
                return reply.status, reply.read()

    def json(self, *arguments, **query):
        status, data = self.ask(*arguments, **query)
        assert status == 200, data
        return json.loads(data)

    def operator(self, route, **body):
        return self.json(f"operator/{route}", body, {server_api.KEY_HEADER: KEY})

    def token(self, runner):
        return self.issuer.token(self.namespace, runner)

    def offer(self, runner, task):
        self._tasks[runner] = task
        self._send_offers(task.instance)

    def inspect(self, task):
        """What the store says of the attempt. It is fenced first, unless its runner still has an offer."""
        wanted = [[task.key.to_json(), task.since]]
        (change,) = self.operator("inspect", live=list(self._tasks), attempts=wanted)["changes"]
        return StoredAttempt.from_json(change[2])

    def withdraw(self, runner):
        if task := self._tasks.pop(runner, None):
            self._send_offers(task.instance)

    def dismiss(self, runner):
        self.operator("offer", instance=runner, offers=Offers({}, [runner]).to_json())

    def close_attempt(self, runner, task):
        """Withdraw the offer and fence the attempt, as when its pod has gone or is given up for lost."""
        self.withdraw(runner)
        return self.inspect(task)

    def run(self, task, python=sys.executable, **environment):
        """Start a real runner, and offer it the task. Its output is in the file `stdout` of its folder."""
        folder = Path(tempfile.mkdtemp(prefix="runner", dir=self.folder))
        with (folder / "stdout").open("wb") as stdout:
            host = Host(str(python), self, os.environ | environment, {}, stdout.fileno())
            self._runners.append(RunnerProcess(task, host, folder))
        return self._runners[-1]

    def paths_for(self, runner):
        """The files that the pod with this UID needs to reach the server."""
        paths = RunnerPaths(Path(tempfile.mkdtemp(prefix="client", dir=self.folder)))
        paths.server.parent.mkdir()
        paths.server.write_text(self.address)
        paths.token.write_text(self.token(runner))
        return paths

    def client(self, runner):
        """The runner's own client, for a test that makes that pod's requests itself."""
        self._clients.append(StoreClient(self.paths_for(runner)))
        return self._clients[-1]

    def joblog_folder(self, task):
        return self.volume / "joblogs" / task.joblog

    def parts(self, task):
        found = (self.joblog_folder(task) / task.joblog_branch).glob("part.*.log")
        return sorted(found, key=lambda path: int(path.name.split(".")[1]))

    def joblog(self, task):
        return b"".join(part.read_bytes() for part in self.parts(task)).decode()

    def _send_offers(self, instance):
        tasks = {runner: task for runner, task in self._tasks.items() if task.instance == instance}
        with suppress(*AWAY):  # The next server gets them.
            self.operator("offer", instance=instance, offers=Offers(tasks).to_json())


def reserve_port():
    """Bind a port without listening, which keeps it from all but a server that asks for it."""
    reserved = socket.socket()
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind(("127.0.0.1", 0))
    return reserved
