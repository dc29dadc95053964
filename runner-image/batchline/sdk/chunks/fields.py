"""`batchline.Field`, which describes one field of a fixed-width, header or trailer record."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from batchline.sdk.chunks.field_dates import DateFormat
from batchline.sdk.chunks.field_numbers import MOST_DIGITS, SIGNS


class Kind(str, Enum):
    TEXT = "text"
    NUMBER = "number"
    DATE = "date"
    CONSTANT = "constant"
    FILLER = "filler"
    COUNT = "count"
    TOTAL = "total"


@dataclass(frozen=True)
class Field:
    """One field of a record. Make it with one of the class methods, and list a record's fields in order.

    A width includes any sign or decimal point. Only the header and trailer of a CSV or line file may have
    fields without one. A number or date that is blank is read as None, and None is written as blanks.
    """

    kind: Kind
    name: str = ""
    width: int | None = None
    pattern: str = ""
    """A constant's text, or a date's format."""
    align: str = "left"
    places: int | None = 0
    point: str | None = ""
    sign: str = "minus"
    pad: str = "0"
    of: str = ""
    plus: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not (self.name or self.kind in (Kind.CONSTANT, Kind.FILLER)):
            raise ValueError(f"a field's name is a string, and comes first, not {self.name!r}")
        is_number = self.kind in (Kind.NUMBER, Kind.COUNT, Kind.TOTAL)
        has_width = type(self.width) is int and self.width > 0
        rules = {
            "width must be a whole number from 1": self.width is None or has_width,
            f"a number's width is at most {MOST_DIGITS}": not (is_number and has_width)
            or (self.width or 0) <= MOST_DIGITS,
            f"places must be from 0 to {MOST_DIGITS}": self.places is None
            or (type(self.places) is int and 0 <= self.places <= MOST_DIGITS),
            f"sign must be one of {', '.join(map(repr, SIGNS))}": self.sign in SIGNS,
            'point must be "." or ",", or "" if it is implied': self.point in (None, "", ".", ","),
            'pad must be "0" or " "': self.pad in ("0", " "),
            'align must be "left" or "right"': self.align in ("left", "right"),
        }
        for rule, holds in rules.items():
            if not holds:
                raise ValueError(f"{self.label}: {rule}")

    @property
    def label(self) -> str:
        """The field as a message names it."""
        return f"field {self.name!r}" if self.name else f"the {self.kind.value}"

    @classmethod
    def text(cls, name: str, width: int | None = None, *, align: str = "left") -> Field:
        """A string, aligned "left" or "right". It is padded with spaces, and read without them."""
        return cls(Kind.TEXT, name, width, align=align)

    @classmethod
    def integer(cls, name: str, width: int | None = None, *, sign: str = "minus", pad: str = "0") -> Field:
        """An int. `sign` and `pad` are as for `decimal`."""
        return cls(Kind.NUMBER, name, width, sign=sign, pad=pad)

    @classmethod
    def decimal(
        cls,
        name: str,
        width: int | None = None,
        *,
        places: int,
        point: str = "",
        sign: str = "minus",
        pad: str = "0",
    ) -> Field:
        """A Decimal. With two places, 0012345 is 123.45.

        Args:
            name: The key in the item.
            width: How many characters it takes.
            places: How many digits follow the decimal point.
            point: "." or "," if the point is in the file. By default it is implied.
            sign: "minus" before a negative number, "unsigned", a "leading" or "trailing" plus or minus, or
                part of a digit: "overpunch", "leading overpunch" or "ascii overpunch".
            pad: What a writer fills the field with: "0" or " ". A reader takes either.
        """
        return cls(Kind.NUMBER, name, width, places=places, point=point, sign=sign, pad=pad)

    @classmethod
    def date(cls, name: str, format: str = "%Y%m%d") -> Field:
        """A date, or a datetime if the format has a time. The format is `strptime`'s, and gives the width."""
        if not isinstance(format, str):
            raise ValueError(f'field {name!r}: a date takes a format, such as "%Y%m%d", and no width')
        return cls(Kind.DATE, name, DateFormat(format).width, format)

    @classmethod
    def constant(cls, text: str) -> Field:
        """Text that every such record has here, such as its type. It is checked, and is not in the item."""
        return cls(Kind.CONSTANT, "", len(text), text)

    @classmethod
    def filler(cls, width: int | None = None) -> Field:
        """Characters that a reader passes over, and a writer leaves blank."""
        return cls(Kind.FILLER, "", width)

    @classmethod
    def count(
        cls, name: str, width: int | None = None, *, plus: int = 0, sign: str = "minus", pad: str = "0"
    ) -> Field:
        """In a header or trailer, the number of records. Pass `plus=2` if it counts those two as well."""
        return cls(Kind.COUNT, name, width, sign=sign, pad=pad, plus=plus)

    @classmethod
    def total(
        cls,
        name: str,
        width: int | None = None,
        *,
        of: str,
        places: int | None = None,
        point: str | None = None,
        sign: str = "minus",
        pad: str = "0",
    ) -> Field:
        """In a header or trailer, the sum of the field or column that `of` names.

        The other arguments are as for `decimal`. In a fixed-width file, `places` and `point` are by default
        those of the summed field. In any other, a total without `places` is a number as it is written.
        """
        return cls(Kind.TOTAL, name, width, places=places, point=point, sign=sign, pad=pad, of=of)
