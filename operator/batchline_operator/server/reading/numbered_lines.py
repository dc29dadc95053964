"""Reads and searches a joblog by whole, numbered lines."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from batchline_operator.server.reading.streams import Block, JoblogStream, Place
from batchline_operator.server.reading.visible_text import Range, VisibleText, folded, without_escapes

SHOWN_CHARACTERS = 1000
MATCH_CHARACTERS = 60
_PREFIX = re.compile(r"(\d{4}-\S{,30}Z) (\S{,100}) (?:\| |(\+) |(?=BLN\d{4}([IWE]) ))")


class Line(NamedTuple):
    number: int
    time: str | None
    step: str | None
    """With its partition, such as `pay.3`. A line that an application wrote to the file itself has none."""
    mark: str | None
    """A message's severity, `+` if it goes on from the line before, or None."""
    text: VisibleText

    def to_json(self, characters: int | None) -> dict[str, Any]:
        """The line with about so many of its characters, or with all of them and all its frames."""
        length = len(self.text.text)
        shown = Range(0, length) if characters is None else self.text.excerpt(characters)
        before, after = self.text.hides_text(shown)
        facts = {"number": self.number, "time": self.time, "step": self.step, "mark": self.mark}
        cut = {"length": length, "moreBefore": before, "moreAfter": after}
        return {**facts, **cut, "pieces": self.text.pieces(shown)}


def lines(stream: JoblogStream, start: Place, numbers: range, wanted: str) -> Iterator[Line]:
    """Yield the lines that have these numbers. `start` is the place of the first, or of an earlier one."""
    for block in stream.blocks(start) if numbers else ():
        if block.end.line > numbers.start:
            for number, written in _numbered(block, _decoded(block)):
                if number in numbers:
                    yield _parse(number, written, wanted)
        if block.end.line >= numbers.stop:
            return


def matches_in(block: Block, wanted: str) -> Iterator[Line]:
    """Yield the block's lines that have the text. Their times and steps are not searched."""
    text, needle = _decoded(block), folded(wanted)
    lowered = folded(without_escapes(text))
    if needle in lowered:
        for (number, written), candidate in zip(_numbered(block, text), lowered.split("\n"), strict=False):
            if needle in candidate and (line := _parse(number, written, wanted)).text.has_match:
                yield line


def _decoded(block: Block) -> str:
    # An open line may end in the middle of a character.
    return codecs.getincrementaldecoder("utf-8")("backslashreplace").decode(block.data, not block.is_open)


def _numbered(block: Block, text: str) -> Iterator[tuple[int, str]]:
    return enumerate(text.removesuffix("\n").split("\n"), block.start.line)


def _parse(number: int, written: str, wanted: str) -> Line:
    if prefix := _PREFIX.match(written):
        time, step, goes_on, severity = prefix.groups()
        return Line(number, time, step, goes_on or severity, VisibleText(written[prefix.end() :], wanted))
    return Line(number, None, None, None, VisibleText(written, wanted))
