"""Keeps a namespace's audit trail on the volume: JSON Lines, a file for each day, which nothing removes."""

from __future__ import annotations

import errno
import fcntl
import json
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC
from pathlib import Path
from typing import BinaryIO

from batchline.flow.attempts import MALFORMED
from batchline.volume import durable
from batchline_operator.api import audit
from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.api.trail import PurgeRequest, TrailBatch, TrailRecord
from batchline_operator.store import request_lines

SUFFIX = ".jsonl"
FIRST_FIELDS = ("id", "action", "instance", "execution")
"""Each line begins with these, in this order, so that a search need not parse every line."""
REMEMBERED_DAYS = 4
RESERVE, RESERVE_BYTES, RESERVE_SHARE = ".reserve", 512 * 1024, 0.02
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


def folder_of(volume: Path, namespace: str) -> Path:
    return volume / "audit" / namespace


@dataclass
class _Day:
    """What has been read of one day's file."""

    inode: int
    size: int = 0
    records: set[int] = field(default_factory=set)
    """A hash of each record's instance and ID."""


class AuditTrail:
    """Calls must not overlap. Other processes may write to the same volume."""

    def __init__(self, volume: Path, namespace: str) -> None:
        self._volume, self._namespace, self._folder = volume, namespace, folder_of(volume, namespace)
        self._days: dict[str, _Day] = {}

    def store(self, batch: TrailBatch) -> dict[str, str]:
        """Store the records and messages that are new. Returns the instances that lack records, and why.

        The records are the trail itself, so a joblog that cannot be written is no failure.
        """
        failures: dict[str, str] = {}
        for day, records in _by_day(batch.records).items():
            try:
                self._append(day, records)
            except OSError as error:
                failures |= {record.instance: str(error) for record in records}
        for joblog, lines in batch.lines.items():
            with suppress(OSError):
                request_lines.add(self._volume, self._namespace, joblog, lines)
        return failures

    def record_purge(self, purge: PurgeRequest) -> None:
        """Store a record for each of the joblogs that exists. Raises OSError.

        A purge is the cure for a full volume, so it may use the room that `keep_reserve` has set aside.
        """
        found = (record for joblog in purge.joblogs for record in self._purge_records(purge, joblog))
        for day, records in _by_day(found).items():
            try:
                self._append(day, records)
            except OSError as error:
                if error.errno not in NO_ROOM:
                    raise
                (self._folder / RESERVE).unlink(missing_ok=True)
                self._append(day, records)

    def keep_reserve(self) -> None:
        """Set room aside for the records of a purge, if there is room."""
        path = self._folder / RESERVE
        with suppress(OSError):
            durable.make_folder(self._folder)
            size = min(RESERVE_BYTES, int(shutil.disk_usage(self._folder).total * RESERVE_SHARE))
            with path.open("ab") as file:  # Random, so that no file system compresses it.
                file.write(os.urandom(max(0, size - file.tell())))

    def _purge_records(self, purge: PurgeRequest, joblog: str) -> Iterable[TrailRecord]:
        if not (found := request_lines.own_joblog(self._volume, self._namespace, joblog)):
            return
        chain, number = found.label.get("chain"), found.label.get("chainExecution", "")
        record = TrailRecord(
            id=f"{purge.id}.{found.execution}",
            time=purge.time,
            action=audit.PURGE,
            instance=found.instance,
            execution=found.execution,
            joblog=joblog,
            by=purge.by,
            kind=JOB.name,
            name=found.instance.rpartition("-")[0],
            chain=chain,
        )
        yield record
        if chain and number.isdecimal() and "work" in found.label:
            yield record.with_changes(
                id=f"{record.id}.{found.instance}",
                instance=found.label["work"],
                execution=int(number),
                kind=CHAIN.name,
                name=chain,
                chain=None,
            )

    def _append(self, day: str, records: Sequence[TrailRecord]) -> None:
        durable.make_folder(self._folder)
        path = self._folder / f"{day}{SUFFIX}"
        with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o664), "r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # It is remembered again only once it is synced, so after a failure the file is read anew.
            known, stats = self._days.pop(day, None), os.fstat(file.fileno())
            if known is None or known.inode != stats.st_ino or known.size > stats.st_size:
                known = _Day(stats.st_ino)
            synced = known.size
            _read_on(file, known)
            new = {hash((each.instance, each.id)): each for each in records}
            data = b"".join(_line(each) for key, each in new.items() if key not in known.records)
            if data:
                file.truncate(file.seek(known.size))  # Cuts a torn line, which nobody was told is stored.
                file.write(data)
                file.flush()
            known.size += len(data)
            known.records.update(new)
            if known.size != synced:  # Also for the lines of a writer that was killed before it synced.
                os.fsync(file.fileno())
            if not synced:
                durable.sync_folder(self._folder)
        self._days = dict([*self._days.items(), (day, known)][-REMEMBERED_DAYS:])


def _by_day(records: Iterable[TrailRecord]) -> dict[str, list[TrailRecord]]:
    days = defaultdict[str, list[TrailRecord]](list)
    for record in records:
        days[record.time.astimezone(UTC).date().isoformat()].append(record)
    return days


def _read_on(file: BinaryIO, known: _Day) -> None:
    file.seek(known.size)
    for line in file:
        if line.endswith(b"\n"):
            known.size += len(line)
            with suppress(*MALFORMED):  # A damaged line stays, and its record is stored again if it comes.
                record = json.loads(line)
                known.records.add(hash((record["instance"], record["id"])))


def _line(record: TrailRecord) -> bytes:
    fields = record.to_json()
    return json.dumps({key: fields.get(key) for key in FIRST_FIELDS} | fields).encode() + b"\n"
