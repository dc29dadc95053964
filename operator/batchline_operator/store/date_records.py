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
        path = self._path(schedule)
        try:
            return records.read(path, DateRecord.model_validate) or DateRecord()
        except records.DamagedRecordError as error:
            cure = "Restore it from a backup, or remove it."
            raise records.DamagedRecordError(f"{path} is damaged. {cure}") from error

    def removal_command(self, schedule: str) -> str:
        """The command with which a user removes the record from a cluster's claim."""
        return f"kubectl -n {self._folder.name} exec batchline-joblogs -- rm {self._path(schedule)}"

    def merge(self, schedule: str, record: DateRecord) -> DateRecord:
        """Store the record's results over those stored before, and return them all.

        Raises DamagedRecordError, or OSError.
        """
        stored, path = self.read(schedule), self._path(schedule)
        merged = record.filled_from(stored)
        if merged != stored:
            try:
                durable.make_folder(self._folder)
                records.replace(path, records.encode(merged.to_json()))
            except OSError as error:  # The status quotes it, so it must not have the draft's random name.
                raise OSError(error.errno, error.strerror, str(path)) from error
        return merged

    def _path(self, schedule: str) -> Path:
        if not re.fullmatch(DNS_NAME, schedule):
            raise ValueError(f"{schedule!r} is not the name of a schedule")
        return self._folder / f"{schedule}.json"
