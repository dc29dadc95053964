"""Wakes the jobs that wait for quota, oldest first, when a namespace's quota changes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from datetime import datetime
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
        self._rounds: dict[str, tuple[list[Key], int]] = {}

    def hear(self, manifest: Mapping[str, Any], *, deleted: bool) -> None:
        namespace = manifest["metadata"]["namespace"]
        waiting = self._waiting.get(namespace, {})
        self._call(namespace, sorted(waiting, key=waiting.__getitem__), REFUSALS_PER_ROUND)

    def waiting_in(self, namespace: str) -> list[Key]:
        return list(self._waiting.get(namespace, ()))

    def passed(self, key: Key, refused_at: datetime | None) -> None:
        """A pass has ended, with or without a refusal for quota. A job keeps its place from its first."""
        waiting = self._waiting[key.namespace]
        if refused_at:
            waiting.setdefault(key, refused_at)
            self._on_refusal(Key(SERVER, key.namespace))
        else:
            waiting.pop(key, None)
        if not waiting:
            del self._waiting[key.namespace]
        line, refusals = self._rounds.get(key.namespace, ([], 0))
        if line[:1] == [key]:
            self._call(key.namespace, line[1:], refusals - bool(refused_at))

    def _call(self, namespace: str, line: list[Key], refusals: int) -> None:
        self._rounds.pop(namespace, None)
        if line and refusals:
            self._rounds[namespace] = (line, refusals)
            self._wake(line[0])
