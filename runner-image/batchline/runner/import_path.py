"""How a step, and the Pythons that it starts, find `batchline` and the job's own modules."""

from __future__ import annotations

import os
import sys

from batchline.protocol import variables
from batchline.protocol.runner_paths import RunnerPaths
from batchline.protocol.task import Task


def own_folders(task: Task, paths: RunnerPaths) -> list[str]:
    """The folders with the job's modules. For a `command`, Python itself decides on the working directory."""
    if task.is_look:  # A `glob.py` of the job's must not take the place of Python's.
        return []
    return [str(paths.source), os.getcwd()] if task.run else [str(paths.source)]


def environment(task: Task, paths: RunnerPaths) -> dict[str, str]:
    """The variables that start and guide startup/sitecustomize.py."""
    startup = str(paths.bundle / "batchline/runner/startup")
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, [startup, os.getenv("PYTHONPATH")])),
        variables.IMPORT_PATH: os.pathsep.join([str(paths.bundle), *own_folders(task, paths)]),
        variables.PYTHON_DIR: os.path.realpath(os.path.dirname(sys.executable)),
        variables.SUPERVISOR: str(os.getpid()) if task.command else "",
    }
