"""Reads the container's mounts."""

from __future__ import annotations

import os
import stat
from contextlib import suppress

from batchline.system import linux


def read() -> dict[str, bool]:
    """Each mount point, and whether it is known to be an emptyDir, which no other pod can see."""
    return parse(linux.mount_table())


def parse(table: bytes) -> dict[str, bool]:
    mounts = {}
    for line in table.splitlines():
        _, _, _, root, point, *rest = line.split()
        if b"\\" in point:  # The kernel writes spaces and the like in octal.
            point = point.decode("unicode_escape").encode("latin-1")
        is_in_memory = root == b"/" and rest[rest.index(b"-") + 1] == b"tmpfs" and _has_fs_group(point)
        mounts[os.fsdecode(point)] = is_in_memory or b"/kubernetes.io~empty-dir/" in root
    return mounts


def _has_fs_group(point: bytes) -> bool:
    """Whether the kubelet gave a volume to the pod's fsGroup, which tells it from a tmpfs of the node's."""
    with suppress(OSError):
        return bool(os.stat(point).st_mode & stat.S_ISGID)
    return False
