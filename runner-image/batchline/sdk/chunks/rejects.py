"""The list of skipped items.

The true list is in the store, and is cut back on a resume like any output. Each execution's print_dir gets a
copy of what has been committed.
"""

from __future__ import annotations

import json
import shutil
from pathlib import Path
from typing import Any

from batchline.sdk.chunks.appending import AppendedFile


class Rejects:
    def __init__(self, stored: Path, printed: Path, state: Any) -> None:
        self._file, self._printed, self._state = AppendedFile(stored), printed, state
        self._pending: list[str] = []
        if state:
            self._file.open(state)
            shutil.copyfile(stored, printed)

    def add(self, stage: str, number: int, where: object, error: Exception, item: object) -> None:
        entry = {
            "number": number,
            "position": where,
            "stage": stage,
            "error": f"{type(error).__name__}: {error}",
        }
        try:
            line = json.dumps({**entry, "item": item}, ensure_ascii=False, allow_nan=False, default=str)
        except (TypeError, ValueError):
            line = json.dumps({**entry, "item": repr(item)}, ensure_ascii=False, default=str)
        self._pending.append(line + "\n")

    def prepare(self) -> Any:
        """Make the chunk's rejects durable, and return the state to commit with it."""
        if self._pending:
            if not self._state:
                self._file.open(None)
            self._file.append(self._data())
            self._state = self._file.commit()
        return self._state

    def publish(self) -> None:
        if self._pending:
            with self._printed.open("ab") as file:
                file.write(self._data())
            self._pending.clear()

    def close(self) -> None:
        self._file.close()

    def _data(self) -> bytes:
        return "".join(self._pending).encode(errors="backslashreplace")
