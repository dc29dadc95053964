"""The paths of folders and files on the volume, relative to its root."""

from __future__ import annotations

from pathlib import PurePosixPath

JOBLOG = r"[^/]+/\d{4}-\d\d-\d\d/instance\.([^/]+)/execution\.(\d+)"
PRINT_FILES = "print.files"
REQUESTS = "requests.log"
"""The file, in a joblog's folder, with a message for each request. No step's name has a dot."""
UNTIL_COMPLETED = "until-completed"
"""The folder, among a checkpoint's files, that is removed when its step completes."""


def instance_name(job: str, uid: str) -> str:
    return f"{job}-{uid[:8]}"


def joblog_name(application: str, day: str, instance: str, execution: int) -> str:
    """An execution's path below `joblogs/`, as `status.joblog` gives it."""
    return f"{application}/{day}/instance.{instance}/execution.{execution}"


def joblog_folder(joblog: str) -> PurePosixPath:
    return PurePosixPath("joblogs", joblog)


def state_folder(instance: str) -> PurePosixPath:
    return PurePosixPath("state", instance)


def step_folder(instance: str, step: str, partition: int | None = None) -> PurePosixPath:
    return state_folder(instance).joinpath("steps", step, "" if partition is None else str(partition))


def checkpoint_name(since: int) -> str:
    """A checkpoint's file name. `since` is the execution from which the step's checkpoints count."""
    return f"checkpoint.{since}.json"


def step_files_folder(instance: str, step: str, partition: int | None, since: int) -> PurePosixPath:
    """The folder for the files that go with a checkpoint, such as rejects."""
    return step_folder(instance, step, partition) / f"files.{since}"


def part_name(number: int) -> str:
    """The name of one file of a joblog."""
    return f"part.{number}.log"


def work_folder(instance: str) -> PurePosixPath:
    return PurePosixPath("work", instance)


def print_folder(joblog: str) -> PurePosixPath:
    return joblog_folder(joblog) / PRINT_FILES
