"""Puts folders of a container back as its image had them. It never enters a mounted volume."""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

# To compare more than this after each step would cost about as much as a new pod.
MAX_FILES = 50_000


class ImageFiles:
    """A listing of folders, taken when this object is made, to which they can be restored."""

    def __init__(self, folders: Iterable[Path], mounts: Collection[str]) -> None:
        self._mounts = set(mounts) - {"/"}
        self._folders = [
            str(folder) for folder in folders if self._mounts.isdisjoint(map(str, (folder, *folder.parents)))
        ]
        self._original = self._list()

    def restore(self) -> bool:
        """Remove what was added. Returns False if that is not enough, as after an edit. May raise OSError."""
        original = self._original
        current = None if original is None else self._list(known=original)
        if original is None or current is None or not original.items() <= current.items():
            return False
        for path in current.keys() - original.keys():
            remove(Path(path))
        return True

    def _list(self, known: Collection[str] | None = None) -> dict[str, int] | None:
        """Each path's fingerprint, or None if there are too many. It enters only `known` folders."""
        found: dict[str, int] = {}
        pending = list(self._folders)
        while pending:
            path = pending.pop()
            if path in found or path in self._mounts:
                continue
            with suppress(FileNotFoundError, PermissionError):
                facts = os.lstat(path)
                found[path] = _fingerprint(facts)
                if stat.S_ISDIR(facts.st_mode) and (known is None or path in known):
                    pending += [os.path.join(path, name) for name in os.listdir(path)]
            if len(found) + len(pending) > MAX_FILES:
                return None
        return found


def _fingerprint(facts: os.stat_result) -> int:
    """A hash of a file's metadata. A folder's times are left out, since they change with what it holds."""
    content = () if stat.S_ISDIR(facts.st_mode) else (facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)
    return hash((facts.st_mode, facts.st_uid, facts.st_gid, content))


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
