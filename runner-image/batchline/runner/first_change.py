"""Tells the server before a step first changes a copied file, so that a kill cannot hide the change."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from batchline.runner.channel import Sender
from batchline.sdk.growing_files import paths_changed_by


class FirstChange:
    """Detects the first change by Python's audit events. The supervisor finds others later, by scanning."""

    def __init__(self, folders: Sequence[str], supervisor: Sender) -> None:
        self._folders, self._supervisor = tuple(folders), supervisor

    def watch(self) -> None:
        sys.addaudithook(self._on_event)

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not (self._folders and (paths := paths_changed_by(event, arguments))):
            return
        if any(path.startswith(self._folders) for path in paths) and self._supervisor.is_open():
            with suppress(OSError):
                self._supervisor.ask(["changing", {}])
                self._folders = ()
