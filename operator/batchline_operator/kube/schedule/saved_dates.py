"""Keeps the copy of each schedule's record of dates on the claim up to date, and reads it for a new schedule.

This is done apart from the schedule's own pass, so that a server that does not answer delays no run.
"""

from __future__ import annotations

import logging
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http import HTTPStatus

from batchline_operator.api.date_record import DateRecord
from batchline_operator.control.resource import Schedule
from batchline_operator.kube.cache import SERVER, Key, key_of
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.kube.store_server.operator_requests import OperatorRequests

DATES = "Dates"
RETRY = timedelta(seconds=2)
RETRY_AFTER_REFUSAL = timedelta(seconds=10)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Copy:
    """What one server was sent for one schedule, and what it has stored or why it cannot."""

    server: str
    sent: DateRecord
    stored: DateRecord | str

    @property
    def is_refused(self) -> bool:
        return isinstance(self.stored, str)

    def is_current(self, server: str, record: DateRecord) -> bool:
        return server == self.server and not self.is_refused and record in (self.sent, self.stored)


class DateSaver:
    def __init__(self, informers: Informers, requests: OperatorRequests) -> None:
        self._informers, self._requests = informers, requests
        self._copies: dict[str, dict[str, _Copy]] = {}
        """By namespace and the schedule's UID."""

    def saved(self, schedule: Schedule) -> DateRecord | str | None:
        """The claim's record, or why that cannot be used. It is empty with no claim, and None until read."""
        if self._informers.claims.cache.get(Key(SERVER, schedule.namespace)) is None:
            return DateRecord()
        copy = self._copies.get(schedule.namespace, {}).get(schedule.uid)
        return copy.stored if copy else None

    def wake(self, namespace: str) -> None:
        self._informers.schedules.queue.add(Key(DATES, namespace))

    async def reconcile(self, key: Key) -> datetime | None:
        schedules = self._informers.schedules.cache.in_namespace(key.namespace)
        known = self._copies.pop(key.namespace, {})
        if not schedules:
            return None
        copies = self._copies[key.namespace] = {s.uid: known[s.uid] for s in schedules if s.uid in known}
        if (server := self._requests.server_of(key.namespace)) is None:
            return None
        for schedule in schedules:
            record, before = schedule.status.dates, copies.get(schedule.uid)
            if record is None or (before and before.is_current(server, record)):
                continue
            try:
                stored = await self._send(schedule, record)
            except ServerError as error:
                log.info("%s: the schedules' dates are not on the claim yet: %s", key.namespace, error)
                return datetime.now(UTC) + RETRY
            copies[schedule.uid] = _Copy(server, record, stored)
            # The schedule's pass wakes this one, so the same answer must not wake it again.
            if before is None or (stored != before.stored and (stored != record or before.is_refused)):
                self._informers.schedules.queue.add(key_of(schedule))
        is_refused = any(each.is_refused for each in copies.values())
        return datetime.now(UTC) + RETRY_AFTER_REFUSAL if is_refused else None

    async def _send(self, schedule: Schedule, record: DateRecord) -> DateRecord | str:
        """Store the record, and return all that the claim has, or why it cannot. Raises ServerError."""
        body = {"schedule": schedule.name, "record": record.to_json()}
        try:
            return DateRecord.model_validate(await self._requests.post(schedule.namespace, "dates", body))
        except ServerError as error:
            if error.code != HTTPStatus.INTERNAL_SERVER_ERROR:
                raise
            return str(error)
