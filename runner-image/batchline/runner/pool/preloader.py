"""The supervisor's half of preloading: starts that process, and decides how each `run` attempt starts."""

from __future__ import annotations

import json
import os
import select
import socket
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from batchline.protocol.runner_paths import RunnerPaths
from batchline.protocol.task import Assignment
from batchline.runner import launch, process_tree
from batchline.runner.pool import pod_log, step_start
from batchline.runner.pool.forks import Forks
from batchline.runner.pool.import_inputs import ImportInputs
from batchline.runner.pool.step_start import SDK, SITE
from batchline.runner.step_result import MEMORY_CURE, signal_name
from batchline.runner.stop_triggers import StopTriggers
from batchline.system import linux

TICK_SECONDS = 0.1
READ_BYTES = 1 << 16


class PreloadError(Exception):
    """A module could not be imported. The message is the traceback, or the last output before a crash."""


class Preloader:
    def __init__(self, paths: RunnerPaths, triggers: StopTriggers) -> None:
        self._paths, self._triggers = paths, triggers
        self._environment = launch.environment_for_preloading(paths)
        self.forks: Forks | None = None
        """None until the preloading process is ready, and for good if nothing can be preloaded."""
        self._inputs = ImportInputs()

    def preload(self, modules: Sequence[str]) -> None:
        """Import the modules, but for those that cannot be shared. A stop ends this. Raises PreloadError."""
        process_tree.adopt_orphans()
        left = list(dict.fromkeys([SITE, SDK, *modules]))
        while SITE in left and (unfit := self._try(left)):
            module, why = unfit
            left.remove(module)
            pod_log.say(f"{module} is not preloaded, since it {why}. Each step that needs it imports it.")

    def start_step(
        self,
        assignment: Assignment,
        environment: Mapping[str, str],
        sources: Collection[str],
        output: int,
        channel: int,
    ) -> int:
        """Start a `run` step's process as a child of this one, and return its ID. Raises OSError."""
        task = assignment.task
        job_variables = [name for name, value in task.env.items() if os.getenv(name) != value]
        if self.forks and (why := self._inputs.difference(task, job_variables, sources)):
            pod_log.say(f"Step {task.name} of job {task.job} starts with nothing preloaded, since {why}.")
        elif self.forks:
            # What the imports have made of the other variables stands.
            added = {
                name: value for name, value in environment.items() if self._environment.get(name) != value
            }
            if pid := self.forks.give(step_start.encode(assignment, added), output, channel):
                return pid
        return launch.start_afresh(assignment, environment, self._paths, output, channel)

    def _try(self, modules: Sequence[str]) -> tuple[str, str] | None:
        """Start a process that imports the modules. If one cannot be shared, return which and why."""
        control, theirs = socket.socketpair()
        output, their_output = os.pipe()
        with open(output, "rb", 0):
            with theirs, open(their_output, "wb", 0):
                pid = launch.start_python(self._paths, "preload", {}, their_output, theirs.fileno())
            with suppress(OSError):
                control.sendall(json.dumps([modules, self._environment]).encode() + b"\n")
            process = process_tree.ProcessTree(pid)
            news, printed = self._follow(process, control, output)
        if "inputs" in news:
            self.forks, self._inputs = Forks(pid, control), ImportInputs(**news["inputs"])
            return None
        control.close()
        process_tree.kill_descendants()
        module = news.get("module", SITE)
        if "unfit" in news:
            return module, news["unfit"]
        if self._triggers.current():
            return None
        if module == SDK:  # A module of the image hides one of Python's, which few steps may need.
            return module, "cannot be imported"
        raise PreloadError(news.get("traceback") or f"{printed}{_describe_end(module, process.exit_code)}")

    def _follow(
        self, process: process_tree.ProcessTree, control: socket.socket, output: int
    ) -> tuple[dict[str, Any], str]:
        """Wait until the imports are over. Returns what the process has told, and the end of its output."""
        news: dict[str, Any] = {}
        told, printed = b"", b""
        sources = [control.fileno(), output]
        while not self._triggers.current():
            process.reap()
            is_over = process.exit_code is not None or bool(news.keys() - {"module"})
            ready = select.select(sources, [], [], 0 if is_over else TICK_SECONDS)[0]
            for source in ready:
                data = b""
                with suppress(ConnectionError):
                    data = os.read(source, READ_BYTES)
                if not data:
                    sources.remove(source)
                elif source == output:
                    printed = (printed + data)[-READ_BYTES:]
                    with suppress(OSError):
                        os.write(1, data)
                else:
                    *lines, told = (told + data).split(b"\n")
                    for line in lines:
                        news |= json.loads(line)
            if is_over and control.fileno() not in ready:
                break
        return news, printed.decode(errors="backslashreplace")


def _describe_end(module: str, code: int | None) -> str:
    if code is not None and code >= 0:
        return f"Python exited with {code} while it imported {module}."
    cause = signal_name(-(code or 0))
    if cause == "SIGKILL" and linux.container_memory_kills():
        return f"Python was killed for memory while it imported {module}. {MEMORY_CURE}"
    return f"Python was killed by {cause} while it imported {module}."
