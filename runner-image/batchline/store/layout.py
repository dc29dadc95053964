"""Where things lie on the volume. Paths are relative to its root."""

from __future__ import annotations

from pathlib import PurePosixPath


def instance_name(job: str, uid: str) -> str:
    return f"{job}-{uid[:8]}"


def joblog_name(application: str, day: str, instance: str, execution: int) -> str:
    """An execution's path below `joblogs/`, as `status.joblog` gives it."""
    return f"{application}/{day}/instance.{instance}/execution.{execution}"


def joblog_folder(joblog: str) -> PurePosixPath:
    return PurePosixPath("joblogs", joblog)


def state_folder(instance: str) -> PurePosixPath:
    return PurePosixPath("state", instance)


def part_name(number: int) -> str:
    return f"part.{number}.log"


def work_folder(instance: str) -> PurePosixPath:
    return PurePosixPath("work", instance)


def print_folder(joblog: str) -> PurePosixPath:
    return joblog_folder(joblog) / "print.files"
