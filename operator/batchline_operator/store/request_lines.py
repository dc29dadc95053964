"""Keeps the messages about a run's requests in a file beside its joblog's parts.

The parts will not do, since a running attempt writes to those by offset.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from batchline.volume import layout
from batchline_operator.store import labels, records

LINE = re.compile(r"(\S+Z) (\(\w+\)) BLN\w+ #(\d+) .*")


class FoundJoblog(NamedTuple):
    folder: Path
    instance: str
    execution: int
    label: dict[str, str]


def own_joblog(volume: Path, namespace: str, joblog: str) -> FoundJoblog | None:
    """The joblog, if it exists and is labelled as this namespace's."""
    match, folder = re.fullmatch(layout.JOBLOG, joblog), volume / layout.joblog_folder(joblog)
    if match is None or joblog.startswith("../") or "\0" in joblog:
        return None
    label = labels.parse(_read(folder / labels.NAME, labels.BYTES))
    return (
        FoundJoblog(folder, match[1], int(match[2]), label) if label.get("namespace") == namespace else None
    )


def add(volume: Path, namespace: str, joblog: str, lines: Iterable[str]) -> None:
    """Add the messages that the joblog lacks. It makes no joblog, so a purged one never comes back."""
    if found := own_joblog(volume, namespace, joblog):
        path = found.folder / layout.REQUESTS
        stored = _read(path).decode(errors="replace").splitlines()
        if (wanted := merged(stored, lines)) != stored:
            records.replace(path, "".join(f"{line}\n" for line in wanted).encode())


def merged(*lists: Iterable[str]) -> list[str]:
    """The messages in order of time, each once. Of two wordings of one request, the first is kept."""
    found: dict[tuple[str, str, int], str] = {}
    for match in filter(None, (LINE.fullmatch(line) for lines in lists for line in lines)):
        found.setdefault((match[1], match[2], int(match[3])), match[0])
    return [found[key] for key in sorted(found)]


def _read(path: Path, size: int = -1) -> bytes:
    with (
        suppress(FileNotFoundError, NotADirectoryError),
        open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file,
    ):
        return file.read(size)
    return b""
