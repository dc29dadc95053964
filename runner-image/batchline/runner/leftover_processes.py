"""Tells which of the processes that a step left running are still working, and which are idle servers."""

from __future__ import annotations

from collections.abc import Sequence

from batchline.system import Process, linux, macos
from batchline.system.linux import IS_LINUX


def workers(processes: Sequence[Process], session: int) -> list[Process]:
    """The processes other than idle servers and their descendants. Parents must precede their children."""
    if not processes:
        return []
    helpers = _idle_servers(processes, session) if IS_LINUX else macos.idle_servers(p.pid for p in processes)
    for process in processes:
        if process.parent in helpers:
            helpers.add(process.pid)
    return [process for process in processes if process.pid not in helpers]


def _idle_servers(processes: Sequence[Process], session: int) -> set[int]:
    listening, connected = linux.sockets()
    servers = set()
    for process in processes:
        files = linux.open_files(process.pid)
        names = set((files or {}).values())
        if process.is_fork and process.session != session:
            # It is a daemon. As one, `ssh` keeps a connection, and `ssh-agent` hides its files.
            is_server = files is None or bool(names & listening)
        else:
            is_server = bool(names & listening and not names & connected)
        if is_server:
            servers.add(process.pid)
    return servers
