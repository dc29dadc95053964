"""Starts a step's process."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
from binascii import a2b_base64
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from batchline.protocol import pools, variables
from batchline.protocol.runner_paths import POD_PATHS, RunnerPaths
from batchline.protocol.task import Assignment, Task
from batchline.runner import debugging, forking, import_path, name_clashes
from batchline.runner.process_tree import ProcessTree
from batchline.system import linux
from batchline.system.linux import IS_LINUX

START_SECONDS = 60

StartInPool = Callable[[Assignment, Mapping[str, str], Collection[str], int, int], int]
"""Starts a function in a pool, given its environment, sources, output and channel. Returns the PID."""


def lay_out_source(task: Task, paths: RunnerPaths) -> set[str]:
    """Copy `source` and `sourceFrom` to one folder, and return the files' names.

    They are copies so that an edit to a ConfigMap cannot change a running step.
    """
    files = {path.name: path.read_bytes() for path in paths.source_from.glob("*") if path.is_file()}
    files.update({name: a2b_base64(text) for name, text in task.source_from.items()})
    files.update({name: text.encode() for name, text in task.source.items()})
    paths.source.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = paths.source / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(0o755)
    return set(files)


def start(
    assignment: Assignment,
    paths: RunnerPaths,
    sources: set[str],
    output: int,
    channel: int,
    start_in_pool: StartInPool | None,
) -> ProcessTree:
    """Start the step's process. `output` takes both stdout and stderr, since one pipe keeps them in order."""
    if IS_LINUX:
        return ProcessTree(_start_process(assignment, paths, sources, output, channel, start_in_pool))
    from batchline.runner.session_tree import SessionTree
    from batchline.system import macos

    macos.processes()  # A step whose processes cannot be listed must not start.
    return SessionTree(_start_process(assignment, paths, sources, output, channel, start_in_pool), paths)


def _start_process(
    assignment: Assignment,
    paths: RunnerPaths,
    sources: set[str],
    output: int,
    channel: int,
    start_in_pool: StartInPool | None,
) -> int:
    task = assignment.task
    folders = import_path.own_folders(task, paths)
    environment = _environment(task.env, folders, paths, is_command=bool(task.command))
    environment |= variables.for_task(task, paths)
    if task.run and start_in_pool and not task.is_look:
        return start_in_pool(assignment, environment, sources, output, channel)
    if task.run and not IS_LINUX:  # Apple's libraries may crash in a fork, as when urllib asks for proxies.
        return start_afresh(assignment, environment, paths, output, channel)
    if task.run:
        from batchline.runner import application  # A command has no need of it.

        return forking.fork(environment, partial(_call, application.main, assignment, paths), output, channel)
    if not name_clashes.clashing_names(sources):  # The lost-work detector's imports would get such a file.
        environment[variables.LOST_WORK_FILE] = str(paths.lost_work)
    process = subprocess.Popen(
        [*_with_script_found(task.command, paths, sources), *task.args],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
        preexec_fn=linux.die_with_parent if IS_LINUX and paths != POD_PATHS else None,
    )
    process.returncode = 0  # The ProcessTree reaps it, and Popen must not try to.
    return process.pid


def start_afresh(
    assignment: Assignment, environment: Mapping[str, str], paths: RunnerPaths, output: int, channel: int
) -> int:
    """Start a `run` step in a new Python, and not in a fork. Returns its ID."""
    from batchline.runner.pool import step_start

    mine, theirs = socket.socketpair()
    with mine:
        with theirs:
            pid = start_python(paths, "step", assignment.task.env, output, theirs.fileno(), channel)
        with suppress(OSError):  # It has ended, and its exit code says how.
            mine.settimeout(START_SECONDS)
            mine.sendall(step_start.encode(assignment, environment))
    return pid


def start_python(
    paths: RunnerPaths, role: str, of_the_job: Mapping[str, str], output: int, *descriptors: int
) -> int:
    """Start Python as the runner of a pod with these variables would be started. Returns its ID."""
    process = subprocess.Popen(
        [*paths.command(sys.executable), role, *map(str, descriptors)],
        env=inherited_variables(of_the_job),
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        pass_fds=descriptors,
        start_new_session=True,
    )
    process.returncode = 0  # A ProcessTree reaps it, and Popen must not try to.
    return process.pid


def inherited_variables(of_the_job: Mapping[str, str]) -> dict[str, str]:
    """The pod's variables and, in a pool, the job's, without those that are only for the runner."""
    return {
        name: value
        for name, value in {**os.environ, **of_the_job}.items()
        if not name.startswith("BATCHLINE_SECRET") and name != pools.VARIABLE
    }


def environment_for_preloading(paths: RunnerPaths) -> dict[str, str]:
    """The variables that all `run` steps of a pool have."""
    return _environment({}, import_path.function_folders(paths), paths, is_command=False)


def _environment(
    of_the_job: Mapping[str, str], folders: Sequence[str], paths: RunnerPaths, *, is_command: bool
) -> dict[str, str]:
    inherited = inherited_variables(of_the_job)
    return {
        "PYTHONBREAKPOINT": debugging.HOOK,
        **inherited,
        "PYTHONUNBUFFERED": "1",
        **import_path.environment(folders, paths, inherited.get("PYTHONPATH"), is_command=is_command),
        **(_identity(paths, inherited) if paths == POD_PATHS else {}),
    }


def _call(
    main: Callable[[Assignment, RunnerPaths, int], None],
    assignment: Assignment,
    paths: RunnerPaths,
    channel: int,
) -> None:
    if paths != POD_PATHS:  # In a pod, the end of PID 1 ends every process.
        linux.die_with_parent()
    main(assignment, paths, channel)


def _identity(paths: RunnerPaths, inherited: Mapping[str, str]) -> dict[str, str]:
    """Variables that give a name and a writable home to a user that the image does not know."""
    identity = {"USER": inherited.get("USER", "batchline")}
    home = inherited.get("HOME", "/")
    if not os.access(home, os.W_OK):
        paths.home.mkdir(exist_ok=True)
        identity |= {"HOME": str(paths.home)}
        if Path(home, ".local").is_dir():
            identity |= {"PYTHONUSERBASE": inherited.get("PYTHONUSERBASE", f"{home}/.local")}
    return identity


def _with_script_found(command: Sequence[str], paths: RunnerPaths, sources: set[str]) -> list[str]:
    """The command, with the first word that names a source file made a path, as in `python job.py`."""
    words = list(command)
    for index, word in enumerate(words):
        if os.path.normpath(word) in sources:
            words[index] = str(paths.source / word)
            break
    return words
