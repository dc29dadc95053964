"""Keeps the values of the pod's Secrets out of results, and so out of the status, Events and our messages."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from batchline.flow.results import Reason, Result, failed
from batchline.protocol import variables

# Shorter values, such as 1 or on, are in every message by chance.
SHORTEST_HIDDEN = 4
# An output cannot be altered, only refused, so chance must be rarer still.
SHORTEST_REFUSED = 8
FILE_BYTES = 1 << 20
MASK = "[secret]"


class Secrets:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._values = {
            value for name, value in environment.items() if name.startswith(variables.SECRET_PREFIX)
        }
        self._paths = list(filter(None, environment.get(variables.SECRET_PATHS, "").split(os.pathsep)))
        self._values.update(self._mounted())

    def hide(self, text: str) -> str:
        for form in self._forms(SHORTEST_HIDDEN):
            text = text.replace(form, MASK)
        return text

    def cleaned(self, result: Result) -> Result:
        forms = self._forms(SHORTEST_REFUSED)
        texts = [result.exit_status, *(f"{name}={value}" for name, value in result.outputs.items())]
        for text in texts if result.returned else ():
            if text not in ("COMPLETED", str(result.end_code)) and any(form in text for form in forms):
                what = "Its exit status" if text is result.exit_status else "An output"
                return failed(
                    Reason.EXCEPTION, f"{what} holds the value of a Secret, which must not enter the status."
                )
        return replace(result, message=self.hide(result.message))

    def _forms(self, shortest: int) -> list[str]:
        """Each line of each value as it is, as `repr` shows it, and as a URL has it, longest first."""
        self._values.update(self._mounted())  # A mounted Secret can be rotated while the step runs.
        lines = {line.strip() for value in self._values for line in value.splitlines()}
        raw = [(line, line.encode(errors="surrogateescape")) for line in lines if len(line) >= shortest]
        forms = {
            form
            for line, data in raw
            for form in (line, repr(line)[1:-1], repr(data)[2:-1], quote(data, safe=""))
        }
        return sorted(forms, key=len, reverse=True)

    def _mounted(self) -> Iterator[str]:
        for path in map(Path, self._paths):
            for file in [path, *path.rglob("*")]:
                with suppress(OSError), file.open(encoding="utf-8", errors="surrogateescape") as text:
                    yield text.read(FILE_BYTES)
