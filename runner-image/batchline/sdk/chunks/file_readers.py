"""Readers for files of lines. They resume, also in a mended file, and can share one among partitions."""

from __future__ import annotations

import codecs
import copy
import json
import os
import sys
from abc import abstractmethod
from array import array
from binascii import crc32
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from batchline.sdk.chunks import shares
from batchline.sdk.chunks.appending import START_AGAIN
from batchline.sdk.chunks.input_scan import Fingerprint, check_not_cut_short, has_changed, is_same, scan_input
from batchline.sdk.chunks.output_files import output_files
from batchline.sdk.chunks.portable import parse_number
from batchline.sdk.chunks.protocols import Reader, Unreadable
from batchline.sdk.chunks.sharing import Agreements
from batchline.sdk.current import context
from batchline.sdk.errors import DataError

BATCH_CHARACTERS = 2**16
COMMITTED = "in the records that were already committed"

Record = tuple[str, object]
"""Its content as text, which is the same however an editor quotes fields or ends lines, and its item."""


class FileReader(Reader):
    def __init__(
        self, path: str | os.PathLike[str], *, encoding: str = "utf-8", share: bool | None = None
    ) -> None:
        """With `share=True` each partition reads its own run of the records, and with False all of them."""
        self.path, self._share = Path(path).absolute(), share
        self._encoding = codecs.lookup(encoding).name
        if self._encoding == "utf-8":
            self._encoding = "utf-8-sig"  # It also reads a file with no byte-order mark.
        self._file: TextIO | None = None
        self._line = self._first_line = 0
        self._size: int | None = None
        """How many records this partition's share has."""
        self._my_share: shares.Share | None = None
        self._replacement: Fingerprint | None = None

    @property
    def name(self) -> str:
        return str(self.path)

    def open(self, position: Any) -> Iterator[Any]:
        job = context()
        self._file = self.path.open(encoding=self._encoding, newline="")
        self._agreements, sharing = Agreements(job, self.path), bool(self._share) and job.partitions > 1
        before = position["file"] if position else None
        if position and position.get("read") == 0:  # Nothing is committed, so even the header may change.
            position = None
        if position and sharing != (position["left"] is not None):
            raise DataError(f"The step began to read {self.path} with another `share`. {START_AGAIN}")
        division = self._agreements.latest_division() if sharing else None
        known = before or (division or {}).get("file")
        self._fingerprint = scan_input(self.path, self._file.fileno(), self._encoding, known)
        # Progress from before records had digests was counted by the rules of that time, and keeps them.
        self._first_rules: bool = bool(
            (position and position.get("first_rules", "crc" not in position))
            or (division and "shares" not in division)
        )
        self._line, self._size, self._my_share = 0, None, None
        self._header = crc32(self._read_header().encode())
        if sharing:
            self._go_to_share(division)
        self._read, self._crc, self._undigested = 0, self._header, list[str]()
        if position:
            self._resume(position)
        if before and not sharing and not is_same(before, self._fingerprint):
            check_not_cut_short(self.path, before, self._fingerprint)
        if self._share is None and job.partitions > 1 and self._has_more():
            self._agreements.claim_whole_file(self._fingerprint)
        output_files(job).read_back(self.path)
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
            **({"first_rules": True} if self._first_rules else {}),
        }

    def after_last_commit(self) -> None:
        if self._my_share:
            self._agreements.finish_share(self._my_share.digest)

    def verify(self, position: Any) -> None:
        try:
            with self.path.open("rb") as file:
                now = scan_input(self.path, file.fileno(), self._encoding, position["file"])
        except FileNotFoundError:  # A file that is done may be moved away.
            return
        if not is_same(now, position["file"]) or (self._share and position["left"] is not None):
            if any(True for _ in self.open(position)):
                raise has_changed(self.path, "since the step read it to its end")
            self.after_last_commit()

    def duplicate(self) -> Reader:
        return copy.copy(self)

    def where(self) -> int:
        return self._first_line

    def fraction(self) -> float | None:
        assert self._file
        if self._size is not None:
            return (self._read + len(self._undigested)) / self._size if self._size else None
        size: int = self._fingerprint["stamp"][0]
        return self._file.buffer.tell() / size if size else None

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _read_header(self) -> str:
        """Called at the start of the file. Returns what every item depends on, such as the columns' names."""
        return ""

    @abstractmethod
    def _records(self, *, items: bool = True) -> Iterator[Record]:
        """The records from here on, keeping `_line` and `_first_line` true. `items` may be left out."""

    def _lines(self) -> Iterator[str]:
        assert self._file
        return iter(self._file.readline, "")  # Iterating over the file itself would forbid tell().

    def _bad(self, cause: str) -> DataError:
        return DataError(f"{self.path}, line {self._first_line}: {cause}")

    def _items(self) -> Iterator[Any]:
        note, characters = self._undigested.append, 0
        for text, item in islice(self._records(), None if self._size is None else self._size - self._read):
            note(text)
            if (characters := characters + len(text) + 1) > BATCH_CHARACTERS:
                characters = 0
                self._digest()
            yield item

    def _digest(self) -> None:
        """Records join the digest in batches, which costs far less than one by one."""
        if self._undigested:
            self._read += len(self._undigested)
            self._crc = crc32(("\0".join(self._undigested) + "\0").encode(), self._crc)
            self._undigested.clear()

    def _resume(self, position: Mapping[str, Any]) -> None:
        same = is_same(position["file"], self._fingerprint)
        if "crc" not in position:
            if not same:
                raise has_changed(self.path)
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
                raise has_changed(self.path, f"{COMMITTED}, up to line {position['line']}")
            print(f"{self.path} has changed, but not {COMMITTED}.", file=sys.stderr)
        self._digest()

    def _go_to_share(self, division: Mapping[str, Any] | None) -> None:
        """The first partition to get here divides the file, and the others must find the same one."""
        if not division or not is_same(division["file"], self._fingerprint):
            self._agreements.check_unclaimed(self._fingerprint)
            division = self._agreements.propose_division(self._divide(division))
            if not is_same(division["file"], self._fingerprint):
                raise has_changed(self.path)
        partition = context().partition
        offset, line, self._size = division["starts"][partition]
        self._my_share = shares.Share(*division["shares"][partition]) if "shares" in division else None
        self._seek(offset, line)

    def _divide(self, before: Mapping[str, Any] | None) -> dict[str, Any]:
        """Only by reading from the start can one tell a newline in quotes from the end of a record."""
        assert self._file
        if before and "shares" not in before:
            raise has_changed(self.path)
        start, finished = (self._file.tell(), self._line), self._agreements.finished_shares()
        if before:
            old = [shares.Share(*share) for share in before["shares"]]
            sizes = shares.sizes_after_a_mend(old, finished.keys(), array("I", self._hashes()))
        else:
            sizes = shares.equal_sizes(sum(1 for _ in self._records(items=False)), context().partitions)
        self._seek(*start)
        starts, described, hashes = [], [], self._hashes()
        for size in sizes:
            starts.append([self._file.tell(), self._line, size])
            described.append(shares.describe(islice(hashes, size)))
        for partition, digest in finished.items():
            if described[partition].digest != digest:
                raise has_changed(self.path, f"{COMMITTED} by partition {partition}")
        if before:
            check_not_cut_short(self.path, before["file"], self._fingerprint)
        self._check_unchanged()
        return {"file": self._fingerprint, "starts": starts, "shares": described}

    def _hashes(self) -> Iterator[int]:
        return (crc32(text.encode(), self._header) for text, _ in self._records(items=False))

    def _has_more(self) -> bool:
        assert self._file
        here = (self._file.tell(), self._line)
        found = any(True for _ in self._records(items=False))
        self._seek(*here)
        return found

    def _seek(self, offset: int, line: int) -> None:
        assert self._file
        self._file.seek(offset)
        self._line = line

    def _check_unchanged(self) -> None:
        """Raises if the open file has been written to, or if other partitions would now find another."""
        assert self._file
        before, facts = self._fingerprint, os.fstat(self._file.fileno())
        now = before
        if [facts.st_size, facts.st_mtime_ns] != before["stamp"][:2]:
            now = self._fingerprint = scan_input(self.path, self._file.fileno(), self._encoding, before)
        elif self._size is not None:
            with suppress(FileNotFoundError), self.path.open("rb") as file:
                if not os.path.sameopenfile(file.fileno(), self._file.fileno()):
                    now = self._replacement = scan_input(
                        self.path, file.fileno(), self._encoding, self._replacement
                    )
        if not is_same(now, before):
            raise DataError(
                f"{self.path} has changed while the step was reading it. Restart when it is whole."
            )


class LineReader(FileReader):
    """Each line, blank ones included, as a string without its line ending."""

    def _records(self, *, items: bool = True) -> Iterator[Record]:
        for line in self._lines():
            self._first_line = self._line = self._line + 1
            text = line.rstrip("\r\n")
            yield text, text


class JsonLinesReader(LineReader):
    """Each line's JSON value. Blank lines are passed over."""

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
            return Unreadable(self._bad(f"this is not one JSON value ({cause})"), text)


_DECODER = json.JSONDecoder(parse_float=parse_number)
