"""Starts a step's process."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from batchline.protocol import variables
from batchline.protocol.runner_paths import POD_PATHS, RunnerPaths
from batchline.protocol.task import Assignment, Task
from batchline.runner import forking, import_path, name_clashes
from batchline.runner.process_tree import ProcessTree, die_with_parent


def lay_out_source(task: Task, paths: RunnerPaths) -> set[str]:
    """Copy `source` and `sourceFrom` to one folder, and return the files' names.

    They are copies so that an edit to a ConfigMap cannot change a running step.
    """
    files = {path.name: path.read_bytes() for path in paths.source_from.glob("*") if path.is_file()}
    files.update({name: text.encode() for name, text in task.source.items()})
    paths.source.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = paths.source / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(0o755)
    return set(files)


def start(
    assignment: Assignment, paths: RunnerPaths, sources: set[str], output: int, channel: int
) -> ProcessTree:
    """Start the step's process. `output` takes both stdout and stderr, since one pipe keeps them in order."""
    task = assignment.task
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("BATCHLINE_SECRET")}
    environment = {**inherited, **variables.for_task(task, paths), "PYTHONUNBUFFERED": "1"}
    environment |= import_path.environment(task, paths)
    if paths == POD_PATHS:
        environment |= _identity(paths)
    if task.run:
        from batchline.runner import application  # A command has no need of it.

        return ProcessTree(
            forking.fork(environment, partial(_call, application.main, assignment, paths), output, channel)
        )
    if not name_clashes.clashing_names(sources):  # The lost-work detector's imports would get such a file.
        environment[variables.LOST_WORK_FILE] = str(paths.lost_work)
    process = subprocess.Popen(
        [*_with_script_found(task.command, paths, sources), *task.args],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
        preexec_fn=None if paths == POD_PATHS else die_with_parent,
    )
    process.returncode = 0  # The ProcessTree reaps it, and Popen must not try to.
    return ProcessTree(process.pid)


def _call(
    main: Callable[[Assignment, RunnerPaths, int], None],
    assignment: Assignment,
    paths: RunnerPaths,
    channel: int,
) -> None:
    if paths != POD_PATHS:
        die_with_parent()
    main(assignment, paths, channel)


def _identity(paths: RunnerPaths) -> dict[str, str]:
    """Variables that give a name and a writable home to a user that the image does not know."""
    identity = {"USER": os.getenv("USER", "batchline")}
    home = os.getenv("HOME", "/")
    if not os.access(home, os.W_OK):
        paths.home.mkdir()
        identity |= {"HOME": str(paths.home)}
        if Path(home, ".local").is_dir():
            identity |= {"PYTHONUSERBASE": os.getenv("PYTHONUSERBASE", f"{home}/.local")}
    return identity


def _with_script_found(command: Sequence[str], paths: RunnerPaths, sources: set[str]) -> list[str]:
    """The command, with the first word that names a source file made a path, as in `python job.py`."""
    words = list(command)
    for index, word in enumerate(words):
        if os.path.normpath(word) in sources:
            words[index] = str(paths.source / word)
            break
    return words
