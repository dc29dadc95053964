"""Keeps the copy of each schedule's record of dates on the claim up to date, and reads it for a new schedule.

This is done apart from the schedule's own pass, so that a server that does not answer delays no run.
"""

from __future__ import annotations

import logging
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from batchline_operator.api.date_record import DateRecord
from batchline_operator.control.resource import Schedule
from batchline_operator.kube.cache import SERVER, Key, key_of
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.kube.store_server.operator_requests import OperatorRequests

DATES = "Dates"
RETRY = timedelta(seconds=2)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Copy:
    """What one server has stored for one schedule."""

    server: str
    record: DateRecord


class DateSaver:
    def __init__(self, informers: Informers, requests: OperatorRequests) -> None:
        self._informers, self._requests = informers, requests
        self._copies: dict[str, dict[str, _Copy]] = {}
        """By namespace and the schedule's UID."""

    def saved(self, schedule: Schedule) -> DateRecord | None:
        """The record that the claim has. It is empty if there is no claim, and None until read."""
        if self._informers.claims.cache.get(Key(SERVER, schedule.namespace)) is None:
            return DateRecord()
        copy = self._copies.get(schedule.namespace, {}).get(schedule.uid)
        return copy.record if copy else None

    def wake(self, namespace: str) -> None:
        self._informers.schedules.queue.add(Key(DATES, namespace))

    async def reconcile(self, key: Key) -> datetime | None:
        schedules = self._informers.schedules.cache.in_namespace(key.namespace)
        known = self._copies.pop(key.namespace, {})
        if not schedules:
            return None
        copies = self._copies[key.namespace] = {s.uid: known[s.uid] for s in schedules if s.uid in known}
        server, retry_at = self._requests.server_of(key.namespace), None
        for schedule in schedules:
            record = schedule.status.dates
            if server and record and copies.get(schedule.uid) != _Copy(server, record):
                body = {"schedule": schedule.name, "record": record.to_json()}
                try:
                    answer = await self._requests.post(key.namespace, "dates", body)
                except ServerError as error:
                    log.info(
                        "%s: the dates of %s are not on the claim: %s", key.namespace, schedule.name, error
                    )
                    retry_at = datetime.now(UTC) + RETRY
                    continue
                copies[schedule.uid] = _Copy(server, DateRecord.model_validate(answer))
                if copies[schedule.uid].record != record or not schedule.status.has_saved_dates:
                    self._informers.schedules.queue.add(key_of(schedule))
        return retry_at
