"""Finds the header among the first rows of a CSV file, below any title or other preamble."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, pairwise
from typing import NamedTuple

from batchline.sdk.chunks.csv_rows import VALUE

PERIOD = re.compile(r"(19|20)\d\d([-/.]\d\d?){0,2}|\d\d?[-/.](\d\d?[-/.])?(19|20)\d\d|\d\d?/\d\d?/\d\d")
YEAR = re.compile(r"\b(19|20)\d\d\b")
DATA = re.compile(r"[\d@]")
NOT_A_NAME = re.compile(r"n/?a|nan|none|null|unknown|missing|tb[cd]|[^\s@]+@\S+", re.IGNORECASE)
"""Cells that cannot be column names: a placeholder for a missing value, or an email address."""
COMMON_NAME = re.compile(
    r"(.*[ _])?(id|sku|code|name|e-?mail|phone|city|address|date|amount|cents|price|qty|quantity)( \(\w+\))?",
    re.IGNORECASE,
)
"""Text that is often a column's name and seldom a value. It decides when the rows' forms do not."""
FOOTER_ROWS = 5
SAME_WIDTH_ROWS = 50
"""How many rows down to look for a header that is no wider than the rows above it."""


@dataclass(frozen=True)
class HeadRow:
    """A non-blank row from the start of the file, with the spaces stripped from its cells."""

    cells: list[str]
    line: int
    text: str
    delimiter: str
    after_a_blank: bool

    @cached_property
    def width(self) -> int:
        """The number of cells, without the empty ones that a spreadsheet adds at the right."""
        return max(number for number, cell in enumerate(self.cells, 1) if cell)

    @cached_property
    def has_gaps(self) -> bool:
        """Whether a cell within the row's width is empty.

        The first does not count, since pandas gives its index no name.
        """
        return not all(self.cells[1 : self.width])

    @cached_property
    def is_spaced(self) -> bool:
        """Whether a space follows each separator."""
        bare = re.sub('"[^"]*"', "_", self.text[: 2**16]).rstrip(f"{self.delimiter} \r\n")
        return 0 < bare.count(self.delimiter) == bare.count(f"{self.delimiter} ")

    @cached_property
    def words(self) -> int:
        """The most words in any one cell, counted up to four."""
        return max(len(cell.split(maxsplit=3)) for cell in self.cells)

    @cached_property
    def has_a_common_name(self) -> bool:
        return any(len(cell) < 40 and COMMON_NAME.fullmatch(cell) for cell in self.cells[:100])

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def fits(self, header: HeadRow) -> bool:
        """Whether this row could be a row of data under that header, judging by width."""
        return self.width <= header.width <= len(self.cells)


class Header(NamedTuple):
    place: int
    """The header's index in the rows."""
    alternative: int | None
    """The index of a later row that is just as likely to be the header."""


def find_header(rows: Sequence[HeadRow], *, may_be_one_column: bool) -> Header:
    """Find the header: the first row, unless there is evidence that a later row begins the table.

    `may_be_one_column` says that the delimiter is a guess, and a character that values often contain.
    """
    place, alternative, widest = 0, None, 0
    for index, (above, row) in enumerate(pairwise(rows), 1):
        widest = max(widest, sum(map(bool, above.cells)) if above.has_gaps else above.width)
        if row.has_gaps or (row.width <= widest and index > SAME_WIDTH_ROWS):
            continue
        body = _without_footer(rows[index + 1 :], row)
        if 2 * sum(each.fits(row) for each in body) < len(body):
            continue
        if row.width > widest:
            is_header = _heads_wider_table(rows[place:index], row, body, may_be_one_column)
        else:
            is_header = _heads_table(rows[place:index], row, body, unsettled=alternative is not None)
        if is_header:
            place, alternative = index, None
        elif is_header is None and alternative is None:
            alternative = index
    return Header(place, alternative)


def needs_quotes(names: Sequence[str]) -> bool:
    """Whether a writer must quote this header, so that a reader does not take it for a title or data."""
    return _reads_as_title(names) or any(name.startswith("#") for name in names)


def is_quoted_header(rows: Sequence[HeadRow]) -> bool:
    """Whether the first row is a header as a program writes it: all quoted, above rows of its width."""
    header = rows[0]
    quoted = header.delimiter.join('"' + cell.replace('"', '""') + '"' for cell in header.cells)
    is_even = all(len(row.cells) == header.width and not row.after_a_blank for row in rows)
    return is_even and not header.has_gaps and header.text.rstrip() == quoted


