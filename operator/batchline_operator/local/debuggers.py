"""Lends the terminal to the debuggers of a local run's steps, one at a time. See protocol/debugger.py."""

from __future__ import annotations

import os
import select
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO

from batchline.protocol import debugger as protocol
from batchline.protocol import packets
from batchline_operator.local.keyboard import STDIN, Keyboard
from batchline_operator.local.screen import Screen
from batchline_operator.local.socket_paths import private_socket_path

# The step's last lines come by way of its runner, and belong above the prompt.
LAST_LINES_SECONDS = 0.1
# A debugger keeps its turn from one line to the next, but not for ever: its step may wait for another.
STEPPING_SECONDS = 2


class Debuggers:
    def __init__(self, keyboard: Keyboard, screen: Screen) -> None:
        self._keyboard, self._screen = keyboard, screen
        self._turn, self._connections = threading.Lock(), set[socket.socket]()

    @contextmanager
    def listening(self, *, post_mortem: bool) -> Iterator[dict[str, str]]:
        """Serve debuggers if there is a terminal, and yield the variables that tell steps of that."""
        if not self._keyboard.is_there:
            yield {}
            return
        with private_socket_path() as path, socket.socket(socket.AF_UNIX) as listener:
            try:
                listener.bind(path)
            except OSError as error:
                self._screen.notify(f"Warning: there is no debugger, since {path} cannot be used: {error}")
                yield {}
                return
            listener.listen(socket.SOMAXCONN)
            threading.Thread(target=self._accept, args=[listener], daemon=True).start()
            try:
                yield {protocol.SOCKET_VARIABLE: path, protocol.POST_MORTEM_VARIABLE: "1" * post_mortem}
            finally:
                with suppress(OSError):  # macOS refuses, and ends the wait in `accept` at the close.
                    listener.shutdown(socket.SHUT_RDWR)
                self.hang_up()
                with self._turn:  # The lines that were held back have then been printed.
                    pass

    def hang_up(self) -> None:
        """Close every debugger, also those that wait for their turn."""
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError):
            while True:
                self._connections.add(connection := listener.accept()[0])
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with connection, self._keyboard.lent_to_debugger(), suppress(OSError):
            while packet := packets.receive(connection):
                with self._turn:
                    if not _has_ended(connection):
                        self._take_turn(connection, packet[1:].decode(errors="replace"))
        self._connections.discard(connection)

    def _take_turn(self, connection: socket.socket, step: str) -> None:
        """Talk to a debugger that has stopped, until it continues or stays away for long."""
        time.sleep(LAST_LINES_SECONDS)
        self._keyboard.forget_typed()  # What was typed for another is no command for this one.
        with ExitStack() as at_prompt, _terminal() as terminal:
            at_prompt.enter_context(self._screen.holding_back())
            terminal.write(
                f"Debugging {step}. c continues, q fails the step, Ctrl+C stops the run.\n".encode()
            )
            while packet := packets.receive(connection):
                mark = packet[:1]
                if mark == protocol.OUTPUT:
                    terminal.write(packet[1:])
                elif mark == protocol.READ:
                    terminal.flush()
                    if (line := self._keyboard.line_for_debugger(connection.fileno())) is None:
                        terminal.write(b"\n")
                        return
                    packets.send(connection, protocol.LINE + line)
                elif mark == protocol.STEPPING:
                    terminal.flush()
                    at_prompt.close()
                    if not select.select([connection], [], [], STEPPING_SECONDS)[0]:
                        return
                else:
                    time.sleep(LAST_LINES_SECONDS)
                    at_prompt.enter_context(self._screen.holding_back())


def _has_ended(connection: socket.socket) -> bool:
    """Whether either side has hung up, even if packets are still unread."""
    try:
        connection.send(b"")
    except OSError:
        return True
    return False


def _terminal() -> BinaryIO:
    """The terminal that is typed on, since stdout and stderr may both be redirected."""
    try:
        return open(os.open(os.ttyname(STDIN), os.O_WRONLY | os.O_NOCTTY), "wb")
    except OSError:  # After `su`, it belongs to another user.
        return open(os.dup(STDIN), "wb")
