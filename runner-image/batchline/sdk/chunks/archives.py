"""Reads a compressed file's content as a stream, and refuses an archive that is cut off or damaged."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from batchline.sdk.chunks.appended_file import BLOCK_BYTES
from batchline.sdk.errors import DataError
from batchline.system.files import read_at

SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\0",
    "zip": rb"PK(\x03\x04|\x05\x06)",
}
SUFFIXES = {".gz": "gzip", ".bz2": "bzip2", ".xz": "xz", ".zip": "zip"}
SIGNATURE_BYTES = 10
XZ_MEMORY = 256 * 2**20
"""The most memory that an xz file may ask for. `xz -9` needs 65 MiB."""
WORKBOOK_ADVICE = "Save it as CSV, or read it with a library and pass its rows as an iterable."


def compression_of(path: Path, descriptor: int) -> str | None:
    """The file's format among SIGNATURES, or None for a plain file.

    The content decides. The name counts only for a file that was cut off within its signature.
    """
    start = read_at(descriptor, SIGNATURE_BYTES, 0)
    for kind, signature in SIGNATURES.items():
        if re.match(signature, start):
            return kind
    kind_by_name = SUFFIXES.get(path.suffix.lower())
    if kind_by_name and len(start) < SIGNATURE_BYTES:
        raise _damaged_error(path, kind_by_name, f"it has only {len(start)} bytes")
    return None


def content_blocks(path: Path, descriptor: int) -> Iterator[bytes]:
    """Yield the file's content, unpacked if need be, in blocks of at most BLOCK_BYTES.

    An archive's checksum is at its end, so only a pass over all of the blocks shows that it is sound.
    """
    kind, stored = compression_of(path, descriptor), io.BufferedReader(_Descriptor(descriptor))
    if not kind:
        yield from _blocks(stored)
        return
    unpackers: dict[str, Callable[[BinaryIO], Iterator[bytes]]]
    unpackers = {"gzip": _gzip, "bzip2": _bzip2, "xz": _xz, "zip": partial(_zip, path)}
    try:
        yield from unpackers[kind](stored)
    except (DataError, ImportError, MemoryError):
        raise
    except Exception as error:  # Each format has its own classes, and zipfile raises nearly any.
        if isinstance(error, OSError) and error.errno:
            raise
        raise _damaged_error(path, kind, str(error) or "it ends too soon") from None


class BlockStream(io.RawIOBase):
    """A seekable stream over blocks that can only be made in order. A seek backwards starts them again."""

    def __init__(self, make_blocks: Callable[[], Iterator[bytes]]) -> None:
        self._make_blocks = make_blocks
        self._rewind()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._offset

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence != os.SEEK_SET:
            raise io.UnsupportedOperation("only a seek from the start is possible")
        if offset < self._offset:
            self._rewind()
        while self._offset < offset and self._take(offset - self._offset):
            pass
        return self._offset

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _rewind(self) -> None:
        self._blocks, self._rest, self._offset = self._make_blocks(), memoryview(b""), 0

    def _take(self, most: int) -> memoryview:
        rest = self._rest or memoryview(next(self._blocks, b""))
        data, self._rest = rest[:most], rest[most:]
        self._offset += len(data)
        return data


class _Descriptor(io.RawIOBase):
    """Reads an open file at an offset of its own, so that several passes can share the descriptor."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._offset = descriptor, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._offset = offset + (0, self._offset, os.fstat(self._descriptor).st_size)[whence]
        if self._offset < 0:
            self._offset = 0
            raise OSError("it points before its own start")
        return self._offset

    def readinto(self, buffer: Any) -> int:
        data = read_at(self._descriptor, len(buffer), self._offset)
        buffer[: len(data)] = data
        self._offset += len(data)
        return len(data)


def _damaged_error(path: Path, kind: str, cause: str) -> DataError:
    return DataError(f"{path}: this {kind} file is cut off or damaged ({cause}). Get the whole file.")


def _blocks(file: Any) -> Iterator[bytes]:
    return iter(partial(file.read, BLOCK_BYTES), b"")


def _gzip(stored: BinaryIO) -> Iterator[bytes]:
    import gzip

    return _blocks(gzip.GzipFile(fileobj=stored))


def _bzip2(stored: BinaryIO) -> Iterator[bytes]:
    import bz2

    return _streams(stored, bz2.BZ2Decompressor)


def _xz(stored: BinaryIO) -> Iterator[bytes]:
    import lzma

    return _streams(stored, partial(lzma.LZMADecompressor, lzma.FORMAT_XZ, XZ_MEMORY))


def _streams(stored: BinaryIO, make_decompressor: Callable[[], Any]) -> Iterator[bytes]:
    """Unpack one stream after another, as parallel compressors write them.

    `bz2.open` and `lzma.open` would take a damaged second stream for the end of the file.
    """
    decompressor, data = make_decompressor(), b""
    while True:
        if decompressor.eof:
            data = decompressor.unused_data.lstrip(b"\0")  # Zeros may pad a stream.
            data = data or next(filter(None, (block.lstrip(b"\0") for block in _blocks(stored))), b"")
            if not data:
                return
            decompressor = make_decompressor()
        elif decompressor.needs_input and not (data := stored.read(2**16)):
            raise EOFError
        if block := decompressor.decompress(data, BLOCK_BYTES):
            yield block
        data = b""


def _zip(path: Path, stored: BinaryIO) -> Iterator[bytes]:
    import zipfile

    archive = zipfile.ZipFile(stored)
    members = [each for each in archive.infolist() if not each.is_dir() and not _is_from_macos(each.filename)]
    names = [each.filename for each in members]
    if "xl/workbook.xml" in names:
        raise DataError(f"{path} is an Excel workbook (xlsx). {WORKBOOK_ADVICE}")
    if "mimetype" in names and "content.xml" in names:
        raise DataError(f"{path} is an OpenDocument workbook (ods). {WORKBOOK_ADVICE}")
    if len(members) != 1:
        raise DataError(
            f"{path} is a zip archive of {len(members):,} files {names[:5]}, and a reader takes one. "
            "Unpack it first."
        )
    if members[0].flag_bits & 1:
        raise DataError(f"{path} is a zip archive with a password. Unpack it first.")
    # zipfile unpacks its other methods without a bound on memory.
    if (method := members[0].compress_type) not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise DataError(f"{path} is a zip archive made with method {method}, not Deflate. Unpack it first.")
    return _blocks(archive.open(members[0]))


def _is_from_macos(name: str) -> bool:
    """Whether the member is one that macOS adds to an archive unasked."""
    member = PurePosixPath(name)
    return "__MACOSX" in member.parts or member.name == ".DS_Store" or member.name.startswith("._")
