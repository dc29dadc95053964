"""The paths on the volume that an attempt's fetches and publishes use. docs/store.md has the format."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from batchline.protocol.file_transfer import WritableFolders
from batchline.protocol.task import Task
from batchline.volume import layout
from batchline_operator.store.repository import Repository


class PublishPaths(NamedTuple):
    """The paths needed to complete a publish, even once its attempt is gone. Relative to the volume."""

    trees: WritableFolders
    drafts: str
    checkpoint: str
    written: str
    """The file that lists the paths that the step or partition has published."""
    originals: str | None
    """For a partition: the folder that keeps the files it replaces, for the other partitions to fetch."""

    @classmethod
    def of(cls, volume: Path, task: Task) -> PublishPaths:
        repository = Repository(volume, task.key, task.since)
        drafts, checkpoint, written = (
            str(path.relative_to(volume))
            for path in (
                repository.drafts.path,
                repository.checkpoint_path,
                repository.folder / written_name(task.since),
            )
        )
        originals = layout.step_folder(task.instance, task.attempt.step) / f"originals.{task.since}"
        return cls(
            WritableFolders.of(task), drafts, checkpoint, written, str(originals) if task.partitions else None
        )

    def encode(self) -> bytes:
        return json.dumps(self).encode() + b"\n"

    @classmethod
    def decode(cls, line: bytes) -> PublishPaths:
        trees, *rest = json.loads(line)
        return cls(WritableFolders(*trees), *rest)


def written_name(since: int | str) -> str:
    return f"written.{since}.jsonl"


def written_line(path: str) -> bytes:
    """A line for the `written` list. Its newline comes first, in case a server died within the last line."""
    return b"\n" + json.dumps(path).encode()


def written_paths(lists: Iterable[Path], start: int = 0, end: int | None = None) -> Iterator[str]:
    """Yield the paths in these `written` lists. `start` and `end` are sizes that a list once had."""
    for path in lists:
        with path.open("rb") as lines:
            lines.seek(start)
            while (end is None or lines.tell() < end) and (line := lines.readline()):
                with suppress(ValueError):
                    yield json.loads(line)
