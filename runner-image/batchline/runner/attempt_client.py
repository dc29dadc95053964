"""Makes one attempt's requests to the server: its joblog, its application's commits, and its result."""

from __future__ import annotations

import json
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any, NamedTuple

from batchline.flow.attempts import MALFORMED, Record
from batchline.flow.results import Counts
from batchline.protocol.pace import Pace
from batchline.protocol.runner_paths import RunnerPaths
from batchline.protocol.task import Assignment
from batchline.runner.log_spool import LogSpool
from batchline.runner.signals import Signals
from batchline.runner.store_client import (
    FencedError,
    KeepWaiting,
    RefusedFilesError,
    ServerUnavailableError,
    StoreClient,
    StoreError,
)
from batchline.runner.work_files import WorkFiles
from batchline.volume.checkpoint import Checkpoint

HEARTBEAT_SECONDS = 1
GATHER_SECONDS = 0.02
LOOK_SECONDS = 0.05
# A step that is over in this time sends its output in one request, with its last message.
FIRST_OUTPUT_SECONDS = 0.03
FORWARDED_ROUTES = (
    *("check-fence", "load-page", "save-page", "is-running", "shared", "share", "mark-written"),
    "read-values",
)


class Clients(NamedTuple):
    """A connection for each kind of request, so that a commit and the joblog do not wait for one another."""

    store: StoreClient
    log: StoreClient


