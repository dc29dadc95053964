"""A run's parameters and outputs in the form in which the audit trail and an approval show them."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping

from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.run_status import RunStatus
from batchline_operator.api.validation import InvalidError
from batchline_operator.control.restart.options import override_values

SHOWN_BYTES = 8000
MAX_SHOWN = 200
SHORTEST_VALUE = 40


def parameters_of(spec: FlowSpec | InvalidError, status: RunStatus) -> dict[str, str]:
    """An execution's parameters. Those that a chain leaves to one of its jobs are named JOB.NAME."""
    overrides = override_values(status)
    if not isinstance(spec, ChainSpec):
        return overrides if isinstance(spec, InvalidError) else spec.declared_parameters() | overrides
    shared = spec.parameters | overrides
    return shared | {
        f"{job}.{name}": value
        for job, template in spec.templates.items()
        for name, value in template.parameters.items()
        if name not in shared
    }


def to_show(values: Mapping[str, str]) -> dict[str, str]:
    """The first values, with the longest cut so that a status can hold them. A cut one ends with its hash."""
    shown = dict(list(values.items())[:MAX_SHOWN])
    room, limit = SHOWN_BYTES, SHOWN_BYTES
    for index, size in enumerate(sorted(len(value.encode()) for value in shown.values())):
        limit = max(SHORTEST_VALUE, room // (len(shown) - index))
        if size > limit:
            break
        room -= size
    return {name: _cut(value, limit) for name, value in shown.items()}


def _cut(value: str, limit: int) -> str:
    data = value.encode()
    if len(data) <= limit:
        return value
    mark = f"... sha256:{hashlib.sha256(data).hexdigest()[:12]}"
    return data[: limit - len(mark)].decode(errors="ignore") + mark
