"""The descriptors that preloaded modules hold. Forks would share them, with their offsets and connections."""

from __future__ import annotations

import os
import posix
import stat

from batchline.system import linux

HARMLESS = ("/dev/null", "/dev/random", "/dev/urandom")


class ReadFiles:
    """Gives each step its own offset in the files that are only read. Any other descriptor is a hazard."""

    def __init__(self) -> None:
        self._before = _descriptors()
        self._held: list[int] = []

    def hazard(self) -> str | None:
        self._held = []
        for descriptor, file in _descriptors() - self._before:
            if _is_only_read(descriptor):
                self._held.append(descriptor)
            elif file not in HARMLESS:
                return f"keeps {file if file.startswith('/') else 'a socket or pipe'} open"
        return None

    def reopen(self) -> None:
        """Call this in a step's process."""
        for descriptor in self._held:
            try:
                offset = os.lseek(descriptor, 0, os.SEEK_CUR)
            except OSError:  # It has been closed since.
                continue
            own = os.open(linux.descriptor_path(descriptor), os.O_RDONLY)
            os.lseek(own, offset, os.SEEK_SET)
            os.dup2(own, descriptor, os.get_inheritable(descriptor))
            posix.close(own)


def _is_only_read(descriptor: int) -> bool:
    """Whether it is a regular file that is open to read, can be opened again, and holds no lock."""
    import fcntl  # Only now, so that it counts as a preloaded module.

    if not stat.S_ISREG(os.fstat(descriptor).st_mode) or not os.access(
        linux.descriptor_path(descriptor), os.R_OK
    ):
        return False
    is_read_only = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
    return is_read_only and not linux.holds_lock(descriptor)


def _descriptors() -> set[tuple[int, str]]:
    """Those with no readable path have an empty one, so that they are checked too."""
    paths = linux.open_files(os.getpid()) or {}
    return {(descriptor, paths.get(descriptor, "")) for descriptor in linux.own_descriptors()}
