"""How files travel between a runner and the store server: a line of JSON for each, and then its bytes."""

from __future__ import annotations

import json
import os
import stat
from enum import Enum
from typing import NamedTuple

from batchline.protocol.runner_paths import RunnerPaths
from batchline.protocol.task import Task
from batchline.volume import layout

BLOCK_BYTES = 1 << 20
MAX_ENTRIES = 1_000_000
"""The most files, folders and links that one attempt fetches, or one commit changes."""
MAX_DEPTH = 200
FILES_PER_FETCH = 500
FETCH_BYTES = 1 << 20
"""The size limit of one request for files."""
USE_SHARED = "set `workDirMode: Shared`"
TOO_MANY_CHANGES = (
    f"The step has changed more than {MAX_ENTRIES:,} files since its last commit. "
    f"Put them in an archive, or {USE_SHARED}."
)


class FileKind(str, Enum):
    FILE = "file"
    FOLDER = "folder"
    LINK = "link"
    GONE = "gone"


KINDS = {stat.S_IFREG: FileKind.FILE, stat.S_IFDIR: FileKind.FOLDER, stat.S_IFLNK: FileKind.LINK}
"""The kind for each file type that is copied. Pipes, sockets and devices are not."""
ANY_FOLDER = "folder"
"""The version of every folder, since two steps may make or fill the same one."""


class FileEntry(NamedTuple):
    """The description of one file, folder, link or removal in a transfer."""

    path: str
    """The path from the volume's root."""
    kind: FileKind
    version: str = ""
    """The file's version, if the server sends the entry. From a runner, the version replaced, if any."""
    mode: int = 0
    mtime_ns: int = 0
    size: int = 0
    target: str = ""
    """A link's target."""
    start: int = 0
    """How many of a file's first bytes the server has already."""
    replaces_fetched: bool = False
    """Whether the version that this replaces was fetched, and not made by this attempt."""

    @classmethod
    def of(cls, path: str, facts: os.stat_result, version: str, target: str = "") -> FileEntry:
        kind = KINDS[stat.S_IFMT(facts.st_mode)]
        size = facts.st_size if kind is FileKind.FILE else 0
        return cls(path, kind, version, facts.st_mode & 0o777, facts.st_mtime_ns, size, target)

    def encode(self) -> bytes:
        return json.dumps(self, separators=(",", ":")).encode() + b"\n"

    @classmethod
    def decode(cls, line: bytes) -> FileEntry:
        """Parse one line. Raises one of MALFORMED."""
        path, kind, *rest = json.loads(line)
        return cls(path, FileKind(kind), *rest)


class WritableFolders(NamedTuple):
    """The folders that an attempt may change, from the volume's root."""

    work: str
    printed: str
    own: str
    """The folder for the files that go with the step's checkpoint."""

    @classmethod
    def of(cls, task: Task) -> WritableFolders:
        own = layout.step_files_folder(task.instance, task.attempt.step, task.attempt.partition, task.since)
        return cls(str(layout.work_folder(task.work)), str(layout.print_folder(task.joblog)), str(own))

    def root_of(self, path: str) -> str | None:
        """Which of the three folders holds the path, if any."""
        return next((root for root in self if path.startswith(f"{root}/")), None)

    def display_path(self, path: str) -> str:
        """The path as a message shows it, such as `work_dir/rows.csv`."""
        for name, root in (("work_dir", self.work), ("print_dir", self.printed)):
            if f"{path}/".startswith(f"{root}/"):
                return name + path.removeprefix(root)
        return path


def copied_folders(task: Task, paths: RunnerPaths) -> tuple[str, ...]:
    """The folders that the runner must fetch and publish, since it cannot reach them on the volume.

    With Shared, a pod mounts all but the step's own folder, and a local run links to the whole volume.
    """
    if task.work_dir_mode == "Copied":
        return WritableFolders.of(task)
    return () if paths.volume.is_symlink() else (WritableFolders.of(task).own,)


def set_mode_and_mtime(entry: FileEntry, where: str | int) -> None:
    """Give a file or folder the entry's mode and time, but leave its owner able to copy and remove it."""
    mode = entry.mode | stat.S_IRUSR
    if entry.kind is FileKind.FOLDER:  # A pod's fsGroup reaches new files by way of the set-group-ID bit.
        mode |= stat.S_IRWXU | (os.stat(where).st_mode & stat.S_ISGID)
    os.chmod(where, mode)
    os.utime(where, ns=(entry.mtime_ns, entry.mtime_ns))
