"""Readers for text files. They resume, even in a corrected file, and can divide one among partitions."""

from __future__ import annotations

import copy
import json
import os
import sys
from array import array
from binascii import crc32
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from batchline.sdk.chunks import shares
from batchline.sdk.chunks.base_classes import Reader, Unreadable
from batchline.sdk.chunks.fields import Field
from batchline.sdk.chunks.input_scan import (
    Fingerprint,
    check_not_cut_short,
    input_changed_error,
    is_same,
)
from batchline.sdk.chunks.output_files import output_files
from batchline.sdk.chunks.partition_agreements import PartitionAgreements
from batchline.sdk.chunks.portable import parse_number
from batchline.sdk.chunks.record_file import Record, RecordFile
from batchline.sdk.current import context
from batchline.sdk.errors import START_AGAIN, DataError

BATCH_CHARACTERS = 2**16
COMMITTED = "in the records that were already committed"


class FileReader(RecordFile):
    """The base of the file readers. A position is an offset, with a checksum of the records before it."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        encoding: str = "utf-8",
        header: Sequence[Field] | None = None,
        trailer: Sequence[Field] | None = None,
        share: bool | None = None,
    ) -> None:
        super().__init__(path, encoding, header, trailer)
        self._share, self._is_first_release = share, False
        self._size: int | None = None
        """How many records this partition's share has. None if the file is not divided."""
        self._my_share: shares.Share | None = None
        self._replacement: Fingerprint | None = None

    def open(self, position: Any) -> Iterator[Any]:
        job = context()
        self._agreements, sharing = (
            PartitionAgreements(job, self.path),
            bool(self._share) and job.partitions > 1,
        )
        before = position["file"] if position else None
        if position and position.get("read") == 0:  # Nothing is committed, so even the header may change.
            position = None
        if position and sharing != (position["left"] is not None):
            raise DataError(f"The step began to read {self.path} with another `share`. {START_AGAIN}")
        division = self._agreements.latest_division() if sharing else None
        # Progress that the first release saved has no checksum, and goes on by that release's parsing rules.
        self._is_first_release = bool(
            (position and position.get("first_rules", "crc" not in position))
            or (division and "shares" not in division)
        )
        self._size, self._my_share = None, None
        self._header = crc32(self._open_file(before or (division or {}).get("file")).encode())
        self._lines_above = self._line
        if sharing:
            self._go_to_share(division)
        self._read, self._crc, self._undigested = 0, self._header, list[str]()
        if position:
            self._resume(position)
        if before and not sharing and not is_same(before, self._fingerprint):
            self._check_not_cut_short(before)
        if self._share is None and job.partitions > 1 and self._has_more():
            self._agreements.claim_whole_file(self._fingerprint)
        output_files(job).note_read_back(self.path)
        return self._items()

    def position(self) -> dict[str, Any]:
        assert self._file
        self._check_unchanged()
        self._digest()
        return {
            "file": self._fingerprint,
            "offset": self._file.tell(),
            "line": self._line,
            "left": None if self._size is None else self._size - self._read,
            "header": self._header,
            "read": self._read,
            "crc": self._crc,
            **({"first_rules": True} if self._is_first_release else {}),
        }

    def after_last_commit(self) -> None:
        if self._my_share:
            self._agreements.finish_share(self._my_share.digest)

    def verify(self, position: Any) -> None:
        self._recall_control_values(position["file"])
        try:
            with self.path.open("rb") as file:
                now = self._scan(file.fileno(), position["file"])
        except FileNotFoundError:  # A file that is done may be moved away.
            return
        if not is_same(now, position["file"]) or (self._share and position["left"] is not None):
            if any(True for _ in self.open(position)):
                raise input_changed_error(self.path, "since the step read it to its end")
            self.after_last_commit()

    def duplicate(self) -> Reader:
        return copy.copy(self)

    def fraction(self) -> float | None:
        """The part of the share's records, or else of the file's lines, that has been read."""
        if self._size is not None:
            return (self._read + len(self._undigested)) / self._size if self._size else None
        lines = self._final_line() - self._lines_above
        return min((self._line - self._lines_above) / lines, 1) if lines > 0 else None

    def _final_line(self) -> int:
        lines: int = self._fingerprint["lines"]
        return lines if self._last_line is None else self._last_line

    def _items(self) -> Iterator[Any]:
        note, characters = self._undigested.append, 0
        for text, item in islice(self._records(), None if self._size is None else self._size - self._read):
            note(text)
            if (characters := characters + len(text) + 1) > BATCH_CHARACTERS:
                characters = 0
                self._digest()
            yield item

    def _digest(self) -> None:
        """Add the records read so far to the checksum. Batches cost far less than single records."""
        if self._undigested:
            self._read += len(self._undigested)
            self._crc = crc32(("\0".join(self._undigested) + "\0").encode(), self._crc)
            self._undigested.clear()

    def _resume(self, position: Mapping[str, Any]) -> None:
        """Move to a saved position. If the file has changed, check that the committed records have not."""
        same = is_same(position["file"], self._fingerprint)
        if "crc" not in position:
            if not same:
                raise input_changed_error(self.path)
            items = self._items()
            while self._line < position["line"] and any(True for _ in islice(items, 1)):
                pass
        elif same and position["header"] == self._header:
            self._seek(position["offset"], position["line"])
            self._read, self._crc = position["read"], position["crc"]
        else:
            for _ in islice(self._items(), position["read"]):
                pass
            self._digest()
            if (self._read, self._crc) != (position["read"], position["crc"]):
                raise input_changed_error(self.path, f"{COMMITTED}, up to line {position['line']}")
            print(f"{self.path} has changed, but not {COMMITTED}.", file=sys.stderr)
        self._digest()

    def _go_to_share(self, division: Mapping[str, Any] | None) -> None:
        """Move to the start of this partition's share.

        The first partition to get here divides the file, and the others must find the same file.
        """
        if not division or not self._fits(division):
            self._agreements.check_unclaimed(self._fingerprint)
            division = self._agreements.propose_division(self._divide(division))
            if not self._fits(division):
                raise input_changed_error(self.path)
        partition = context().partition
        offset, line, self._size = division["starts"][partition]
        self._my_share = shares.Share(*division["shares"][partition]) if "shares" in division else None
        self._seek(offset, line)

    def _fits(self, division: Mapping[str, Any]) -> bool:
        """Whether the division is of this file, and was made with the same header record and widths."""
        return is_same(division["file"], self._fingerprint) and division.get("form") == self._form()

    def _form(self) -> int | None:
        return None if self._settings() is None else self._header

    def _divide(self, before: Mapping[str, Any] | None) -> dict[str, Any]:
        """Divide the file into one share for each partition.

        `before` is its division before a correction. This reads from the start, since nothing else can tell a
        newline in quotes from the end of a record.
        """
        assert self._file
        if before and "shares" not in before:
            raise input_changed_error(self.path)
        start, finished = (self._file.tell(), self._line), self._agreements.finished_shares()
        if before:
            old = [shares.Share(*share) for share in before["shares"]]
            sizes = shares.sizes_after_correction(old, finished.keys(), array("I", self._hashes()))
        else:
            sizes = shares.equal_sizes(sum(1 for _ in self._records(items=False)), context().partitions)
        self._seek(*start)
        starts, described, hashes = [], [], self._hashes()
        for size in sizes:
            starts.append([self._file.tell(), self._line, size])
            described.append(shares.share_from_hashes(islice(hashes, size)))
        for partition, digest in finished.items():
            if described[partition].digest != digest:
                raise input_changed_error(self.path, f"{COMMITTED} by partition {partition}")
        if before:
            self._check_not_cut_short(before["file"])
        self._check_unchanged()
        return {"file": self._fingerprint, "form": self._form(), "starts": starts, "shares": described}

    def _hashes(self) -> Iterator[int]:
        return (crc32(text.encode(), self._header) for text, _ in self._records(items=False))

    def _has_more(self) -> bool:
        assert self._file
        here = (self._file.tell(), self._line)
        found = any(True for _ in self._records(items=False))
        self._seek(*here)
        return found

    def _check_not_cut_short(self, before: Fingerprint) -> None:
        if "trailer" not in self._controls.layouts:  # A trailer shows that the file is whole.
            check_not_cut_short(self.path, before, self._fingerprint)

    def _check_unchanged(self) -> None:
        """Raise if the open file has been written to, or if other partitions would now open another."""
        assert self._stored
        before, descriptor = self._fingerprint, self._stored.fileno()
        now, facts = before, os.fstat(descriptor)
        if [facts.st_size, facts.st_mtime_ns] != before["stamp"][:2]:
            now = self._scan(descriptor, before)
            self._fingerprint = {**before, "stamp": now["stamp"]} if is_same(now, before) else before
        elif self._size is not None:
            with suppress(FileNotFoundError), self.path.open("rb") as file:
                if not os.path.sameopenfile(file.fileno(), descriptor):
                    now = self._replacement = self._scan(file.fileno(), self._replacement)
        if not is_same(now, before):
            raise DataError(
                f"{self.path} has changed while the step was reading it. Restart when it is whole."
            )


