"""The file in which QueryReader lists the locators of a query's rows, in compressed pages."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from batchline.sdk.chunks.database.columns import Values, from_json
from batchline.volume import durable

LENGTH_BYTES = 4


def write(path: Path, pages: Iterable[Sequence[Values]], offset: int = 0) -> int:
    """Write pages at this offset, replacing the rest of the file. Returns the file's new size."""
    durable.make_folder(path.parent)
    with path.open("ab") as file:
        file.truncate(offset)
        for page in pages:
            columns = list(zip(*page, strict=True))  # These are quicker to parse than rows, and smaller.
            data = zlib.compress(json.dumps(columns, separators=(",", ":")).encode(), 1)
            offset += file.write(len(data).to_bytes(LENGTH_BYTES, "big") + data)
        file.flush()
        os.fsync(file.fileno())
    durable.sync_folder(path.parent)
    return offset


def pages(path: Path, offset: int = 0) -> Iterator[tuple[int, list[Values]]]:
    """Yield each page from this offset on, with the page's own offset."""
    with path.open("rb") as file:
        file.seek(offset)
        while length := file.read(LENGTH_BYTES):
            columns = json.loads(zlib.decompress(file.read(int.from_bytes(length, "big"))))
            yield offset, list(zip(*map(from_json, columns), strict=True))
            offset = file.tell()


def locators(path: Path) -> Iterator[Values]:
    return (locator for _, page in pages(path) for locator in page)
