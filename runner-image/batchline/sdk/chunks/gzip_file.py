"""A gzip output that grows with each commit, and can be truncated to the last one."""

from __future__ import annotations

import struct
import zlib
from pathlib import Path
from typing import Any

from batchline.sdk.chunks.appended_file import AppendedFile

HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"  # With no name or time, so that every run writes the same bytes.
LAST_BLOCK = b"\x03\0"


class GzipFile(AppendedFile):
    """Compresses what is appended into one gzip member, since some programs read only a file's first.

    Each commit ends on a byte, and the next refers to nothing before it, so a resume can go on from there.
    Only `finish` writes the checksum, so gzip refuses a file that is not whole.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._compressor: Any = None
        self._content = self._committed_content = (0, 0)
        """The checksum and size of the data before compression."""

    def open(self, state: Any) -> None:
        crc, size = state.get("before_ending", state).get("content", (0, 0)) if state else (0, 0)
        self._content = self._committed_content = crc, size
        super().open(state)

    def append(self, data: bytes) -> None:
        if not self.size:
            super().append(HEADER)
        self._compressor = self._compressor or zlib.compressobj(wbits=-zlib.MAX_WBITS)
        self._content = zlib.crc32(data, self._content[0]), self._content[1] + len(data)
        super().append(self._compressor.compress(data))

    def rollback(self) -> None:
        self._compressor, self._content = None, self._committed_content
        super().rollback()

    def commit(self) -> dict[str, Any]:
        self._flush()
        self._committed_content = self._content
        return {**super().commit(), "content": list(self._content)}

    def _append_ending(self, ending: bytes) -> None:
        self.append(ending)
        self._flush()
        crc, size = self._content
        super().append(LAST_BLOCK + struct.pack("<II", crc, size % 2**32))

    def _flush(self) -> None:
        if self._compressor:
            super().append(self._compressor.flush(zlib.Z_SYNC_FLUSH))
            self._compressor = None
