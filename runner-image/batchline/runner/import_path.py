"""How a step, and the Pythons that it starts, find `batchline` and the job's own modules."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from functools import cache

from batchline.protocol import variables
from batchline.protocol.runner_paths import RunnerPaths
from batchline.protocol.task import Task


def own_folders(task: Task, paths: RunnerPaths) -> list[str]:
    """The folders with the job's modules. For a `command`, Python itself decides on the working directory."""
    if task.is_look:  # A `glob.py` of the job's must not take the place of Python's.
        return []
    return function_folders(paths) if task.run else [str(paths.source)]


def function_folders(paths: RunnerPaths) -> list[str]:
    return [str(paths.source), os.getcwd()]


def environment(
    folders: Sequence[str], paths: RunnerPaths, python_path: str | None, *, is_command: bool
) -> dict[str, str]:
    """The variables that start and guide startup/sitecustomize.py."""
    startup = str(paths.bundle / "batchline/runner/startup")
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, [startup, python_path])),
        variables.IMPORT_PATH: os.pathsep.join([str(paths.bundle), *folders]),
        variables.PYTHON_DIR: _python_folder(),
        variables.SUPERVISOR: str(os.getpid()) if is_command else "",
    }


@cache
def _python_folder() -> str:
    return os.path.realpath(os.path.dirname(sys.executable))
