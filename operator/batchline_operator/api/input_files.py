"""The files that a run is submitted with, and which must be in its work_dir before it begins."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from batchline_operator.api.base import Model, UniqueNames

MAX_FILES = 100
# No slash or control character, and neither `.` nor `..`.
FILE_NAME = r"^(\.{0,2}[^./\x00-\x1f\x7f]|\.{3})[^/\x00-\x1f\x7f]*$"
PIECE_BYTES = 4 << 20
"""The most of a file that one request to the store server carries."""


class InputFile(Model):
    name: str = Field(max_length=255, pattern=FILE_NAME)
    """The file's name in work_dir."""
    size: int = Field(ge=0, le=2**53)
    """Its size in bytes."""
    sha256: str = Field(max_length=64, pattern="^[0-9a-f]{64}$")
    """Its SHA-256 digest. The store server takes no other content."""


InputFiles = Annotated[list[InputFile], Field(max_length=MAX_FILES), UniqueNames()]


def fingerprint(files: Sequence[InputFile]) -> str | None:
    """A hash of the files' names and contents, whatever their order. None if there are no files."""
    listed = sorted([each.name, each.size, each.sha256] for each in files)
    return hashlib.sha256(json.dumps(listed).encode()).hexdigest()[:32] if files else None
