"""A running attempt's pace: how far it has come, how fast it goes, and how long it has left."""

from __future__ import annotations

from typing import NamedTuple

LARGEST = 1e18


class Pace(NamedTuple):
    """What a runner tells the server with its heartbeat. Whatever is unknown is None."""

    done: float | None = None
    """As given to `job.progress`, like `total`. A loop of `process` has its counts in the checkpoint."""
    total: float | None = None
    fraction: float | None = None
    rate: float | None = None
    """Items a second."""
    seconds_left: float | None = None

    def encode(self) -> str:
        return ",".join("" if number is None else f"{min(number, LARGEST):f}" for number in self)

    @classmethod
    def parse(cls, text: str) -> Pace:
        """Raises ValueError unless `encode` could have written the text. A later runner may add numbers."""
        numbers = [float(each) if each else None for each in text.split(",")[: len(cls._fields)]]
        if not all(number is None or 0 <= number <= LARGEST for number in numbers):
            raise ValueError("that is not a pace")
        return cls(*numbers)
