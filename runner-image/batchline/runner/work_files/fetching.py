"""Brings the pod's copy into line with the server's list of files, and fetches only those that it lacks."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from batchline.protocol import file_transfer
from batchline.protocol.file_transfer import (
    ANY_FOLDER,
    BLOCK_BYTES,
    USE_SHARED,
    FileEntry,
    FileKind,
    set_mode_and_mtime,
)
from batchline.protocol.task import Task
from batchline.runner.store_client import KeepWaiting, RefusedFilesError, StoreClient, StoreError
from batchline.runner.work_files.local_copy import Known, LocalCopy, stamp_of

LISTING_SECONDS = 120
# Another flow may publish while this one fetches. Its files are then listed again, so that they fit together.
ROUNDS = 3


class Fetch:
    def __init__(
        self,
        task: Task,
        copy: LocalCopy,
        client: StoreClient,
        keep_waiting: KeepWaiting,
        is_ended: Callable[[], object],
    ) -> None:
        self._task, self._copy, self._client, self._keep_waiting = task, copy, client, keep_waiting
        self._is_ended = is_ended
        self._wanted: dict[str, FileEntry] = {}
        self._missing: dict[str, FileEntry] = {}
        self._is_outdated = False
        self._latest_change = 0

    def run(self, earlier: LocalCopy | None) -> None:
        """Fetch the files, reusing those of `earlier`, the pod's last attempt's copy. Raises StoreError."""
        for _ in range(1 if self._task.partitions else ROUNDS):
            listed = self._client.retrying(lambda: self._list("list-files"), self._keep_waiting)
            self._wanted = {path: entry for path, entry in listed.items() if entry.kind is not FileKind.GONE}
            self._is_outdated = False
            with self._on_disk():
                self._prepare(earlier)
            while self._missing:
                self._client.retrying(self._download_some, self._keep_waiting)
            with self._on_disk():
                self._finish()
            if not self._is_outdated:
                return
            earlier = self._copy

    def add_written(self, partition: int, start: int, end: int) -> None:
        """Bring into a running step's copy what another partition published between those two marks."""
        copy, route = self._copy, f"list-written?partition={partition}&start={start}&end={end}"
        self._wanted = self._client.retrying(lambda: self._list(route), self._keep_waiting)
        with self._on_disk():
            # What the step has changed itself stays, and its publish will show the conflict.
            changed, outdated = copy.changes(), []
            for path, entry in sorted(self._wanted.items()):
                known = copy.known.get(path)
                is_folder = known is not None and known.version == ANY_FOLDER
                if (is_folder or path not in changed) and entry.version != (known.version if known else ""):
                    outdated.append(entry)
            for entry in reversed(outdated):
                self._remove(entry.path)
            for entry in outdated:
                self._add(entry)
        while self._missing:
            self._client.retrying(self._download_some, self._keep_waiting)
        with self._on_disk():
            copy.wait_until_after(self._latest_change)

    def _remove(self, path: str) -> None:
        known = self._copy.known.pop(path, None)
        if known and known.version == ANY_FOLDER:
            with suppress(OSError):  # It stays if the step has put a file in it.
                os.rmdir(self._copy.base + path)
        elif known:
            os.unlink(self._copy.base + path)

    def _add(self, entry: FileEntry) -> None:
        path = self._copy.base + entry.path
        if entry.kind is not FileKind.GONE:
            os.makedirs(path if entry.kind is FileKind.FOLDER else os.path.dirname(path), exist_ok=True)
        if entry.kind is FileKind.FILE:
            self._missing[entry.path] = entry
        elif entry.kind is FileKind.LINK:
            self._link(entry)
        elif entry.kind is FileKind.FOLDER:
            set_mode_and_mtime(entry, path)
            self._note(entry.path, ANY_FOLDER)

    def _link(self, link: FileEntry) -> None:
        os.symlink(link.target, self._copy.base + link.path)
        os.utime(self._copy.base + link.path, ns=(link.mtime_ns, link.mtime_ns), follow_symlinks=False)
        self._note(link.path, link.version)

    def _list(self, route: str) -> dict[str, FileEntry]:
        reply = self._client.open(route, self._task.key, b"", LISTING_SECONDS)
        wanted: dict[str, FileEntry] = {}
        rest = b""
        while block := reply.read(BLOCK_BYTES):
            *lines, rest = (rest + block).split(b"\n")
            wanted.update((entry.path, entry) for entry in map(FileEntry.decode, lines))
        if rest or reply.length:
            raise ConnectionError("the list of files was cut off")
        return wanted

    def _prepare(self, earlier: LocalCopy | None) -> None:
        copy, wanted = self._copy, self._wanted
        self._folders = {
            *copy.roots,
            *(path for path, entry in wanted.items() if entry.kind is FileKind.FOLDER),
        }
        for path in (*wanted, *copy.roots):
            while (path := os.path.dirname(path)) and path not in self._folders:
                self._folders.add(path)
        known, copy.known = earlier.known if earlier else {}, {}
        if earlier:  # With `Shared`, the other folders are mounts.
            self._remove_unwanted(
                "" if self._task.work_dir_mode == "Copied" else copy.trees.own.split("/")[0], known
            )
        for folder in sorted(self._folders):
            with suppress(FileExistsError):
                os.mkdir(copy.base + folder)
        lacking = [
            each for each in wanted.values() if each.path not in copy.known and each.path not in self._folders
        ]
        self._missing = {entry.path: entry for entry in lacking if entry.kind is FileKind.FILE}
        room = os.statvfs(copy.base)
        if sum(entry.size for entry in lacking) > room.f_bavail * room.f_frsize:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        for link in (entry for entry in lacking if entry.kind is FileKind.LINK):
            self._link(link)

    def _remove_unwanted(self, top: str, known: dict[str, Known]) -> None:
        """Remove all that a new pod would not have been given."""
        base, folders = self._copy.base, [top]
        for folder in folders:
            for name in os.listdir(base + folder):
                path = f"{folder}/{name}".removeprefix("/")
                facts, had, entry = os.lstat(base + path), known.get(path), self._wanted.get(path)
                if stat.S_ISDIR(facts.st_mode):
                    os.chmod(base + path, stat.S_IMODE(facts.st_mode) | stat.S_IRWXU)
                    folders.append(path)
                elif had and entry and had[:2] == (stamp_of(facts), entry.version) and facts.st_nlink == 1:
                    self._copy.known[path] = Known(had.stamp, had.version)
                else:
                    os.unlink(base + path)
        for folder in reversed(folders[1:]):
            if folder not in self._folders:
                os.rmdir(base + folder)

    def _download_some(self) -> None:
        asked, size = [], 0
        for line in (
            entry.encode()
            for entry in islice(reversed(self._missing.values()), file_transfer.FILES_PER_FETCH)
        ):
            if (size := size + len(line)) <= file_transfer.FETCH_BYTES:
                asked.append(line)
        reply = self._client.open("fetch-files", self._task.key, b"".join(asked), LISTING_SECONDS)
        try:
            for _ in asked:
                if not (line := reply.readline()).endswith(b"\n"):
                    raise ConnectionError("the files were cut off")
                entry = FileEntry.decode(line)
                if entry.kind is FileKind.FILE:
                    self._receive(entry, reply)
                self._is_outdated |= entry.version != self._missing.popitem()[1].version
            reply.read()
        except StoreError:
            self._client.close()
            raise

    def _receive(self, entry: FileEntry, reply: Any) -> None:
        path, left = self._copy.base + entry.path, entry.size
        with self._on_disk():
            file = open(path, "wb")  # noqa: SIM115
        try:
            while left:
                if self._is_ended():
                    raise StoreError("The step was ended while its files were fetched.")
                if not (block := reply.read(min(left, BLOCK_BYTES))):
                    raise ConnectionError("a file was cut off")
                with self._on_disk():
                    left -= file.write(block)
        except BaseException:
            os.unlink(path)
            raise
        finally:
            with self._on_disk():
                file.close()
        with self._on_disk():
            set_mode_and_mtime(entry, path)
            self._note(entry.path, entry.version)

    def _finish(self) -> None:
        copy = self._copy
        for folder in self._folders:
            if folder in self._wanted and self._wanted[folder].kind is FileKind.FOLDER:
                set_mode_and_mtime(self._wanted[folder], copy.base + folder)
            if copy.trees.root_of(folder):
                self._note(folder, ANY_FOLDER)
            elif folder not in copy.roots and self._task.work_dir_mode == "Copied":
                # As around a mount. A file that a slip in a path put here would vanish with the pod.
                os.chmod(copy.base + folder, stat.S_IMODE(os.stat(copy.base + folder).st_mode) & ~0o222)
        copy.wait_until_after(self._latest_change)

    def _note(self, path: str, version: str) -> None:
        facts = os.lstat(self._copy.base + path)
        self._copy.known[path] = Known(stamp_of(facts), version)
        self._latest_change = max(self._latest_change, facts.st_ctime_ns)

    @contextmanager
    def _on_disk(self) -> Iterator[None]:
        with self._copy.explaining_errors():
            try:
                yield
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                size = sum(entry.size for entry in self._wanted.values())
                raise RefusedFilesError(
                    f"The step's files take {size / 2**20:,.0f} MiB, and a copy does not fit on the node's "
                    f"disk. Name those that it needs in `workFiles`, or {USE_SHARED}."
                ) from None
