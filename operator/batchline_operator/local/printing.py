"""Prints a local run's joblog lines, and tells the user of its waits and warnings."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import IO

from batchline.flow.results import Reason
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.job import JobSpec
from batchline_operator.api.status import Notice
from batchline_operator.control.events import Event
from batchline_operator.control.resource import Job
from batchline_operator.local.screen import Screen
from batchline_operator.local.state import LocalState

PRINTED_EVENT_REASONS = ("Retrying", "ParametersChanged", "Late")
LINE_BYTES = 1 << 20
READ_BYTES = 1 << 16
ALIGNED_CHARACTERS = 20
ROUTINE_LINE = re.compile(rb"\S+ \S+ (BLN\d+I|\|) ")


class Printer:
    """Writes whole lines, from any thread. In a chain, each begins with its entry's name in brackets.

    `escape` makes a message safe for a terminal.
    """

    def __init__(self, state: LocalState, screen: Screen, escape: Callable[[str], str]) -> None:
        self._state, self._screen, self._escape = state, screen, escape
        spec = state.root.spec.parsed
        self._entries = spec.entries if isinstance(spec, ChainSpec) else {}
        self._width = min(max(map(len, self._entries), default=0), ALIGNED_CHARACTERS) + 2
        self._told: dict[tuple[str, str], str] = {}

    def relay(self, job: Job, step: str, output: IO[bytes]) -> None:
        """Copy a runner's output to the log, until it ends. A look for a file shows only what is amiss."""
        spec, prefix, begins = job.spec.parsed, self._prefix(job.owner and job.owner.entry).encode(), True
        is_look = isinstance(spec, JobSpec) and spec.step(step).wait is not None
        for block in _whole_lines(output.fileno()):
            shown = []
            for line in io.BytesIO(block):
                if not (is_look and ROUTINE_LINE.match(line)):
                    shown.append(prefix + line if begins else line)
                begins = line.endswith(b"\n")
            self._screen.log(b"".join(shown))

    def notify(self, text: str) -> None:
        self._screen.notify(self._escape(text))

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


def _whole_lines(descriptor: int) -> Iterator[bytes]:
    """Yield all the lines that have come, in one block. Only the last, or a very long one, lacks its end."""
    rest = bytearray()
    while block := os.read(descriptor, READ_BYTES):
        rest += block
        if cut := rest.rfind(b"\n", -len(block)) + 1 or (len(rest) if len(rest) >= LINE_BYTES else 0):
            yield bytes(rest[:cut])
            del rest[:cut]
    yield bytes(rest)
