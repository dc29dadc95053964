"""Reads the container's mounts."""

from __future__ import annotations

import os


def read() -> dict[str, bool]:
    """Each mount point, and whether it is known to be an emptyDir, which no other pod can see."""
    with open("/proc/self/mountinfo", "rb", 0) as file:
        return parse(file.read())


def parse(table: bytes) -> dict[str, bool]:
    mounts = {}
    for line in table.splitlines():
        _, _, _, root, point, *rest = line.split()
        if b"\\" in point:  # The kernel writes spaces and the like in octal.
            point = point.decode("unicode_escape").encode("latin-1")
        is_in_memory = root == b"/" and rest[rest.index(b"-") + 1] == b"tmpfs"
        mounts[os.fsdecode(point)] = is_in_memory or b"/kubernetes.io~empty-dir/" in root
    return mounts
