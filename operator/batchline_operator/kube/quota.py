"""Wakes the jobs that wait for quota, oldest first, when a namespace's quota changes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from batchline_operator.kube.cache import SERVER, Key
from batchline_operator.kube.client import QUOTAS

# A smaller job may fit where the first does not, but trying them all on every change would flood the API.
REFUSALS_PER_ROUND = 3


class QuotaLine:
    kind, labels, fields = QUOTAS, "", ""

    def __init__(
        self, wake: Callable[[Key], None], on_refusal: Callable[[Key], None] = lambda _: None
    ) -> None:
        """`on_refusal` wakes the keeper of the joblog server, which may be what holds the quota."""
        self._wake, self._on_refusal = wake, on_refusal
        self._waiting: defaultdict[str, dict[Key, datetime]] = defaultdict(dict)
        self._common: set[Key] = set()
        self._changed: dict[str, datetime] = {}
        self._rounds: dict[str, tuple[list[Key], int]] = {}

    def hear(self, manifest: Mapping[str, Any], *, deleted: bool) -> None:
        namespace = manifest["metadata"]["namespace"]
        self._changed[namespace] = datetime.now(UTC)
        if deleted:
            del self._changed[namespace]
        self._start_round(namespace)

    def waiting_in(self, namespace: str) -> list[Key]:
        """Those that the joblog server's going could help."""
        return [key for key in self._waiting.get(namespace, ()) if key in self._common]

    def passed(self, key: Key, refused_at: datetime | None, *, common: bool = False) -> None:
        """A pass has ended. If it met a refusal for quota, `refused_at` is when it began.

        A job keeps its place from its first refusal.
        """
        waiting, changed = self._waiting[key.namespace], self._changed.get(key.namespace)
        came_too_late = refused_at and key not in waiting and changed and changed >= refused_at
        (self._common.add if common else self._common.discard)(key)
        if refused_at:
            waiting.setdefault(key, refused_at)
            self._on_refusal(Key(SERVER, key.namespace))
        else:
            waiting.pop(key, None)
        if not waiting:
            del self._waiting[key.namespace]
        line, refusals = self._rounds.get(key.namespace, ([], 0))
        if came_too_late:
            self._start_round(key.namespace)
        elif line[:1] == [key]:
            self._call(key.namespace, line[1:], refusals - bool(refused_at))

    def _start_round(self, namespace: str) -> None:
        waiting = self._waiting.get(namespace, {})
        self._call(namespace, sorted(waiting, key=waiting.__getitem__), REFUSALS_PER_ROUND)

    def _call(self, namespace: str, line: list[Key], refusals: int) -> None:
        self._rounds.pop(namespace, None)
        if line and refusals:
            self._rounds[namespace] = (line, refusals)
            self._wake(line[0])
