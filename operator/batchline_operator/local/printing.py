"""Prints a local run's joblog lines, and tells the user of its waits and warnings."""

from __future__ import annotations

import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import IO, BinaryIO

from batchline.flow.results import Reason
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.job import JobSpec
from batchline_operator.api.status import Notice
from batchline_operator.control.events import Event
from batchline_operator.control.resource import Job
from batchline_operator.local.state import LocalState

PRINTED_EVENT_REASONS = ("Retrying", "ParametersChanged", "Late")
LINE_BYTES = 1 << 20
ALIGNED_CHARACTERS = 20
ROUTINE_LINE = re.compile(rb"\S+ \S+ (BLN\d+I|\|) ")


class Printer:
    """Writes whole lines, from any thread. In a chain, each begins with its entry's name in brackets.

    `escape` makes a message safe for a terminal.
    """

    def __init__(self, state: LocalState, log: BinaryIO, escape: Callable[[str], str]) -> None:
        self._state, self._log, self._escape, self._lock = state, log, escape, threading.Lock()
        spec = state.root.spec.parsed
        self._entries = spec.entries if isinstance(spec, ChainSpec) else {}
        self._width = min(max(map(len, self._entries), default=0), ALIGNED_CHARACTERS) + 2
        self._told: dict[tuple[str, str], str] = {}

    def relay(self, job: Job, step: str, output: IO[bytes]) -> None:
        """Copy a runner's output to the log, until it ends. A look for a file shows only what is amiss."""
        spec, prefix, begins = job.spec.parsed, self._prefix(job.owner and job.owner.entry).encode(), True
        is_look = isinstance(spec, JobSpec) and spec.step(step).wait is not None
        while line := output.readline(LINE_BYTES):
            if not (is_look and ROUTINE_LINE.match(line)):
                with self._lock, suppress(OSError):
                    self._log.write(prefix + line if begins else line)
            begins = line.endswith(b"\n")

    def notify(self, text: str) -> None:
        with self._lock, suppress(OSError):
            print(self._escape(text), file=sys.stderr, flush=True)

    def tell_events(self, events: Iterable[tuple[str, Event]]) -> None:
        for name, event in events:
            if event.reason in PRINTED_EVENT_REASONS:
                self.notify(f"{name}: {event.message}")

    def tell_notice(self, notice: Notice) -> None:
        heading = f"Notice for {', '.join(notice.to)}, which only a cluster sends: {notice.title}"
        self.notify("\n  ".join([heading, *notice.text.splitlines()]))

    def tell_waits(self) -> None:
        """Say what each wait waits for, and again only when that changes."""
        for entry, step, message in self._waits():
            if self._told.get((entry, step)) != message:
                self._told[entry, step] = message
                self.notify(f"{self._prefix(entry)}{f'Step {step}: ' if step else ''}{message}")

    def _waits(self) -> Iterator[tuple[str, str, str]]:
        """The entry, step and message of each wait that is under way. A name is empty if there is none.

        asking.py tells of approvals.
        """
        chain = self._state.chain
        for entry in chain.status.jobs if chain else ():
            if entry.reason is Reason.AWAITING and not (entry.job or entry.approval):
                yield entry.name, "", entry.message
        for job in self._state.jobs.values():
            for step in job.status.steps:
                if step.reason is Reason.AWAITING and not step.approval:
                    yield job.owner.entry if job.owner else "", step.name, step.message

    def _prefix(self, entry: str | None) -> str:
        return f"{f'[{entry}]':{self._width}} " if entry else ""
