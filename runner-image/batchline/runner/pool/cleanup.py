"""Cleans a pool's pod after each attempt, so that the next one finds it as it was after preloading.

An attempt's own places are /tmp, HOME, the working directory, and whatever else of the image it can write.
The podTemplate's volumes are shared, but for an emptyDir at one of those three.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from batchline.protocol.runner_paths import POD_PATHS, RunnerPaths
from batchline.runner import mount_table
from batchline.runner.image_files import ImageFiles
from batchline.runner.pod_cleanup import reason_not_to_clean

MAX_FILES = 250_000


class PoolCleaner:
    def __init__(self, paths: RunnerPaths) -> None:
        self._is_in_pod = paths == POD_PATHS
        self._mounts = mount_table.read() if self._is_in_pod else {}
        if self._is_in_pod:
            homes = [Path(os.getenv("HOME", "/")).resolve(), Path.cwd()]
            self._files = PodFiles(Path("/"), paths.scratch, homes, self._mounts)
        else:  # The other folders are the user's own.
            self._files = PodFiles(paths.scratch, paths.scratch, [], {})

    def restore(self) -> str | None:
        """Undo what an attempt left. Returns why the pod is not fit for another, if it is not."""
        try:
            return reason_not_to_clean(self._mounts if self._is_in_pod else None) or self._files.restore()
        except OSError as error:
            return f"the last step's files cannot be removed ({error})"


class PodFiles:
    """The files that attempts can write in a container, as they are when this object is made."""

    def __init__(
        self, root: Path, scratch: Path, homes: Collection[Path], mounts: Mapping[str, bool]
    ) -> None:
        """`homes` are HOME and the working directory, and `mounts` is the mount table."""
        tmp, shm = root / "tmp", root / "dev/shm"
        on_volumes = {str(scratch)}
        for folder in (tmp, *homes):
            mount = next((str(each) for each in (folder, *folder.parents) if str(each) in mounts), "/")
            if mount != "/" and mounts[mount] and os.access(folder, os.W_OK):
                on_volumes.add(str(folder))
        self._own = ImageFiles(_writable(root, homes, mounts), mounts, MAX_FILES, on_volumes)
        self._own.watch()
        # Another container or pod may use these, so nothing in them is removed.
        self._others = {
            folder: _names(folder) for folder in (tmp, shm) if str(folder) in mounts.keys() - on_volumes
        }

    def restore(self) -> str | None:
        """Remove what was added. Returns why that is not enough, if it is not. May raise OSError."""
        for folder, names in self._others.items():
            if _names(folder) - names:
                return f"there are new files in {folder}"
        if self._own.is_too_large:
            return f"a step can write more than {MAX_FILES:,} files of the image, which is too many to check"
        return None if self._own.restore() else "the last step changed or removed a file that it had not made"


def _writable(root: Path, homes: Collection[Path], mounts: Collection[str]) -> Iterator[Path]:
    """The outermost folders of the image that this user can write and, in `homes`, such files too."""
    pending, prefixes = [str(root)], tuple(f"{home}/" for home in homes if home != root)
    while pending:
        path = pending.pop()
        if os.access(path, os.W_OK):
            yield Path(path)
            continue
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                is_wanted = entry.is_dir(follow_symlinks=False) or entry.path.startswith(prefixes)
                if is_wanted and entry.path not in mounts and not entry.is_symlink():
                    pending.append(entry.path)


def _names(folder: Path) -> set[str]:
    with suppress(PermissionError):
        return set(os.listdir(folder))
    return set()
