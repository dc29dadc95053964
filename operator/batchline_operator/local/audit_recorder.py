"""Keeps a local run's audit trail on its volume and in its joblogs, as the operator does on a claim."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from batchline_operator.control.audit import trail
from batchline_operator.control.resource import Run
from batchline_operator.local.state import LocalState
from batchline_operator.store.audit_trail import AuditTrail


class AuditRecorder:
    def __init__(self, volume: Path, namespace: str, warn: Callable[[str], None]) -> None:
        self._trail, self._warn, self._has_warned = AuditTrail(volume, namespace), warn, False
        self._stored: dict[str, int | None] = {}
        """By UID: the fingerprint of what has been stored."""

    def record(self, state: LocalState) -> None:
        """Store what is new. What cannot be stored is tried again at the next call."""
        runs: list[Run] = [run for run in (state.chain, *state.jobs.values()) if run]
        fingerprints = {run.uid: trail.fingerprint(run) for run in runs}
        changed = [run for run in runs if fingerprints[run.uid] != self._stored.get(run.uid)]
        failures = self._trail.store(trail.batch_of(changed)) if changed else {}
        self._stored |= {run.uid: fingerprints[run.uid] for run in changed if run.instance not in failures}
        if failures and not self._has_warned:
            self._has_warned = True
            self._warn(f"Warning: the audit trail cannot be stored: {next(iter(failures.values()))}")
