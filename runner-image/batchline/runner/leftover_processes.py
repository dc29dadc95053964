"""Tells which of the processes that a step left running are still working, and which are idle servers."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from batchline.runner.process_tree import Process

TCP_ESTABLISHED, TCP_LISTEN = "01", "0A"
UNIX_LISTEN = "00010000"


def workers(processes: Sequence[Process]) -> list[Process]:
    """The processes other than idle servers and their descendants. Parents must precede their children."""
    listening, connected = _sockets()
    helpers: set[int] = set()
    for process in processes:
        files = _open_files(process.pid)
        if process.is_detached_fork:
            # As a daemon, `ssh` keeps a connection, and `ssh-agent` hides its files.
            is_server = files is None or bool(files & listening)
        else:
            is_server = bool(files and files & listening and not files & connected)
        if is_server or process.parent in helpers:
            helpers.add(process.pid)
    return [process for process in processes if process.pid not in helpers]


def _open_files(pid: int) -> set[str] | None:
    """What a process has open. None if the process hides that, or has ended."""
    files = set()
    try:
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            with suppress(FileNotFoundError):
                files.add(os.readlink(f"/proc/{pid}/fd/{descriptor}"))
    except OSError:
        return None
    return files


def _sockets() -> tuple[set[str], set[str]]:
    """The listening sockets and the connected TCP sockets, as /proc names them among a process's files."""
    tcp = [*_table("tcp"), *_table("tcp6")]
    listening = [row[9] for row in tcp if row[3] == TCP_LISTEN]
    listening += [row[6] for row in _table("unix") if len(row) > 6 and row[3] == UNIX_LISTEN]
    connected = [row[9] for row in tcp if row[3] == TCP_ESTABLISHED]
    return {f"socket:[{inode}]" for inode in listening}, {f"socket:[{inode}]" for inode in connected}


def _table(name: str) -> list[list[str]]:
    with suppress(OSError):  # A kernel without IPv6 has no table for it.
        return [line.split() for line in Path("/proc/net", name).read_text(errors="replace").splitlines()[1:]]
    return []
