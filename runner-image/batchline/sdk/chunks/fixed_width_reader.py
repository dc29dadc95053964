"""`batchline.FixedWidthReader`, which reads records whose fields have fixed positions."""

from __future__ import annotations

import codecs
import io
import os
from binascii import crc32
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice, repeat
from typing import Any, BinaryIO, TextIO

from batchline.sdk.chunks.archives import BlockStream, content_blocks
from batchline.sdk.chunks.base_classes import Unreadable
from batchline.sdk.chunks.control_records import ControlRecords, Tally
from batchline.sdk.chunks.field_numbers import Number
from batchline.sdk.chunks.fields import Field, Kind
from batchline.sdk.chunks.file_readers import BATCH_CHARACTERS, FileReader
from batchline.sdk.chunks.fixed_width_format import FixedWidthFormat
from batchline.sdk.chunks.input_scan import (
    CTRL_Z,
    END_MARKS,
    NEXT_LINE,
    Fingerprint,
    TextForm,
    input_changed_error,
    scan_input,
    with_plain_marks,
)
from batchline.sdk.chunks.record_file import NO_TOTAL, WHOLE_FILE, Record
from batchline.sdk.chunks.record_layout import BYTES_AS_TEXT, RecordLayout
from batchline.sdk.errors import DataError

NO_LINE_ENDS = 'If the records have no line ends, pass line_end="".'


