"""The form of every record: JSON, with a format version and a checksum."""

from __future__ import annotations

import json
import os
from binascii import crc32
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from batchline.flow.attempts import MALFORMED
from batchline.volume import durable

T = TypeVar("T")

FORMAT = 1


class DamagedRecordError(Exception):
    pass


def encode(body: Mapping[str, Any]) -> bytes:
    content = json.dumps(body, allow_nan=False).encode()
    return b'{"format": %d, "crc32": %d, "body":\n%s}\n' % (FORMAT, crc32(content), content)


def decode(data: bytes, parse: Callable[[Mapping[str, Any]], T]) -> T:
    """Check a record's format and checksum, and parse its body. Raises one of MALFORMED."""
    record = json.loads(data)
    if record["format"] != FORMAT:
        raise ValueError(f"it has format {record['format']}, and this release reads format {FORMAT}")
    if crc32(data.partition(b"\n")[2].removesuffix(b"}\n")) != record["crc32"]:
        raise ValueError("its checksum is wrong")
    return parse(record["body"])


def read(path: Path, parse: Callable[[Mapping[str, Any]], T]) -> T | None:
    """Read and parse a record. Returns None if there is no such file, and may raise DamagedRecordError."""
    try:
        return decode(path.read_bytes(), parse)
    except FileNotFoundError:
        return None
    except MALFORMED as error:
        raise DamagedRecordError(f"The record {path} is damaged ({error}).") from error


def replace(path: Path, data: bytes) -> None:
    """Write a file durably and whole, where no attempt's fence applies."""
    draft = path.with_suffix(f".{os.urandom(4).hex()}")  # Two servers may share a ReadWriteMany claim.
    try:
        durable.replace(path, data, draft)
    finally:
        draft.unlink(missing_ok=True)
