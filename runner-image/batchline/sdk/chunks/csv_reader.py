"""Reads CSV as spreadsheets save it, or says why it cannot."""

from __future__ import annotations

import csv
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from batchline.sdk.chunks.file_readers import FileReader
from batchline.sdk.chunks.protocols import Unreadable

FIELD_CHARACTERS = 16 * 2**20
SAMPLE_ROWS = 6
DELIMITERS = ",;\t|"


class CsvReader(FileReader):
    """Each row as a dict of strings, by the header's names. Blank rows are passed over."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        delimiter: str | None = None,
        encoding: str = "utf-8",
        columns: Sequence[str] | None = None,
        share: bool = False,
    ) -> None:
        """The delimiter defaults to a comma. `columns` names the columns of a file that has no header."""
        super().__init__(path, encoding=encoding, share=share)
        self._delimiter, self._told, self._headless = (
            delimiter or ",",
            delimiter is not None,
            columns is not None,
        )
        self._columns = list(columns or ())
        csv.field_size_limit(max(csv.field_size_limit(), FIELD_CHARACTERS))

    def _read_header(self) -> None:
        self._first_line = 1
        assert self._file
        if self._file.read(5).lower().lstrip('"').startswith("sep="):
            raise self._bad("remove this line, and pass the separator that it names as `delimiter`")
        self._file.seek(0)
        self._check_delimiter()
        if self._headless:
            return
        widths = self._widths(self._delimiter)
        header = [name.strip() for name in next(self._records(), [])]
        if not header:  # Even an export of no rows has its header, so this one has failed.
            raise self._bad("the file is empty, with not even a header")
        while not header[-1]:  # A spreadsheet pads rows to its widest.
            header.pop()
        # Or `skip` could take the whole file, row by row.
        wider = sum(width > len(header) for width in widths)
        if wider > 1 and (wider == len(widths) - 1 or len(header) == 1):
            raise self._bad("the rows are wider than this header. Is it a title?")
        if "" in header:
            raise self._bad(f"column {header.index('') + 1} has no name. Is this line really the header?")
        if twice := [name for name, count in Counter(header).items() if count > 1]:
            raise self._bad(f"the header has the column {twice[0]!r} twice")
        self._columns = header

    def _check_delimiter(self) -> None:
        """Refuse if another one fits the first rows better or, unless we were told, if it fits them too."""
        own = self._widths(self._delimiter, padded=True)
        for other in DELIMITERS.replace(self._delimiter, ""):
            widths = set(self._widths(other, padded=True))
            fits = len(widths) == 1 and max(widths) > 1
            better = fits and max(widths) > max(own, default=0)
            if own[:1] == [1] and not self._headless:  # One column takes any row, so no error would follow.
                divided = [width > 1 for width in self._widths(other, padded=True, strict=False)]
                fits, better = fits or 2 * sum(divided) > len(divided), better or any(divided[:1])
            if better or (fits and not self._told):
                choice = "" if better else f", or {self._delimiter!r} if that is right"
                raise self._bad(
                    f"the columns seem to be separated by {other!r}. Pass delimiter={other!r}{choice}."
                )

    def _widths(self, delimiter: str, *, padded: bool = False, strict: bool = True) -> list[int]:
        """How many fields the first rows have, or nothing if they do not parse with this delimiter."""
        assert self._file
        rows = (
            row
            for row in csv.reader(self._lines(), delimiter=delimiter, strict=strict)
            if "".join(row).strip()
        )
        try:
            return [
                len(row) if padded else max(n for n, text in enumerate(row, 1) if text)
                for row in islice(rows, SAMPLE_ROWS)
            ]
        except csv.Error:
            return []
        finally:
            self._file.seek(0)

    def _records(self) -> Iterator[list[str]]:
        rows, before = csv.reader(self._lines(), delimiter=self._delimiter, strict=True), self._line
        try:
            for row in rows:
                self._first_line, self._line = self._line + 1, before + rows.line_num
                if row and (row[0].strip() or "".join(row).strip()):
                    yield row
        except (
            csv.Error
        ) as error:  # With a quote astray, no later row can be trusted, so this is never skipped.
            self._first_line = self._line + 1
            raise self._bad(
                f"{error}. Is a quote unmatched, or the delimiter not {self._delimiter!r}?"
            ) from None

    def _item(self, record: list[str]) -> object:
        width = len(self._columns)
        if len(record) == width or (len(record) > width and not any(record[width:])):
            return dict(zip(self._columns, record, strict=False))
        names = ", ".join(self._columns)[:200]
        cause = f"this row has {len(record)} fields, but there are {width} columns: {names}"
        return Unreadable(self._bad(cause), record)
