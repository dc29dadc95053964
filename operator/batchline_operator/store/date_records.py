"""Keeps each schedule's record of dates on the volume, where no pruning, purge or retention removes it."""

from __future__ import annotations

import re
from pathlib import Path

from batchline.volume import durable
from batchline_operator.api.base import DNS_NAME
from batchline_operator.api.date_record import DateRecord
from batchline_operator.store import records


class DateRecords:
    """One namespace's records, by the schedule's name, so that they outlast a schedule too."""

    def __init__(self, volume: Path, namespace: str) -> None:
        self._folder = volume / "dates" / namespace

    def read(self, schedule: str) -> DateRecord:
        """The stored record, which is empty if there is none. Raises DamagedRecordError."""
        return records.read(self._path(schedule), DateRecord.model_validate) or DateRecord()

    def merge(self, schedule: str, record: DateRecord) -> DateRecord:
        """Store the record's results over those stored before, and return them all. Raises as `read` does."""
        stored = self.read(schedule)
        merged = record.filled_from(stored)
        if merged != stored:
            durable.make_folder(self._folder)
            records.replace(self._path(schedule), records.encode(merged.to_json()))
        return merged

    def _path(self, schedule: str) -> Path:
        if not re.fullmatch(DNS_NAME, schedule):
            raise ValueError(f"{schedule!r} is not the name of a schedule")
        return self._folder / f"{schedule}.json"
