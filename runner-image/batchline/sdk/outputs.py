"""The mapping behind `job.outputs`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, MutableMapping

from batchline.protocol import outputs


class Outputs(MutableMapping[str, str]):
    """A step's outputs. Each is checked as it is set, so that the traceback shows the line at fault."""

    def __init__(self, values: Mapping[str, str], allow: Callable[[], object], *, partitioned: bool) -> None:
        self._values, self._allow, self._partitioned = dict(values), allow, partitioned

    def __setitem__(self, name: str, value: str) -> None:
        self._allow()
        if not (isinstance(value, str) or _is_exact_number(value)):
            raise TypeError(f"output {name} must be a string, not {type(value).__name__}")
        values = {**self._values, name: "".join(value) if isinstance(value, str) else str(value)}
        outputs.check(values, partitioned=self._partitioned)
        self._values = values

    def __getitem__(self, name: str) -> str:
        return self._values[name]

    def __delitem__(self, name: str) -> None:
        del self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)


def _is_exact_number(value: object) -> bool:
    """Whether it is an int or a Decimal, as a loop's totals are. Importing Decimal would slow each step."""
    return f"{type(value).__module__}.{type(value).__name__}" in ("builtins.int", "decimal.Decimal")
