"""Finds a CSV file's delimiter, and the line at which its table begins, from its first lines."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from batchline.sdk.chunks.csv_header import HeadRow, find_header, is_data, is_quoted_header
from batchline.sdk.chunks.csv_rows import RowParser

DELIMITERS = ",;\t|"
SAMPLE_LINES = 1000
SAMPLE_CHARACTERS = 2**20
EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[,;\t ]*\s*', re.IGNORECASE)


@dataclass(frozen=True)
class CsvLayout:
    delimiter: str
    spaced: bool = False
    """Whether a space follows each separator."""
    first_line: int = 1
    """The line at which the table begins: that of its header, if it has one."""


class UnclearLayoutError(Exception):
    """The delimiter or the header is ambiguous. The message names the argument that settles it."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


@dataclass(frozen=True)
class _CandidateTable:
    """The table that the first lines hold, under one candidate delimiter."""

    header: HeadRow
    body: Sequence[HeadRow]
    alternative: HeadRow | None = None
    """A later row that is just as likely to be the header."""
    settled: bool = False
    """Whether the header is beyond doubt."""

    @property
    def agreement(self) -> float:
        """The fraction of the rows that fit the header."""
        return sum(row.fits(self.header) for row in self.body) / len(self.body) if self.body else 1


def check_delimiter(delimiter: str) -> None:
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError(f"a delimiter is one character, and no quote or line break, not {delimiter!r}")


def find_layout(
    lines: Iterable[str], delimiter: str | None, width: int | None, header_line: int | None, top: int = 1
) -> CsvLayout:
    """Work out the layout from the file's first lines.

    Raises UnclearLayoutError if it is ambiguous.

    `width` is the number of columns of a file with no header. What the caller gives is never overruled.
    `top` is the first line at which the table may begin.
    """
    sample, start = _sample(lines, header_line or top), header_line or top
    if sample and (hint := EXCEL_HINT.fullmatch(sample[0])):
        sample, start, delimiter = sample[1:], start + 1, delimiter or hint[1]
    present = [each for each in DELIMITERS if each == "," or any(each in line for line in sample)]
    parsed = {
        each: rows for each in ([delimiter] if delimiter else present) if (rows := _rows(sample, start, each))
    }
    if not parsed:
        return CsvLayout(delimiter or ",", first_line=start)
    if width is not None:
        rows = _choose_by_width(parsed, width)
        return CsvLayout(
            rows[0].delimiter, all(row.is_spaced for row in rows if row.width > 1) and width > 1, start
        )
    tables = [
        _table(rows, has_delimiter=bool(delimiter), settled=bool(header_line)) for rows in parsed.values()
    ]
    table = _choose(tables)
    header = table.header
    if table.alternative:
        raise UnclearLayoutError(
            header.line, _two_headers_message(header, table.alternative, has_delimiter=bool(delimiter))
        )
    if not table.settled and is_data(header, table.body):
        raise UnclearLayoutError(
            header.line,
            "this looks like a row of data, not a header. Name the columns with `columns`, "
            f"or pass header_line={header.line} if it is the header.",
        )
    return CsvLayout(header.delimiter, header.is_spaced, header.line)


def _sample(lines: Iterable[str], start: int) -> list[str]:
    sample, room = [], SAMPLE_CHARACTERS
    for line in islice(lines, start - 1, start - 1 + SAMPLE_LINES):
        sample.append(line[:SAMPLE_CHARACTERS])
        if (room := room - len(line)) <= 0:
            return sample[:-1] or sample
    return sample


def _rows(sample: Sequence[str], start: int, delimiter: str) -> list[HeadRow]:
    rows, line, blank = [], start, False
    parser = RowParser(sample, delimiter, spaced=delimiter != " ", strict=False)
    with suppress(csv.Error):  # Reading the file will report it, in its place.
        for fields in parser.reader:
            cells = [field.strip() for field in fields]
            if any(cells):
                rows.append(HeadRow(cells, line, "".join(parser.lines), delimiter, blank))
            line, blank = start + parser.reader.line_num, not any(cells) and '"' not in parser.lines[0]
            parser.lines.clear()
    return rows


def _table(rows: Sequence[HeadRow], *, has_delimiter: bool, settled: bool) -> _CandidateTable:
    if settled or is_quoted_header(rows):
        return _CandidateTable(rows[0], rows[1:], settled=True)
    place, alternative = find_header(rows, may_be_one_column=not has_delimiter and rows[0].delimiter in ";|")
    return _CandidateTable(rows[place], rows[place + 1 :], None if alternative is None else rows[alternative])


def _choose(tables: Sequence[_CandidateTable]) -> _CandidateTable:
    """Pick the most likely of the tables that the candidate delimiters give.

    The first table has the default delimiter, which is the one that a file of one column gets.
    """
    divided = [table for table in tables if table.header.width > 1 and _is_well_quoted(table.header)]
    if not divided:
        return next((table for table in tables if table.alternative), tables[0])
    # One table's header may be a row of data in another, or else a line of another's preamble.
    divided = [table for table in divided if not any(_has_as_data(other, table.header) for other in divided)]
    best = max(_score(table) for table in divided)
    first, *others = (table for table in divided if _score(table) == best)
    if others and first.agreement == 1:
        raise UnclearLayoutError(first.header.line, _two_delimiters_message(first.header, others[0].header))
    return first


def _score(table: _CandidateTable) -> tuple[float, int, bool, bool]:
    header = table.header
    # In `name;amount, net` the comma is part of a name, unless the rows have such a space too.
    is_prose = header.is_spaced and bool(table.body) and not any(row.is_spaced for row in table.body)
    return table.agreement, header.line, header.delimiter == "\t", not is_prose


def _has_as_data(table: _CandidateTable, header: HeadRow) -> bool:
    reached = [row for row in (table.header, *table.body) if row.line <= header.line]
    return header.line > table.header.line and reached[-1].fits(table.header)


def _is_well_quoted(row: HeadRow) -> bool:
    try:
        next(csv.reader([row.text], delimiter=row.delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def _choose_by_width(parsed: dict[str, list[HeadRow]], width: int) -> list[HeadRow]:
    """For a file with no header, pick the delimiter's rows that best fit the number of columns."""

    def fitting(rows: list[HeadRow]) -> int:
        return sum(row.width <= width <= len(row.cells) for row in rows)

    best = max(parsed.values(), key=fitting)
    for other, rows in parsed.items():
        # Commas in a row may be decimal ones, so that a fit proves little.
        even = len({len(row.cells) for row in rows}) == 1 and len(rows[0].cells) >= max(width, 2)
        if rows is not best and even and (fitting(rows) == fitting(best) or other in ";\t"):
            raise UnclearLayoutError(rows[0].line, _two_delimiters_message(best[0], rows[0]))
    return best


def _two_delimiters_message(one: HeadRow, other: HeadRow) -> str:
    return (
        f"the columns may be separated by {one.delimiter!r} or by {other.delimiter!r}. "
        f"Pass delimiter={other.delimiter!r}, or {one.delimiter!r} if that is right."
    )


def _two_headers_message(header: HeadRow, alternative: HeadRow, *, has_delimiter: bool) -> str:
    cause = (
        "the rows are wider than this header"
        if alternative.width > header.width
        else "this may not be the header"
    )
    advice = f"Is it a title? Pass header_line={alternative.line} if the header is on that line"
    if header.width == 1 < alternative.width and not has_delimiter:
        other = ";" if alternative.delimiter == "," else ","
        return f"{cause}. {advice}, or delimiter={other!r} if the file has one column."
    return f"{cause}. {advice}, or header_line={header.line} if it is this one."
