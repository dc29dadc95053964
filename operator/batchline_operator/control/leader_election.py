"""Leader election by a Lease. Only this replica's own clock is used, so clocks need not agree."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

LEASE_SECONDS = 15
# A leader stops acting this long after it last asked to renew, well before any standby may take over.
TRUST_SECONDS = 10
RENEW_SECONDS = 2
POLL_SECONDS = 1


class LeaseAction(Enum):
    WAIT = auto()
    CLAIM = auto()


@dataclass
class Election:
    """One replica's view of the Lease. Times are seconds on its own clock."""

    identity: str
    _seen: tuple[str, float] | None = None
    """The Lease's version, and when this replica first saw it."""
    _renewed: float | None = None

    def next_action(self, holder: str | None, version: str, now: float) -> LeaseAction:
        """Whether to claim or renew the Lease as it has just been read, or to wait."""
        if self._seen is None or self._seen[0] != version:
            self._seen = (version, now)
        if holder != self.identity:
            self._renewed = None
        free = holder in (None, "", self.identity) or now - self._seen[1] >= LEASE_SECONDS
        return LeaseAction.CLAIM if free else LeaseAction.WAIT

    def claimed(self, asked_at: float) -> None:
        """Record a successful claim, counted from when it was requested."""
        self._renewed = asked_at

    def resign(self) -> None:
        self._renewed = None

    def leads(self, now: float) -> bool:
        return self._renewed is not None and now - self._renewed < TRUST_SECONDS
