"""Runs `batchline` on a pseudo-terminal, and keeps what a user would see there."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
from contextlib import suppress

from tests.support import BATCHLINE

# What `setsid --ctty` does, which macOS lacks.
TAKE_TERMINAL = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
PIECE = re.compile(r"\x1b\[[?\d;]*[A-Za-z]|\r|\n|[^\x1b\r\n]+")


class Terminal:
    def __init__(self, *words, command=(BATCHLINE,)):
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
        environment = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            [sys.executable, "-S", "-c", TAKE_TERMINAL, *command, *words],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env={**environment, "TERM": "xterm"},
        )
        os.close(theirs)
        self._output, self._read_to = b"", 0

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def type(self, text):
        os.write(self._ours, text.encode())

    def read_to(self, text):
        """Wait for this text, and return all that has come up to it since the last call."""
        while (at := self._output.find(text.encode(), self._read_to)) < 0:
            assert self._read(), f"{text!r} is not in:\n{self._output.decode()}"
        start, self._read_to = self._read_to, at + len(text.encode())
        return self._output[start : self._read_to].decode()

    def ask(self, command):
        """Type at the debugger's prompt, and return what comes up to the next prompt."""
        self.type(f"{command}\n")
        return self.read_to("(Pdb) ")

    def wait(self):
        while self._read():
            pass
        return self.process.wait(120)

    @property
    def lines(self):
        """The lines that are left once the cursor's moves and the erasures have acted. None is wrapped."""
        lines, row, column = [""], 0, 0
        for piece in PIECE.findall(self._output.decode()):
            if piece == "\r":
                column = 0
            elif piece == "\n":
                row += 1
                lines += [""] * (row == len(lines))
            elif piece == "\x1b[1A":
                row -= 1
            elif piece == "\x1b[2K":
                lines[row] = ""
            elif not piece.startswith("\x1b"):
                lines[row] = lines[row][:column].ljust(column) + piece + lines[row][column + len(piece) :]
                column += len(piece)
        return "\n".join(lines).rstrip().split("\n")

    def _read(self):
        assert select.select([self._ours], [], [], 120)[0], self._output.decode()
        with suppress(OSError):  # The terminal has closed.
            self._output += (block := os.read(self._ours, 1 << 16))
            return bool(block)
        return False
