"""The real dispatcher and store on a real folder, in a server that can be killed at any of its writes."""

import asyncio
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from batchline_operator.server import dispatch
from batchline_operator.store.attempts import AttemptStore

MEMORY = Path("/dev/shm")


class AwayError(Exception):
    pass


class Killed(BaseException):
    """No handler of the server's may catch it."""


class _InlineLoop(asyncio.SelectorEventLoop):
    """Does at once what a thread would, so that a seed decides the whole history."""

    def run_in_executor(self, executor, function, *arguments):
        done = self.create_future()
        done.set_result(function(*arguments))
        return done


class StoreServer:
    def __init__(self, volume, loop, clock):
        self.volume, self._loop, self._clock = volume, loop, clock
        self.dispatcher = self.back_at = self.writes_left = None
        self.news = 0
        """Goes up whenever a runner that asks again could get another answer."""
        self.held_up = []
        """Requests that have been sent again, while the first copy is still on its way."""
        self.start()

    def start(self):
        self.dispatcher = dispatch.Dispatcher(AttemptStore(self.volume, "default", "claim"))
        self.back_at, self.news = None, self.news + 1

    def kill(self, back_at):
        self.dispatcher, self.back_at, self.writes_left, self.held_up = None, back_at, None, []

    def answer(self, request):
        """`request` takes the dispatcher. Raises AwayError, or what the store raises."""
        if self.dispatcher is None:
            raise AwayError
        try:
            answer = request(self.dispatcher)
            return self._loop.run_until_complete(answer) if asyncio.iscoroutine(answer) else answer
        except Killed:
            self.kill(self._clock.now)
            raise AwayError from None

    def files(self):
        return {path: path.read_bytes() for path in self.volume.rglob("*") if path.is_file()}

    def sync(self, descriptor):
        if self.writes_left is not None:
            self.writes_left -= 1
            if self.writes_left < 0:
                raise Killed


@contextmanager
def store_server(clock):
    loop, folder = _InlineLoop(), tempfile.TemporaryDirectory(dir=MEMORY if MEMORY.is_dir() else None)
    server, time = StoreServer(Path(folder.name), loop, clock), SimpleNamespace(now=lambda zone: clock.now)
    try:
        with folder, patch("os.fsync", server.sync), patch.object(dispatch, "datetime", time):
            yield server
    finally:
        loop.close()
