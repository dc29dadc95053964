"""Every call that only Linux has: /proc, cgroups, prctl, inotify and syncfs."""

from __future__ import annotations

import os
import re
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from batchline.system import Process

IS_LINUX = sys.platform == "linux" and os.path.exists("/proc/self")
"""Whether this module's functions work. Those that may be called regardless say so."""

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
PF_EXITING, PF_FORKNOEXEC = 0x4, 0x40
TCP_ESTABLISHED, TCP_LISTEN, UNIX_LISTEN = "01", "0A", "00010000"
MOUNTS = Path("/proc/self/mountinfo")
MEMORY_COUNTERS = (Path("/sys/fs/cgroup/memory.events"), Path("/sys/fs/cgroup/memory/memory.oom_control"))
MEMORY_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
NO_LIMIT_BYTES = 2**62  # For no limit, cgroup v1 has a number above this, and v2 has `max`.


def set_adopting(adopts: bool) -> None:
    """Set whether descendants whose parent has gone become this process's children. Safe anywhere."""
    if libc := _libc():
        libc.prctl(PR_SET_CHILD_SUBREAPER, adopts, 0, 0, 0)


def die_with_parent() -> None:
    """Have the kernel kill this process when its parent ends. Safe anywhere."""
    if libc := _libc():
        libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def processes() -> list[Process]:
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        name, fields = _stat(folder)
        if fields:
            cpu_seconds = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
            parent, session, is_fork = int(fields[1]), int(fields[3]), bool(int(fields[6]) & PF_FORKNOEXEC)
            found.append(Process(int(folder.name), name, cpu_seconds, parent, session, fields[19], is_fork))
    return found


def lists_children() -> bool:
    """Whether `children` works, which depends on how the kernel was built. Safe anywhere."""
    return IS_LINUX and os.path.exists(f"/proc/self/task/{os.getpid()}/children")


def children(pid: int) -> list[int]:
    found: list[int] = []
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError), open(f"/proc/{pid}/task/{thread}/children", "rb", 0) as file:
                found += map(int, file.read().split())
    return found


def other_threads() -> list[str]:
    """The names of this process's threads, but for the main one."""
    threads = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
    stats = (_stat(Path("/proc/self/task", thread)) for thread in threads)
    # A thread that has been joined can still be listed for a moment.
    return [name for name, fields in stats if fields and not int(fields[6]) & PF_EXITING]


def has_handler(pid: int, number: int) -> bool:
    """Whether a process has a handler for the signal."""
    caught = re.search(rb"\nSigCgt:\s*(\w+)", _read(f"/proc/{pid}/status"))
    return bool(caught and int(caught[1], 16) >> (number - 1) & 1)


def memory_sizes(pid: int) -> dict[bytes, int]:
    """A process's VmRSS and VmHWM in bytes, and its PPid. Empty if they cannot be read. Safe anywhere."""
    return _sizes(f"/proc/{pid}/status")


def proportional_size(pid: int) -> int | None:
    """A process's resident bytes, with each shared page divided among its users. None if it hides that."""
    return _sizes(f"/proc/{pid}/smaps_rollup").get(b"Pss")


class MappedFile(NamedTuple):
    addresses: bytes
    access: bytes
    """Such as `rw-s`, where `s` stands for shared."""
    inode: int
    path: str


def mappings(pid: int, having: str = "") -> list[MappedFile]:
    """What a process has mapped into its memory. Only a line with the text `having` is looked at."""
    maps, text = _read(f"/proc/{pid}/maps"), os.fsencode(having)
    rows = [line.split(maxsplit=5) for line in maps.splitlines() if text in line] if text in maps else []
    return [MappedFile(row[0], row[1], int(row[4]), os.fsdecode(b"".join(row[5:]))) for row in rows]


def open_files(pid: int) -> dict[int, str] | None:
    """What a process has open, by descriptor. None if the process hides that, or has ended."""
    try:
        descriptors = os.listdir(f"/proc/{pid}/fd")
    except OSError:
        return None
    files = {}
    for descriptor in descriptors:
        try:
            files[int(descriptor)] = os.readlink(f"/proc/{pid}/fd/{descriptor}")
        except PermissionError:
            return None
        except OSError:  # It has been closed, as the listing's own has, or its path is too long to show.
            continue
    return files


def own_descriptors() -> list[int]:
    listed = os.listdir("/proc/self/fd")
    return [int(each) for each in listed if os.path.lexists(f"/proc/self/fd/{each}")]  # Not the listing's.


