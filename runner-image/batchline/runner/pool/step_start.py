"""How a step's process in a pool gets its attempt, and how a step starts that is no fork."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import replace

from batchline.protocol.runner_paths import POD_PATHS, RunnerPaths
from batchline.protocol.task import Assignment
from batchline.runner import application, forking
from batchline.system import linux
from batchline.system.linux import IS_LINUX

# What is preloaded before the pool's own modules.
SITE, SDK = "site", "batchline"


def encode(assignment: Assignment, variables: Mapping[str, str]) -> bytes:
    task = replace(assignment.task, source={}, source_from={})  # The supervisor has laid them out.
    return json.dumps([replace(assignment, task=task).to_json(), variables]).encode()


def receive(request: int, paths: RunnerPaths) -> tuple[Assignment, dict[str, str]]:
    """Read the attempt and its variables. Ends the process if the supervisor has not sent them whole."""
    try:
        with open(request, "rb", 0) as file:
            assignment, variables = json.loads(file.readall())
    except (OSError, ValueError):
        os._exit(1)
    if paths != POD_PATHS:
        linux.die_with_parent()
    return Assignment.from_json(assignment), variables


def run_afresh(paths: RunnerPaths, request: int, channel: int) -> None:
    """Run a step in a Python that was started for it, and so has read the job's variables as it started."""
    assignment, environment = receive(request, paths)
    os.set_inheritable(channel, False)
    if not IS_LINUX:
        from batchline.runner import session_tree

        session_tree.keep_sigterm_marker(paths)
    forking.forget_the_supervisor(environment)
    forking.load_site()
    application.main(assignment, paths, channel)
