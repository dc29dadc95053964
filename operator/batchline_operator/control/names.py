"""The names and labels of what the operator creates. They are deterministic, so a create can be repeated."""

from __future__ import annotations

import hashlib
from datetime import UTC, datetime

from batchline.flow.attempts import Attempt
from batchline_operator.api import GROUP
from batchline_operator.api.kinds import NAME_LENGTH
from batchline_operator.control.resource import Run

CLAIM = SERVER = "batchline-joblogs"
RUNNER_PORT = "runners"

MANAGED = {"app.kubernetes.io/managed-by": "batchline"}
JOB_LABEL = f"{GROUP}/job"
CHAIN_LABEL = f"{GROUP}/chain"
POOL_LABEL = f"{GROUP}/pool"
SETTINGS_LABEL = f"{GROUP}/settings"  # On a pool's pod: a hash of what it was made from.
PARTITION_LABEL = f"{GROUP}/partition"
STEP_LABEL = f"{GROUP}/step"
EXECUTION_LABEL = f"{GROUP}/execution"
ATTEMPT_LABEL = f"{GROUP}/attempt"
SERVER_LABEL = f"{GROUP}/server"
CLAIM_LABEL = f"{GROUP}/claim"  # On the pods that mount it.
SERVER_ANNOTATION = f"{GROUP}/server"
REMINDER_ANNOTATION = f"{GROUP}/stop-reminder"
WORK_ANNOTATION = f"{GROUP}/work"
INSTANCE_ANNOTATION = f"{GROUP}/instance"
KEY_ANNOTATION = f"{GROUP}/key"
TOKEN_KEYS_ANNOTATION = f"{GROUP}/token-keys"
PURGE_PREFIX, PURGE_BY_PREFIX = f"purge.{GROUP}/", f"purge-by.{GROUP}/"


def pod(job: Run, attempt: Attempt) -> str:
    step = attempt.step if attempt.partition is None else f"{attempt.step[:20]}-{attempt.partition}"
    return _unique(
        f"{job.name[: max(25, 51 - len(step))]}-{step}", job.uid, job.instance, *vars(attempt).values()
    )


def pool_pod_prefix(pool: str) -> str:
    """The start of the name of a pool's pod. Kubernetes adds the rest, so that no name is used twice."""
    return f"{pool.replace('.', '-')[:50].rstrip('-')}-runner-"


def snapshot(run: Run, spec_hash: str) -> str:
    return _unique(f"{run.name[:47]}-spec", run.uid, spec_hash)


def source_copy(run_name: str, *identity: object) -> str:
    return _unique(f"{run_name[:45]}-source", *identity)


def chain_job(chain: Run, entry: str, *, taken: bool) -> str:
    """The name of an entry's BatchJob. `taken` gives another, for when the plain name is in use."""
    plain = f"{chain.name}-{entry}"
    if len(plain) <= NAME_LENGTH and not taken:
        return plain
    return _unique(
        f"{chain.name[: max(25, 51 - len(entry))]}-{entry}", chain.uid, entry, chain.status.execution
    )


def scheduled_run(schedule: str, uid: str, time: datetime, backfill: str | None, *, taken: bool) -> str:
    """The name of a schedule's run for a time. `taken` gives another, for when the first is in use.

    A backfill's run has a name of its own, since the time may have had a run before.
    """
    stamp = f"{time.astimezone(UTC):%Y%m%d-%H%M}"
    if len(plain := f"{schedule}-{stamp}") <= NAME_LENGTH and not (taken or backfill):
        return plain
    return _unique(f"{schedule[:38]}-{stamp}", uid, stamp, taken, *filter(None, [backfill]))


def submitted_run(name: str, key: str) -> str:
    return _unique(name, name, key)


def _unique(readable: str, *identity: object) -> str:
    """A name with a hash of `identity`.

    It has at most 63 characters and no dots, so it is a host name too.
    """
    digest = hashlib.sha256("/".join(map(str, identity)).encode()).hexdigest()
    return f"{readable.replace('.', '-')[:52].rstrip('-')}-{digest[:10]}"
