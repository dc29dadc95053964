"""Keeps a running attempt's pace in its drafts folder, so that it goes when the attempt ends."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from batchline.protocol.pace import Pace

NAME = "pace"
BYTES = 256
STALE_SECONDS = 15


def save(drafts: Path, text: str, now: float) -> None:
    """Store the pace that a runner sent. It is only for show, so it is not synced, and nothing is raised."""
    with suppress(OSError, ValueError):
        line = f"{now:.0f} {Pace.parse(text).encode()}".ljust(BYTES)
        (drafts / NAME).touch()
        # In place, since some file systems flush a file that is emptied or replaces another.
        with (drafts / NAME).open("r+b", 0) as file:
            file.write(line.encode())


def parse(data: bytes, now: float) -> Pace:
    """A stored pace, with no rate or time left if its runner has since gone quiet. Raises ValueError."""
    saved_at, text = data.decode().split()
    pace = Pace.parse(text)
    return pace if now < float(saved_at) + STALE_SECONDS else pace._replace(rate=None, seconds_left=None)
