"""Keeps the values of the pod's Secrets out of results, and so out of the status, Events and our messages."""

from __future__ import annotations

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from batchline.flow.results import Reason, Result, failed
from batchline.protocol import variables
from batchline.runner.credential_detection import credentials_in, passwords_in

# Shorter values, such as 1 or on, are in every message by chance.
SHORTEST_HIDDEN = 4
FILE_BYTES = 1 << 20
MASK = "[secret]"


class Secrets:
    """The values of the pod's Secrets.

    Every value is hidden in messages. An output cannot be masked, only refused, so there only credentials
    count.
    """

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._names: defaultdict[str, set[str]] = defaultdict(set)
        """For each line of each value, the keys, variables and files that hold it."""
        values = {environment[name] for name in environment if name.startswith(variables.SECRET_PREFIX)}
        for name, value in environment.items() if values else ():
            if value in values:
                self._add(re.sub(rf"^{variables.SECRET_PREFIX}(KEY_)?\d+_?", "", name), value)
        self._paths = list(filter(None, environment.get(variables.SECRET_PATHS, "").split(os.pathsep)))
        self._read_mounted()

    def hide(self, text: str) -> str:
        self._read_mounted()
        values = [value for line in self._names for value in (line, *passwords_in(line))]
        for form in _forms(value for value in values if len(value) >= SHORTEST_HIDDEN):
            text = text.replace(form, MASK)
        return text

    def cleaned(self, result: Result) -> Result:
        """The result with secrets hidden, or a failure if its outputs or exit status hold a credential."""
        self._read_mounted()
        texts = [("An output", f"{name}={value}") for name, value in result.outputs.items()]
        if result.exit_status not in ("COMPLETED", str(result.end_code)):
            texts.append(("Its exit status", result.exit_status))
        for what, text in texts if result.returned else ():
            if names := self._credential_in(text):
                message = (
                    f"{what} holds the value of a Secret ({names}), which must not enter the status. "
                    "Leave it out or, if it is no credential, move it to a ConfigMap."
                )
                return failed(Reason.EXCEPTION, self.hide(message))
        return replace(result, message=self.hide(result.message))

    def _credential_in(self, text: str) -> str | None:
        """The names of a credential that the text holds."""
        for line, names in self._names.items():
            if any(form in text for form in _forms(credentials_in(line, names))):
                return ", ".join(sorted(filter(None, names))) or "unnamed"
        return None

    def _add(self, name: str, value: str) -> None:
        for line in value.splitlines():
            self._names[line.strip()].add(name)

    def _read_mounted(self) -> None:
        """Add the current values of mounted Secrets, which can be rotated while the step runs."""
        for path in map(Path, self._paths):
            for file in [path, *path.rglob("*")]:
                with suppress(OSError), file.open(encoding="utf-8", errors="surrogateescape") as text:
                    self._add(file.name, text.read(FILE_BYTES))


def _forms(values: Iterable[str]) -> list[str]:
    """Each value as it is, and as `repr`, JSON and a URL write it, longest first."""
    forms = set()
    for value in values:
        data = value.encode(errors="surrogateescape")
        quoted = (repr(value), repr(data)[1:], json.dumps(value), json.dumps(value, ensure_ascii=False))
        forms |= {value, quote(data, safe=""), *(each[1:-1] for each in quoted)}
    return sorted(forms, key=len, reverse=True)
