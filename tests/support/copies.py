"""Steps with `workDirMode: Copied`, each in a real runner with an empty folder, as in a new pod."""

import inspect
import os
import stat
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from textwrap import dedent, indent

import pytest

from batchline.flow.attempts import Attempt
from batchline.protocol.stop import Stop
from batchline_operator.local.runner_process import Host, RunnerProcess
from tests.support import ROOT, printed, until
from tests.support.store_server import StoreServer, task_for

PRELUDE = """\
import os, shutil, stat, sys, time
from pathlib import Path
import batchline
job = batchline.context()
def wait_for(name):
    print("waiting for", name)
    while not Path(os.environ["SIGNS"], name).exists():
        time.sleep(0.01)
def lose_the_pod():
    os.kill(os.getppid(), 9)
    os.kill(os.getpid(), 9)
def show():
    print(*sorted(str(path) for path in Path().rglob("*")))
def main(args):
    os.chdir(job.work_dir)
    exec(args[0], globals())
    return step()
"""


def tree(folder):
    """The mode, time and content of everything in the folder, by path."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            facts = path.lstat()
            content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            found[str(path.relative_to(folder))] = (stat.filemode(facts.st_mode), facts.st_mtime_ns, content)
    return found


def texts(folder):
    return {path: content.decode() for path, (mode, _, content) in tree(folder).items() if mode[0] == "-"}


def copied_task(body, step="main", attempt=(1, 1), partition=None, **changes):
    """A task whose function has this body, and starts in work_dir."""
    task = task_for({"run": "app", "source": {"app.py": PRELUDE + inspect.getsource(tree)}})
    # A job's attempts share their source, so each is given its code as an argument.
    changes["args"] = ["def step():\n" + indent(dedent(body), "    ")]
    branch = step if partition is None else f"{step}/{partition}"
    defaults = {"work_dir_mode": "Copied", "joblog_branch": branch}
    return replace(task, attempt=Attempt(step, *attempt, partition), **defaults | changes)


class Pod:
    def __init__(self, server, task, python=sys.executable, path=None):
        """Start a runner. Pods with the same `path` have work_dir at one place, so they must not overlap."""
        self.server, self.task = server, task
        self.folder = Path(tempfile.mkdtemp(prefix="pod", dir=server.folder))
        self.copies = path or self.folder / "copies"
        environment = os.environ | {"SIGNS": str(server.folder)}
        with (self.folder / "stdout").open("wb") as stdout:
            host = Host(str(python), server, environment, {}, stdout.fileno(), copies=self.copies)
            self.runner = RunnerProcess(task, host, self.folder)
        self.process = self.runner.process

    @property
    def work_dir(self):
        return self.folder / "volume" / "work" / self.task.work

    @property
    def lines(self):
        return printed((self.folder / "stdout").read_text())

    def wait_for_line(self, line):
        until(lambda: line in self.lines or self.process.poll() is not None, line, 120, 0.01)
        assert line in self.lines, (self.folder / "stdout").read_text()
        return self

    def go_on(self, name):
        (self.server.folder / name).touch()
        return self

    @property
    def stored(self):
        self.process.wait(240)
        return self.server.close_attempt(self.runner.uid, self.task)

    @property
    def result(self):
        return self.stored.result

    def completes(self):
        result = self.result
        assert result, (self.folder / "stdout").read_text()
        assert result.phase.value == "Completed", (result.message, self.lines)
        return self

    def then(self, *arguments, **options):
        """Offer the runner another task, once its current one has ended."""
        until(lambda: self.server.inspect(self.task).result, "the attempt's end", pause=0.01)
        self.task = copied_task(*arguments, **options)
        self.server.offer(self.runner.uid, self.task)
        return self


class Pods:
    """Starts the attempts of one job."""

    def __init__(self, server, python=sys.executable):
        self.server, self._python, self._pods = server, python, []
        task = copied_task("pass")
        self.work = server.volume / "work" / task.work
        self.printed = server.volume / "joblogs" / task.joblog / "print.files"
        self.steps = server.volume / "state" / task.instance / "steps"

    def __call__(self, *arguments, path=None, **options):
        self._pods.append(Pod(self.server, copied_task(*arguments, **options), self._python, path))
        return self._pods[-1]

    def put(self, files):
        """Write files straight to the volume, as a user or an earlier release would have."""
        for name, text in files.items():
            (self.work / name).parent.mkdir(parents=True, exist_ok=True)
            (self.work / name).write_text(text)

    def close(self):
        for pod in self._pods:
            pod.runner.stop(Stop.FORCE)
        for pod in self._pods:
            pod.process.wait(120)


@pytest.fixture
def pod(tmp_path):
    """Starts an attempt in a new pod, on the oldest Python that a runner may have."""
    python = (ROOT / ".tools" / "python3.10").resolve()
    with StoreServer(tmp_path) as server, closing(Pods(server, python)) as pods:
        yield pods
