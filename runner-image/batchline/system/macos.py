"""Finds and ends processes where there is no /proc or prctl, with programs that macOS has."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress

from batchline.system import Process

# The user's PATH may lack them, and their locale would change the form of a date.
ENVIRONMENT = {"PATH": "/bin:/usr/bin:/usr/sbin:/sbin", "LC_ALL": "C", "TZ": "UTC"}
COLUMNS = ("pid", "ppid", "state", "time", "lstart", "ucomm")
DATE_WORDS = 5


def processes() -> list[Process]:
    """The processes that have not ended. Raises OSError if `ps` cannot be run."""
    found = []
    for process in parse_ps(_output("ps", "-A", "-ww", *(f"-o{column}=" for column in COLUMNS))):
        with suppress(OSError):  # Apple's `ps` shows no session.
            found.append(process._replace(session=os.getsid(process.pid)))
    return found


def parse_ps(text: str) -> Iterator[Process]:
    for line in text.splitlines():
        with suppress(ValueError):  # The rest of a name with a line break.
            pid, parent, state, time, *rest = line.split()
            started, name = " ".join(rest[:DATE_WORDS]), " ".join(rest[DATE_WORDS:])
            if not state.startswith("Z"):
                yield Process(int(pid), name, _seconds(time), int(parent), 0, started)


def idle_servers(pids: Iterable[int]) -> set[int]:
    """Those of the processes that listen on a TCP port, and have no connection."""
    listening, connected, pid = set(), set(), 0
    with suppress(OSError):
        for line in _output("lsof", "-nPw", "-FpT", "-iTCP", "-a", "-p", ",".join(map(str, pids))).split():
            if line.startswith("p"):
                pid = int(line[1:])
            elif line == "TST=LISTEN":
                listening.add(pid)
            elif line == "TST=ESTABLISHED":
                connected.add(pid)
    return listening - connected


def start_group_killer(group: int) -> subprocess.Popen[bytes]:
    """Start a process that kills a process group once its stdin closes, as it does if this process dies."""
    return subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _; kill -s KILL -- "-$0"', str(group)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=ENVIRONMENT,
        start_new_session=True,
    )


def _output(*command: str) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=ENVIRONMENT)
    return done.stdout.decode(errors="replace")


def _seconds(time: str) -> float:
    """The seconds in a time such as `61:05.25` or `1-02:03:04`."""
    parts = reversed(time.replace("-", ":").split(":"))
    return sum(float(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400), strict=False))
