"""Cleans a pod between attempts, so that the next one finds it as a new pod would be."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from batchline.protocol.runner_paths import POD_PATHS, RunnerPaths
from batchline.runner import mount_table, process_tree
from batchline.runner.image_files import ImageFiles, remove
from batchline.system import linux

TMP = Path("/tmp")
# Other folders where a step may leave files. Other containers may use them, so they are never emptied.
SHARED = (Path("/dev/shm"), Path("/var/tmp"))


class PodCleaner:
    """Restores a pod's files. Make it before the first step, while the container is as its image has it."""

    def __init__(self, paths: RunnerPaths) -> None:
        self._paths = paths
        # Outside a pod, HOME and the working directory are the user's own.
        self._mounts = mount_table.read() if paths == POD_PATHS else {}
        self._image = ImageFiles(_folders_that_steps_write(), self._mounts) if paths == POD_PATHS else None

    def restore(self) -> bool:
        """Undo what a step left, and return whether that worked. May raise OSError.

        If it did not, the next step gets a pod of its own.
        """
        if reason_not_to_clean(self._mounts if self._image else None):
            return False
        if self._image:
            if any(mount.startswith("/tmp/") for mount in self._mounts):
                return False
            if TMP in Path.cwd().parents or any(folder.is_dir() and os.listdir(folder) for folder in SHARED):
                return False
            if not self._image.restore():
                return False
            _empty(TMP)
        _empty(self._paths.scratch)
        return True


def reason_not_to_clean(mounts: Mapping[str, bool] | None) -> str | None:
    """Why removing files cannot make the pod fit for another attempt, if it cannot.

    `mounts` is the mount table from before the first attempt, or None outside a pod.
    """
    if process_tree.has_children():
        return "a process of the last step could not be ended"
    if mounts is None:
        return None
    if linux.container_memory_kills():  # Kubernetes marks the container, whichever step it then ends with.
        return "a process was killed for memory"
    if mount_table.read() != mounts:  # What a step has mounted must not be taken for files to remove.
        return "its mounts have changed"
    return None


def _folders_that_steps_write() -> list[Path]:
    """HOME, the working directory, and any folder like /data that the image lets the pod's user write."""
    root = Path("/")
    own = [Path(os.getenv("HOME", "/")).resolve(), Path.cwd()]
    writable = [
        each for each in (root, *root.iterdir()) if os.access(each, os.W_OK) and not each.is_symlink()
    ]
    return [*(folder for folder in own if folder != root), *writable]


def _empty(folder: Path) -> None:
    for path in folder.glob("*"):
        remove(path)
