"""Makes and keeps the list that a step fans out over.

A list is fixed once the step's status names it, or a partition has begun. The second matters when a status is
lost, as in a restore: partitions' records go by number, and must not be taken for those of other items.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from batchline.flow.attempts import MALFORMED
from batchline.protocol import partition_items, step_values
from batchline.protocol.messages import restart_from_hint
from batchline.protocol.step_values import StepValue, ValueSource
from batchline.volume import durable, layout
from batchline_operator.api.item_lists import ItemList, ListRequest, UnusableListError
from batchline_operator.api.step import MAX_PARALLELISM, MAX_PARTITIONS
from batchline_operator.store import records
from batchline_operator.store import step_values as stored_values
from batchline_operator.store.records import DamagedRecordError
from batchline_operator.store.repository import ranks_on_record

KINDS = {dict: "a dict", str: "a string", bool: "a boolean", type(None): "None"}
HIDDEN = '"[secret]"'


def look_up(volume: Path, request: ListRequest) -> ItemList:
    """The step's list, which is first made and stored unless it is fixed.

    Raises UnusableListError, or OSError. Calls for one step must not overlap.
    """
    folder = volume / layout.step_folder(request.instance, request.step)
    path = folder / f"items.{request.since}.json"
    if request.digest or _has_begun(folder, request.since):
        return _read_fixed(path, request)
    if request.over and (made := _made_before(path, request.over)) is not None:
        return made
    made = _from_step(volume, request.instance, request.over) if request.over else _from_values(request)
    durable.make_folder(folder)
    records.replace(path, records.encode({**made.to_json(), "over": request.over}))
    return made


def _has_begun(step: Path, since: int) -> bool:
    """Whether a partition has begun. They start lowest first, so it is enough to look at the first."""
    ranks = (rank for number in range(MAX_PARALLELISM) for rank in ranks_on_record(step / str(number)))
    return any(execution >= since for execution, _ in ranks)


def _made_before(path: Path, source: ValueSource) -> ItemList | None:
    """The stored list, if it is from this source. Reading many records may outlast the operator's request."""
    with suppress(DamagedRecordError):
        return records.read(
            path, lambda body: ItemList.from_json(body) if body["over"] == [*source] else None
        )
    return None


def _read_fixed(path: Path, request: ListRequest) -> ItemList:
    try:
        found = records.read(path, ItemList.from_json)
    except DamagedRecordError as error:
        raise UnusableListError(f"{error} {restart_from_hint(request.step)}") from None
    if found is None or request.digest not in (None, found.digest):
        cause = "The list that the step began with is missing from the volume."
        raise UnusableListError(f"{cause} {restart_from_hint(request.step)}")
    return found


def _from_values(request: ListRequest) -> ItemList:
    return ItemList(tuple(map(step_values.encode, request.values or ())))


def _from_step(volume: Path, instance: str, source: ValueSource) -> ItemList:
    try:
        value = _whole_value(volume, instance, source)
        items = _checked_items(json.loads(value.text))
    except (stored_values.NoValueError, DamagedRecordError) as error:
        cause = str(error)
    except (ValueError, RecursionError) as error:
        cause = f"The result of step {source.step} {error}."
    else:
        return ItemList(items, None if value.masked is None else _masked_items(value.masked, len(items)))
    cure = f'To run that step again, restart with {{"from": "{source.step}"}}.'
    raise UnusableListError(f"partitions.over: {cause} {cure}")


def _whole_value(volume: Path, instance: str, source: ValueSource) -> StepValue:
    """The step's value. That of a partitioned step is the list of its partitions' values."""
    values, size = [], 0
    for value in stored_values.read(volume, instance, source):
        values.append(value)
        if (size := size + len(value.text.encode())) > step_values.BYTES:
            raise ValueError(f"takes more than {step_values.BYTES:,} bytes, over all its partitions")
    if source.partitions is None:
        return values[0]
    text = ",".join(each.text for each in values)
    masked = ",".join(each.text if each.masked is None else each.masked for each in values)
    return StepValue(f"[{text}]", None if masked == text else f"[{masked}]")


def _checked_items(value: object) -> tuple[str, ...]:
    """The items as JSON texts. Raises ValueError, with the rest of a sentence about the value."""
    if not isinstance(value, list):
        raise ValueError(f"is {KINDS.get(type(value), 'a number')}, not a list")
    if len(value) > MAX_PARTITIONS:
        raise ValueError(f"has {len(value):,} items, and the limit is {MAX_PARTITIONS:,}; group them")
    items = tuple(map(step_values.encode, value))
    for index, item in enumerate(items):
        if (size := len(item.encode())) > partition_items.BYTES:
            limit = partition_items.BYTES
            raise ValueError(f"has an item of {size:,} bytes at index {index}, and the limit is {limit:,}")
        if "\0" in partition_items.as_text(item):
            raise ValueError(f"has a NUL in the item at index {index}, which no argument can hold")
    return items


def _masked_items(masked: str, count: int) -> tuple[str, ...]:
    with suppress(*MALFORMED):  # Hiding a secret that is a number, or spans items, spoils the JSON.
        listed: Sequence[object] = json.loads(masked)
        if isinstance(listed, list) and len(listed) == count:
            return tuple(map(step_values.encode, listed))
    return (HIDDEN,) * count
