"""Escapes text that a spreadsheet would run as a formula, in a way that can be undone."""

from __future__ import annotations

import re

_START = re.compile(r"'*\s*([=@+-])")
# After an @: a function, a link to another sheet or program, or another formula.
_CALL = re.compile(r"^\s*[=+-]|^\s*[A-Z.]+\s+\(|^\(|\w\(|\|[^|!]*!|![$A-Z]")
# After a sign: an amount or a telephone number. A word straight after a number is in no formula's syntax.
_NUMBER = re.compile(r"\s*(?:[A-Z]{3} |[A-Z]{0,2}\$|[€£¥₹])?[\d\s.,'()/:%+-]*(?:(?<=\d)[eE][+-]?\d+)?")
_UNIT = re.compile(r"(?!/)[\w\s.,/%°#$€£¥₹]*(?:(?<=\s)\([\w\s]*\))?")


def escape(text: str) -> str:
    """Put an apostrophe before a formula, and one more before text that looks like an escaped one."""
    return f"'{text}" if _is_formula(text) else text


def unescape(text: str) -> str:
    """Remove the apostrophe that `escape` added, if it added one."""
    return text[1:] if text.startswith("'") and _is_formula(text) else text


def _is_formula(text: str) -> bool:
    """Whether a spreadsheet would run the text, once any apostrophes at its start were gone."""
    start = _START.match(text)
    if not start or not (rest := text[start.end() :].rstrip()):
        return False
    if start[1] == "=":
        return True
    if start[1] == "@":
        return bool(_CALL.search(rest))
    number = _NUMBER.match(rest)
    assert number
    if not (unit := rest[number.end() :]):
        return False
    return not (number[0].rstrip(" \xa0\u202f.%)")[-1:].isdigit() and _UNIT.fullmatch(unit))
