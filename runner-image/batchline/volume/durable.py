"""File operations that have reached the disk when they return."""

from __future__ import annotations

import os
from pathlib import Path

from batchline.system import IS_WINDOWS
from batchline.system.files import BINARY


def sync_folder(folder: Path) -> None:
    if IS_WINDOWS:  # It cannot open a folder.
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    if not folder.exists():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def publish(path: Path, data: bytes, draft: Path) -> None:
    """Create a whole file at `path`, unless one is there. The file's folder must hold nothing else.

    The folder is prepared at `draft` and renamed, which fails if the target is not empty. A hard link would
    do too, but SMB shares have none.
    """
    make_folder(path.parent.parent)
    draft.mkdir(exist_ok=True)
    _write(draft / path.name, data)
    sync_folder(draft)
    try:
        draft.rename(path.parent)
    except OSError:
        if not path.exists():
            raise
    sync_folder(path.parent.parent)


def replace(path: Path, data: bytes, draft: Path) -> None:
    """Replace a file atomically: a reader sees the old content or the new, whenever the writer dies."""
    _write(draft, data)
    draft.replace(path)
    sync_folder(path.parent)


def _write(path: Path, data: bytes) -> None:
    """Write and sync a file in place, so that a draft whose room was reserved fits on a full volume."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | BINARY, 0o666), "wb") as file:
        file.write(data)
        file.truncate()
        file.flush()
        os.fsync(file.fileno())
