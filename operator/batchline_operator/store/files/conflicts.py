"""Checks whether staged changes may be published. A publish that passes can be completed."""

from __future__ import annotations

import os
from collections.abc import Iterable
from posixpath import dirname

from batchline.protocol.file_transfer import ANY_FOLDER, USE_SHARED, FileEntry, FileKind
from batchline_operator.api.file_patterns import FileSelection
from batchline_operator.store.files.staging import check_room
from batchline_operator.store.files.trees import RefusedFilesError, VolumeTrees, unless_absent

ROOM_FOR_A_NAME = 512
ROOM_FOR_A_FOLDER = 4096


def check(trees: VolumeTrees, changes: Iterable[FileEntry]) -> None:
    """Raise RefusedFilesError for a conflict, or OSError for lack of room. Removals must come first."""
    replaced: set[int] = set()  # Hashes of paths, which take a fraction of the memory.
    room, checked_folder = 0, ""
    for entry in changes:
        current = trees.find(entry.path)
        if current.kind is entry.kind and entry.kind in (FileKind.FOLDER, FileKind.GONE):
            continue
        _check_version(trees, entry, current)
        if current.kind is FileKind.FOLDER and entry.kind is not FileKind.GONE:
            for inner in trees.walk(entry.path, FileSelection.of(None)):
                if hash(inner.path) not in replaced:
                    raise _not_fetched(trees, inner.path)
        if dirname(entry.path) != checked_folder:
            _check_folder(trees, checked_folder := dirname(entry.path), replaced)
        if current.kind is not FileKind.GONE:
            replaced.add(hash(entry.path))
        if entry.kind is not FileKind.GONE:
            room += ROOM_FOR_A_FOLDER if entry.kind is FileKind.FOLDER else ROOM_FOR_A_NAME
            room += entry.size - entry.start if entry.start else 0
    check_room(trees.volume, room)


def _check_version(trees: VolumeTrees, entry: FileEntry, current: FileEntry) -> None:
    """Refuse a change to a file that is not at the version that the step fetched."""
    if current.version == entry.version:
        if entry.start and entry.start != current.size:
            raise ValueError("it adds to a file at another place than its end")
        return
    is_own = trees.trees.root_of(entry.path) == trees.trees.own  # One attempt at a time uses that tree.
    is_cache = "/__pycache__/" in entry.path  # Each step that imports a module writes it, and any will do.
    if not entry.start and (
        is_own or is_cache or (current.kind is FileKind.GONE and entry.version == ANY_FOLDER)
    ):
        return
    if not entry.version:
        raise _not_fetched(trees, entry.path)
    raise _changed(trees, entry.path)


def _check_folder(trees: VolumeTrees, path: str, replaced: set[int]) -> None:
    """Check that the nearest thing that exists at or above the path is a folder that the server can write."""
    while path not in trees.trees and (kind := trees.find(path).kind) is not FileKind.FOLDER:
        if kind is not FileKind.GONE and hash(path) not in replaced:
            raise _changed(trees, path)
        path = dirname(path)
    with unless_absent(), trees.parent(f"{path}/any") as (folder, _):
        if not os.access(".", os.W_OK | os.X_OK, dir_fd=folder):
            raise RefusedFilesError(
                f"The store server may not write in {trees.trees.display_path(path)}. "
                f"Let its group write there, or {USE_SHARED}."
            )


def _changed(trees: VolumeTrees, path: str) -> RefusedFilesError:
    return RefusedFilesError(
        f"This step changed {trees.trees.display_path(path)}, but another partition, flow or job had changed "
        f"it first. Give each a file of its own, or {USE_SHARED}."
    )


def _not_fetched(trees: VolumeTrees, path: str) -> RefusedFilesError:
    return RefusedFilesError(
        f"This step would replace {trees.trees.display_path(path)}, which it did not fetch: another "
        f"partition, flow or job wrote it, or `workFiles` leaves it out. "
        f"Give each a file of its own, or {USE_SHARED}."
    )
