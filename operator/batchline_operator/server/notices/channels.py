"""Reads channels from the mounted Secret, checks them, and runs the process that sends to one."""

from __future__ import annotations

import asyncio
import json
import re
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

from batchline_operator.api.notice_messages import SECRET
from batchline_operator.api.notices import CHANNEL_PATTERN
from batchline_operator.store.outbox import Delivery

PROGRAM = f"{__package__}.apprise_process"
ANSWER_SECONDS = 60


class AppriseProcess:
    def __init__(self, output: asyncio.StreamReader) -> None:
        self._output = output

    async def answer(self) -> Any:
        """The next answer. None once the process has ended, or has been silent for too long."""
        with suppress(TimeoutError, ValueError):
            return json.loads(await asyncio.wait_for(self._output.readline(), ANSWER_SECONDS))
        return None


@asynccontextmanager
async def running_apprise(value: str, deliveries: Sequence[Delivery]) -> AsyncIterator[AppriseProcess]:
    """Start the process for a channel's value. It first says which of the URLs are usable. Raises OSError."""
    notices = [
        {
            "key": each.key,
            "event": each.notice.event,
            "title": each.notice.title,
            "text": each.notice.text_for(each.channel),
            "reached": each.reached,
        }
        for each in deliveries
    ]
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", PROGRAM, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
    )
    try:
        assert process.stdin
        assert process.stdout
        process.stdin.write(json.dumps({"value": value, "notices": notices}).encode())
        process.stdin.close()
        yield AppriseProcess(process.stdout)
    finally:
        if process.stdout and not process.stdout.at_eof():
            with suppress(ProcessLookupError):
                process.kill()
        await process.wait()


def describe_unusable(channel: str, usable: Sequence[bool]) -> str | None:
    """What is wrong with a channel, given which of its URLs Apprise accepts."""
    where = f"he key {channel} of the Secret {SECRET}"
    if not usable:
        return f"T{where} holds no URL."
    if all(usable):
        return None
    which = "The value" if len(usable) == 1 else f"URL {usable.index(False) + 1} of {len(usable)}"
    return f"{which} in t{where} is not one that Apprise can use."


class Channels:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._checked: dict[str, tuple[str, str | None]] = {}
        """By channel: the value that was last checked, and what is wrong with it."""
        self._checks: dict[str, asyncio.Task[None]] = {}
        self._one_at_a_time = asyncio.Lock()

    def value(self, channel: str) -> str | None:
        """The channel's value as the Secret has it now, or None if it has none. The folder is in memory."""
        with suppress(OSError):
            if re.fullmatch(CHANNEL_PATTERN, channel):
                return (self._folder / channel).read_text(encoding="utf-8", errors="replace")
        return None

    def describe_missing(self, channel: str) -> str:
        if any(self._folder.glob("[!.]*")):
            return f"The Secret {SECRET} has no key {channel}."
        return f"The Secret {SECRET}, which needs the key {channel}, is missing or empty."

    async def unusable(self, channels: Sequence[str], seconds: float) -> dict[str, str]:
        """What is wrong with each of these channels. A check that takes longer counts in a later call."""
        for channel in channels:
            value, checked = self.value(channel), self._checked.get(channel)
            if value is None:
                self._checked.pop(channel, None)
            elif channel not in self._checks and not (checked and checked[0] == value):
                self._checks[channel] = asyncio.create_task(self._check(channel, value))
        if self._checks:
            await asyncio.wait(self._checks.values(), timeout=seconds)
        found = {
            channel: self._checked.get(channel, ("", None))[1]
            if self.value(channel) is not None
            else self.describe_missing(channel)
            for channel in channels
        }
        return {channel: trouble for channel, trouble in found.items() if trouble}

    async def _check(self, channel: str, value: str) -> None:
        try:
            with suppress(OSError):  # The next call checks again.
                async with self._one_at_a_time, running_apprise(value, ()) as process:
                    if (usable := await process.answer()) is not None:
                        self._checked[channel] = value, describe_unusable(channel, usable)
        finally:
            del self._checks[channel]
