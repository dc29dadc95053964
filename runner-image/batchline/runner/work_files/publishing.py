"""Sends the server an attempt's changes, as they stood at one moment, and then has it publish them."""

from __future__ import annotations

import os
import stat
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from batchline.protocol.file_transfer import (
    BLOCK_BYTES,
    MAX_ENTRIES,
    TOO_MANY_CHANGES,
    USE_SHARED,
    FileEntry,
    FileKind,
)
from batchline.protocol.task import AttemptKey
from batchline.runner.store_client import ANSWER_SECONDS, KeepWaiting, RefusedFilesError, StoreClient, encoded
from batchline.runner.work_files import step_processes
from batchline.runner.work_files.changed_file import ChangedFile, ChangedMeanwhileError
from batchline.runner.work_files.local_copy import Changes, Known, LocalCopy, stamp_of
from batchline.volume.checkpoint import Checkpoint

TRIES = 10
# Looking for a first change takes at most this share of the time.
LOOKING_SHARE = 0.02
# The speed of a slow volume, from which the wait for the server's answer is worked out.
BYTES_A_SECOND, FILES_A_SECOND = 5_000_000, 100
ROOM_CHECKED_FROM = 8 * BLOCK_BYTES


@dataclass
class ChangeSet:
    """The changes that one publish sends."""

    serial: int
    entries: list[FileEntry] = field(default_factory=list)
    stamps: dict[str, int] = field(default_factory=dict)
    files: dict[str, ChangedFile] = field(default_factory=dict)
    mapped: set[str] = field(default_factory=set)
    trusted: set[str] = field(default_factory=set)
    examined: set[str] = field(default_factory=set)

    @property
    def size(self) -> int:
        return sum(entry.size - entry.start for entry in self.entries)

    @property
    def seconds(self) -> float:
        """How long the server may take to answer."""
        return ANSWER_SECONDS + self.size / BYTES_A_SECOND + len(self.entries) / FILES_A_SECOND


