"""The local socket over which the application's process talks to the supervisor.

The sender of a runner message waits for an answer, so that it lands in the joblog at its true place in the
output.
"""

from __future__ import annotations

import json
import os
import struct
import threading
from _socket import SCM_RIGHTS, SOL_SOCKET, socket, socketpair  # gevent and the like leave these alone.
from enum import Enum
from typing import Any

from batchline.system.linux import IS_LINUX

RECEIPT = b"."
"""The supervisor's answer to a message."""
LONGEST_BYTES = 1 << 16


class Topic(str, Enum):
    CALLING = "calling"
    RESULT = "result"
    EXITING = "exiting"
    LEFTOVER_THREADS = "threads"
    LOST_WORK = "lost"
    STORE_FAILED = "store failed"
    STORE_REQUEST = "store"
    HELD_CHECKPOINT = "held"


class Sender:
    """The application's end of the channel."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._lock = descriptor, threading.RLock()
        self._socket, self._identity = socket(fileno=descriptor), os.fstat(descriptor)
        self._socket.setblocking(True)  # A preloaded module may have set a default timeout.
        # Another thread may hold the lock at the moment of a fork.
        os.register_at_fork(after_in_child=lambda: setattr(self, "_lock", threading.RLock()))

    def detach(self) -> None:
        """Keep Python's exit from closing the descriptor, whose number may by then be another file's."""
        self._socket.detach()

    def is_open(self) -> bool:
        """Whether the descriptor is still the channel. A daemonised fork may have reused its number."""
        try:
            return os.path.samestat(self._identity, os.fstat(self._descriptor))
        except OSError:
            return False

    def tell(self, topic: Topic, value: object) -> None:
        """Send a message, and wait until the supervisor has handled it."""
        with self._lock:
            os.write(
                self._descriptor,
                json.dumps([topic.value, value], ensure_ascii=False).encode(errors="backslashreplace"),
            )
            os.read(self._descriptor, 1)

    def post(self, topic: Topic, value: object) -> bool:
        """Send a message that gets no receipt. It arrives even if this process is then killed.

        Returns False, and sends nothing, if the message is too long. So it does on macOS, where a full socket
        is an error and not a wait.
        """
        datagram = json.dumps([topic.value, value], allow_nan=False).encode()
        if can_post := IS_LINUX and len(datagram) <= LONGEST_BYTES:
            os.write(self._descriptor, datagram)
        return can_post

    def ask(self, request: object) -> Any:
        """Have the supervisor make a request of the store, and return its answer.

        Each request has a socket of its own, so a thread or signal handler cannot take another's answer.
        """
        data, answer = json.dumps(request, allow_nan=False).encode() + b"\n", bytearray()
        mine, theirs = socketpair()
        try:
            mine.settimeout(None)
            notice = json.dumps([Topic.STORE_REQUEST.value, None]).encode()
            self._socket.sendmsg([notice], [(SOL_SOCKET, SCM_RIGHTS, struct.pack("i", theirs.fileno()))])
            if not IS_LINUX:  # macOS may discard a socket that is closed before it has arrived.
                mine.recv(len(RECEIPT))
            theirs.close()
            mine.sendall(data)
            while not answer.endswith(b"\n"):
                answer += (block := mine.recv(1 << 16))
                if not block:
                    raise ConnectionError("the runner gave no answer")
        finally:
            mine.close()
            theirs.close()
        return json.loads(answer)


def parse(datagram: bytes) -> tuple[Topic, Any]:
    topic, value = json.loads(datagram)
    return Topic(topic), value
