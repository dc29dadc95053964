"""Sets of partition numbers, written as `0-5,7`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice


@dataclass(frozen=True)
class Ranges:
    spans: tuple[tuple[int, int], ...] = ()
    """The first and last number of each span. Spans are sorted, and do not touch."""

    @classmethod
    def parse(cls, text: str) -> Ranges:
        pairs = (part.partition("-") for part in text.split(",") if part)
        return cls(tuple((int(first), int(last or first)) for first, _, last in pairs))

    def __str__(self) -> str:
        return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in self.spans)

    def __iter__(self) -> Iterator[int]:
        return (number for first, last in self.spans for number in range(first, last + 1))

    def __len__(self) -> int:
        return sum(last - first + 1 for first, last in self.spans)

    def __or__(self, other: Ranges) -> Ranges:
        spans: list[tuple[int, int]] = []
        for first, last in sorted(self.spans + other.spans):
            if spans and first <= spans[-1][1] + 1:
                spans[-1] = (spans[-1][0], max(spans[-1][1], last))
            else:
                spans.append((first, last))
        return Ranges(tuple(spans))

    def plus(self, numbers: Iterable[int]) -> Ranges:
        return self | Ranges(tuple((number, number) for number in numbers))

    def missing_below(self, count: int) -> Iterator[int]:
        """The numbers from 0 to `count - 1` that are not in the set."""
        start = 0
        for first, last in (*self.spans, (count, count)):
            yield from range(start, min(first, count))
            start = last + 1

    def without_first(self, count: int) -> Ranges:
        return Ranges().plus(islice(self, count, None))
