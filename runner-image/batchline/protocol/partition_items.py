"""The item of a partition whose step fans out over a list. It travels as JSON text."""

from __future__ import annotations

import json

from batchline.protocol import report

BYTES = 32_768  # It goes in variables and arguments, each of which Linux limits to 128 KiB.
LABEL_BYTES = 60  # A status names the items of up to 250 active partitions.


def as_text(item: str) -> str:
    """The item as `$(item)` gives it: a string as it is, and anything else as JSON."""
    return json.loads(item) if item.startswith('"') else item


def label(item: str) -> str:
    """A short line that names the item in a status."""
    return report.shorten(as_text(item), LABEL_BYTES) or '""'
