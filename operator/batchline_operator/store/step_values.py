"""Reads the values that a Completed step, or its partitions, set as `job.result`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from batchline.flow.attempts import Record
from batchline.flow.results import Phase
from batchline.protocol.step_values import BYTES, StepValue, ValueSource
from batchline.volume import layout
from batchline_operator.store import records
from batchline_operator.store.records import DamagedRecordError
from batchline_operator.store.repository import ranks_on_record, record_name

PAGE_PARTITIONS = 200  # A page must come in time from a network file system too.


class NoValueError(Exception):
    """A step or partition completed without setting a value."""


def read(volume: Path, instance: str, source: ValueSource, start: int = 0) -> Iterator[StepValue]:
    """Yield the step's one value, or its partitions' in order from number `start`.

    Raises NoValueError, and DamagedRecordError for a record that is damaged or missing.
    """
    for partition in [None] if source.partitions is None else range(start, source.partitions):
        found = _read_record(volume / layout.step_folder(instance, source.step, partition), source)
        whose = f"Step {source.step}" if partition is None else f"Partition {partition} of step {source.step}"
        if found is None:
            raise DamagedRecordError(f"{whose} has completed, but its record is missing from the volume.")
        if found[1] is None:
            raise NoValueError(f"{whose} completed without setting job.result.")
        yield found[1]


def read_page(volume: Path, instance: str, source: ValueSource, start: int) -> list[str]:
    """As `read`, but only as many values as make an answer of moderate size."""
    page, size = [], 0
    for value in read(volume, instance, source, start):
        page.append(value.text)
        if (size := size + len(value.text)) >= BYTES or len(page) >= PAGE_PARTITIONS:
            break
    return page


def _read_record(folder: Path, source: ValueSource) -> tuple[Record, StepValue | None] | None:
    """The record whose result the status has, with its value. An earlier one never stands in for it."""
    if source.partitions is None:
        return _with_result(folder, (source.execution, source.attempt))
    # A status does not say which attempt of a partition completed, but no other follows that one.
    ranks = [rank for rank in ranks_on_record(folder) if source.since <= rank[0] <= source.execution]
    found = _with_result(folder, ranks[-1]) if ranks else None
    return found if found and found[0].result and found[0].result.phase is Phase.COMPLETED else None


def _with_result(folder: Path, rank: tuple[int, int]) -> tuple[Record, StepValue | None] | None:
    found = records.read(folder / record_name(rank), _parse)
    return found if found and found[0].result else None


def _parse(body: Mapping[str, Any]) -> tuple[Record, StepValue | None]:
    return Record.from_json(body), StepValue.from_json(body.get("value"))
