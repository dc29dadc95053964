"""Wakes the jobs that wait for quota, oldest first, when a namespace's quota changes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from batchline.flow.attempts import Attempt
from batchline_operator.control.pods.pending import QUOTA_POLL, Refusal
from batchline_operator.kube.cache import Key
from batchline_operator.kube.client import QUOTAS

# A smaller job may fit where the first does not, but trying them all on every change would flood the API.
REFUSALS_PER_ROUND = 3
# The API server admits pods by its own cache of quotas, which can hear of a change later than we do.
ADMISSION_LAG = timedelta(seconds=3)
# A job whose passes keep failing must not hold up those behind it.
WAITER_EXPIRY = 2 * QUOTA_POLL


@dataclass(frozen=True)
class _Waiter:
    since: datetime
    last_pass: datetime
    refusals: Mapping[Attempt, Refusal]

    @property
    def shortages(self) -> set[str]:
        return {refusal.shortage for refusal in self.refusals.values() if refusal.shortage}


class QuotaWaitList:
    """The jobs whose pods were refused for quota, by namespace. It also hears of changes to quotas."""

    kind, labels, fields = QUOTAS, "", ""

    def __init__(self, wake: Callable[[Key], None]) -> None:
        self._wake = wake
        self._waiting: defaultdict[str, dict[Key, _Waiter]] = defaultdict(dict)
        self._changed: dict[str, datetime] = {}
        self._rounds: dict[str, tuple[list[Key], int]] = {}

    def on_event(self, manifest: Mapping[str, Any], *, deleted: bool) -> None:
        namespace = manifest["metadata"]["namespace"]
        self._changed[namespace] = now = datetime.now(UTC)
        if deleted:  # Its namespace may be going, and must be forgotten some time.
            self._changed = {name: time for name, time in self._changed.items() if now < time + QUOTA_POLL}
        self._start_round(namespace)

    def held_back(self, key: Key, attempts: Iterable[Attempt]) -> dict[Attempt, Refusal]:
        """The last refusals of the attempts that lack the same quota as an older job, which still waits.

        They are not tried again yet. They could succeed only with quota that was freed since that job's try.
        """
        waiting, fresh = self._waiting.get(key.namespace, {}), datetime.now(UTC) - WAITER_EXPIRY
        if (own := waiting.get(key)) is None:
            return {}
        older = [each for each in waiting.values() if each.since < own.since and each.last_pass > fresh]
        awaited = {shortage for each in older for shortage in each.shortages}
        return {
            attempt: refusal
            for attempt in attempts
            if (refusal := own.refusals.get(attempt)) and refusal.shortage in awaited
        }

    def note_pass(self, key: Key, began: datetime, refusals: Mapping[Attempt, Refusal]) -> datetime | None:
        """Note a pass that has ended. Returns when to try again, if its refusal may be out of date already.

        A job keeps its place from its first refusal.
        """
        waiting, changed = self._waiting[key.namespace], self._changed.get(key.namespace)
        before, for_quota = waiting.pop(key, None), {a: r for a, r in refusals.items() if r.is_for_quota}
        waiter = _Waiter(before.since if before else began, began, for_quota)
        if for_quota:
            waiting[key] = waiter
        if not waiting:
            del self._waiting[key.namespace]
        keys, tries = self._rounds.get(key.namespace, ([], 0))
        if keys[:1] == [key]:
            self._wake_first(key.namespace, keys[1:], tries - bool(for_quota))
        elif before and before.shortages - waiter.shortages:  # It may have held others back.
            self._start_round(key.namespace)
        return changed + ADMISSION_LAG if for_quota and changed and began < changed + ADMISSION_LAG else None

    def _start_round(self, namespace: str) -> None:
        waiting = self._waiting.get(namespace, {})
        self._wake_first(namespace, sorted(waiting, key=lambda key: waiting[key].since), REFUSALS_PER_ROUND)

    def _wake_first(self, namespace: str, keys: list[Key], refusals: int) -> None:
        """Wake the first of `keys`. The rest follow, one after each pass, until `refusals` are used up."""
        self._rounds.pop(namespace, None)
        if keys and refusals:
            self._rounds[namespace] = (keys, refusals)
            self._wake(keys[0])
