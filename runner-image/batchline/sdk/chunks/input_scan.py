"""Scans an input file before any of it is used, to check its encoding and take its fingerprint."""

from __future__ import annotations

import codecs
import hashlib
import io
import os
import re
import stat
from binascii import crc32
from collections.abc import Iterator, Mapping
from enum import Enum
from itertools import chain, islice
from pathlib import Path
from typing import Any

from batchline.sdk.chunks.archives import SIGNATURES, WORKBOOK_ADVICE, content_blocks
from batchline.sdk.errors import START_AGAIN, DataError

LINE_CHARACTERS = 32 * 2**20
ENDING_CHARACTERS = 2**16
PADDING = ",;\t| \n"
CONTROLS = re.compile("[\x80-\x9f]")  # What ISO 8859 makes of Windows' euro sign, quotes and dashes.
CTRL_Z = "\x1a"  # DOS programs end a file with it.
END_MARKS = f"\r\n{CTRL_Z}"
NEXT_LINE = "\x85"
"""The line end of EBCDIC text."""
UNPACK = "Unpack it first."
NOT_TEXT = {
    **{signature: f"holds a {kind} file in turn. {UNPACK}" for kind, signature in SIGNATURES.items()},
    rb"\x28\xb5\x2f\xfd": f"is compressed with Zstandard. {UNPACK}",
    rb"\x04\x22\x4d\x18": f"is compressed with LZ4. {UNPACK}",
    rb"7z\xbc\xaf\x27\x1c": f"is a compressed 7z archive. {UNPACK}",
    rb"Rar!\x1a\x07": f"is a compressed RAR archive. {UNPACK}",
    rb"\xd0\xcf\x11\xe0": f"is an Excel workbook (xls), or another Office file. {WORKBOOK_ADVICE}",
    rb".{257}ustar(\0|  \0)": f"is a tar archive. {UNPACK}",
    rb"PAR1\x15": "is a Parquet file, not text. Read it with a library, and pass its rows as an iterable.",
    rb"%PDF-\d": "is a PDF document, not text.",
}

Fingerprint = Mapping[str, Any]
"""A file's size, times, encoding, SHA-256 and a summary of its lines. It is stored in checkpoints."""


class TextForm(str, Enum):
    """How a file's text is divided. Fixed-width records may hold NUL characters."""

    LINES = "lines"
    FIXED_LINES = "fixed lines"
    UNBROKEN = "unbroken"


def is_ebcdic(encoding: str) -> bool:
    return "0".encode(encoding) == b"\xf0"