class AttemptClient:
    def __init__(
        self, assignment: Assignment, paths: RunnerPaths, clients: Clients, files: WorkFiles, signals: Signals
    ) -> None:
        self._confirmed = assignment.checkpoint
        self._held: Checkpoint | None = None
        """A checkpoint that waits for the next publish, which is at the end of the attempt at the latest."""
        self.refusal: str | None = None
        """Why the step's files cannot be published, once that has happened."""
        self.fenced: str | None = None
        """The server's message, once it has fenced the attempt."""
        self.gave_up = False
        """Whether the step has waited for the server for as long as it may."""
        self.value = assignment.adopted_value
        """The step's `job.result`, which is stored with its result if the step returned."""
        self.pace: Pace | None = None
        """The step's pace, until the next piece of the joblog takes it along."""
        self.log = LogSpool(paths.scratch)
        self._task, self._clients, self._files, self._signals = assignment.task, clients, files, signals
        self._lock, self._over, self._commits = threading.Lock(), False, 0
        self._has_missed_a_publish = self._has_told_of_changes = self._has_waited = False
        self._ended = threading.Event()
        self._threads: list[threading.Thread] = []
        self._requests: list[socket.socket] = []

    @property
    def checkpoint(self) -> Checkpoint | None:
        """The latest checkpoint, from which another attempt would resume."""
        return self._held or self._confirmed

    def as_stored(self, items: Counts | None) -> Counts | None:
        """The step's counts, with the chunks that the store has not confirmed counted only as read."""
        stored = (self._confirmed and self._confirmed.items) or Counts()
        return replace(stored, read=items.read) if items and items.committed > stored.committed else items

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Send the joblog, and answer the application, while the step runs."""
        self._start(threading.Thread(target=self._keep_sending_log))
        try:
            yield
        finally:
            self._over = True
            self._ended.set()
            self.log.added.set()
            for request in self._requests:  # A process that could not be killed may hold the other end.
                with suppress(OSError):
                    request.shutdown(socket.SHUT_RDWR)
            for thread in self._threads:
                thread.join(HEARTBEAT_SECONDS)
                while thread.is_alive():
                    for client in self._clients:
                        client.interrupt()
                    thread.join(GATHER_SECONDS)

    def serve(self, descriptor: int) -> None:
        """Answer the one request that the application sends on this socket."""
        request = socket.socket(fileno=descriptor)
        request.setblocking(True)
        self._requests = [*(each for each in self._requests if each.fileno() >= 0), request]
        self._start(threading.Thread(target=self._answer_on, args=[request]))

    def answer(self, route: str, body: Mapping[str, Any]) -> dict[str, Any]:
        """Make a request for the application. The answer has a `value` or an `error`."""
        try:
            with self._lock, self._noting_the_fence():
                if route in FORWARDED_ROUTES:
                    return {"value": self._clients.store.call(route, self._task.key, body, self._may_wait)}
                if route == "changing":
                    return {"value": self._tell_of_changes()}
                if route == "fetch-written":
                    self._files.fetch_written(body["partition"], body["start"], body["end"], self._may_wait)
                    return {"value": None}
                if route == "hold":
                    self.hold(body)
                    return {"value": None}
                self._has_waited = False
                checkpoint = body["checkpoint"] and Checkpoint.from_json(body["checkpoint"])
                self._publish(checkpoint, dict(body["intact"]), self._may_wait)
                return {"value": {"has_waited": self._has_waited}}
        except StoreError as error:
            if isinstance(error, RefusedFilesError):
                self.refusal = str(error)
            self.gave_up = self.gave_up or (isinstance(error, ServerUnavailableError) and not self._over)
            return {"error": str(error)}

    def hold(self, checkpoint: Mapping[str, Any]) -> None:
        """Keep a checkpoint until the next publish."""
        self._held = Checkpoint.from_json(checkpoint)

    def publish_at_the_end(self, keep_waiting: KeepWaiting) -> None:
        """Make all the step's changed files durable. Raises StoreError."""
        self._over = not self._files.is_copying
        # Publishing can take minutes, and a draining server waits only for runners whose heartbeat goes on.
        with nullcontext() if self._over else self.in_background():
            self._publish(None, None, keep_waiting)
        self._files.end_attempt()

    def send_log(self, keep_waiting: KeepWaiting) -> None:
        """Send all of the spooled joblog.

        Raises ServerUnavailableError or FencedError. Any other error is kept in `log.error`.
        """
        while self._send_piece(keep_waiting):
            pass

    def finish(self, record: Record, keep_waiting: KeepWaiting) -> None:
        value = {"value": self.value.to_json()} if self.value else {}
        self._clients.store.call("finish", self._task.key, record.to_json() | value, keep_waiting)

    def close(self) -> None:
        self._files.end_attempt()
        self.log.close()

    def _publish(
        self, checkpoint: Checkpoint | None, intact: dict[int, int] | None, keep_waiting: KeepWaiting
    ) -> None:
        if self.refusal:
            raise RefusedFilesError(self.refusal)
        if intact and self._has_missed_a_publish:  # `intact` covers only the time since the failed one.
            intact = {}
        checkpoint, self._commits = checkpoint or self._held, self._commits + 1
        try:
            self._files.publish(self._commits, checkpoint, intact, keep_waiting)
        except StoreError as error:
            self._has_missed_a_publish = True
            if isinstance(error, RefusedFilesError):
                self.refusal, self._held = str(error), None
            raise
        self._confirmed, self._held = checkpoint or self._confirmed, None

    def _tell_of_changes(self) -> bool:
        """Tell the server that the step has changed a file, and return whether the server knows.

        This does not hold the step up if the server is unavailable. The joblog's thread then tells it later.
        """
        if not self._has_told_of_changes:
            with suppress(StoreError):
                self._clients.store.call("log?offset=0&changed=1", self._task.key, b"", lambda _: False)
                self._has_told_of_changes = True
        return self._has_told_of_changes

    def _may_wait(self, seconds: float) -> bool:
        self._has_waited = True
        return not (self._over or self.gave_up) and seconds < self._task.outage_seconds

    def _start(self, thread: threading.Thread) -> None:
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()

    def _answer_on(self, request: socket.socket) -> None:
        with suppress(OSError, *MALFORMED), request, request.makefile("rb") as lines:
            request.sendall(json.dumps(self.answer(*json.loads(lines.readline()))).encode() + b"\n")

    def _keep_sending_log(self) -> None:
        """Send the joblog as it grows. An empty piece is the heartbeat, whose answer reveals a fence."""
        sent_at = 0.0
        self._ended.wait(FIRST_OUTPUT_SECONDS)
        while not self.fenced:
            self._wait_for_output_or_change()
            if self._over:
                return
            self.log.added.clear()
            try:
                more = self._send_piece(self._may_hold_log)
            except StoreError:
                continue
            if more:
                self.log.added.set()
            elif time.monotonic() < sent_at + GATHER_SECONDS and not self._over:  # The step is chatty.
                time.sleep(GATHER_SECONDS / 4)
            sent_at = time.monotonic()

    def _wait_for_output_or_change(self) -> None:
        """Wait for output, the next heartbeat or the first changed file.

        The server must hear of that file before a kill can lose it.
        """
        until = time.monotonic() + HEARTBEAT_SECONDS
        while not self._has_told_of_changes and self._files.is_copying and time.monotonic() < until:
            if self.log.added.wait(LOOK_SECONDS) or self._files.has_changes():
                return
        self.log.added.wait(until - time.monotonic())

    def _may_hold_log(self, seconds: float) -> bool:
        if self.log.is_full and seconds >= self._task.outage_seconds:
            self.log.error = f"The store server has been away for {seconds:.0f} s, and the spool is full."
            self.gave_up = True
        return not self._over

    def _send_piece(self, keep_waiting: KeepWaiting) -> bool:
        """Send the next piece of the joblog, and return whether more is left."""
        offset, data = self.log.unsent()
        tells_of_changes = not self._has_told_of_changes and self._files.has_changes()
        flags = "&leaving=1" * self._signals.terminated + "&changed=1" * tells_of_changes
        pace, self.pace = self.pace, None
        flags += f"&pace={pace.encode()}" if pace else ""
        try:
            with self._noting_the_fence():
                self._clients.log.call(f"log?offset={offset}{flags}", self._task.key, data, keep_waiting)
        except (ServerUnavailableError, FencedError):
            raise
        except StoreError as error:
            self.log.error = self.log.error or str(error)
            return False
        self._has_told_of_changes |= tells_of_changes
        return self.log.note_sent(offset + len(data))

    @contextmanager
    def _noting_the_fence(self) -> Iterator[None]:
        try:
            yield
        except FencedError as error:
            self.fenced = str(error)
            raise
