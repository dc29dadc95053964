"""How the application's process talks to the supervisor.

The sender waits for an answer, so a runner message lands in the joblog at its true place in the output.
"""

from __future__ import annotations

import json
import os
import threading
from enum import Enum
from typing import Any


class Topic(str, Enum):
    CALLING = "calling"
    RESULT = "result"
    LEFTOVER_THREADS = "threads"
    VOLUME_FAILED = "volume"


class Sender:
    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._lock = descriptor, threading.RLock()

    def tell(self, topic: Topic, value: object) -> None:
        with self._lock:
            os.write(
                self._descriptor,
                json.dumps([topic.value, value], ensure_ascii=False).encode(errors="backslashreplace"),
            )
            os.read(self._descriptor, 1)


def parse(datagram: bytes) -> tuple[Topic, Any]:
    topic, value = json.loads(datagram)
    return Topic(topic), value