class Publisher:
    def __init__(self, key: AttemptKey, copy: LocalCopy, client: StoreClient) -> None:
        self._key, self._copy, self._client = key, copy, client
        self.lock, self._has_changed, self._next_look = threading.Lock(), False, 0.0
        self._serial, self._pauses = 0, False
        self._mapped: set[str] = set()
        """Files that were mapped when they were last read, and so may differ whatever their stamps say."""
        self._trusted: set[str] = set()
        """Files whose start was last taken on the application's word. They are compared when it ends."""
        self._unanswered: tuple[ChangeSet, int, Checkpoint | None] | None = None

    def has_changes(self) -> bool:
        if not self._has_changed and time.monotonic() >= self._next_look and self.lock.acquire(False):
            try:
                began = time.thread_time()
                with suppress(OSError):
                    self._look()
                self._next_look = time.monotonic() + (time.thread_time() - began) / LOOKING_SHARE
            finally:
                self.lock.release()
        return self._has_changed

    def publish(
        self,
        number: int,
        checkpoint: Checkpoint | None,
        intact: Mapping[int, int] | None,
        keep_waiting: KeepWaiting,
    ) -> bool:
        """Publish the changed files with the checkpoint. Raises StoreError.

        Returns False if no file has changed, and then the checkpoint has not been sent.
        """
        with self.lock:
            self._finish_publish(keep_waiting)
            upload: ChangeSet = self._client.retrying(lambda: self._stage(intact), keep_waiting)
            if upload.entries:
                self._unanswered = upload, number, checkpoint
                self._finish_publish(keep_waiting)
            else:
                self._remember_unverified(upload)
            return bool(upload.entries)

    def _look(self, *, thorough: bool = False) -> Changes:
        """Find the changes, and note whether any is the application's: outside the step's own folder."""
        changes, trees = self._copy.changes(thorough=thorough), self._copy.trees
        self._has_changed = self._has_changed or any(trees.root_of(path) != trees.own for path in changes)
        return changes

    def _finish_publish(self, keep_waiting: KeepWaiting) -> None:
        """Have the server publish the staged files, if any, and note their new versions.

        Until the server has answered one publish, the next would not know which versions it replaces.
        """
        if not self._unanswered:
            return
        upload, number, checkpoint = self._unanswered
        route, body = (
            f"publish-files?number={number}&serial={upload.serial}",
            checkpoint and checkpoint.to_json(),
        )

        answer = self._client.retrying(
            lambda: self._client.open(route, self._key, encoded(body), upload.seconds).read(), keep_waiting
        )
        versions = answer.decode().splitlines()
        for entry, version in zip(upload.entries, versions, strict=True):
            if entry.kind is FileKind.GONE:
                del self._copy.known[entry.path]
            else:
                file = upload.files.get(entry.path)
                self._copy.known[entry.path] = Known(
                    upload.stamps[entry.path], version, file.sent if file else None
                )
        self._unanswered = None
        self._remember_unverified(upload)

    def _remember_unverified(self, upload: ChangeSet) -> None:
        self._mapped = upload.mapped
        self._trusted -= upload.examined
        self._trusted |= upload.trusted

    def _stage(self, intact: Mapping[int, int] | None) -> ChangeSet:
        """Send the changes to the server. Once files have changed meanwhile, each try pauses the step."""
        path = ""
        for _ in range(TRIES):
            try:
                with step_processes.paused() if self._pauses else nullcontext():
                    return self._stage_once(intact)
            except ChangedMeanwhileError as error:
                self._pauses, path = True, str(error).removeprefix(self._copy.base)
            except RefusedFilesError as error:
                if not (isinstance(error.__context__, PermissionError) and self._copy.make_readable()):
                    raise
        raise RefusedFilesError(
            f"{self._copy.trees.display_path(path)} cannot be copied, since something outside the step keeps "
            f"changing it. Write it elsewhere, or {USE_SHARED}."
        )

    def _stage_once(self, intact: Mapping[int, int] | None) -> ChangeSet:
        self._serial += 1
        with self._copy.explaining_errors():
            changes = self._look(thorough=intact is None)
            upload = self._plan(changes, intact)
        if upload.entries:
            if upload.size >= ROOM_CHECKED_FROM:
                self._client.open(f"check-room?bytes={upload.size}", self._key, b"").read()
            try:
                route = f"stage-files?serial={upload.serial}"
                self._client.open(route, self._key, self._body(upload), upload.seconds).read()
            except (ChangedMeanwhileError, RefusedFilesError):
                self._client.close()
                raise
            with self._copy.explaining_errors():
                for path, _ in _stamps(changes) ^ _stamps(self._copy.changes()):
                    raise ChangedMeanwhileError(path)
        return upload

    def _plan(self, changes: Changes, intact: Mapping[int, int] | None) -> ChangeSet:
        copy, upload = self._copy, ChangeSet(self._serial)
        if len(changes) > MAX_ENTRIES:
            raise RefusedFilesError(TOO_MANY_CHANGES)
        unverified = {*self._mapped, *(self._trusted if intact is None else ())} - changes.keys()
        present = {path: facts for path, facts in changes.items() if facts} | self._stat_all(unverified)
        copy.wait_until_after(max((facts.st_ctime_ns for facts in present.values()), default=0))
        mapped = {inode for inode, _ in step_processes.mapped_files(copy.base)} if present else set()
        upload.mapped = {path for path, facts in present.items() if facts.st_ino in mapped}
        upload.examined = {*changes, *present}
        for path in sorted(changes.keys() - present.keys(), reverse=True):
            upload.entries.append(self._replacing(FileEntry(path, FileKind.GONE)))
        for path, facts in sorted(present.items()):
            self._add(upload, path, facts, (intact or {}).get(facts.st_ino, -1))
        # The server renames a file into place, which changes its folder's time.
        folders = {os.path.dirname(each.path) for each in upload.entries if each.version and not each.start}
        for path, facts in self._stat_all(folders - upload.examined - {*copy.roots}).items():
            self._add(upload, path, facts, -1)
        return upload

    def _add(self, upload: ChangeSet, path: str, facts: os.stat_result, intact: int) -> None:
        known = self._copy.known.get(path)
        entry = self._replacing(FileEntry.of(path, facts, "", self._target(path, facts)))
        if entry.kind is FileKind.FILE:
            file = upload.files[path] = ChangedFile(self._copy.base + path, facts.st_size)
            if known and known.sent:
                if intact >= known.sent.size and path not in self._mapped and path not in upload.mapped:
                    upload.trusted.add(path)
                file.skip(known.sent, trusting=path in upload.trusted)
                if (known.stamp, known.sent) == (stamp_of(facts), file.sent):
                    return
            entry = entry._replace(start=file.sent.size)
        upload.entries.append(entry)
        upload.stamps[path] = stamp_of(facts)

    def _stat_all(self, paths: set[str]) -> dict[str, os.stat_result]:
        try:
            return {path: os.lstat(self._copy.base + path) for path in paths}
        except (FileNotFoundError, NotADirectoryError) as error:
            raise ChangedMeanwhileError(error.filename) from None

    def _replacing(self, entry: FileEntry) -> FileEntry:
        known = self._copy.known.get(entry.path)
        return entry._replace(version=known.version, replaces_fetched=not known.sent) if known else entry

    def _target(self, path: str, facts: os.stat_result) -> str:
        try:
            return os.readlink(self._copy.base + path) if stat.S_ISLNK(facts.st_mode) else ""
        except OSError:
            raise ChangedMeanwhileError(path) from None

    def _body(self, upload: ChangeSet) -> Iterator[bytes]:
        pieces, size = [], 0
        for piece in self._pieces(upload):
            pieces.append(piece)
            if (size := size + len(piece)) >= BLOCK_BYTES:
                yield b"".join(pieces)
                pieces, size = [], 0
        yield b"".join(pieces)

    def _pieces(self, upload: ChangeSet) -> Iterator[bytes]:
        with self._copy.explaining_errors():
            for entry in upload.entries:
                yield entry.encode()
                if entry.kind is FileKind.FILE:
                    yield from upload.files[entry.path].rest()


def _stamps(changes: Changes) -> set[tuple[str, int | None]]:
    return {(path, stamp_of(facts) if facts else None) for path, facts in changes.items()}
