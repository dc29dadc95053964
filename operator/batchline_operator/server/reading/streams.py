"""Reads one flow's or partition's joblog parts as a single text, in constant memory."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from batchline.protocol.messages import Message
from batchline_operator.server.reading.catalogue import PART
from batchline_operator.server.reading.tree import Omissions, Tree, blocks_of

LONGEST_LINE_BYTES = 8 << 20
EXCERPT_BYTES = 200

_OPENINGS = (Message.STARTED.value.encode(), Message.NO_RESULT.value.encode())
_MESSAGE = re.compile(rb"(\d{4}-\S+Z) ([a-z0-9-]+)(?:\.(\d+))? (BLN\d{4}[IWE]) (?:Step \S+ ended (\w+):)?")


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

    def search(self, text: str, start: int) -> Iterator[dict[str, Any]]:
        """Yield the offset and an excerpt of each line that holds the text. ASCII case is ignored."""
        wanted = text.encode().lower()
        for offset, block in self._whole_lines(start):
            lowered, at = block.lower(), 0
            while (hit := lowered.find(wanted, at)) >= 0 and at < len(block):
                first, at = block.rfind(b"\n", 0, hit) + 1, block.find(b"\n", hit) + 1 or len(block)
                excerpt = block[max(first, hit - EXCERPT_BYTES) : min(at, hit + EXCERPT_BYTES)]
                yield {"offset": offset + first, "text": excerpt.decode(errors="ignore").rstrip("\n")}

    def attempts(self) -> list[dict[str, Any]]:
        """The range of each attempt's lines. An attempt's phase is None if the joblog lacks its end."""
        found: list[dict[str, Any]] = []
        for offset, message in self._messages():
            time, step, partition, mark, phase = message.groups()
            resumed = found and found[-1]["step"] == step.decode() and mark != _OPENINGS[0]
            if not resumed and (mark in _OPENINGS or not found):
                if found:
                    found[-1]["end"] = offset
                who = {"step": step.decode(), "partition": None if partition is None else int(partition)}
                found.append({**who, "time": time.decode(), "start": offset, "end": self.size, "phase": None})
            if phase and mark == Message.ENDED.value.encode():
                found[-1]["phase"] = phase.decode()
        return found

    def _messages(self) -> Iterator[tuple[int, re.Match[bytes]]]:
        for offset, block in self._whole_lines(0):
            at = 0
            while (hit := block.find(b" BLN", at)) >= 0:
                first, at = block.rfind(b"\n", 0, hit) + 1, block.find(b"\n", hit) + 1 or len(block)
                if message := _MESSAGE.match(block, first):
                    yield offset + first, message

    def _whole_lines(self, offset: int) -> Iterator[tuple[int, bytes]]:
        rest = b""
        for block in self.read(offset, self.size):
            rest += block
            # The runner breaks long lines, but an application can write to the file itself.
            cut = rest.rfind(b"\n") + 1 or (len(rest) if len(rest) > LONGEST_LINE_BYTES else 0)
            yield offset, rest[:cut]
            offset, rest = offset + cut, rest[cut:]
        yield offset, rest
