"""Lists the files that an attempt may fetch, and sends the content of those that it asks for."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO

from batchline.protocol.file_transfer import BLOCK_BYTES, MAX_ENTRIES, USE_SHARED, FileEntry, FileKind
from batchline.protocol.task import Task
from batchline.volume import durable
from batchline_operator.api.file_patterns import FileSelection
from batchline_operator.store.files.publish_paths import PublishPaths, written_name, written_paths
from batchline_operator.store.files.publishing import locked_work_folder
from batchline_operator.store.files.trees import RefusedFilesError, VolumeTrees, opened, version_of
from batchline_operator.store.repository import has_completed

VERSION = re.compile(r"[0-9][0-9.-]{1,100}")
LISTING_IN_MEMORY_BYTES = 1 << 16


class FileView:
    """The files on the volume, as one attempt sees them."""

    def __init__(self, volume: Path, task: Task) -> None:
        self._volume, self._task, self._paths = volume, task, PublishPaths.of(volume, task)
        self._trees = VolumeTrees(volume, self._paths.trees)
        self._own_folder = (volume / self._paths.written).parent

    def listing(self) -> IO[bytes]:
        """List the attempt's files as they are at one moment. If a path comes twice, the later holds."""
        return self._spooled(self._list_all)

    def mark(self) -> int:
        """A position in the list of paths that the step or partition has published: the list's size now."""
        written = self._volume / self._paths.written
        return written.stat().st_size if written.exists() else 0

    def listing_of_written(self, partition: int, start: int, end: int) -> IO[bytes]:
        """List the files that a partition published between two of its marks, as they are now."""
        written = self._own_folder.with_name(str(partition)) / written_name(self._task.since)
        published = filter(self._paths.trees.root_of, written_paths([written], start, end))
        return self._spooled(lambda spool: _write(spool, map(self._trees.find, published)))

    def _list_all(self, listing: IO[bytes]) -> None:
        if self._task.work_dir_mode == "Copied":
            self._list_work_and_print(listing)
        _write(listing, self._trees.walk(self._paths.trees.own, FileSelection.of(None)))

    def _spooled(self, fill: Callable[[IO[bytes]], None]) -> IO[bytes]:
        drafts = str(self._volume / self._paths.drafts)
        spool = tempfile.SpooledTemporaryFile(LISTING_IN_MEMORY_BYTES, dir=drafts)  # noqa: SIM115
        try:
            with locked_work_folder(self._volume, self._task.work):
                fill(spool)
            spool.seek(0)
        except BaseException:
            spool.close()
            raise
        return spool

    def contents(self, wanted: Iterable[FileEntry]) -> Generator[bytes, None, None]:
        """Yield each file's entry and bytes.

        A file that has changed since it was listed comes as it is now, unless its original was kept.
        """
        for each in wanted:
            entry, descriptor = self._open(each)
            if descriptor is None:
                yield entry.encode()
                continue
            with opened(descriptor):
                yield entry.encode()
                left = entry.size
                while left:
                    if not (block := os.read(descriptor, min(left, BLOCK_BYTES))):
                        raise ConnectionAbortedError("a file was cut short while it was sent")
                    left -= len(block)
                    yield block

    def remove_originals(self) -> None:
        """Remove the originals of the files that partitions replaced, if all partitions have completed."""
        if self._paths.originals and (originals := self._volume / self._paths.originals).exists():
            folders = (originals.with_name(str(each)) for each in reversed(range(self._task.partitions or 0)))
            if all(has_completed(folder, self._task.since) for folder in folders):
                shutil.rmtree(originals, ignore_errors=True)

    def _list_work_and_print(self, listing: IO[bytes]) -> None:
        if self._task.partitions:
            with self._step_listing().open("rb") as shared:
                shutil.copyfileobj(shared, listing)
        else:
            _write(listing, self._selected())
        if self._task.partitions or self._task.work_files is not None:
            _write(listing, self._written_earlier())

    def _selected(self) -> Iterator[FileEntry]:
        selection, trees = FileSelection.of(self._task.work_files), self._paths.trees
        return chain(self._trees.walk(trees.work, selection), self._trees.walk(trees.printed, selection))

    def _written_earlier(self) -> Iterator[FileEntry]:
        seen: set[int] = set()
        for path in written_paths(self._own_folder.glob(written_name("*"))):
            if hash(path) not in seen and self._paths.trees.root_of(path):
                seen.add(hash(path))
                yield self._trees.find(path)

    def _step_listing(self) -> Path:
        """The path of the listing that a step's partitions share.

        The first partition of each execution makes it, so that a restart sees files that were fixed by hand.
        """
        step, since, execution = self._own_folder.parent, self._task.since, self._task.attempt.execution
        path, *earlier = (step / f"listing.{since}.{each}.jsonl" for each in range(execution, since - 1, -1))
        if not path.exists():
            written = set(map(hash, written_paths(step.glob(f"*/{written_name(since)}"))))
            draft = self._volume / self._paths.drafts / "listing.jsonl"
            with draft.open("wb") as listing:
                with suppress(StopIteration), next(filter(Path.exists, earlier)).open("rb") as lines:
                    before = (each for each in map(FileEntry.decode, lines) if hash(each.path) in written)
                    _write(listing, (each for each in before if self._paths.trees.root_of(each.path)))
                _write(listing, (each for each in self._selected() if hash(each.path) not in written))
                listing.flush()
                os.fsync(listing.fileno())
            draft.replace(path)
            durable.sync_folder(step)
        return path

    def _open(self, wanted: FileEntry) -> tuple[FileEntry, int | None]:
        path, originals = wanted.path, self._paths.originals
        if (descriptor := self._trees.open(path)) is not None:
            if version_of(stats := os.fstat(descriptor)) == wanted.version:
                return FileEntry.of(path, stats, wanted.version), descriptor
            os.close(descriptor)
        with locked_work_folder(self._volume, self._task.work):  # Or a publish may be appending to it.
            if originals and VERSION.fullmatch(wanted.version):
                with suppress(FileNotFoundError):
                    descriptor = os.open(
                        self._volume / originals / wanted.version, os.O_RDONLY | os.O_NOFOLLOW
                    )
                    return FileEntry.of(path, os.fstat(descriptor), wanted.version), descriptor
            if (descriptor := self._trees.open(path)) is None:
                return FileEntry(path, FileKind.GONE), None
            return FileEntry.of(path, stats := os.fstat(descriptor), version_of(stats)), descriptor


def _write(listing: IO[bytes], entries: Iterable[FileEntry]) -> None:
    for count, entry in enumerate(entries):
        if count >= MAX_ENTRIES:
            raise RefusedFilesError(
                f"The step would have to fetch more than {MAX_ENTRIES:,} files. "
                f"Name those that it needs in `workFiles`, or {USE_SHARED}."
            )
        listing.write(entry.encode())