def is_data(row: HeadRow, body: Sequence[HeadRow]) -> bool:
    """Whether the supposed header looks just like the rows of data below it."""
    return not (_has_names(row) or _is_series(row) or _named_columns(row, body)) and _has_values(row, body)


def _has_values(row: HeadRow, body: Sequence[HeadRow]) -> bool:
    """Whether the row has a number or a date of the same form as one below it."""
    return any(
        VALUE.fullmatch(cell) and _shape(cell) in {_shape(each.cell(column)) for each in body[:20]}
        for column, cell in enumerate(row.cells[:100])
    )


def _is_series(row: HeadRow) -> bool:
    """Whether the row's cells count up, as the columns of a pivot table or pandas' unnamed columns do."""
    cells = row.cells[: row.width]
    numbers = list(dropwhile(lambda cell: not VALUE.fullmatch(cell), cells))
    labels = len(cells) - len(numbers)
    if numbers and numbers == [str(number) for number in range(len(numbers))]:
        return len(numbers) > 1 or not any(cells[:labels])
    if not labels or len(numbers) < 2 or not all(re.fullmatch(r"\d+(\.\d+)?", each) for each in numbers):
        return False
    steps = [float(other) - float(one) for one, other in pairwise(numbers)]
    return min(steps) > 0 if labels == 1 else set(steps) == {1}


def _shape(value: str) -> str:
    """The value with each run of digits as one 0, so that values of the same form compare equal."""
    return re.sub(r"\d+", "0", value)


def _without_footer(body: Sequence[HeadRow], header: HeadRow) -> Sequence[HeadRow]:
    end = len(body)
    while (
        end > max(len(body) - FOOTER_ROWS, 1) and body[end - 1].width == 1 and not body[end - 1].fits(header)
    ):
        end -= 1
    return body[:end]


def _heads_wider_table(
    above: Sequence[HeadRow], row: HeadRow, body: Sequence[HeadRow], guess: bool
) -> bool | None:
    """Whether a row that is wider than those above it is the header.

    None if that is unclear.

    `above` begins with the best candidate so far. `guess` is `find_header`'s `may_be_one_column`.
    """
    header = above[0]
    has_rows = header.width > 1 and any(
        each.fits(header) for each in [*above[1:], *body] if len(each.cells) != len(row.cells)
    )
    if not body:
        if has_rows or not _has_names(row):
            return False
        follows_a_title = len(above) == 1 and header.words > 2 > header.width
        return (row.after_a_blank or follows_a_title) and (row.has_a_common_name or not guess)
    numbered = sum(each.width > 1 and each.cells[0].isdecimal() for each in above) > 1
    has_names = _has_names(row) or not (VALUE.fullmatch(row.cells[0]) or is_data(row, body))
    if numbered or not (has_names or (row.after_a_blank and not is_data(row, body))):
        return False if has_rows else None
    is_prose = guess and row.is_spaced and row.words > 1 and not row.has_a_common_name
    if row.after_a_blank or (_named_columns(row, body) and not is_prose):
        return True
    all_fit = all(each.fits(row) for each in body)
    if all_fit and row.has_a_common_name and not (has_rows and header.has_a_common_name):
        return True
    if has_rows:  # Unclear if most rows are wider, since `skip` could then drop the whole file.
        return None if all_fit and len(body) >= len(above) else False
    if header.width == 1 and len(above) > 1 and (len(above) > len(body) + 1 or is_prose or not all_fit):
        return False if guess else None  # A file of one column, with the separator in a few of its values.
    words = max(each.words for each in above)
    is_split_text = len(above[-1].cells) == 1 and (guess or row.is_spaced)
    is_title = (
        words > 2 or (words > 1 and len(above) > 1) or (not is_split_text and (words > 1 or row.width > 2))
    )
    if is_split_text and (is_prose or header.has_a_common_name or any(map(NOT_A_NAME.fullmatch, row.cells))):
        return None
    if (header.width == 1 and is_title) or header.text.startswith("#") or _differs_in_case(row, body):
        return True
    return None


