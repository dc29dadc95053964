"""Reads one flow's or partition's joblog parts as a single text, in constant memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from batchline_operator.server.reading.catalogue import PART
from batchline_operator.server.reading.tree import Omissions, Tree, blocks_of

# More than the runner's longest line. An application can write to the file itself, and such a line is cut.
LONGEST_LINE_BYTES = 5 << 20
# Work on a block holds the interpreter, for which a commit may be waiting.
LINE_BLOCK_BYTES = 32 << 10


class Place(NamedTuple):
    """The start of a line."""

    offset: int = 0
    line: int = 1


class Block(NamedTuple):
    """Whole lines. Only one that was cut, or is still being written, has no line feed at its end."""

    start: Place
    data: bytes
    end: Place
    is_open: bool
    """Whether it is the last line, and may yet grow."""


class JoblogStream:
    def __init__(self, tree: Tree, folder: str) -> None:
        self._tree = tree
        found = [
            (int(match[2]), f"{folder}/{each.path}", each.stats.st_size)
            for each in tree.files(folder, Omissions(), depth=0)
            if (match := PART.fullmatch(each.path))
        ]
        self._parts = [(path, size) for _, path, size in sorted(found)]
        self.size = sum(size for _, size in self._parts)

    def read(self, start: int, end: int) -> Iterator[bytes]:
        for path, size in self._parts:
            if start < min(size, end):
                with self._tree.open(path) as file:
                    file.seek(start)
                    yield from blocks_of(file, min(size, end))
            start, end = max(0, start - size), end - size

    def blocks(self, start: Place) -> Iterator[Block]:
        """Yield the lines from this place on."""
        for data in self._whole_lines(start.offset):
            has_feed = data.endswith(b"\n")
            end = Place(start.offset + len(data), start.line + data.count(b"\n") + (not has_feed))
            yield Block(start, data, end, is_open=not has_feed and end.offset == self.size)
            start = end

    def _whole_lines(self, offset: int) -> Iterator[bytes]:
        rest = bytearray()
        for read in self.read(offset, self.size):
            for at in range(0, len(read), LINE_BLOCK_BYTES):
                known = len(rest)
                rest += read[at : at + LINE_BLOCK_BYTES]
                if len(rest) > LONGEST_LINE_BYTES and rest.find(b"\n", known, LONGEST_LINE_BYTES + 1) < 0:
                    yield bytes(rest[:LONGEST_LINE_BYTES])
                    rest, known = rest[LONGEST_LINE_BYTES:], 0
                if cut := rest.rfind(b"\n", known) + 1:
                    yield bytes(rest[:cut])
                    rest = rest[cut:]
        if rest:
            yield bytes(rest)
