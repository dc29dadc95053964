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
    """The server's death at a write. A BaseException, so that no handler of the server's catches it."""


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
        self.change_count = 0
        """Goes up whenever a runner that asks again could get another answer."""
        self.delayed_requests = []
        """Requests that have been sent again, while the first copy is still on its way."""
        self.start()

    def start(self):
        self.dispatcher = dispatch.Dispatcher(AttemptStore(self.volume, "default", "claim"))
        self.back_at, self.change_count = None, self.change_count + 1

    def kill(self, back_at):
        self.dispatcher, self.back_at, self.writes_left, self.delayed_requests = None, back_at, None, []

    def answer(self, request):
        """Call `request` with the dispatcher. Raises AwayError, or what the store raises."""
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
