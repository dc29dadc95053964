"""Where the store keeps what it knows of an attempt's files. docs/store.md has the format."""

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
    """All that it takes to complete a publish, even once its attempt is gone. From the volume's root."""

    trees: WritableFolders
    drafts: str
    checkpoint: str
    written: str
    """Lists the paths that the step or partition has published."""
    originals: str | None
    """For a partition: holds the files that it replaces, which the others have yet to see as they were."""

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
    """The newline comes first, in case a server died in the middle of the last line."""
    return b"\n" + json.dumps(path).encode()


def written_paths(lists: Iterable[Path], start: int = 0, end: int | None = None) -> Iterator[str]:
    """`start` and `end` are sizes that the list once had."""
    for path in lists:
        with path.open("rb") as lines:
            lines.seek(start)
            while (end is None or lines.tell() < end) and (line := lines.readline()):
                with suppress(ValueError):
                    yield json.loads(line)