def _heads_table(
    above: Sequence[HeadRow], row: HeadRow, body: Sequence[HeadRow], *, unsettled: bool
) -> bool | None:
    """Whether a row that is no wider than those above it is the header.

    None if that is unclear. This takes more evidence than for a wider row, since the row may be data.
    """
    title = above[0]
    if (
        not body
        or not _has_names(row)
        or row.cells == title.cells
        or any(map(NOT_A_NAME.fullmatch, row.cells))
    ):
        return False
    named_columns = _named_columns(row, body)
    columns = [
        column
        for column in named_columns
        if not any(DATA.search(each.cell(column)) for each in above[1:] if not each.text.startswith("#"))
    ]
    # Such as `amount` above numbers.
    is_named = not title.has_a_common_name and any(
        COMMON_NAME.fullmatch(row.cells[column][:40]) for column in named_columns
    )
    follows_a_blank = row.after_a_blank and not body[0].after_a_blank
    is_prose = (
        title.is_spaced
        and not title.has_a_common_name
        and not any(each.is_spaced for each in [row, *body[:3]])
    )
    set_apart = [
        follows_a_blank,
        all(len(each.cells) != len(row.cells) for each in above),
        is_prose,
        all(each.text.startswith("# ") for each in above),
    ]
    reads_as_title = unsettled or _reads_as_title(title.cells[: title.width])
    has_a_year = bool(YEAR.search(title.text))
    evidence = sum(set_apart) + (reads_as_title or (is_prose and has_a_year))
    if columns:
        if evidence + is_named > 1:
            return True
        is_likely = reads_as_title and 0 in columns and not any(map(DATA.search, row.cells))
        is_likely &= row.has_a_common_name or not title.has_a_common_name
        return None if any(set_apart) or is_named or is_likely else False
    if len(above) > 1:
        is_apart = follows_a_blank and not above[-1].after_a_blank
        return (
            None
            if len(above) < 10 and (is_named or (is_apart and _is_another_table(above, row, body)))
            else False
        )
    # The table has only text, so its names are almost the only evidence.
    if title.has_a_common_name or _has_values(row, body) or not evidence:
        return False
    if row.has_a_common_name and any(set_apart):
        return True
    if evidence < 2 or (sum(set_apart) == is_prose and not has_a_year):
        return False
    return True if evidence > 2 or (follows_a_blank and _differs_in_case(row, body)) else None


def _is_another_table(above: Sequence[HeadRow], row: HeadRow, body: Sequence[HeadRow]) -> bool:
    """Whether the row begins a new table, and does not continue the rows above.

    Lines such as `Period,2026-03` may look like the first rows of a table of two columns.
    """
    if row.has_a_common_name or any(map(VALUE.fullmatch, above[0].cells)):
        return True
    return any(
        _shape(above[-1].cell(column)) != _shape(body[0].cell(column)) or _differs_in_case(row, body)
        for column in _named_columns(row, body)
    )


def _reads_as_title(cells: Sequence[str]) -> bool:
    words = min(len(cells), 2)
    return any(
        len(cell.split(maxsplit=3)) > words or cell.endswith(":") or VALUE.fullmatch(cell) for cell in cells
    )


def _has_names(row: HeadRow) -> bool:
    """Whether every cell could be a column's name. Years and dates can, after the first column."""
    values = [column for column, cell in enumerate(row.cells) if VALUE.fullmatch(cell)]
    return all(PERIOD.fullmatch(row.cells[column]) for column in values) and (
        0 not in values or (len(values) > 1 and len(values) == row.width)
    )


def _named_columns(row: HeadRow, body: Sequence[HeadRow]) -> list[int]:
    """The columns in which the row has a name, above numbers, dates, codes or addresses."""
    found = []
    for column, name in enumerate(row.cells[:100]):
        values = [each.cell(column) for each in body[:20] if each.cell(column)]
        if not name.strip("-?.") or name[0].isdigit() or VALUE.fullmatch(name) or NOT_A_NAME.fullmatch(name):
            continue
        is_value = VALUE.fullmatch if DATA.search(name) else DATA.search  # `Q1` is a name only above numbers.
        if name not in values and 2 * sum(bool(is_value(each)) for each in values) > len(values):
            found.append(column)
    return found


def _differs_in_case(row: HeadRow, body: Sequence[HeadRow]) -> bool:
    """Whether the row is all in one case, as names often are, and none of those below it is."""
    texts = ["".join(each.cells) for each in [row, *body[:20]]]
    return any(case(texts[0]) and not any(map(case, texts[1:])) for case in (str.islower, str.isupper))
