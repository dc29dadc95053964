"""`batchline.CsvReader`, which reads CSV as people and spreadsheets save it."""

from __future__ import annotations

import csv
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from batchline.sdk.chunks import formulas
from batchline.sdk.chunks.base_classes import Unreadable
from batchline.sdk.chunks.csv_layout import (
    DELIMITERS,
    CsvLayout,
    UnclearLayoutError,
    check_delimiter,
    find_layout,
)
from batchline.sdk.chunks.csv_rows import RowParser, seems_joined
from batchline.sdk.chunks.fields import Field
from batchline.sdk.chunks.file_readers import FileReader
from batchline.sdk.chunks.record_file import Record
from batchline.sdk.errors import DataError

LITERAL_COLUMNS = 200


class CsvReader(FileReader):
    """Reads each row of a CSV file as a dict of strings, keyed by the header's names.

    It detects the delimiter and the header, passes over titles and blank lines, and raises DataError where it
    would have to guess. A row with the wrong number of fields is a DataError that `skip` can cover. After a
    failure you may correct the rows that were not yet committed, and restart.

    Args:
        path: The file. It may be compressed.
        delimiter: The separator. By default a comma, semicolon, tab or bar is detected.
        encoding: The file's encoding.
        columns: The columns' names, for a file that has no header.
        header_line: The header's line number, from 1. By default it is detected.
        trust_quotes: Take a quoted field of several lines as one field, even if its lines look like rows.
        keep_padding: Read rows of bare separators at the end of the file as items, not as padding.
        unescape_formulas: Remove the apostrophe that `CsvWriter` puts before a formula.
        header: The `Field`s of a record of another kind above the table, such as `H,20261231`. This is not
            the line of the columns' names. Its values are in `reader.header`.
        trailer: The same for a last record, and `reader.trailer`. Any count or total is checked before the
            first item.
        share: In a partitioned step, True divides the rows among the partitions, and False gives all rows to
            each. Leave it out if each partition has a file of its own.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        delimiter: str | None = None,
        encoding: str = "utf-8",
        columns: Sequence[str] | None = None,
        header_line: int | None = None,
        trust_quotes: bool = False,
        keep_padding: bool = False,
        unescape_formulas: bool = True,
        header: Sequence[Field] | None = None,
        trailer: Sequence[Field] | None = None,
        share: bool | None = None,
    ) -> None:
        super().__init__(path, encoding=encoding, header=header, trailer=trailer, share=share)
        if delimiter:
            check_delimiter(delimiter)
        if header_line is not None and (header_line < 1 or columns is not None):
            raise ValueError("header_line counts from 1, and `columns` is for a file that has no header")
        self._delimiter, self._header_line = delimiter, header_line
        self._trusting, self._unescaping = trust_quotes, unescape_formulas
        self._keeping_padding, self._layout = keep_padding, CsvLayout(delimiter or ",")
        self._given = None if columns is None else list(columns)

    def _read_header(self) -> str:
        top = self._line + 1
        self._layout = layout = (
            CsvLayout(self._delimiter or ",") if self._is_first_release else self._find_layout(top)
        )
        self._seek(0, 0)
        self._line = sum(1 for _ in islice(self._lines(), layout.first_line - 1))
        self._padded_below: int | None = None if self._keeping_padding else self._fingerprint["padded_below"]
        if self._padded_below is not None:
            print(
                f"{self.path}: taking the bare separators below line {self._padded_below} as a spreadsheet's "
                "padding. If they are rows, pass keep_padding=True.",
                file=sys.stderr,
            )
        self._columns = self._given or []
        if self._given is not None:
            return ""
        self._columns = self._names()
        if layout.first_line > top:
            print(f"{self.path}: taking line {layout.first_line} as the header.", file=sys.stderr)
        return "\0".join(self._columns)

    def _settings(self) -> object:
        controls = super()._settings()
        return controls and (controls, self._delimiter, self._given, self._header_line, self._keeping_padding)

    def _final_line(self) -> int:
        return min(super()._final_line(), self._padded_below or sys.maxsize)

    def _control_cells(self, role: str, line: str) -> list[str]:
        """Split the header or trailer as a row or, if it has no delimiter, as a line of any file is split."""
        candidates = self._delimiter or self._layout.delimiter + DELIMITERS  # A table of no rows shows none.
        if not (delimiter := next((each for each in candidates if each in line), None)):
            return super()._control_cells(role, line)
        try:
            row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
        except csv.Error as error:
            raise DataError(str(error)) from None
        return _unescaped(row, line) if self._unescaping else row

    def _find_layout(self, top: int) -> CsvLayout:
        self._seek(0, 0)
        width = None if self._given is None else len(self._given)
        try:
            return find_layout(self._lines(), self._delimiter, width, self._header_line, top)
        except UnclearLayoutError as error:
            self._first_line = error.line
            raise self._line_error(str(error)) from None

    def _names(self) -> list[str]:
        """Read the header, and return the columns' names."""
        self._first_line = self._line + 1
        # With no columns yet, each row comes as an Unreadable that holds its fields.
        rows = (item.raw for _, item in self._records() if isinstance(item, Unreadable))
        fields = next(rows, None)
        if not isinstance(fields, list):  # Even an export of no rows has a header, so this export failed.
            raise self._line_error("the file is empty, with not even a header")
        names = [field.strip() for field in fields]
        while not names[-1]:  # A spreadsheet pads rows to its widest.
            names.pop()
        if "" in names[1:]:
            raise self._line_error(
                f"column {names.index('', 1) + 1} has no name. Name it or, if this line is not the header, "
                "pass the one that is as `header_line`."
            )
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise self._line_error(f"the header has the column {twice[0][:200]!r} twice")
        return names

    def _records(self, *, items: bool = True) -> Iterator[Record]:
        rows = RowParser(self._lines(), self._layout.delimiter, spaced=self._layout.spaced)
        reader, lines, before = rows.reader, rows.lines, self._line
        as_dict, width, join = _dict_maker(self._columns), len(self._columns), "\0".join
        try:
            for row in reader:
                self._first_line, self._line = self._line + 1, before + reader.line_num
                if len(row) == width > 0 and len(lines) == 1 and row[0].strip() and "'" not in lines[0]:
                    lines.clear()
                    yield join(row), as_dict(row)
                    continue
                text = "".join(lines)
                lines.clear()
                if not self._is_blank(row, text):
                    yield self._record(row, text)
        except csv.Error as error:  # After a stray quote no row can be trusted, so `skip` cannot cover this.
            self._first_line = self._line + 1
            raise self._line_error(
                f"{error}. Is a quote unmatched, or the delimiter not {self._layout.delimiter!r}?"
            ) from None

    def _is_blank(self, row: list[str], text: str) -> bool:
        """Whether to pass over the row. A row of empty values is an item, unless it is padding at the end."""
        if any(field and not field.isspace() for field in row):
            return False
        if self._is_first_release or not 0 < len(self._columns) <= len(row):
            return True
        is_padding = self._padded_below is not None and self._line > self._padded_below
        return '"' not in text and (len(row) == 1 or is_padding)

    def _record(self, row: list[str], text: str) -> Record:
        """Turn a row into a record, with all the checks that `_records` leaves out for plain rows."""
        width, layout = len(self._columns), self._layout
        may_be_joined = self._line > self._first_line and width and not self._trusting
        if may_be_joined and seems_joined(row, text, width, layout.delimiter):
            raise self._line_error(
                f"a quote here runs on to line {self._line}, and joins lines that look like rows. "
                "Mend the stray quotes or, if it is one field, pass trust_quotes=True."
            )
        fits = len(row) >= width and not "".join(row[width:]).strip()
        content = "\0".join(row[:width] if fits else row)
        if self._unescaping and "\"'" in text:
            row = _unescaped(row, text)
        if fits:
            return content.replace("\r\n", "\n"), dict(zip(self._columns, row, strict=False))
        names = ", ".join(self._columns)[:200]
        cause = f"this row has {len(row)} fields, but there are {width} columns: {names}"
        return content, Unreadable(self._line_error(cause), row)


def _dict_maker(columns: Sequence[str]) -> Callable[[list[str]], dict[str, str]]:
    """Build a function that turns a row into a dict.

    A dict literal takes a third of the time of zip. The evaluated source holds only numbers, never a column's
    name.
    """
    if len(columns) > LITERAL_COLUMNS:
        return lambda row: dict(zip(columns, row, strict=True))
    names = {f"name{number}": name for number, name in enumerate(columns)}
    pairs = ", ".join(f"name{number}: row[{number}]" for number in range(len(columns)))
    maker: Callable[[list[str]], dict[str, str]] = eval(f"lambda row: {{{pairs}}}", names)
    return maker


def _unescaped(row: list[str], text: str) -> list[str]:
    """The row without the apostrophes that CsvWriter put before formulas.

    CsvWriter quotes each field that it escapes, so an apostrophe in an unquoted field is kept.
    """
    fields, start = [], 0
    for field in row:
        plain = formulas.unescape(field)
        place = text.find('"' + field.replace('"', '""') + '"', start) if plain != field else -1
        fields.append(field if place < 0 else plain)
        start = max(start, place + 1)
    return fields
