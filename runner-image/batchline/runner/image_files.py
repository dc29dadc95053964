"""Puts folders of a container back as its image had them. It enters no volume unasked."""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from batchline.runner.work_files.inotify import Inotify

# To compare more than this after each step would cost about as much as a new pod.
MAX_FILES = 50_000
# A node has few inotify instances to give, so a small listing does without.
WATCHED_FROM = 500


class ImageFiles:
    """A listing of folders, taken when this object is made, to which they can be restored."""

    def __init__(
        self,
        folders: Iterable[Path],
        mounts: Collection[str],
        limit: int | None = None,
        on_volumes: Collection[str] = (),
    ) -> None:
        """The folders `on_volumes` are listed too, though they are on mounts."""
        self._mounts = set(mounts) - {"/", *on_volumes}
        self._tops = [
            str(folder) for folder in folders if self._mounts.isdisjoint(map(str, (folder, *folder.parents)))
        ]
        self._tops += on_volumes
        self._folders: list[str] = []
        self._original = self._list(limit or MAX_FILES)
        self._watch: Inotify | None = None

    @property
    def is_too_large(self) -> bool:
        return self._original is None

    def watch(self) -> None:
        """Have the kernel tell what changes, if there is much to compare. Call this before anything has."""
        if len(self._original or ()) > WATCHED_FROM and (watch := Inotify.start()):
            if all(watch.add(folder, folder.rstrip("/")) for folder in self._folders):
                self._watch = watch
            else:
                watch.close()

    def restore(self) -> bool:
        """Remove what was added. Returns False if that is not enough, as after an edit. May raise OSError."""
        if (original := self._original) is None:
            return False
        touched = self._watch.events() if self._watch else None
        if touched is None:
            touched = {*original, *(path for folder in self._folders for path in _inside(folder))}
        added = []
        for path in {*touched, *self._tops} - self._mounts:
            facts = _facts(path)
            if path not in original:
                added += [path] if facts else []
            elif facts is None or _fingerprint(facts) != original[path]:
                return False
        for path in added:
            remove(Path(path))
        return True

    def _list(self, limit: int) -> dict[str, int] | None:
        """Each path's fingerprint, or None if there are too many."""
        found: dict[str, int] = {}
        pending = list(self._tops)
        while pending:
            path = pending.pop()
            if path not in found and path not in self._mounts and (facts := _facts(path)):
                found[path] = _fingerprint(facts)
                if stat.S_ISDIR(facts.st_mode) and os.access(path, os.R_OK):
                    self._folders.append(path)
                    pending += _inside(path)
            if len(found) + len(pending) > limit:
                return None
        return found


def _facts(path: str) -> os.stat_result | None:
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        return os.lstat(path)
    return None


def _inside(folder: str) -> list[str]:
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        return [os.path.join(folder, name) for name in os.listdir(folder)]
    return []


def _fingerprint(facts: os.stat_result) -> int:
    """A hash of a file's metadata. A folder's times are left out, since they change with what it holds."""
    content = () if stat.S_ISDIR(facts.st_mode) else (facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)
    return hash((facts.st_mode, facts.st_uid, facts.st_gid, content))


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