def with_plain_marks(blocks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    """EBCDIC text with its own line end as a newline, and the byte of DOS's Ctrl-Z as that character."""
    table = bytes.maketrans(NEXT_LINE.encode(encoding) + CTRL_Z.encode(), f"\n{CTRL_Z}".encode(encoding))
    return (block.translate(table) for block in blocks)


def scan_input(
    path: Path, descriptor: int, encoding: str, known: Fingerprint | None, form: TextForm = TextForm.LINES
) -> Fingerprint:
    """Check that the file is text in this encoding, and return its fingerprint.

    A compressed file is judged by its content, so compressing it anew does not change it.
    If `known` is the fingerprint of a file that has not been touched since, the file is not read again.
    """
    facts = os.fstat(descriptor)
    if not stat.S_ISREG(facts.st_mode):
        raise DataError(f"{path} is not a regular file, so it cannot be resumed. Copy it to work_dir first.")
    stamp = [facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns, encoding]
    if known and known["stamp"] == stamp and known.get("form") == form:
        return known
    digest, size, lines = hashlib.sha256(), 0, _Lines(path, form)
    blocks = content_blocks(path, descriptor)
    if form is TextForm.FIXED_LINES and is_ebcdic(encoding):
        blocks = with_plain_marks(blocks, encoding)
    for block, text in _decoded(path, blocks, encoding, lines):
        digest.update(block)
        size += len(block)
        lines.add(text)
    return {"stamp": stamp, "sha256": digest.hexdigest(), "size": size, "form": form.value, **lines.summary()}


def is_same(one: Fingerprint, other: Fingerprint) -> bool:
    """Whether two fingerprints have the same content and encoding.

    So a fresh copy, such as one that each attempt downloads, counts as the same file.
    """
    return (one["sha256"], one["stamp"][-1]) == (other["sha256"], other["stamp"][-1])


def input_changed_error(path: Path, where: str = "since the step began to read it") -> DataError:
    return DataError(f"{path} has changed {where}. Put that back as it was. {START_AGAIN}")


def check_not_cut_short(path: Path, before: Fingerprint, now: Fingerprint) -> None:
    """Raise DataError if a changed file looks like a transfer that broke off, and not like a correction.

    A correction may remove one line from the end.
    """
    last_lines = now["ending"] if now["closed"] else now["ending"][-1:]
    if now["size"] >= before.get("size", before["stamp"][0]) or set(last_lines) & set(before["ending"]):
        return
    if now["lines"] < before["lines"] - 1 or (before["closed"] and not now["closed"]):
        raise DataError(
            f"{path} has changed, and seems cut short: it had {before['lines']:,} lines, now has "
            f"{now['lines']:,}, and has lost its ending. Get the whole file. If you took the last lines out "
            f"on purpose, leave a blank line for each, and end with a line break. {START_AGAIN}"
        )


class _Lines:
    """Counts and checks the lines of a text that arrives in blocks. Every line break must be a newline."""

    def __init__(self, path: Path, form: TextForm) -> None:
        self.number, self._form, self._last_line = 1, form, 0
        self._path, self._length, self._last_with_values, self._ending = path, 0, 0, ""

    def add(self, text: str) -> None:
        if self._form is TextForm.UNBROKEN:
            return
        if self._form is TextForm.LINES and "\0" in text:
            line = self.number + text.count("\n", 0, text.index("\0"))
            raise DataError(
                f"{self._path}, line {line}: there is a NUL character. Is it UTF-16, or not text at all?"
            )
        breaks = text.count("\n")
        if self._length + (text.index("\n") if breaks else len(text)) > LINE_CHARACTERS:
            raise DataError(
                f"{self._path}, line {self.number}: this line is longer than the limit of "
                f"{LINE_CHARACTERS:,} characters. Has the file lost its line breaks?"
                + ' If its records have none, pass line_end="".'
                * (self._form is TextForm.FIXED_LINES)
            )
        self._length = len(text) - text.rindex("\n") - 1 if breaks else self._length + len(text)
        self.number += breaks
        if values := text.rstrip(PADDING):
            self._last_with_values = self.number - text.count("\n", len(values))
        if values := text.rstrip(PADDING + END_MARKS):
            self._last_line = self.number - text.count("\n", len(values))
        self._ending = (self._ending + text[-ENDING_CHARACTERS:])[-ENDING_CHARACTERS:]

    def summary(self) -> dict[str, Any]:
        last = [line for line in self._ending.split("\n") if line.strip()][-2:]
        below = self._ending[len(self._ending.rstrip(PADDING)) :].split("\n")[1:]
        is_padded = sum(bool(line.strip(" ")) for line in below) > 1
        return {
            "lines": self.number - (not self._length),
            "closed": not self._length,
            "last_line": self._last_line,  # The last with anything in it, which is where a trailer is.
            "ending": [crc32(line[-1000:].encode()) for line in last],
            # Where the values end, if several lines of bare separators follow, as a spreadsheet leaves them.
            "padded_below": self._last_with_values if is_padded else None,
        }


def _check_start(path: Path, start: bytes, encoding: str) -> None:
    """Raise DataError if the first bytes show a binary format, or another encoding's byte-order mark."""
    for signature, cause in NOT_TEXT.items():
        if re.match(signature, start, re.DOTALL):
            raise DataError(f"{path} {cause}")
    if not encoding.startswith(("utf-16", "utf-32")):
        if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
            raise DataError(f'{path} is UTF-32 text. Pass encoding="utf-32".')
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise DataError(f'{path} is UTF-16 text. Pass encoding="utf-16".')
    if is_ebcdic(encoding) and start.isascii() and re.search(rb"[ 0-9]", start):
        raise DataError(f"{path} is ASCII text, and would be garbled as {encoding}. Leave the encoding out.")
    if not is_ebcdic(encoding) and _seems_ebcdic(start) and not encoding.startswith(("utf-16", "utf-32")):
        raise DataError(f'{path} seems to be EBCDIC text. Pass its code page, such as encoding="cp037".')
    if encoding.endswith(("-le", "-be")) and start.startswith("\ufeff".encode(encoding)):
        raise DataError(f'{path} has a byte-order mark. Pass encoding="{encoding[:-3]}".')


def _seems_ebcdic(start: bytes) -> bool:
    """Whether the bytes have EBCDIC's digits and spaces, and none of ASCII's digits, spaces or newlines."""
    return (
        bool(re.search(rb"\xf0\xf0[\xf0-\xf9]", start))
        and b"@" in start
        and not re.search(rb"[ 0-9\n]", start)
    )


def _decoded(
    path: Path, blocks: Iterator[bytes], encoding: str, lines: _Lines
) -> Iterator[tuple[bytes, str]]:
    """Yield each block of the file with its text. Raises DataError if the encoding is wrong."""
    first, plain, controls = next(blocks, b""), True, False
    _check_start(path, first[:4096], encoding)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    # An 8-bit encoding decodes anything. But text in one is almost never valid UTF-8 by chance.
    utf8_decoder = None if encoding.startswith("utf") else codecs.getincrementaldecoder("utf-8")()
    for block in chain([first], blocks, [b""]):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError as error:
            for _ in islice(blocks, 100):  # If an archive soon proves damaged, that is the cause to name.
                pass
            line = lines.number + block.count(b"\n", 0, getattr(error, "start", 0))
            advice = 'Pass its encoding, such as encoding="cp1252", or save it as UTF-8.'
            raise DataError(
                f"{path}, line {line}: this is not {encoding.removesuffix('-sig')} text. {advice}"
            ) from None
        yield block, text
        if not block:
            break
        plain = plain and block.isascii()
        controls = controls or (encoding.startswith("iso8859") and bool(CONTROLS.search(text)))
        utf8_decoder = utf8_decoder if utf8_decoder and _accepts(utf8_decoder, block) else None
    if utf8_decoder and not plain:
        raise DataError(f"{path} is UTF-8 text, and would be garbled as {encoding}. Leave the encoding out.")
    if controls:
        raise DataError(
            f'{path} would be garbled as {encoding}. Pass its Windows encoding, such as "cp1252".'
        )


def _accepts(decoder: codecs.IncrementalDecoder, block: bytes) -> bool:
    try:
        decoder.decode(block)
    except UnicodeError:
        return False
    return True
