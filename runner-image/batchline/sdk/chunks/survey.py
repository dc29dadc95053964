"""One pass over an input before any of it is used: is it text in this encoding, and the same file?"""

from __future__ import annotations

import codecs
import hashlib
import os
import re
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from batchline.sdk.chunks.appending import START_AGAIN
from batchline.sdk.errors import DataError

BLOCK_BYTES = 1 << 20
WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
CONTROLS = re.compile("[\x80-\x9f]")  # What ISO 8859 makes of Windows' euro sign, quotes and dashes.


def survey(path: Path, descriptor: int, encoding: str, known: Mapping[str, Any] | None) -> dict[str, Any]:
    """The file's fingerprint. Raises DataError if it is not the known one."""
    facts = os.fstat(descriptor)
    if not stat.S_ISREG(facts.st_mode):
        raise DataError(f"{path} is not a regular file, so it cannot be resumed. Copy it to work_dir first.")
    stamp = [facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns, encoding]
    if known and known["stamp"] == stamp:
        return dict(known)
    # A copy with the same content is the same file, such as one that each attempt downloads.
    digest = _read_through(path, descriptor, encoding)
    if known and (known["sha256"], known["stamp"][-1]) != (digest, encoding):
        raise DataError(f"{path} has changed since the step began to read it. {START_AGAIN}")
    return {"stamp": stamp, "sha256": digest}


def _read_through(path: Path, descriptor: int, encoding: str) -> str:
    digest, line, offset, plain, controls = hashlib.sha256(), 1, 0, True, False
    decoder = codecs.getincrementaldecoder(encoding)()
    # An 8-bit encoding decodes anything. But text in one is almost never valid UTF-8 by chance.
    rival = None if encoding.startswith("utf") else codecs.getincrementaldecoder("utf-8")()
    if os.pread(descriptor, 2, 0) in WIDE_MARKS and not encoding.startswith(("utf-16", "utf-32")):
        raise DataError(f'{path} is UTF-16 text. Pass encoding="utf-16".')
    if encoding.endswith(("-le", "-be")) and os.pread(descriptor, 4, 0).startswith("\ufeff".encode(encoding)):
        raise DataError(f'{path} has a byte-order mark. Pass encoding="{encoding[:-3]}".')
    while True:
        block = os.pread(descriptor, BLOCK_BYTES, offset)
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError as error:
            line += block.count(b"\n", 0, getattr(error, "start", 0))
            cure = 'Pass its encoding, such as encoding="cp1252", or save it as UTF-8.'
            raise DataError(
                f"{path}, line {line}: this is not {encoding.removesuffix('-sig')} text. {cure}"
            ) from None
        if "\0" in text:
            line += text.count("\n", 0, text.index("\0"))
            raise DataError(
                f"{path}, line {line}: there is a NUL character. Is it UTF-16, or not text at all?"
            )
        if not block:
            break
        digest.update(block)
        line, offset, plain = line + text.count("\n"), offset + len(block), plain and block.isascii()
        controls = controls or (encoding.startswith("iso8859") and bool(CONTROLS.search(text)))
        rival = rival if rival and _accepts(rival, block) else None
    if rival and not plain:
        raise DataError(f"{path} is UTF-8 text, and would be garbled as {encoding}. Leave the encoding out.")
    if controls:
        raise DataError(
            f'{path} would be garbled as {encoding}. Pass its Windows encoding, such as "cp1252".'
        )
    return digest.hexdigest()


def _accepts(decoder: codecs.IncrementalDecoder, block: bytes) -> bool:
    try:
        decoder.decode(block)
    except UnicodeError:
        return False
    return True
