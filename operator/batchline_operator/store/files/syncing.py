"""Makes many writes durable together."""

from __future__ import annotations

import os
from pathlib import Path

from batchline.system import linux

SYNCED_SINGLY = 16
_syncfs = linux.file_system_syncer()


class Syncer:
    """Syncs the first few files one by one. For more, it is quicker to sync their whole file system once."""

    def __init__(self, volume: Path) -> None:
        self._volume, self._count = volume, 0

    def add(self, descriptor: int) -> None:
        self._count += 1
        if self._count <= SYNCED_SINGLY or not _syncfs:
            os.fsync(descriptor)

    def finish(self) -> None:
        if self._count > SYNCED_SINGLY and _syncfs:
            descriptor = os.open(self._volume, os.O_RDONLY)
            try:
                _syncfs(descriptor)
            finally:
                os.close(descriptor)
