"""Tells storage that is deleted with the pod from the volumes that a user has mounted."""

from __future__ import annotations

import os
import re
from pathlib import Path

from batchline.protocol import variables
from batchline.protocol.runner_paths import POD_PATHS
from batchline.sdk.context import internals_of
from batchline.sdk.current import context
from batchline.system import linux

# The container's own file system, and what every pod is given. The provided HOME is in `scratch`.
OWN_MOUNTS = (Path("/"), Path("/dev"), Path("/dev/shm"), POD_PATHS.scratch)
# A podTemplate may mount a volume at /tmp, so the runner's emptyDir is known by its folder on the node.
OWN_TMP = "batchline-tmp"


def in_a_pod() -> bool:
    """Whether the step runs in a pod, and not under `batchline run` or in a test."""
    return os.getenv(variables.STOP_FILE) == str(POD_PATHS.stop_flag)


def vanishes_with_the_pod(path: Path) -> bool:
    """Whether a file at this path is deleted with the pod. Always False outside a pod."""
    if not in_a_pod():
        return False
    sources = {}
    for line in linux.mount_table().splitlines():
        source, place = map(_unescaped, line.split()[3:5])
        sources[place] = source
    path = path.resolve()
    mount = next((place for place in (path, *path.parents) if place in sources), None)
    if mount == POD_PATHS.volume:  # Only the step's folders in it are published.
        return not internals_of(context(), "a writer").store.is_copied(path)
    return mount is None or mount in OWN_MOUNTS or sources[mount].name == OWN_TMP


def _unescaped(field: bytes) -> Path:
    """A path from mountinfo, where the kernel writes a space as an octal escape."""
    return Path(os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), field)))
