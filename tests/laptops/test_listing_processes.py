"""What stands in for /proc on macOS."""

import os
import socket
import subprocess
import sys

from batchline.runner.process_tree import with_descendants
from batchline.system import Process, macos


def test_the_times_and_names_of_either_ps_are_read():
    text = (
        "  501     1 Ss    61:05.25 Thu Dec 31 04:33:18 2026     Google Chrome   \n"
        "   77   501 R   1-02:03:04 Fri Jan  1 09:00:00 2027 two\nlines\n"
        "   78   501 Z      0:00.00 Fri Jan  1 09:00:00 2027 ended\n"
    )
    assert list(macos.parse_ps(text)) == [
        Process(501, "Google Chrome", 3665.25, 1, 0, "Thu Dec 31 04:33:18 2026"),
        Process(77, "two", 93784, 501, 0, "Fri Jan 1 09:00:00 2027"),
    ]


def test_this_process_is_listed():
    (own,) = [each for each in macos.processes() if each.pid == os.getpid()]
    assert (own.parent, own.session) == (os.getppid(), os.getsid(0))


def test_each_process_comes_once_and_after_its_parent():
    parents = {4: 3, 3: 2, 2: 1, 9: 1}
    processes = [Process(pid, "", 0, parent, 0, "") for pid, parent in parents.items()]
    assert [each.pid for each in with_descendants(processes, lambda each: each.pid in (2, 4))] == [2, 3, 4]


def test_a_process_that_only_listens_is_an_idle_server():
    def holding(*sockets):
        words = [sys.executable, "-S", "-c", "import sys; sys.stdin.read()"]
        return subprocess.Popen(words, stdin=subprocess.PIPE, pass_fds=[each.fileno() for each in sockets])

    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()) as connection,
        holding(listener) as idle,
        holding(listener, connection) as busy,
        holding() as other,
    ):
        assert macos.idle_servers([idle.pid, busy.pid, other.pid]) == {idle.pid}
