"""Limits on the size of a manifest file. Each is checked while reading, before the excess is in memory."""

from __future__ import annotations

FILE_BYTES = 16 * 2**20
VALUES = 1_000_000
CHARACTERS = 2 * FILE_BYTES
DEPTH = 200
DOCUMENTS = 50_000
ANCHORS = 50_000

OBJECT_BYTES = 3 * 2**20  # The largest request that the API server takes.
OBJECT_VALUES = 100_000

TOO_DEEP = f"it is nested too deeply: the limit is {DEPTH} levels"


class LimitError(ValueError):
    pass


class SizeCounter:
    """Counts a file's keys, values and characters against the limits. An alias counts as its whole value."""

    def __init__(self) -> None:
        self.values = self.characters = 0

    def add(self, values: int, characters: int, *, alias: bool = False) -> None:
        self.values += values
        self.characters += characters
        if self.values > VALUES or self.characters > CHARACTERS:
            limit = f"{VALUES:,} keys and values" if self.values > VALUES else f"{CHARACTERS:,} characters"
            cause = "its anchors expand to more than" if alias else "the file is over"
            raise LimitError(f"{cause} the limit of {limit}; split it into smaller files")


def check_count(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise LimitError(f"the file is over the limit of {limit:,} {things}; split it into smaller files")


def check_depth(depth: int) -> None:
    if depth > DEPTH:
        raise LimitError(TOO_DEEP)