class FixedWidthReader(FileReader):
    """Reads each record of a fixed-width file as a dict, keyed by its fields' names.

    Every record's length, and any count or total, is checked before the first item. A record with a bad
    number or date is a DataError that `skip` can cover.

    Args:
        path: The file. It may be compressed.
        fields: The record's `Field`s, in order.
        header: The fields of a first record of another kind. Its values are in `reader.header`.
        trailer: The same for a last record, and `reader.trailer`.
        encoding: The file's encoding, such as "cp037" for EBCDIC.
        line_end: "" if nothing separates the records. Otherwise any kind of line end is accepted.
        widths: Whether widths count "characters" or "bytes".
        trimmed: Accept lines that have lost the spaces at their end.
        share: In a partitioned step, True divides the records among the partitions, and False gives all
            records to each. Leave it out if each partition has a file of its own.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        fields: Sequence[Field],
        *,
        header: Sequence[Field] | None = None,
        trailer: Sequence[Field] | None = None,
        encoding: str = "utf-8",
        line_end: str = "\n",
        widths: str = "characters",
        trimmed: bool = False,
        share: bool | None = None,
    ) -> None:
        self._format = FixedWidthFormat(fields, header, trailer, encoding, line_end, widths)
        self._layout, self._has_line_ends, self._trimmed = self._format.layout, bool(line_end), trimmed
        self._line_breaks = "\r\n" if line_end else ""
        super().__init__(path, encoding=encoding, share=share)

    def parse(self, text: str) -> dict[str, Any]:
        """Read one record's text, such as a reject that was mended. Raises DataError if it is bad."""
        if self._format.in_bytes:
            text = text.encode(self._format.encoding.removesuffix("-sig")).decode(BYTES_AS_TEXT)
        if len(text) != self._layout.width:
            raise DataError(self._wrong_length(text, self._layout))
        return self._layout.parse(self._layout.split(text))

    def _records(self, *, items: bool = True) -> Iterator[Record]:
        return self._records_in(self._lines(), items=items)

    def _records_in(self, lines: Iterable[str], *, items: bool) -> Iterator[Record]:
        width, parse = self._layout.width, self._layout.quick_parse
        ending, item = self._line_breaks, None
        end_of_file = CTRL_Z if self._has_line_ends else None
        for line in lines:
            self._first_line = self._line = self._line + 1
            text = line.rstrip(ending)
            if (len(text) != width or line[-1] == end_of_file) and not (text := self._full_width(line)):
                continue
            if items:
                try:
                    item = parse(text)
                except ValueError:
                    item = None
            yield text, self._parse_slowly(text) if items and item is None else item

    def _parse_slowly(self, text: str) -> object:
        try:
            return self._layout.parse(self._layout.split(text))
        except DataError as error:
            return Unreadable(self._line_error(str(error)), self._layout.readable(text))

    def _full_width(self, line: str) -> str:
        """The record in a line of another length, or "" for an empty line. Raises DataError for any other."""
        text, width = line.rstrip(END_MARKS), self._layout.width
        if not text or len(text) == width:
            return text
        may_be_trimmed = self._trimmed and len(text) < width and line.endswith(("\r", "\n"))
        if may_be_trimmed and _ends_between_values(self._layout, len(text)):
            return text.ljust(width)
        raise self._line_error(f"{self._wrong_length(text, self._layout)}. {self._length_advice(text)}")

    def _wrong_length(self, text: str, layout: RecordLayout) -> str:
        unit = "bytes" if self._format.in_bytes else "characters"
        return f"this record has {len(text):,} {unit}, but its fields take {layout.width:,}"

    def _length_advice(self, text: str) -> str:
        width, size = (
            self._layout.width,
            len(text.encode(self._format.encoding.removesuffix("-sig"), "replace")),
        )
        if size == width and not self._format.in_bytes:
            return 'It has that many bytes, so pass widths="bytes".'
        if self._fingerprint["last_line"] == 1 and len(text) > width:
            return NO_LINE_ENDS
        if self._line == 1 and "header" not in self._controls.layouts:
            return "Check the widths or, if it is a header, describe it with `header`."
        if self._line == self._fingerprint["last_line"]:
            return f"{WHOLE_FILE} If this is a trailer, describe it with `trailer`."
        if len(text) < width and not self._trimmed:
            return "Mend it or, if the file's lines have lost the spaces at their end, pass trimmed=True."
        return "Mend it, or check the widths."

    def _tally(self) -> Tally:
        """Sum batches of records, reading only the fields that are needed."""
        assert self._file
        count, lines, width = 0, self._lines(), self._layout.width
        longest = width + len(self._line_breaks)
        sums: dict[str, Number] = dict.fromkeys(self._controls.summed, 0)
        while True:
            start = (self._file.tell(), self._line)
            batch = []
            for line in islice(lines, 1 + BATCH_CHARACTERS // width):
                batch.append(line)
                if len(line) > longest:  # A batch of such lines could fill the memory.
                    break
            if not batch:
                return Tally(count, sums)
            texts = list(map(str.rstrip, batch, repeat(self._line_breaks)))
            if set(map(len, texts)) == {width} and batch[-1][-1] != CTRL_Z:
                self._line += len(batch)
            else:
                texts = [text for text, _ in self._records_in(batch, items=False)]
            count += len(texts)
            for name in sums:
                try:
                    sums[name] += self._layout.sum_of(name, texts)
                except ValueError:
                    self._seek(*start)
                    raise self._bad_amount_error(name) from None

    def _bad_amount_error(self, name: str) -> DataError:
        """The error for the next record in which this field is not a number."""
        for text, _ in self._records(items=False):
            try:
                self._layout.sum_of(name, [text])
            except ValueError as error:
                return self._line_error(f"field {name!r} {error}. {NO_TOTAL}")
        return input_changed_error(self.path)

    def _control_records(
        self, header: Sequence[Field] | None, trailer: Sequence[Field] | None
    ) -> ControlRecords:
        return self._format.controls

    def _control_line(self, role: str) -> str:
        assert self._file
        if self._has_line_ends:
            return super()._control_line(role)
        self._first_line = self._line = self._line + 1
        return self._file.read(self._controls.layouts[role].width)

    def _control_cells(self, role: str, line: str) -> list[str]:
        layout = self._controls.layouts[role]
        cells = layout.split(line)
        if (
            self._has_line_ends
            and self._fingerprint["last_line"] == 1
            and len(cells[-1]) >= self._layout.width
        ):
            raise DataError(f"the file is one line. {NO_LINE_ENDS[:-1]}")
        if len(line) < layout.width and not (self._trimmed and _ends_between_values(layout, len(line))):
            advice = ". If it has lost the spaces at its end, pass trimmed=True"
            may_be_trimmed = self._has_line_ends and _ends_between_values(layout, len(line))
            raise DataError(self._wrong_length(line, layout) + advice * may_be_trimmed)
        return cells

    def _read_header(self) -> str:
        return f"{self._layout.width} {self._has_line_ends} {self._format.in_bytes}"

    def _settings(self) -> object:
        form = (self._has_line_ends, self._format.in_bytes, self._trimmed)
        return super()._settings(), self._layout.fields, form

    def _scan(self, descriptor: int, known: Fingerprint | None) -> Fingerprint:
        form = TextForm.FIXED_LINES if self._has_line_ends else TextForm.UNBROKEN
        return scan_input(self.path, descriptor, self._encoding, known, form)

    def _as_text(self, content: BinaryIO) -> TextIO:
        assert self._stored
        descriptor, encoding = self._stored.fileno(), self._encoding

        def blocks() -> Iterator[bytes]:
            """The content with EBCDIC's marks made plain, or without UTF-8's byte-order mark."""
            stored = content_blocks(self.path, descriptor)
            if self._format.is_ebcdic:
                yield from with_plain_marks(stored, encoding)
            else:
                yield from filter(None, [next(stored, b"").removeprefix(codecs.BOM_UTF8)])
                yield from stored

        has_mark = self._format.in_bytes and encoding == "utf-8-sig"
        if has_mark or (self._format.is_ebcdic and self._has_line_ends):
            content = io.BufferedReader(BlockStream(blocks), 2**16)
        return io.TextIOWrapper(content, BYTES_AS_TEXT if self._format.in_bytes else encoding, newline="")

    def _line_reader(self) -> Callable[[], str]:
        assert self._file
        return self._file.readline if self._has_line_ends else partial(self._file.read, self._layout.width)

    def _line_error(self, cause: str) -> DataError:
        if self._has_line_ends:
            return super()._line_error(cause)
        return DataError(f"{self.path}, record {self._first_line}: {cause}")

    def _find_last_line(self) -> int | None:
        """In a file without line ends, count the records. Each then takes the place of a line."""
        if self._has_line_ends:
            return super()._find_last_line()
        layouts, width = self._controls.layouts, self._layout.width
        characters, ending = self._measure(layouts.get("header", self._layout).width)
        count, left_over = divmod(characters - sum(layout.width for layout in layouts.values()), width)
        if count < 0 or left_over:
            unit = "bytes" if self._format.in_bytes else "characters"
            parts = "".join(f", with a {role} of {layout.width:,}" for role, layout in layouts.items())
            raise DataError(
                f"{self.path} has {characters:,} {unit}, which "
                f"is not a whole number of records of {width:,}{parts}. {WHOLE_FILE} If not, check the "
                "widths, with any filler, and whether they count bytes."
            )
        summary = {"lines": count + len(layouts), "closed": True, "ending": [crc32(ending.encode())]}
        self._fingerprint = {**self._fingerprint, **summary}
        return count + ("header" in layouts)

    def _measure(self, first_width: int) -> tuple[int, str]:
        """The length of a file without line ends, and its last record. An editor may have ended the file."""
        assert self._file
        marks, width = END_MARKS, self._layout.width
        if self._format.is_ebcdic:
            marks += NEXT_LINE + CTRL_Z.encode().decode(self._encoding)
        start = ending = self._file.read(first_width + 2)
        characters = len(start)
        while block := self._file.read(2**20):
            characters, ending = characters + len(block), (ending + block)[-width - 100 :]
        self._seek(0, 0)
        characters -= len(ending) - len(ending := ending.rstrip(marks))
        if characters > first_width and start[first_width] in "\r\n" + NEXT_LINE * self._format.is_ebcdic:
            raise DataError(f'{self.path} has line ends. Leave out line_end="".')
        return characters, ending[-width:]


def _ends_between_values(layout: RecordLayout, length: int) -> bool:
    """Whether a line of this length may have lost only spaces, and no part of a number, date or constant."""
    start = 0
    for field, cell in zip(layout.fields, layout.split(""), strict=False):
        end = start + len(cell)
        if field.kind is Kind.CONSTANT and length < start + len(field.pattern.rstrip(" ")):
            return False
        is_cut = start < length < end - (field.sign == "trailing")
        if is_cut and field.kind not in (Kind.TEXT, Kind.FILLER, Kind.CONSTANT):
            return False
        start = end
    return True
