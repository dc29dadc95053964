"""What a joblog line's text is to a reader. Searching and showing both go by this.

1. Escape sequences are not text. Those that set one of the 16 colours, or bold, give a style to what follows.
2. Carriage returns cut a line into frames, as a progress bar writes them. All are searched, and the last one
   is shown.
3. Case is ignored, in every script.
"""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate, groupby, islice, pairwise
from typing import NamedTuple

# None reaches past its line, so a block of lines can be cleaned at once. A line may end in the middle of one.
ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]?|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~]?)")
STYLE = re.compile(r"\x1b\[([0-9;:]{0,100})m")
COLOURS = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
CONTEXT_CHARACTERS = 30
MARKS_IN_A_LINE = 1000


class Range(NamedTuple):
    start: int
    end: int


class Piece(NamedTuple):
    """A stretch of text that looks the same."""

    text: str
    style: str
    """A colour's name, `bold`, both with a space between them, or nothing."""
    is_match: bool


def without_escapes(text: str) -> str:
    return ESCAPE.sub("", text) if "\x1b" in text else text


def folded(text: str) -> str:
    """The text without its case. Turkish has two kinds of i, which `casefold` alone keeps apart."""
    return text.replace("\u0130", "i").replace("\u0131", "i").casefold()


def visible(text: str) -> str:
    """A line's last frame, without escape sequences."""
    plain = without_escapes(text)
    return plain[slice(*_last_frame(plain))]


class VisibleText:
    """One line's text, with the places that match `wanted`."""

    def __init__(self, written: str, wanted: str = "") -> None:
        self._written, self.text = written, without_escapes(written)
        self._wanted = folded(wanted)

    @property
    def has_match(self) -> bool:
        return self._wanted in folded(self.text)

    def excerpt(self, characters: int) -> Range:
        """The part to show of a line that may be long: the start of its last frame, or else a match."""
        frame = _last_frame(self.text)
        if self._wanted and not any(self._matches(frame)):
            frame = next(map(self._frame_around, self._matches(Range(0, len(self.text)))), frame)
        match = next(self._matches(frame), None)
        if match is None or match.end <= frame.start + characters:
            return Range(frame.start, min(frame.end, frame.start + characters))
        start = max(frame.start, match.start - CONTEXT_CHARACTERS)
        return Range(start, min(frame.end, max(match.end, start + characters)))

    def hides_text(self, shown: Range) -> tuple[bool, bool]:
        """Whether there is more than blanks before the range, and after it."""
        return bool(self.text[: shown.start].strip()), bool(self.text[shown.end :].strip())

    def pieces(self, shown: Range) -> list[Piece]:
        """The range's text, cut wherever its style changes, or a match begins or ends."""
        changes = list(self._style_changes(shown))
        marks = list(islice(self._matches(shown), MARKS_IN_A_LINE))
        style_starts, mark_edges = [at for at, _ in changes], [edge for match in marks for edge in match]
        edges = sorted({*shown, *style_starts, *mark_edges})

        def look(part: tuple[int, int]) -> tuple[str, bool]:
            style = changes[bisect_right(style_starts, part[0]) - 1][1]
            return style, bisect_right(mark_edges, part[0]) % 2 == 1

        pieces = []
        for (style, is_match), group in groupby(pairwise(edges), look):
            parts = list(group)
            pieces.append(Piece(self.text[parts[0][0] : parts[-1][1]].replace("\r", "\n"), style, is_match))
        return pieces

    def _matches(self, within: Range) -> Iterator[Range]:
        if not self._wanted:
            return
        text = self.text[slice(*within)]
        lowered = folded(text)
        if (at := lowered.find(self._wanted)) < 0:
            return
        # Where each character begins once folded. Some become several, as ß becomes ss.
        starts: range | array[int] = range(len(text) + 1)
        if len(lowered) != len(text):
            starts = array("I", accumulate((len(folded(each)) for each in text), initial=0))
        while at >= 0:
            first, end = bisect_right(starts, at) - 1, bisect_left(starts, at + len(self._wanted))
            yield Range(within.start + first, within.start + end)
            at = lowered.find(self._wanted, starts[end])

    def _frame_around(self, match: Range) -> Range:
        end = self.text.find("\r", match.end)
        return Range(self.text.rfind("\r", 0, match.start) + 1, len(self.text) if end < 0 else end)

    def _style_changes(self, shown: Range) -> Iterator[tuple[int, str]]:
        """Each place in the range from which a style holds. Of several at one place, the last counts."""
        style, removed = _Style(), 0
        yield shown.start, ""
        for escape in ESCAPE.finditer(self._written):
            if (at := escape.start() - removed) >= shown.end:
                return
            removed += len(escape[0])
            if codes := STYLE.fullmatch(escape[0]):
                style = style.after(codes[1])
                yield max(at, shown.start), f"{style.colour} {'bold' * style.is_bold}".strip()


class _Style(NamedTuple):
    colour: str = ""
    is_bold: bool = False

    def after(self, codes: str) -> _Style:
        """The style after a sequence with these codes, such as `1;31`."""
        colour, is_bold = self
        numbers = (int(code.partition(":")[0] or 0) for code in _without_arguments(codes.split(";")))
        for number in numbers:
            if number in (0, 38, 39):
                colour = ""
            if number in (0, 1, 22):
                is_bold = number == 1
            if 30 <= number <= 37 or 90 <= number <= 97:
                colour = COLOURS[number % 10]
        return _Style(colour, is_bold)


def _without_arguments(codes: list[str]) -> Iterator[str]:
    """The codes without the numbers that choose one of 256 colours, or of 16 million."""
    rest = iter(codes)
    for code in rest:
        yield code
        if code in ("38", "48", "58"):
            for _ in range(3 if next(rest, "") == "2" else 1):
                next(rest, "")


def _last_frame(text: str) -> Range:
    """The last frame that is not blank. A progress bar wipes itself out with one that is."""
    last = len(text.rstrip())
    end = text.find("\r", last)
    return Range(text.rfind("\r", 0, last) + 1, len(text) if end < 0 else end)
