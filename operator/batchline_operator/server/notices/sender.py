"""Takes notices from the operator, keeps them on the claim, and sends them until each has arrived.

1. A notice counts as taken once it is on the claim, or has been sent. On a full volume it is sent from
   memory, and meanwhile stays in its status, from which the operator offers it again.
2. One that is offered again is not sent again. Only a crash between sending and noting that repeats one.
3. Each channel has its own task and its own backoff. Retries share one process, and so leave room for the
   channels that work.
4. A channel that is missing from the Secret is retried too. After GIVE_UP_AFTER a notice is dropped.
"""

from __future__ import annotations

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import takewhile

from batchline_operator.api.notice_messages import (
    GIVE_UP_AFTER,
    ChannelReport,
    NoticeAnswer,
    NoticeRequest,
    Unsent,
)
from batchline_operator.server.notices.channels import Channels, describe_unusable, running_apprise
from batchline_operator.store.outbox import Delivery, Outbox

PROCESSES = 2
BATCH = 20
MAX_WAITING = 1000
"""For each channel. More stay in their statuses."""
MAX_DONE = 10_000
MAX_REPORTED = 100
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 1, 60
CHECK_SECONDS = 5
REFUSED = "Its receiver did not answer, or refused it."
NO_PROCESS = "The store server could not run the program that sends it."

log = logging.getLogger(__name__)


@dataclass
class _Line:
    """One channel's deliveries, by their keys."""

    waiting: dict[str, Delivery] = field(default_factory=dict)
    failures: Counter[str] = field(default_factory=Counter)
    cause: str = ""
    """Why the last try failed. Empty if it did not."""
    has_news: asyncio.Event = field(default_factory=asyncio.Event)
    task: asyncio.Task[None] | None = None

    def next_batch(self) -> list[Delivery]:
        """Those that no URL has come first. One that a receiver always refuses holds up no other."""
        return sorted(
            self.waiting.values(),
            key=lambda each: (bool(each.reached), self.failures[each.key], each.notice.time),
        )[:BATCH]


