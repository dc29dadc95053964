"""Parses lines into CSV rows within size limits, and detects rows that stray quotes have joined."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator

from batchline.sdk.chunks.input_scan import LINE_CHARACTERS

FIELD_CHARACTERS = 16 * 2**20
MOST_COLUMNS = 100_000
SEARCHED_CHARACTERS = 2**16
"""How many characters of a row are searched for other rows inside it."""
VALUE = re.compile(r"\s*[-+(]?[$€£]?\d[\d\s.,:/TZ+-]*[%)]?\s*")
"""Matches a number, a date or a time."""
LINE_BREAK = re.compile(r"\r\n?|\n")


class RowParser:
    """A `csv.reader` that enforces size limits, and also gives each row's raw text.

    Iterate over `reader`. `lines` then holds the current row's text, and the caller clears it after each row.
    """

    def __init__(self, lines: Iterable[str], delimiter: str, *, spaced: bool, strict: bool = True) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), FIELD_CHARACTERS))
        self.lines: list[str] = []
        self.reader = csv.reader(
            self._checked_lines(lines), delimiter=delimiter, skipinitialspace=spaced, strict=strict
        )
        self._delimiter = delimiter
        self._quoted = re.compile(rf'(?<![^{re.escape(delimiter)}]){" *" * spaced}"[^"]*"?')

    def _checked_lines(self, lines: Iterable[str]) -> Iterator[str]:
        """Yield the lines to the parser. Raises csv.Error for a row past a limit, before it is parsed."""
        held, count, characters, separators = self.lines, 0, 0, 0
        for line in lines:
            if held:  # The row goes on, so this line begins inside quotes.
                if not count:
                    characters, separators = len(held[0]), self._separators(held[0])
                count, characters = count + 1, characters + len(line)
                separators += self._separators(line, '"') if '"' in line else 0
                _check_limits(characters, separators)
                if count % 1000 == 0:  # Millions of short lines would take far more room than their text.
                    held[-1000:] = ["".join(held[-1000:])]
            else:
                count = 0
                if len(line) >= MOST_COLUMNS:
                    _check_limits(len(line), self._separators(line))
            held.append(line)
            yield line

    def _separators(self, line: str, opening: str = "") -> int:
        """Count the separators outside quotes. Past the limit of columns, the count is not exact."""
        if '"' in line:
            line = self._quoted.sub("", opening + line.replace('""', ""), count=MOST_COLUMNS + 1)
        return line.count(self._delimiter)


def _check_limits(characters: int, separators: int) -> None:
    if separators >= MOST_COLUMNS:
        raise csv.Error(f"this row has more than the limit of {MOST_COLUMNS:,} fields")
    if characters > LINE_CHARACTERS:
        raise csv.Error(f"this row is longer than the limit of {LINE_CHARACTERS:,} characters")


def seems_joined(row: list[str], text: str, width: int, delimiter: str) -> bool:
    """Whether a row of several lines is really several rows, with a stray quote in the first and the last.

    That is so if its lines would be rows without those quotes, with numbers in the same columns as this row.
    """
    column = next(number for number, cell in enumerate(row) if LINE_BREAK.search(cell))
    field = row[column][:SEARCHED_CHARACTERS]
    if len(row) < width or any(row[width:]):
        lines = LINE_BREAK.split(text[:SEARCHED_CHARACTERS])[1:]
        return any(_is_as_wide(line.split(delimiter), width) for line in lines if line.strip())
    if delimiter not in field or not LINE_BREAK.search(field) or _is_well_quoted(row, text, delimiter):
        return False
    first, *middle, last = (line.split(delimiter) for line in LINE_BREAK.split(field))
    if not _is_as_wide(row[:column] + first, width) or (
        len(last) != column + 1 and len(field) < SEARCHED_CHARACTERS
    ):
        return False
    middle = [cells for cells in middle if cells != [""]]
    whole = [cells for cells in middle if _is_as_wide(cells, width)]
    if 2 * len(whole) < len(middle):
        return False
    # For each value in the quotes, whether it is a number, and whether the row's own in that column is.
    kinds = [
        (bool(VALUE.fullmatch(cell)), bool(VALUE.fullmatch(own)))
        for cells in ([""] * column + first, *whole, last)
        for number, (cell, own) in enumerate(zip(cells, row, strict=False))
        if number != column and cell.strip() and own
    ]
    numbers, words = kinds.count((True, True)), kinds.count((False, False))
    if 4 * (numbers + words) < 3 * len(kinds):
        return False
    if field.count(delimiter) > field.count(f"{delimiter} "):
        return numbers > 0 or words > 1
    return numbers > 0 and f"{delimiter} " in "".join(text.split('"', 2)[::2])  # Or it is only prose.


def _is_as_wide(cells: list[str], width: int) -> bool:
    return len(cells) >= width and not any(cells[width:])


def _is_well_quoted(row: list[str], text: str, delimiter: str) -> bool:
    """Whether the row's writer evidently quotes correctly: it doubles quotes, or quotes every field."""
    if any('"' in cell and LINE_BREAK.search(cell) for cell in row):
        return True
    unquoted = "".join(text.split('"', 2 * MOST_COLUMNS)[::2])
    return not unquoted.replace(delimiter, "").strip()