class LineReader(FileReader):
    """Reads each line of a text file as a string, without its line ending.

    Blank lines are items too.

    Args:
        path: The file. It may be compressed.
        encoding: The file's encoding.
        header: The `Field`s of a first line that is not an item. Its values are in `reader.header`.
        trailer: The same for a last line, and `reader.trailer`. A count is checked before the first item.
        share: In a partitioned step, True divides the lines among the partitions, and False gives all lines
            to each. Leave it out if each partition has a file of its own.
    """

    def _records(self, *, items: bool = True) -> Iterator[Record]:
        for line in self._lines():
            self._first_line = self._line = self._line + 1
            text = line.rstrip("\r\n")
            yield text, text


class JsonLinesReader(LineReader):
    """Reads each line of a file as a JSON value.

    Blank lines are passed over. A line that is not JSON is a DataError that `skip` can cover.

    Args:
        path: The file. It may be compressed.
        encoding: The file's encoding.
        header: The `Field`s of a first line that is not an item. Its values are in `reader.header`.
        trailer: The same for a last line, and `reader.trailer`. A count is checked before the first item.
        share: In a partitioned step, True divides the lines among the partitions, and False gives all lines
            to each. Leave it out if each partition has a file of its own.
    """

    def _records(self, *, items: bool = True) -> Iterator[Record]:
        for text, _ in super()._records():
            if text and not text.isspace():
                yield text, self._value(text) if items else None

    def _value(self, text: str) -> object:
        try:
            return _DECODER.decode(text)
        except (ValueError, RecursionError) as error:
            cause = (
                f"{error.msg} at column {error.pos + 1}" if isinstance(error, json.JSONDecodeError) else error
            )
            return Unreadable(self._line_error(f"this is not one JSON value ({cause})"), text)


_DECODER = json.JSONDecoder(parse_float=parse_number)