class Sender:
    def __init__(self, outbox: Outbox, channels: Channels) -> None:
        self._outbox, self._channels = outbox, channels
        self._lines: dict[str, _Line] = {}
        self._unsaved: set[str] = set()
        self._done: dict[str, float] = {}
        self._dropped = deque[Unsent](maxlen=MAX_REPORTED)
        self._writing, self._is_loaded = asyncio.Lock(), False
        self._processes, self._retrying = asyncio.Semaphore(PROCESSES), asyncio.Lock()

    async def load(self) -> None:
        """Take up what an earlier server left on the claim, unless that has been done."""
        async with self._writing:
            if not self._is_loaded:
                with suppress(OSError):  # New notices must be sent all the same.
                    waiting, self._done = await asyncio.to_thread(self._outbox.read)
                    for delivery in waiting:
                        self._add(delivery)
                self._is_loaded = True

    async def close(self) -> None:
        tasks = [line.task for line in self._lines.values() if line.task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def take(self, request: NoticeRequest) -> NoticeAnswer:
        await self.load()
        taken = []
        for each in request.notices:
            deliveries = (
                Delivery(subject=each.subject, notice=each.notice, channel=c) for c in each.notice.to
            )
            if all([await self._accept(delivery) for delivery in deliveries]):
                taken.append(each.notice.id)
        report = await self.report(request.channels)
        failing = [
            (each, line.cause)
            for line in self._lines.values()
            if line.cause
            for each in line.waiting.values()
        ]
        failing.sort(key=lambda each: each[0].notice.time)
        dropped = list(self._dropped)
        self._dropped.clear()
        unsent = [_unsent(*each) for each in failing[-MAX_REPORTED:]]
        return NoticeAnswer(**report.model_dump(), taken=taken, unsent=unsent, dropped=dropped)

    async def report(self, channels: Sequence[str]) -> ChannelReport:
        return ChannelReport(
            unusable=await self._channels.unusable(channels, CHECK_SECONDS),
            failing={name: line.cause for name, line in self._lines.items() if line.cause},
            waiting=sum(len(line.waiting) for line in self._lines.values()),
        )

    async def _accept(self, delivery: Delivery) -> bool:
        """Add the delivery unless it is known. Returns whether it is now on the claim, or done."""
        key = delivery.key
        async with self._writing:
            waiting = self._lines.get(delivery.channel, _Line()).waiting
            if key in self._done or (key in waiting and key not in self._unsaved):
                return True
            if key not in waiting and len(waiting) >= MAX_WAITING:
                return False
            is_saved = await asyncio.to_thread(self._outbox.save, waiting.get(key, delivery))
            (self._unsaved.discard if is_saved else self._unsaved.add)(key)
            if key not in waiting:
                self._add(delivery)
            return is_saved

    def _add(self, delivery: Delivery) -> None:
        line = self._lines.setdefault(delivery.channel, _Line())
        line.waiting[delivery.key] = delivery
        line.has_news.set()
        line.task = line.task or asyncio.create_task(self._serve(delivery.channel, line))

    async def _serve(self, channel: str, line: _Line) -> None:
        """Send the channel's deliveries until none is left."""
        pause = FIRST_RETRY_SECONDS
        while line.waiting:
            line.has_news.clear()
            value, before = self._channels.value(channel), _progress(line)
            cause = (
                await self._try(channel, line, value)
                if value is not None
                else self._channels.describe_missing(channel)
            )
            if cause and cause != line.cause:
                log.warning("A notice to %s has not been sent, and is retried. %s", channel, cause)
            line.cause = cause
            await self._drop_old(line)
            if cause and line.waiting and _progress(line) == before:
                await self._back_off(channel, line, value, pause)
                pause = min(2 * pause, LONGEST_RETRY_SECONDS)
        del self._lines[channel]

    async def _back_off(self, channel: str, line: _Line, value: str | None, seconds: int) -> None:
        """Wait so long, or until there is another notice or the Secret has another value."""
        for _ in range(seconds):
            await asyncio.sleep(1)
            if line.has_news.is_set() or self._channels.value(channel) != value:
                return

    async def _try(self, channel: str, line: _Line, value: str) -> str:
        """Send a batch, and return why that failed, if it did."""
        try:
            async with self._retrying if line.cause else nullcontext(), self._processes:
                return await self._send(channel, line, value, line.next_batch())
        except OSError:
            return NO_PROCESS

    async def _send(self, channel: str, line: _Line, value: str, batch: Sequence[Delivery]) -> str:
        async with running_apprise(value, batch) as process:
            if (usable := await process.answer()) is None:
                return NO_PROCESS
            while outcome := await process.answer():
                if outcome["sent"]:
                    await self._note_reached(line, outcome["key"], outcome["position"], len(usable))
                else:
                    line.failures[outcome["key"]] += 1
        for each in batch:  # The URLs that one lacked may have been taken out of the value.
            if usable and each.key in line.waiting and set(each.reached) >= set(range(len(usable))):
                await self._finish(line, each.key)
        if any(each.key in line.waiting for each in batch):
            return describe_unusable(channel, usable) or REFUSED
        return ""

    async def _note_reached(self, line: _Line, key: str, position: int, urls: int) -> None:
        delivery = line.waiting[key].with_changes(reached=[*line.waiting[key].reached, position])
        if set(delivery.reached) >= set(range(urls)):
            await self._finish(line, key)
        else:
            async with self._writing:
                line.waiting[key] = delivery
                await asyncio.to_thread(self._outbox.save, delivery)

    async def _drop_old(self, line: _Line) -> None:
        limit = datetime.now(UTC) - GIVE_UP_AFTER
        for delivery in [each for each in line.waiting.values() if each.notice.time < limit]:
            await self._finish(line, delivery.key)
            self._dropped.append(_unsent(delivery, line.cause or REFUSED))

    async def _finish(self, line: _Line, key: str) -> None:
        """Mark a delivery as done, and forget the marks that no offer can need any more."""
        async with self._writing:
            await asyncio.to_thread(self._outbox.finish, key)
            del line.waiting[key], line.failures[key]
            self._unsaved.discard(key)
            self._done[key] = time.time()
            limit, excess = time.time() - 2 * GIVE_UP_AFTER.total_seconds(), len(self._done) - MAX_DONE
            old = takewhile(
                lambda each: each[0] < excess or self._done[each[1]] < limit, enumerate(self._done)
            )
            if keys := [each for _, each in old]:
                for each in keys:
                    del self._done[each]
                await asyncio.to_thread(self._outbox.forget, keys)


def _progress(line: _Line) -> tuple[int, int]:
    return len(line.waiting), sum(len(each.reached) for each in line.waiting.values())


def _unsent(delivery: Delivery, cause: str) -> Unsent:
    notice = delivery.notice
    return Unsent(
        subject=delivery.subject, id=notice.id, event=notice.event, channel=delivery.channel, cause=cause
    )
