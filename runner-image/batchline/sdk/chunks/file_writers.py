"""Writers for files. On a resume they truncate the file to the last commit."""

from __future__ import annotations

import codecs
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from batchline.sdk.chunks.appended_file import AppendedFile
from batchline.sdk.chunks.archives import SUFFIXES
from batchline.sdk.chunks.base_classes import Writer, is_built_in
from batchline.sdk.chunks.control_records import ControlRecords, ControlWriter
from batchline.sdk.chunks.gzip_file import GzipFile
from batchline.sdk.chunks.output_files import output_files
from batchline.sdk.chunks.pod_storage import vanishes_with_the_pod
from batchline.sdk.chunks.portable import json_lines
from batchline.sdk.context import internals_of
from batchline.sdk.current import context
from batchline.sdk.errors import DataError


class FileWriter(Writer):
    """The base of the file writers, which append to one file."""

    def __init__(self, path: str | os.PathLike[str], *, scratch: bool = False) -> None:
        job, self.path = context(), Path(path).absolute()
        self._name, real = str(self.path), self.path
        # No later attempt has this execution's print_dir, or this pod's files. So such a file grows beside
        # the checkpoint, and is copied to its place when it is whole.
        if self.path.is_relative_to(job.print_dir):
            self._name = str("print_dir" / self.path.relative_to(job.print_dir))
            real = internals_of(job, "a writer").store.folder() / self._name
        elif scratch and vanishes_with_the_pod(self.path):
            real = (
                internals_of(job, "a writer").store.folder()
                / "scratch"
                / self.path.resolve().relative_to("/")
            )
        compression = SUFFIXES.get(self.path.suffix.lower())
        if compression not in (None, "gzip"):
            raise ValueError(
                f"{self.path}: a writer cannot make a {compression} file. End the name with .gz."
            )
        self._file = GzipFile(real) if compression else AppendedFile(real)
        self._encoding = "utf-8"
        self._controls = ControlWriter(ControlRecords(None, None, self._encoding), None)

    @property
    def name(self) -> str:
        return self._name

    def only_file(self) -> str | None:
        return str(self._file.path) if is_built_in(self) else None

    def verify(self, state: Any) -> None:
        output_files(context()).verify(self._file.path, state)
        self._copy_into_place(state)

    def open(self, state: Any) -> None:
        job = context()
        if job.partitions > 1 and not vanishes_with_the_pod(self.path):
            owner = internals_of(job, "a writer").store.share(
                f"output {self.name}", {"partition": job.partition}
            )
            if owner["partition"] != job.partition:
                raise ValueError(
                    f"partition {owner['partition']} writes {self.path} too; give each its own file"
                )
        if state and "content" not in state:  # A file that was begun as plain text stays so.
            self._file = AppendedFile(self._file.path)
        try:
            self._controls.open(state)
        except DataError as error:
            raise DataError(f"{self.path}: {error}") from None
        output_files(job).check_before_open(self._file.path, state)
        self._file.is_copy = internals_of(job, "a writer").store.is_copied(self._file.path)
        self._file.open(state)

    def rollback(self) -> None:
        self._file.rollback()
        self._controls.rollback()

    def commit(self, progress: Mapping[str, Any]) -> dict[str, Any]:
        written = self._file.finish(self._trailer()) if progress["done"] else self._file.commit()
        state = {**written, **self._controls.commit(), **self._format_settings()}
        output_files(context()).note_commit(self._file.path, state, done=progress["done"])
        if progress["done"]:
            self._copy_into_place(state)
        return state

    def close(self) -> None:
        self._file.close()

    def _format_settings(self) -> dict[str, Any]:
        """The settings that are saved with each commit, and must be the same when the file is continued."""
        return {}

    def _control_line(self, cells: Sequence[str]) -> str:
        """The line for a header or trailer record with these fields."""
        return "".join(cells) + "\n"

    def _trailer(self) -> bytes:
        try:
            cells = self._controls.cells("trailer")
        except DataError as error:
            raise DataError(f"{self.path}: {error}. Change the field, and restart.") from None
        return self._encoded(self._control_line(cells)) if cells else b""

    def _encoded(self, text: str) -> bytes:
        """The text as the file's next bytes."""
        encoder = codecs.getincrementalencoder(self._encoding)()
        if self._file.size:
            encoder.encode("")  # Discards the byte-order mark, which belongs only at the start.
        return encoder.encode(text, final=True)

    def _copy_into_place(self, state: Any) -> None:
        if self._file.path != self.path:
            output_files(context()).copy(self._file.path, self.path, state)


class JsonLinesWriter(FileWriter):
    """Writes each item as one line of JSON, in UTF-8.

    Dates, decimals and UUIDs become strings. The first attempt replaces the file. A resume truncates it to
    the last commit, so each item is in it exactly once.

    Args:
        path: The file, which is compressed if its name ends in `.gz`. Put it in `work_dir`, in `print_dir` or
            on a mounted volume, so that it outlives the pod. Each partition needs a file of its own.
        scratch: Allow a file that is deleted with the pod, because the step itself sends it elsewhere.
    """

    def write(self, items: list[Any]) -> None:
        self._file.append(json_lines(items).encode(errors="backslashreplace"))
