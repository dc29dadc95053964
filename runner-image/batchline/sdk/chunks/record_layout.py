"""Turns a record's text into a dict and back, by its list of fields."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property, partial
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import Any

from batchline.sdk.chunks.field_dates import DateFormat
from batchline.sdk.chunks.field_numbers import Number, NumberFormat
from batchline.sdk.chunks.fields import Field, Kind
from batchline.sdk.chunks.input_scan import is_ebcdic
from batchline.sdk.chunks.portable import cell_text
from batchline.sdk.errors import DataError

RECORD_CHARACTERS = 2**20
BYTES_AS_TEXT = "iso8859-1"
"""The encoding with a character for each byte. A record whose widths count bytes is held in it."""
BLANKS = " \0"  # COBOL programs leave NULs in the fields that they never set.


class RecordLayout:
    """The fields of one kind of record. Its methods raise DataError, and the caller adds the place.

    `role` is the argument that listed the fields. With `in_bytes`, texts are in BYTES_AS_TEXT.
    """

    def __init__(self, role: str, fields: Sequence[Field], encoding: str, *, in_bytes: bool = False) -> None:
        if not isinstance(fields, Sequence) or not fields or not all(type(f) is Field for f in fields):
            raise TypeError(f"`{role}` is a list of batchline.Field, not {fields!r:.100}")
        self.role, self.fields, self._in_bytes = role, tuple(fields), in_bytes
        self._encoding = encoding.removesuffix("-sig")
        self.names = [field.name for field in fields if field.name]
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise ValueError(f"`{role}` has the field {twice[0]!r} twice")
        self._widths = [
            len(self._stored(field.pattern)) if field.kind is Kind.CONSTANT else field.width
            for field in fields
        ]
        edges = [0, *accumulate(width or 0 for width in self._widths)]
        self.width, self._slices = edges[-1], [slice(*pair) for pair in pairwise(edges)]
        if self.width > RECORD_CHARACTERS:
            raise ValueError(f"`{role}` is wider than the limit of {RECORD_CHARACTERS:,} characters")
        self._parsers, self._formatters = zip(*map(self._functions, fields), strict=True)
        self._has_line_break = re.compile("[\r\n\x85]" if is_ebcdic(encoding) else "[\r\n]").search

    def require_widths(self) -> None:
        for field in self.fields:
            if field.width is None:
                raise ValueError(f"in `{self.role}` of a fixed-width file, {field.label} needs a width")

    def sum_of(self, name: str, texts: Sequence[str]) -> Number:
        """The sum of a number field over these records. Raises a bare ValueError for a bad one."""
        index = [field.name for field in self.fields].index(name)
        return self._numbers(self.fields[index]).sum(list(map(itemgetter(self._slices[index]), texts)))

    @cached_property
    def quick_parse(self) -> Callable[[str], dict[str, Any] | None]:
        """A function that reads a record of the right width. For a bad one it gives None or a ValueError.

        A dict literal takes half the time of a loop. The evaluated source holds only numbers, never a field's
        name or text.
        """
        scope: dict[str, Any] = {"blanks": BLANKS, "Decimal": Decimal}
        pairs, checks = [], ["True"]
        for number, (field, place) in enumerate(zip(self.fields, self._slices, strict=True)):
            cell = f"text[{place.start}:{place.stop}]"
            scope |= {f"name{number}": field.name, f"parse{number}": self._parsers[number]}
            if field.kind is Kind.CONSTANT:
                scope[f"constant{number}"] = self._stored(field.pattern)
                checks.append(f"{cell} == constant{number}")
            elif field.kind is Kind.TEXT and field.align == "left" and not self._in_bytes:
                pairs.append(f"name{number}: {cell}.rstrip(blanks)")
            elif field.kind is Kind.NUMBER and field.places is not None and not field.point:
                number_of_digits = f"Decimal(cell + 'E-{field.places:d}')" if field.places else "int(cell)"
                has_digits = f"(cell := {cell}).isdigit() and cell.isascii()"
                pairs.append(f"name{number}: {number_of_digits} if {has_digits} else parse{number}(cell)")
            elif field.name:
                pairs.append(f"name{number}: parse{number}({cell})")
        source = f"lambda text: {{{', '.join(pairs)}}} if {' and '.join(checks)} else None"
        parse: Callable[[str], dict[str, Any] | None] = eval(source, scope)
        return parse

    def split(self, line: str) -> list[str]:
        """Cut a line into the fields' texts. A field with no width runs up to the next constant."""
        cells, start = [], 0
        for width, following in zip(self._widths, [*self.fields[1:], None], strict=True):
            end = start + width if width else len(line)
            if not width and following and following.kind is Kind.CONSTANT:
                end = found if (found := line.find(following.pattern, start)) >= 0 else end
            cells.append(line[start:end].ljust(width or 0))
            start = end
        return [*cells, line[start:]]

    def parse(self, cells: Sequence[str]) -> dict[str, Any]:
        """The values in the fields' texts. Any further texts must be blank."""
        values, cells = {}, [*cells, *[""] * (len(self.fields) - len(cells))]
        for field, parse, cell in zip(self.fields, self._parsers, cells, strict=False):
            try:
                values[field.name] = parse(cell)
            except ValueError as error:
                raise _field_error(field, self.readable(cell), error) from None
        if rest := "".join(cells[len(self.fields) :]).strip(BLANKS):
            raise DataError(f"{self.readable(rest)!r:.60} follows the last field")
        return {name: values[name] for name in self.names}

    def cells(self, values: Mapping[str, Any]) -> list[str]:
        """The fields' texts for these values. A value is never cut or rounded."""
        cells = []
        for field, width, format_value in zip(self.fields, self._widths, self._formatters, strict=True):
            if field.kind is Kind.FILLER:
                cells.append(" " * (width or 0))
                continue
            value = values[field.name] if field.name else field.pattern
            try:
                text = format_value(value)
                cells.append(self._padded(text, field, width) if width and len(text) != width else text)
            except ValueError as error:
                raise _field_error(field, value, error) from None
        return cells

    def readable(self, text: str) -> str:
        """A record's text, or part of it, as a person would see it."""
        return text.encode(BYTES_AS_TEXT).decode(self._encoding, "replace") if self._in_bytes else text

    def _stored(self, text: str) -> str:
        return text.encode(self._encoding).decode(BYTES_AS_TEXT) if self._in_bytes else text

    def _functions(self, field: Field) -> tuple[Callable[[str], Any], Callable[[Any], str]]:
        """The functions that read and write one field."""
        if field.kind is Kind.DATE:
            dates = DateFormat(field.pattern)
            return dates.parser(), dates.text
        if field.kind in (Kind.NUMBER, Kind.COUNT, Kind.TOTAL):
            numbers = self._numbers(field)
            return numbers.parser(), numbers.text
        return partial(self._parse_text, field), self._format_text

    def _numbers(self, field: Field) -> NumberFormat:
        point = field.point or ("." if field.places is None else "")
        return NumberFormat(field.width, field.places, point, field.sign, field.pad, self._encoding)

    def _parse_text(self, field: Field, text: str) -> str:
        if field.kind is Kind.FILLER:
            return ""
        if self._in_bytes:
            text = text.encode(BYTES_AS_TEXT).decode(self._encoding)
        if field.kind is Kind.CONSTANT and text.strip(" ") != field.pattern.strip(" "):
            raise ValueError(f"is where {field.pattern!r} should be")
        return text.rstrip(BLANKS) if field.align == "left" else text.lstrip(BLANKS)

    def _format_text(self, value: object) -> str:
        text = value if type(value) is str else cell_text(value)
        if self._has_line_break(text):
            raise ValueError("has a line break")
        text.encode(self._encoding)  # Here, so that an error names the field.
        return self._stored(text)

    def _padded(self, text: str, field: Field, width: int) -> str:
        is_left = field.align == "left"
        text = text.rstrip(" ").ljust(width) if is_left else text.lstrip(" ").rjust(width)
        if len(text) > width:
            unit = "bytes" if self._in_bytes else "characters"
            raise ValueError(f"needs {len(text)} {unit}, and the field has {width}")
        return text


def _field_error(field: Field, value: object, error: ValueError) -> DataError:
    cause = str(error)
    if isinstance(error, UnicodeEncodeError):
        cause = f"has {error.object[error.start]!r}, which the file's encoding lacks"
    elif isinstance(error, UnicodeDecodeError):
        cause = "begins or ends in the middle of a character"
    return DataError(f"{field.label}: " * bool(field.name) + f"{value!r:.120} {cause}")
