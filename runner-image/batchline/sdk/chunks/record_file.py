"""Opens a text file of records, and checks all of it before the first record is used."""

from __future__ import annotations

import codecs
import copy
import io
import os
from abc import abstractmethod
from binascii import crc32
from collections.abc import Callable, Iterator, Sequence
from decimal import localcontext
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from batchline.sdk.chunks.archives import BlockStream, compression_of, content_blocks
from batchline.sdk.chunks.base_classes import Reader, Unreadable
from batchline.sdk.chunks.control_records import COMPUTED, ControlRecords, Tally
from batchline.sdk.chunks.field_numbers import EXACT, Number
from batchline.sdk.chunks.fields import Field
from batchline.sdk.chunks.input_scan import Fingerprint, scan_input
from batchline.sdk.errors import DataError

CONTROL_CHARACTERS = 2**16
"""How much longer than its fields' widths a header or trailer may be. Each commit saves their values."""
WHOLE_FILE = "Is the file cut off?"
NO_TOTAL = "So the total cannot be checked."

Record = tuple[str, object]
"""One line or row of a file: its content as text, and the item made from it.

The text is the same however an editor quotes fields or ends lines.
"""


class RecordFile(Reader):
    """The part of a file reader that knows the file's form: its compression, lines, header and trailer.

    The fingerprint keeps the checks' outcome, so a resume or another partition need not repeat them.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        encoding: str,
        header: Sequence[Field] | None,
        trailer: Sequence[Field] | None,
    ) -> None:
        self.path = Path(path).absolute()
        self._encoding = codecs.lookup(encoding).name
        if self._encoding == "utf-8":
            self._encoding = "utf-8-sig"  # It also reads a file with no byte-order mark.
        self._controls = self._control_records(header, trailer)
        self._stored: BinaryIO | None = None
        self._file: TextIO | None = None
        self._fingerprint: Fingerprint = {}
        self._line = self._first_line = 0
        self._last_line: int | None = None
        """The line at which the records end, if that is not the end of the file."""
        self._control_values: dict[str, dict[str, Any]] = {}

    @property
    def name(self) -> str:
        return str(self.path)

    @property
    def header(self) -> dict[str, Any]:
        """The values in the header record. Before a loop, or without one, this checks the file."""
        return self._values_of("header")

    @property
    def trailer(self) -> dict[str, Any]:
        """The values in the trailer record. Before a loop, or without one, this checks the file."""
        return self._values_of("trailer")

    def where(self) -> int:
        return self._first_line

    def close(self) -> None:
        for file in (self._file, self._stored):
            if file:
                file.close()

    @abstractmethod
    def _records(self, *, items: bool = True) -> Iterator[Record]:
        """Yield the records from the current offset on, updating `_line` and `_first_line`.

        With `items=False` only their text is needed.
        """

    def _control_records(
        self, header: Sequence[Field] | None, trailer: Sequence[Field] | None
    ) -> ControlRecords:
        return ControlRecords(header, trailer, self._encoding)

    def _read_header(self) -> str:
        """Read from the start of the file, or from below its header record, up to its first record.

        Returns what every item depends on, such as the columns' names.
        """
        return ""

    def _settings(self) -> object:
        """The arguments that the checks depend on. None if there is nothing to check."""
        return [(role, layout.fields) for role, layout in self._controls.layouts.items()] or None

    def _scan(self, descriptor: int, known: Fingerprint | None) -> Fingerprint:
        return scan_input(self.path, descriptor, self._encoding, known)

    def _as_text(self, content: BinaryIO) -> TextIO:
        return io.TextIOWrapper(content, self._encoding, newline="")

    def _find_last_line(self) -> int | None:
        return max(self._fingerprint["last_line"] - 1, 0) if "trailer" in self._controls.layouts else None

    def _control_line(self, role: str) -> str:
        """Read the header's or trailer's line. Empty if the file ends first."""
        assert self._file
        for line in iter(self._file.readline, ""):
            self._first_line = self._line = self._line + 1
            if line.strip():
                return line.rstrip("\r\n\x1a")
        return ""

    def _control_cells(self, role: str, line: str) -> list[str]:
        return self._controls.layouts[role].split(line)

    def _tally(self) -> Tally:
        """Count and sum the records from the current offset on. Call it in the EXACT context."""
        count = 0
        sums: dict[str, Number] = dict.fromkeys(self._controls.summed, 0)
        for _, item in self._records(items=bool(sums)):
            count += 1
            for name in sums:
                if isinstance(item, Unreadable):
                    raise DataError(f"{item.error}. {NO_TOTAL}")
                try:
                    sums[name] += self._controls.amount(item, name)
                except DataError as error:
                    raise self._line_error(f"{error}. {NO_TOTAL}") from None
        return Tally(count, sums)

    def _open_file(self, known: Fingerprint | None) -> str:
        """Open and check the file, and move to its first record. Returns what every item depends on."""
        self._stored = content = self.path.open("rb")
        descriptor = content.fileno()
        self._fingerprint = self._scan(descriptor, known or self._fingerprint)
        if compression_of(self.path, descriptor):
            content = io.BufferedReader(BlockStream(lambda: content_blocks(self.path, descriptor)), 2**16)
        self._file, self._line, self._first_line = self._as_text(content), 0, 0
        checked = self._checked(self._fingerprint)
        self._last_line = checked["last_line"] if checked else self._find_last_line()
        header = (self._control_line("header"), self._line) if "header" in self._controls.layouts else None
        try:
            depends_on = self._read_header()
        except DataError:
            if header:  # If that is not where it should be, it is the cause to name.
                self._parse_control("header", *header)
            raise
        if self._settings() is not None and not checked:
            self._fingerprint = {**self._fingerprint, "checked": self._check_records(header)}
        self._recall_control_values(self._fingerprint)
        if header:  # A mend may change its count or total, but items may have been made from the rest.
            fields, values = self._controls.layouts["header"].fields, self._control_values["header"]
            depends_on += repr(
                [values[each.name] for each in fields if each.name and each.kind not in COMPUTED]
            )
        return depends_on

    def _checked(self, fingerprint: Fingerprint) -> Any:
        """The outcome of the checks, if that file has passed them with this reader's settings."""
        checked = fingerprint.get("checked")
        return checked if checked and checked["settings"] == self._settings_digest() else None

    def _settings_digest(self) -> int:
        return crc32(ascii(self._settings()).encode())

    def _check_records(self, header: tuple[str, int] | None) -> dict[str, Any]:
        """Read all records, compare them with the header and trailer, and return to the first."""
        assert self._file
        start, found = (self._file.tell(), self._line), {}
        if header:
            found["header"] = self._parse_control("header", *header)
        with localcontext(EXACT):
            tally = self._tally()
        if "trailer" in self._controls.layouts:
            found["trailer"] = self._parse_control("trailer", self._control_line("trailer"), self._line)
        for role, (cells, self._first_line) in found.items():
            try:
                self._controls.check(role, self._controls.layouts[role].parse(cells), tally)
            except DataError as error:
                raise self._line_error(f"{error}. Get the right file, or mend it.") from None
        self._seek(*start)
        cells_by_role = {role: cells for role, (cells, _) in found.items()}
        return {"settings": self._settings_digest(), "last_line": self._last_line, **cells_by_role}

    def _parse_control(self, role: str, line: str, number: int) -> tuple[list[str], int]:
        """The texts of the header's or trailer's fields, with its line's number."""
        layout, self._first_line = self._controls.layouts[role], max(number, 1)
        if not line:
            raise self._line_error(f"the file ends here, and its {role} is missing. {WHOLE_FILE}")
        try:
            if len(line) > (limit := layout.width + CONTROL_CHARACTERS):
                raise DataError(f"it is longer than the limit of {limit:,} characters")
            layout.parse(cells := self._control_cells(role, line))
        except DataError as error:
            advice = f" {WHOLE_FILE}" if role == "trailer" else ""
            raise self._line_error(f"the {role} is missing or malformed: {error}.{advice}") from None
        return cells[: len(layout.fields)], number

    def _recall_control_values(self, fingerprint: Fingerprint) -> None:
        if checked := self._checked(fingerprint):
            self._control_values = {
                role: layout.parse(checked[role]) for role, layout in self._controls.layouts.items()
            }

    def _values_of(self, role: str) -> dict[str, Any]:
        if role not in self._controls.layouts:
            raise AttributeError(f"the reader of {self.path} has no {role}, since it was given no `{role}`")
        if not self._control_values:
            second = copy.copy(self)
            try:
                second._open_file(None)
            finally:
                second.close()
            self._fingerprint, self._control_values = second._fingerprint, second._control_values
        return self._control_values[role]

    def _line_reader(self) -> Callable[[], str]:
        assert self._file
        return self._file.readline  # Iterating over the file itself would forbid tell().

    def _lines(self) -> Iterator[str]:
        """The lines from the current offset up to the trailer."""
        lines = iter(self._line_reader(), "")
        return lines if self._last_line is None else islice(lines, max(self._last_line - self._line, 0))

    def _line_error(self, cause: str) -> DataError:
        return DataError(f"{self.path}, line {self._first_line}: {cause}")

    def _seek(self, offset: int, line: int) -> None:
        assert self._file
        self._file.seek(offset)
        self._line = line
