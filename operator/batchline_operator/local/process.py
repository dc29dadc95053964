"""A runner as a process of this machine, where the cluster would start a pod."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from batchline.flow.results import Reason, failed
from batchline.protocol import report
from batchline.protocol.site import Site, Stop
from batchline.protocol.task import Task
from batchline_operator.api.job import JobSpec
from batchline_operator.bundle import runner_zip
from batchline_operator.control.job.sightings import Ended, Running
from batchline_operator.control.resource import Spec


@dataclass(frozen=True)
class Host:
    """What stands in for a pod's image, mounts and log."""

    python: str
    volume: Path
    environment: Mapping[str, str]
    source_files: Mapping[str, bytes]
    log: int
    """A descriptor, or subprocess.PIPE."""
    locks: tuple[int, ...] = ()
    """Descriptors that the runner holds for as long as it lives."""


class RunnerProcess:
    def __init__(self, task: Task, spec: Spec[JobSpec], host: Host, folder: Path) -> None:
        """Raises OSError if the runner cannot start."""
        self._task, self._site = task, Site(folder)
        site = self._site
        files = {
            site.bundle: runner_zip(),
            site.task: task.encode().encode(),
            site.spec: spec.text.encode(),
            site.report: b"",
            **{site.source_from / name: content for name, content in host.source_files.items()},
        }
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        site.volume.symlink_to(host.volume.resolve())
        python = os.path.abspath(shutil.which(host.python) or host.python)
        # As in an image, a `command` finds the same Python that a `run` function gets.
        search = os.pathsep.join([os.path.dirname(python), host.environment.get("PATH", os.defpath)])
        self.launched = datetime.now(UTC)
        self._started = self.launched.replace(microsecond=0)
        self.folder = folder
        self.process = subprocess.Popen(
            site.command(python),
            env={**host.environment, "PATH": search},
            stdin=subprocess.DEVNULL,
            stdout=host.log,
            pass_fds=host.locks,
            start_new_session=True,  # Ctrl+C reaches it only through us.
        )

    def stop(self, how: Stop) -> None:
        draft = self._site.root / "stop"
        draft.write_text(how.value)
        draft.replace(self._site.stop_request)

    def sight(self) -> Running | Ended:
        code, node = self.process.poll(), platform.node()
        if code is None:
            return Running(self._started, node)
        trail = report.decode(self._site.report.read_bytes())
        record = next(iter(trail.starting_at(self._task.attempt)), None) if trail else None
        if record and record.result:
            return Ended(record.result, record.started, record.ended, node)
        reason = Reason.LOST if record or code < 0 else Reason.START_FAILED
        result = failed(reason, f"The runner ended with status {code} and reported no result.")
        return Ended(result, self._started, node=node)
