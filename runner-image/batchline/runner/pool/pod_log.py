"""Writes a pool's runner's own remarks to the pod's log. A joblog is the same as outside a pool."""

from __future__ import annotations

import sys
from contextlib import suppress


def say(text: str) -> None:
    with suppress(OSError):
        print(text, file=sys.stderr, flush=True)
