"""What an attempt has cost, and how that is worded."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

LARGEST = 2**63 - 1


class Usage(NamedTuple):
    """The cost of one attempt's processes, or of several attempts."""

    peak_memory_bytes: int
    cpu_seconds: float = 0
    seconds: float = 0
    """How long the processes ran."""
    memory_limit_bytes: int | None = None
    items: int | None = None
    """The items got through in that time, without those of earlier attempts."""

    def plus(self, other: Usage) -> Usage:
        """The higher peak with the limit that applied to it, and the sums of the rest."""
        highest = max(other, self, key=lambda each: each.peak_memory_bytes)
        counted = [each.items for each in (self, other) if each.items is not None]
        return highest._replace(
            cpu_seconds=self.cpu_seconds + other.cpu_seconds,
            seconds=self.seconds + other.seconds,
            items=min(sum(counted), LARGEST) if counted else None,
        )

    def rounded(self) -> Usage:
        return self._replace(cpu_seconds=round(self.cpu_seconds, 3), seconds=round(self.seconds, 3))

    def to_json(self) -> list[Any]:
        """A list, since the report has no room for names."""
        return list(self.rounded())

    @classmethod
    def from_json(cls, data: Sequence[Any]) -> Usage:
        """Raises TypeError or ValueError unless `to_json`, of this or a later release, wrote the data."""
        peak, cpu_seconds, seconds, limit, items = data[:5]
        counts = (peak, 0 if limit is None else limit, 0 if items is None else items)
        if any(type(each) is not int for each in counts):
            raise TypeError("not a usage")
        if not all(0 <= each <= LARGEST for each in (*counts, cpu_seconds, seconds)):
            raise ValueError("not a usage")
        return cls(peak, float(cpu_seconds), float(seconds), limit, items)

    def describe_memory(self) -> str:
        """The peak against the limit, as in `212Mi of 512Mi (41%)`."""
        peak, limit = self.peak_memory_bytes, self.memory_limit_bytes
        return f"{quantity(peak)} of {quantity(limit)} ({100 * peak // limit}%)" if limit else quantity(peak)


def quantity(size: int) -> str:
    """A size in the units of `resources.limits.memory`."""
    mebibytes = max(1, round(size / 2**20))
    return f"{mebibytes}Mi" if mebibytes < 1024 else f"{round(size / 2**30, 2):g}Gi"
