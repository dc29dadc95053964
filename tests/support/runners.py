"""Real runner processes, started as `batchline run` starts them."""

import os
import tempfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from batchline.protocol.stop import Stop
from batchline_operator.control.job.execution import ExecutionOptions, advance
from batchline_operator.local.runner_process import Host, RunnerProcess
from batchline_operator.local.store_server import LocalServer
from tests.support import printed, until
from tests.support.decisions import new_job

# The runner uses CPython's private functions, so it is tested on the oldest Python that it supports and on
# the newest. `make chaos` adds the default image's, which lies between them.
PYTHON_VERSIONS = ["3.10", pytest.param("3.13", marks=pytest.mark.exhaustive), "3.14"]

_servers = {}
"""Each volume's server and runners."""


def _server_for(volume):
    """The volume's server: one for each, as on a cluster. Other volumes' servers end here once idle."""
    for other, (server, runners) in list(_servers.items()):
        if other != volume and all(runner.process.poll() is not None for runner in runners):
            for runner in runners:
                runner.observe()  # It keeps the result, which only the server knows.
            server.__exit__()
            del _servers[other]
    if volume not in _servers:
        volume.mkdir(exist_ok=True)
        _servers[volume] = LocalServer(volume, "default").__enter__(), []
    return _servers[volume]


class Runner:
    def __init__(
        self,
        spec,
        python,
        folder,
        *,
        log=None,
        env=None,
        files=None,
        attempt=None,
        **task_changes,
    ):
        job = new_job(spec)
        moved = advance(
            job,
            job.spec,
            {},
            datetime(2026, 12, 31, tzinfo=UTC),
            ExecutionOptions(2**20),
        )
        assert moved.due, moved.status.message
        if attempt:
            task_changes["attempt"] = replace(moved.due[0].attempt, execution=attempt[0], number=attempt[1])
        self.volume = folder / "volume"
        self.server, runners = _server_for(self.volume)
        self.folder = self.volume / "joblogs" / moved.status.joblog
        self.work = self.volume / "work" / job.instance
        self.paths = Path(tempfile.mkdtemp(dir=folder))
        with open(log or self.paths / "stdout", "wb") as stdout:
            host = Host(str(python), self.server, {**os.environ, **(env or {})}, files or {}, stdout.fileno())
            self._runner = RunnerProcess(replace(moved.due[0], **task_changes), host, self.paths)
        runners.append(self._runner)
        self.process, self.launched = self._runner.process, self._runner.launched.timestamp()

    def wait(self):
        self.process.wait(120)
        return self

    def stop(self, how=Stop.GRACEFUL):
        self._runner.stop(how)
        return self

    def wait_for_line(self, line):
        until(lambda: line in self.lines, f"the line {line!r}")
        return self

    def evict(self):
        self.process.terminate()
        return self

    @property
    def result(self):
        return self._runner.observe().result

    @property
    def outcome(self):
        result = self.result
        return result.phase.value, result.reason and result.reason.value, result.end_code, result.exit_status

    @property
    def parts(self):
        return sorted(self.folder.glob("part.*.log"), key=lambda path: int(path.name.split(".")[1]))

    @property
    def joblog(self):
        return "".join(part.read_bytes().decode() for part in self.parts)

    @property
    def lines(self):
        return printed(self.joblog)
