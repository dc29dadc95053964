"""Runs a runner as a process on this machine, where the operator would create a pod."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from batchline.flow.results import Reason, failed, stopped
from batchline.protocol.runner_paths import RunnerPaths
from batchline.protocol.stop import Stop
from batchline.protocol.task import Task
from batchline_operator.api.step_status import WorkStatus
from batchline_operator.bundle import runner_zip
from batchline_operator.control.job.attempt_states import Ended, Running
from batchline_operator.control.job.observing import StoreView, observe_attempt
from batchline_operator.control.pods.pending import PodEvents
from batchline_operator.control.pods.pod import Exit, Pod
from batchline_operator.local.store_server import LocalServer


@dataclass(frozen=True)
class Host:
    """What a local runner is given in place of a pod's image, mounts and log."""

    python: str
    server: LocalServer
    environment: Mapping[str, str]
    source_files: Mapping[str, bytes]
    log: int
    """Where the runner's stdout goes: a file descriptor, or subprocess.PIPE."""
    locks: tuple[int, ...] = ()
    """File descriptors of locks, which the runner holds for as long as it lives."""
    copies: Path | None = None
    """The folder for steps' copies of the work files. By default it is below `local/` on the volume."""


class RunnerProcess:
    """A runner process for one attempt. Creating the object starts the process, or raises OSError."""

    def __init__(self, task: Task, host: Host, folder: Path) -> None:
        self._task, self._paths = task, RunnerPaths(folder)
        self._server, self.uid, paths = host.server, str(uuid.uuid4()), self._paths
        self._ended: Ended | None = None
        self._stopped = False
        files = {
            paths.bundle: runner_zip(),
            paths.server: host.server.address.encode(),
            paths.token: host.server.token(self.uid).encode(),
            paths.report: b"",
            **{paths.source_from / name: content for name, content in host.source_files.items()},
        }
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        self._copy = _new_copy(task, host) if task.work_dir_mode == "Copied" else None
        paths.volume.symlink_to((self._copy or host.server.volume).resolve())
        python = os.path.abspath(shutil.which(host.python) or host.python)
        # As in an image, a `command` finds the same Python that a `run` function gets.
        search = os.pathsep.join([os.path.dirname(python), host.environment.get("PATH", os.defpath)])
        self.launched = datetime.now(UTC)
        self._started = self.launched.replace(microsecond=0)
        self.folder = folder
        self._server.offer(self.uid, task)
        self.process = subprocess.Popen(
            paths.command(python),
            env={**host.environment, "PATH": search},
            stdin=subprocess.DEVNULL,
            stdout=host.log,
            pass_fds=host.locks,
            start_new_session=True,  # So that Ctrl+C reaches the runner only as a stop.
        )

    def stop(self, how: Stop) -> None:
        draft, self._stopped = self._paths.root / "stop", True
        draft.write_text(how.value)
        draft.replace(self._paths.stop_request)

    def observe(self) -> Running | Ended:
        """The attempt's state. The first call after the process has exited also fences the attempt."""
        if (code := self.process.poll()) is None:
            return Running(self._started, platform.node())
        self._ended = self._ended or self._observe_exit(code)
        return self._ended

    def _observe_exit(self, code: int) -> Ended:
        """Work out the attempt's result as the operator would, had the process been a pod's container."""
        if self._copy:
            remove_copy(self._copy)
        attempt, now = self._task.attempt, datetime.now(UTC)
        message = self._paths.report.read_text(errors="replace")
        exit = Exit(code if code >= 0 else 128 - code, "", message, self._started, now)
        pod = Pod("", "", self.uid, 0, "", "", attempt, now, node=platform.node(), exit=exit, server="local")
        store = StoreView({attempt: self._server.close_attempt(self.uid, self._task)})
        if isinstance(seen := observe_attempt(attempt, WorkStatus(), pod, store, PodEvents(), now), Ended):
            return seen
        if self._stopped:
            return Ended(stopped(Reason.REQUESTED, "A stop was requested before the step began."))
        return Ended(failed(Reason.START_FAILED, "The runner was ended before the step began."))


def _new_copy(task: Task, host: Host) -> Path:
    """Make an empty folder for the step's copy of the work files.

    All steps and attempts of a flow get the same path, since checkpoints and outputs hold paths.
    """
    copies = host.copies or host.server.volume / "local" / "copies"
    folder = copies / f"{task.instance}+{task.joblog_branch.replace('/', '+')}"
    remove_copy(folder)
    folder.mkdir(parents=True)
    return folder


def remove_copy(copy: Path) -> None:
    """Remove a copy of the work files, including its read-only folders."""
    for parent, folders, _ in os.walk(copy):
        for folder in (Path(parent, name) for name in folders):
            with suppress(OSError):
                if not folder.is_symlink():
                    folder.chmod(0o700)
    shutil.rmtree(copy, ignore_errors=True)
