"""Collects a run's input files piece by piece, and puts them in its work folder once all are whole.

They are collected in `uploads/`, where no step looks. Moving that folder into the run's state folder is the
commit: after it nothing more is taken, and whichever server is asked next moves the files on.
"""

from __future__ import annotations

import errno
import hashlib
import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from batchline.volume import durable, layout
from batchline_operator.api.input_files import InputFile, fingerprint
from batchline_operator.store import labels

# A full volume would stop every job of the namespace.
SPARE_BYTES = 16 << 20


class WrongContentError(Exception):
    """What was sent is not the file that the run names."""


def folder_of(volume: Path, namespace: str, claim: str) -> Path:
    """The folder of one server's uploads. Namespaces and clusters may share an export."""
    return volume / "uploads" / f"{namespace}.{claim}"


def remove_others(folder: Path, kept: Collection[Upload]) -> None:
    """Remove what was collected for any upload but these."""
    with suppress(FileNotFoundError):
        for path in set(folder.iterdir()) - {each.folder for each in kept}:
            # Renamed first, or a folder that is half removed could be committed.
            shutil.rmtree(path.rename(folder / os.urandom(8).hex()), ignore_errors=True)


class Upload:
    """The files of one run. Calls of `add` and `deliver` must not overlap. Any may be repeated."""

    def __init__(self, volume: Path, uploads: Path, instance: str, files: Sequence[InputFile]) -> None:
        self.files, self.fingerprint = sorted(files, key=lambda each: each.name), fingerprint(files)
        self.folder = uploads / f"{instance}.{self.fingerprint}"
        self._volume, self._work = volume, volume / layout.work_folder(instance)
        self._committed = volume / layout.state_folder(instance) / f"input.{self.fingerprint}"
        self._hashed: tuple[tuple[int, int], hashlib._Hash] | None = None
        """The file and offset up to which a digest has been computed, and that digest."""

    def wanted(self) -> tuple[int, int] | None:
        """The number of the first file that is not whole, and how much of it has come. None if all are."""
        lacking = (number for number in range(len(self.files)) if not self._whole(number).exists())
        number = next(lacking, None)
        if number is None or self._committed.exists():
            return None
        with suppress(FileNotFoundError):
            return number, min(self._draft(number).stat().st_size, self.files[number].size)
        return number, 0

    def add(self, number: int, offset: int, data: bytes) -> None:
        """Add a piece, if it is the one that is wanted. Raises WrongContentError, or OSError."""
        if (number, offset) != self.wanted():
            return
        file, draft = self.files[number], self._draft(number)
        if offset + len(data) > file.size:
            raise WrongContentError(f"{file.name} is longer than the run says.")
        self._check_room(sum(each.size for each in self.files[number:]) - offset)
        durable.make_folder(self.folder)
        with open(os.open(draft, os.O_RDWR | os.O_CREAT, 0o666), "r+b") as stored:
            hashed, self._hashed = self._hashed, None
            if hashed and hashed[0] == (number, offset):
                digest = hashed[1]
            else:  # Another server took the earlier pieces.
                stored.truncate(offset)
                digest = hashlib.file_digest(stored, "sha256")
            stored.seek(offset)
            stored.write(data)
            stored.flush()
            digest.update(data)
            if stored.tell() < file.size:
                self._hashed = (number, stored.tell()), digest
                return
            if digest.hexdigest() != file.sha256:
                draft.unlink()
                raise WrongContentError(f"{file.name} does not have the digest that the run names.")
            os.fsync(stored.fileno())
        draft.rename(self._whole(number))

    def deliver(self, label: dict[str, str]) -> bool:
        """Put the files in the work folder if all are whole. Returns whether they have been put there.

        `label` is for the run's state folder, by which both folders are removed when the run has gone.
        """
        if not self._committed.exists():
            if self.wanted():
                return False
            state = self._committed.parent
            durable.make_folder(state)
            labels.attach(state, {**label, "time": datetime.now(UTC).isoformat(timespec="milliseconds")})
            for earlier in state.glob("input.*"):  # The spec has been edited, and may be edited back.
                shutil.rmtree(earlier)
            durable.sync_folder(self.folder)
            self.folder.rename(self._committed)
            durable.sync_folder(state)
        durable.make_folder(self._work)
        for number, file in enumerate(self.files):
            if (whole := self._committed / str(number)).exists():
                whole.rename(self._work / file.name)
        durable.sync_folder(self._work)
        durable.sync_folder(self._committed)
        return True

    def _check_room(self, size: int) -> None:
        free = shutil.disk_usage(self._volume).free
        if size and size + SPARE_BYTES > free:
            cause = f"the files need {size:,} bytes more, and it has {max(0, free - SPARE_BYTES):,} to spare"
            raise OSError(errno.ENOSPC, cause)

    def _whole(self, number: int) -> Path:
        return self.folder / str(number)

    def _draft(self, number: int) -> Path:
        return self.folder / f"{number}.part"
