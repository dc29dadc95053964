"""Removes a stand-in's folder, or puts it back as it was at a crash."""

from __future__ import annotations

import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from batchline.sdk.testing.crashing_store import CrashingStore
from batchline.system import IS_WINDOWS, files

# SQLite's index of a write-ahead log is locked against readers on Windows, and is rebuilt when it is missing.
NOT_COPIED = shutil.ignore_patterns("*-shm") if IS_WINDOWS else None


@contextmanager
def put_back_after_a_crash(root: Path, store: CrashingStore) -> Iterator[None]:
    """Undo what `finally` blocks and flushes do to the folder from the store's crash to the block's end."""
    at_crash = root.with_name(f"{root.name}.crashed")
    store.on_crash = lambda: shutil.copytree(root, at_crash, symlinks=True, ignore=NOT_COPIED)
    try:
        yield
    finally:
        if at_crash.exists():
            # As new files, so that a buffer which is flushed even later does not reach them.
            folder = Path.cwd()
            remove(root)
            at_crash.rename(root)
            os.chdir(folder if folder.exists() else root)


def remove(root: Path) -> None:
    if IS_WINDOWS:  # It removes nothing that is open, read-only or the working directory.
        close_files_in(root)
        if Path.cwd().is_relative_to(root):
            os.chdir(root.parent)
        for path in root.rglob("*"):
            if not path.is_symlink():
                path.chmod(path.stat().st_mode | stat.S_IWUSR)
    shutil.rmtree(root)


def close_files_in(root: Path) -> None:
    """Close this process's file objects and SQLite connections in the folder."""
    for file, path in files.file_objects():
        if Path(path).is_relative_to(root):
            with suppress(OSError, ValueError):
                file.close()
    if sqlite := sys.modules.get("sqlite3"):
        for connection in files.objects_of(sqlite.Connection):
            with suppress(sqlite.Error):  # It is closed, or another thread's.
                cursor = sqlite.Cursor(connection)  # Without the application's `row_factory`.
                paths = [os.fsdecode(row[2]) for row in cursor.execute("PRAGMA database_list")]
                if any(path and Path(path).resolve().is_relative_to(root) for path in paths):
                    connection.close()
