"""A folder's label: a file that names its namespace, claim, job and chain, which its path does not."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

NAME = ".about.json"
BYTES = 4096


def attach(folder: Path, label: dict[str, Any]) -> None:
    """Label the folder, unless it has a label.

    A folder with no label is never removed, so a failure here loses nothing, and needs no fsync.
    """
    path = folder / NAME
    with suppress(OSError):
        if not path.exists() or not path.stat().st_size:
            draft = path.with_suffix(f".{os.urandom(4).hex()}")
            draft.write_text(json.dumps(label))
            draft.replace(path)


def parse(data: bytes) -> dict[str, str]:
    """The label's fields, or none if it is malformed. An application may have changed the file."""
    try:
        return {key: value for key, value in json.loads(data).items() if isinstance(value, str)}
    except (ValueError, AttributeError, RecursionError):
        return {}