def descriptor_count() -> int:
    return len(os.listdir("/proc/self/fd"))


def descriptor_path(descriptor: int) -> str:
    """A path that opens the descriptor's file anew, even if it has been removed."""
    return f"/proc/self/fd/{descriptor}"


def holds_lock(descriptor: int) -> bool:
    with open(f"/proc/self/fdinfo/{descriptor}", "rb") as facts:
        return b"lock:" in facts.read()


def files_open_for_writing() -> list[str]:
    """The paths of the regular files that this process has open for writing, other than its output."""
    paths = []
    for number in os.listdir("/proc/self/fd"):  # A loop asks at each commit, and pathlib is slow.
        link = f"/proc/self/fd/{number}"
        with suppress(OSError):  # The link has the permissions that its file was opened with.
            if int(number) > 2 and os.lstat(link).st_mode & 0o200:
                paths.append(os.readlink(link))
    return list(filter(os.path.isfile, paths))


def sockets() -> tuple[set[str], set[str]]:
    """The listening sockets and the connected TCP sockets, as `open_files` names them."""
    tcp = [*_network_table("tcp"), *_network_table("tcp6")]
    listening = [row[9] for row in tcp if row[3] == TCP_LISTEN]
    listening += [row[6] for row in _network_table("unix") if len(row) > 6 and row[3] == UNIX_LISTEN]
    connected = [row[9] for row in tcp if row[3] == TCP_ESTABLISHED]
    return {f"socket:[{inode}]" for inode in listening}, {f"socket:[{inode}]" for inode in connected}


def mount_table() -> bytes:
    return MOUNTS.read_bytes()


def container_memory_kills() -> int:
    """How many of the container's processes the kernel has killed for memory."""
    for counter in MEMORY_COUNTERS:
        if counter.exists() and (match := re.search(rb"^oom_kill (\d+)", counter.read_bytes(), re.MULTILINE)):
            return int(match[1])
    return 0


def container_memory_limit() -> int | None:
    """The memory limit in force now, whoever set it: the job, its pool or a LimitRange."""
    for path in MEMORY_LIMITS:
        with suppress(OSError, ValueError):
            limit = int(path.read_bytes())
            return limit if limit < NO_LIMIT_BYTES else None
    return None


def open_inotify() -> int | None:
    """A new inotify instance. None if there is no inotify, or the node has none left. Safe anywhere."""
    start = getattr(_libc(), "inotify_init1", None)
    descriptor: int = start(os.O_NONBLOCK | os.O_CLOEXEC) if start else -1
    return descriptor if descriptor >= 0 else None


def add_inotify_watch(descriptor: int, folder: str, mask: int) -> int:
    """Watch a folder, and return the watch's number, which is negative if that failed."""
    return int(_libc().inotify_add_watch(descriptor, os.fsencode(folder), mask))


def file_system_syncer() -> Callable[[int], None] | None:
    """A function that syncs all of a descriptor's file system. None if there is none. Safe anywhere."""
    syncfs = getattr(_libc(), "syncfs", None)
    if syncfs is None:
        return None
    import ctypes

    def sync(descriptor: int) -> None:
        if syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    return sync


@cache
def _libc() -> Any:
    if IS_LINUX:
        with suppress(ImportError):  # Slim builds of Python lack ctypes.
            import ctypes

            return ctypes.CDLL(None, use_errno=True)
    return None


def _read(path: str | Path) -> bytes:
    """A file of /proc. Empty if its process has ended, or hides it."""
    with suppress(OSError), open(path, "rb", 0) as file:
        return file.readall()
    return b""


def _stat(folder: Path) -> tuple[str, list[str]]:
    """A process's or thread's name, and the fields after it. There are none if it has just ended."""
    name, _, rest = _read(folder / "stat").decode(errors="replace").partition("(")[2].rpartition(")")
    return name, rest.split()


def _sizes(path: str) -> dict[bytes, int]:
    found = re.findall(rb"\n(VmRSS|VmHWM|Pss|PPid):\s*(\d+)( kB)?", _read(path))
    return {name: int(number) * (1024 if unit else 1) for name, number, unit in found}


def _network_table(name: str) -> list[list[str]]:
    """The rows of a table of sockets. A kernel without IPv6 has no table for that."""
    return [line.split() for line in _read(f"/proc/net/{name}").decode(errors="replace").splitlines()[1:]]
