"""Gives the next step of a stretch what a new pod would have given it."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from batchline.protocol.site import POD_SITE, Site
from batchline.runner import family, memory

TMP = Path("/tmp")
# Where else a step may leave things. Others may be using these, so they are never emptied.
SHARED = (Path("/dev/shm"), Path("/var/tmp"))


def restore(site: Site) -> bool:
    """Tell whether that could be done. If not, the next step gets a pod of its own. May raise OSError."""
    if family.has_children():
        return False
    if site == POD_SITE:
        mounts = [line.split()[4] for line in Path("/proc/self/mountinfo").read_bytes().splitlines()]
        # After a kill for memory, Kubernetes marks the container, whichever step it then ends with.
        if memory.container_kills() or any(mount.startswith(b"/tmp/") for mount in mounts):
            return False
        if TMP in Path.cwd().parents or any(folder.is_dir() and os.listdir(folder) for folder in SHARED):
            return False
        _empty(TMP)
    _empty(site.scratch)
    return True


def _empty(folder: Path) -> None:
    for path in folder.glob("*"):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
