"""Streams executions' folders as one zip. Files that have not changed give the same bytes again.

`zipfile` would keep half a kilobyte for each entry until the end. Here that list is kept compressed.
"""

from __future__ import annotations

import io
import os
import struct
import time
import zlib
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from batchline.protocol.report import storable
from batchline.volume import layout
from batchline_operator.server.reading.tree import BLOCK_BYTES, Omissions, Tree, blocks_of
from batchline_operator.store import labels

OMISSIONS = "UNREADABLE.txt"
INCOMPLETE = f"Some files could not be read. {OMISSIONS} names them.".encode()
"""The comment, and so the last bytes, of a zip that lacks something."""

EARLIEST = (1980, 1, 1, 0, 0, 0)  # What a zip can hold.
LATEST = (2107, 1, 1, 0, 0, 0)
LARGE = 2**31 - 1  # From here on a number takes the Zip64 form. It leaves room for what does not compress.
IN_ZIP64 = 0xFFFFFFFF
FLAGS = 0x808  # The name is UTF-8, and the sizes follow the data.
UNIX, PLAIN_FILE = 3 << 8, 0o100644 << 16


def zipped(tree: Tree, folders: Iterable[tuple[str, str]]) -> Iterator[bytes]:
    """Yield a zip of these folders. Each comes with the path that it has in the zip."""
    archive, omissions = _Zip(), list[str]()
    for folder, top in folders:
        unread, label = Omissions(), None if folder.endswith(f"/{layout.PRINT_FILES}") else labels.NAME
        for found in tree.files(folder, unread):
            if found.path != label and (file := found.open(unread)):
                with file:
                    stats = os.fstat(file.fileno())
                    yield from archive.add(f"{top}/{found.path}", file, stats.st_size, stats.st_mtime)
        omissions += [f"{top}/{path}\n" for path in unread.paths]
        omissions += [f"and {unread.more:,} more in {top}\n"] * bool(unread.more)
    if text := storable("".join(omissions)).encode():
        yield from archive.add(OMISSIONS, io.BytesIO(text), len(text), 0)
    yield from archive.end(INCOMPLETE if omissions else b"")


class _Zip:
    """A streaming zip writer. The structures are those of PKWARE's APPNOTE.TXT, section 4.3."""

    def __init__(self) -> None:
        self._offset = self._count = 0
        self._directory, self._packer = bytearray(), zlib.compressobj()

    def add(self, path: str, file: BinaryIO, size: int, modified: float) -> Iterator[bytes]:
        # Windows would take a backslash for a separator, and so `..\` for a way out.
        name, is_large = storable(path).replace("\\", "_").encode(), size > LARGE
        version = 45 if is_large or self._offset > LARGE else 20
        shared = struct.pack("<5H", version, FLAGS, zlib.DEFLATED, *_dos_time(modified))
        extra, unknown = (_zip64(0, 0), IN_ZIP64) if is_large else (b"", 0)
        header = b"PK\3\4" + shared + struct.pack("<3L2H", 0, unknown, unknown, len(name), len(extra))
        yield (header := header + name + extra)

        packer, crc, packed, read = zlib.compressobj(wbits=-zlib.MAX_WBITS), 0, 0, 0
        for block in blocks_of(file, size):
            yield (data := packer.compress(block))
            crc, packed, read = zlib.crc32(block, crc), packed + len(data), read + len(block)
        packed += len(data := packer.flush())
        footer = b"PK\7\10" + struct.pack("<LQQ" if is_large else "<3L", crc, packed, read)
        yield data + footer

        start, self._offset = self._offset, self._offset + len(header) + packed + len(footer)
        if version == 45:
            extra, (packed, read, start) = _zip64(read, packed, start), [IN_ZIP64] * 3
        stats = struct.pack("<3L5H2L", crc, packed, read, len(name), len(extra), 0, 0, 0, PLAIN_FILE, start)
        entry = b"PK\1\2" + struct.pack("<H", UNIX | version) + shared + stats + name + extra
        self._directory += self._packer.compress(entry)
        self._count += 1

    def end(self, comment: bytes) -> Iterator[bytes]:
        self._directory += self._packer.flush()
        unpacker, size, step = zlib.decompressobj(), 0, BLOCK_BYTES // 32
        for at in range(0, len(self._directory), step):
            yield (data := unpacker.decompress(self._directory[at : at + step]))
            size += len(data)
        count, start = self._count, self._offset
        if count >= 0xFFFF or start + size > LARGE:
            yield b"PK\6\6" + struct.pack("<Q2H2L4Q", 44, 45, 45, 0, 0, count, count, size, start)
            yield b"PK\6\7" + struct.pack("<LQL", 0, start + size, 1)
            count, size, start = 0xFFFF, IN_ZIP64, IN_ZIP64
        yield b"PK\5\6" + struct.pack("<4H2LH", 0, 0, count, count, size, start, len(comment)) + comment


def _zip64(*numbers: int) -> bytes:
    return struct.pack(f"<2H{len(numbers)}Q", 1, 8 * len(numbers), *numbers)


def _dos_time(seconds: float) -> tuple[int, int]:
    moment = time.gmtime(min(max(seconds, 0), 2**33))[:6]
    year, month, day, hour, minute, second = min(max(moment, EARLIEST), LATEST)
    return hour << 11 | minute << 5 | second // 2, (year - 1980) << 9 | month << 5 | day
