"""`batchline.FixedWidthWriter`, which writes records whose fields have fixed positions."""

from __future__ import annotations

import os
from binascii import crc32
from collections.abc import Mapping, Sequence
from typing import Any

from batchline.sdk.chunks.control_records import ControlWriter
from batchline.sdk.chunks.fields import Field
from batchline.sdk.chunks.file_writers import FileWriter
from batchline.sdk.chunks.fixed_width_format import FixedWidthFormat
from batchline.sdk.chunks.record_layout import BYTES_AS_TEXT
from batchline.sdk.errors import START_AGAIN, DataError


class FixedWidthWriter(FileWriter):
    """Writes each item, a dict, as one fixed-width record.

    A value that does not fit its field is a DataError that `skip` can cover, and is never cut or rounded. The
    first attempt replaces the file. A resume truncates it to the last commit, so each item is in it exactly
    once.

    Args:
        path: The file, which is compressed if its name ends in `.gz`. Put it in `work_dir`, in `print_dir` or
            on a mounted volume, so that it outlives the pod. Each partition needs a file of its own.
        fields: The record's `Field`s, in order. Every item must have exactly their names as its keys.
        header: The fields of a first record of another kind.
        trailer: The fields of a last record. The writer computes its counts and totals.
        control_values: The values of the header's and trailer's other fields, by name.
        encoding: The file's encoding, such as "cp037" for EBCDIC.
        line_end: What follows each record. It may be "".
        widths: Whether widths count "characters" or "bytes".
        scratch: Allow a file that is deleted with the pod, because the step itself sends it elsewhere.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        fields: Sequence[Field],
        *,
        header: Sequence[Field] | None = None,
        trailer: Sequence[Field] | None = None,
        control_values: Mapping[str, Any] | None = None,
        encoding: str = "utf-8",
        line_end: str = "\n",
        widths: str = "characters",
        scratch: bool = False,
    ) -> None:
        super().__init__(path, scratch=scratch)
        self._format = form = FixedWidthFormat(fields, header, trailer, encoding, line_end, widths)
        self._controls = ControlWriter(form.controls, control_values)
        self._encoding = BYTES_AS_TEXT if form.in_bytes else form.encoding
        self._digest = crc32(ascii([form.layout.fields, form.encoding, line_end, form.in_bytes]).encode())

    def open(self, state: Any) -> None:
        if state and state["size"] and state.get("layout") != self._digest:
            raise DataError(f"{self.path} was begun with other fields, encoding or line ends. {START_AGAIN}")
        super().open(state)
        if not self._file.size and (header := self._controls.cells("header")):
            self._file.append(self._encoded(self._control_line(header)))

    def write(self, items: list[Any]) -> None:
        layout, end = self._format.layout, self._format.line_end
        names = set(layout.names)
        for item in items:
            if type(item) is not dict and not isinstance(item, Mapping):
                raise TypeError(f"FixedWidthWriter takes dicts, not {type(item).__name__}")
            if item.keys() != names:
                raise ValueError(f"the item has the keys {list(item)}, but the fields are {layout.names}")
        self._file.append(self._encoded("".join(["".join(layout.cells(item)) + end for item in items])))
        self._controls.add(items)

    def _control_line(self, cells: Sequence[str]) -> str:
        return "".join(cells) + self._format.line_end

    def _format_settings(self) -> dict[str, Any]:
        return {"layout": self._digest}
