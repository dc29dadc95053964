"""Reads and writes the numbers of fixed-width records: padded digits, with a sign as COBOL places it."""

from __future__ import annotations

import decimal
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import lru_cache

from batchline.sdk.chunks.input_scan import is_ebcdic

SIGNS = ("minus", "unsigned", "leading", "trailing", "overpunch", "leading overpunch", "ascii overpunch")
MOST_DIGITS = 100
EXACT = decimal.Context(prec=decimal.MAX_PREC)
"""A context in which sums and products are never rounded."""

Number = int | Decimal
_PLAIN = re.compile(
    rf"[-+]?(?=\.?\d)\d{{0,{MOST_DIGITS}}}(\.\d{{0,{MOST_DIGITS}}})?([eE][-+]?\d\d?)?", re.ASCII
)
_ASCII_NEGATIVE = "pqrstuvwxy"


def as_number(value: object, point: str = ".") -> Number | None:
    """An item's value as an exact number, or None if it is None or blank. A float counts as it prints."""
    if value is None or type(value) is int:
        return value
    if type(value) is Decimal and value.is_finite() and abs(value.adjusted()) < MOST_DIGITS:
        return value
    text = str(value).strip()
    if not text:
        return None
    if point != "." and isinstance(value, str):
        text = text.translate({ord(point): ".", ord("."): point})
    if not _PLAIN.fullmatch(text):
        raise ValueError("is not a number" + f' with point="{point}"' * any(mark in text for mark in ".,"))
    return Decimal(text)


class NumberFormat:
    """How one field holds a number.

    `places` is None for a number that has as many as it needs. `point` is empty if the point is implied.
    """

    def __init__(
        self, width: int | None, places: int | None, point: str, sign: str, pad: str, encoding: str
    ) -> None:
        self._width, self._places, self._point, self._sign, self._pad = width, places, point, sign, pad
        self._holds_plain_integers = places == 0 and sign in ("minus", "unsigned")
        self._positive, self._negative = _overpunched_digits(encoding)
        self._punched = {
            character: (sign, str(digit))
            for sign, characters in (("", self._positive), ("-", self._negative), ("-", _ASCII_NEGATIVE))
            for digit, character in enumerate(characters)
        }
        if sign == "ascii overpunch":
            self._positive, self._negative = "0123456789", _ASCII_NEGATIVE

    def parser(self) -> Callable[[str], Number | None]:
        """A function that reads the field's text, and is quick for the usual forms. It raises ValueError."""
        parse, exponent, punched = self._parse, f"E-{self._places}" if self._places else "", self._punched
        kind: Callable[[str], Number] = Decimal if self._places else int

        def parse_digits(text: str) -> Number | None:
            return kind(text + exponent) if text.isdigit() and text.isascii() else parse(text)

        def parse_overpunched(text: str) -> Number | None:
            head, last = text[:-1], punched.get(text[-1:])
            if last and head.isdigit() and head.isascii():
                return kind(f"{last[0]}{head}{last[1]}{exponent}") or parse(text)
            return parse_digits(text)

        if self._point or not self._width:
            return parse
        return parse_overpunched if self._sign in ("overpunch", "ascii overpunch") else parse_digits

    def sum(self, texts: Sequence[str]) -> Number:
        """The sum of the numbers in these fields. Call it in the EXACT context. It raises ValueError."""
        joined = "".join(texts)
        if self._point or not (joined.isdigit() and joined.isascii()):
            return sum(filter(None, map(self.parser(), texts)))
        units = sum(map(int, texts))
        return Decimal(units).scaleb(-self._places) if self._places else units

    def text(self, value: object) -> str:
        """The value as the field holds it. Raises ValueError if any of it would be lost."""
        if type(value) is int and self._holds_plain_integers and 0 <= value < 10 ** (self._width or 0):
            return str(value).rjust(self._width or 0, self._pad)
        number = as_number(value)
        if number is None:
            return " " * (self._width or 0)
        if number < 0 and self._sign == "unsigned":
            raise ValueError("is negative, and the field has no sign")
        digits, sign, width = self._digits(number), self._sign, self._width or 0
        mark = "-" if number < 0 else "+" if sign in ("leading", "trailing") else ""
        if sign.endswith("overpunch"):
            digits, table = digits.zfill(width), self._negative if number < 0 else self._positive
            if sign == "leading overpunch":
                text = table[int(digits[0])] + digits[1:]
            else:
                text = digits[:-1] + table[int(digits[-1])]
        elif sign == "trailing":
            text = (digits + mark).rjust(width, self._pad)
        elif sign == "leading" or self._pad == "0":
            text = mark + digits.rjust(width - len(mark), self._pad)
        else:
            text = (mark + digits).rjust(width)
        if len(text) > (width or MOST_DIGITS):
            raise ValueError(f"needs {len(text)} characters, and the field has {width or MOST_DIGITS}")
        return text

    def _digits(self, number: Number) -> str:
        size = abs(number) if isinstance(number, int) else number.copy_abs()
        if self._places is None:
            return f"{Decimal(size):f}".replace(".", self._point)
        units = EXACT.scaleb(size, self._places) if self._places else size
        if units != int(units):
            raise ValueError(f"has more than {self._places} decimal places. Round it first")
        digits = str(int(units))
        if not self._point or not self._places:
            return digits
        digits = digits.zfill(self._places + 1)
        return f"{digits[: -self._places]}{self._point}{digits[-self._places :]}"

    def _parse(self, text: str) -> Number | None:
        if not text.strip(" \0"):
            return None
        if self._places is None and self._sign == "minus":
            return as_number(text, self._point)
        sign, body = self._split_sign(text.strip(" "))
        whole, point, fraction = body.lstrip(" ").partition(self._point or ".")
        digits = whole + fraction
        if not (digits.isdigit() and digits.isascii()) or len(digits) > MOST_DIGITS:
            raise ValueError(f'is not a number with sign="{self._sign}"')
        if point and not self._point:
            raise ValueError('has a decimal point. Make the field a decimal with point="."')
        is_implied = self._places and not self._point
        before_sign = text[:-1] if self._sign == "trailing" else text  # A blank may stand for its plus.
        if is_implied and self._width and text.endswith(" ") and not before_sign[-1].isdigit():
            raise ValueError("does not reach the end of its field, so its decimal places are unclear")
        places = self._places if is_implied else len(fraction)
        units = int(sign + digits)
        return units if self._places == 0 and not point else Decimal(f"{units}E-{places}")

    def _split_sign(self, text: str) -> tuple[str, str]:
        """The number's sign, and its text without the sign. A number with no sign is positive."""
        sign = self._sign
        if sign in ("minus", "leading") and text[0] in "+-":
            return text[0], text[1:]
        if sign == "trailing" and text[-1] in "+-":
            return text[-1], text[:-1]
        if sign == "leading overpunch" and (first := self._punched.get(text[0])):
            return first[0], first[1] + text[1:]
        if sign in ("overpunch", "ascii overpunch") and (last := self._punched.get(text[-1])):
            return last[0], text[:-1] + last[1]
        return "", text


@lru_cache
def _overpunched_digits(encoding: str) -> tuple[str, str]:
    """The digits 0 to 9 with a plus, and with a minus. The zeros differ between EBCDIC's code pages."""
    page = encoding if is_ebcdic(encoding) else "cp037"
    return bytes(range(0xC0, 0xCA)).decode(page), bytes(range(0xD0, 0xDA)).decode(page)
