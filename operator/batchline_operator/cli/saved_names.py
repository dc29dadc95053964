"""Chooses where to save a pod's files, whose names this machine may refuse, misread or take for the same."""

from __future__ import annotations

import os
import re
import sys
from itertools import count
from pathlib import Path

from batchline.system import IS_WINDOWS
from batchline_operator.server.reading.tree import names_in

NOT_UTF_8 = re.compile(r"[\udc80-\udcff]")
# A backslash or a colon could lead out of the folder. A last dot or space is dropped. NUL is a device.
REFUSED_BY_WINDOWS = re.compile(
    r'[\x00-\x1f<>:"\\|?*\udc80-\udcff]|[. ]\Z'
    r"|\A(?=(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|\Z)).",
    re.IGNORECASE,
)
REFUSED = REFUSED_BY_WINDOWS if IS_WINDOWS else NOT_UTF_8 if sys.platform == "darwin" else None


def escaped(name: str, refused: re.Pattern[str] | None = REFUSED) -> str:
    """The name with each refused character written as in a URL."""
    return refused.sub(lambda found: f"%{ord(found[0]) & 0xFF:02X}", name) if refused else name


class Destination:
    """A folder to save files in. None replaces another that this has saved, as where case does not count."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._saved: set[tuple[int, int]] = set()

    def place_for(self, path: str) -> Path:
        """Where to save the file that a run has at this path."""
        place = self._folder
        *folders, name = map(escaped, names_in(path))
        for each in folders:
            place = self._unused(place / each)
        return self._unused(place / name)

    def note_saved(self, place: Path) -> None:
        if identity := _identity(place):
            self._saved.add(identity)

    def _unused(self, wanted: Path) -> Path:
        place, numbers = wanted, count(2)
        while _identity(place) in self._saved:
            place = wanted.with_name(f"{wanted.stem}~{next(numbers)}{wanted.suffix}")
        return place


def _identity(path: Path) -> tuple[int, int] | None:
    """None if there is no such file, or its file system numbers no files."""
    try:
        facts = os.lstat(path)
    except OSError:
        return None
    return (facts.st_dev, facts.st_ino) if facts.st_ino else None
