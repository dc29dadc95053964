"""A pool's real runner, with a test in the operator's place."""

import itertools
import os
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path
from textwrap import dedent

from batchline.protocol import pools, report
from batchline.protocol.runner_paths import RunnerPaths
from batchline.protocol.stop import Stop
from batchline_operator.bundle import runner_zip
from tests.support import printed, until
from tests.support.store_server import task_for

NUMBERS = itertools.count()


class PoolRunner:
    """`modules` are the files of its image, in its working directory. By default it preloads them all."""

    def __init__(self, server, modules=None, *, preload=None, python=sys.executable, grace=120, env=None):
        self.server, self.uid = server, str(uuid.uuid4())
        self.paths = paths = RunnerPaths(Path(tempfile.mkdtemp(prefix="pool", dir=server.folder)))
        self.folder = paths.root / "app"
        for folder in (self.folder, paths.volume, paths.bundle.parent):
            folder.mkdir()
        for name, code in (modules or {}).items():
            (self.folder / f"{name}.py").write_text(dedent(code))
        paths.bundle.write_bytes(runner_zip())
        paths.server.write_text(server.address)
        paths.token.write_text(server.token(self.uid))
        paths.report.touch()
        settings = pools.RunnerSettings([*(modules or ())] if preload is None else preload, grace)
        with (paths.root / "log").open("wb") as log:
            self.process = subprocess.Popen(
                paths.command(str(python)),
                env={**os.environ, **(env or {}), pools.VARIABLE: settings.to_text()},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.ask(Stop.FORCE.value)
        self.server.withdraw(self.uid)
        self.server.dismiss(self.uid)
        self.process.wait(60)

    def start(self, spec, name=None, **changes):
        """Offer the runner the first step of a new job."""
        task = task_for(
            spec | {"workDirMode": "Copied"}, name or f"job{next(NUMBERS)}", pool="pool", **changes
        )
        self.server.withdraw(self.uid)
        self.server.offer(self.uid, task)
        return PoolAttempt(self, task)

    def run(self, spec, name=None, **changes):
        return self.start(spec, name, **changes).wait()

    def ask(self, stop):
        """Give the pod's stop annotation this value."""
        draft = self.paths.root / "stop"
        draft.write_text(stop)
        draft.replace(self.paths.stop_request)

    @property
    def log(self):
        return (self.paths.root / "log").read_text(errors="replace")

    @property
    def report(self):
        return report.decode(self.paths.report.read_bytes())

    @property
    def preloading_pid(self):
        pid = self.process.pid
        return int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0])


class Pool:
    """A pool of one runner, which is replaced once it has left."""

    def __init__(self, server, modules, **options):
        self.server, self._runners = server, ExitStack()
        self._new_runner = lambda: self._runners.enter_context(PoolRunner(server, modules, **options))
        self._runner = self._new_runner()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._runners.close()

    def start(self, spec, **changes):
        last = self._runner.report
        if last and last.record.result and not pools.may_stay(last.record.result):
            self._runner.process.wait(120)
        if self._runner.process.poll() is not None:
            self._runner = self._new_runner()
        return self._runner.start(spec, **changes)

    def run(self, spec, **changes):
        return self.start(spec, **changes).wait()


class PoolAttempt:
    def __init__(self, runner, task):
        self.runner, self.task, self.result = runner, task, None

    def wait(self):
        def result():
            has_left = self.runner.process.poll() is not None
            found = self.runner.server.inspect(self.task).result
            assert found or not has_left, self.runner.log
            return found

        self.result = until(result, lambda: f"a result: {self.runner.log}", pause=0.02)
        return self

    def wait_for_line(self, line):
        until(lambda: line in self.lines, lambda: f"the line {line!r}: {self.runner.log}", pause=0.02)
        return self

    def stop(self, how=Stop.GRACEFUL):
        self.runner.ask(how.only_for(self.task.key))
        return self

    def evict(self):
        self.runner.process.terminate()
        return self

    @property
    def outcome(self):
        result = self.result
        return result.phase.value, result.reason and result.reason.value, result.end_code, result.exit_status

    @property
    def joblog(self):
        return self.runner.server.joblog(self.task)

    @property
    def lines(self):
        return printed(self.joblog)
