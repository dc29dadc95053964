"""What `batchline doctor` says of a namespace's pools, and of what names them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from batchline_operator.api.run_status import RunStatus
from batchline_operator.control.pool_overview import READY, STARTING, pools_named_by, state_of, trouble_of
from batchline_operator.control.resource import AnyResource, Pool
from batchline_operator.remote.findings import Finding, Severity
from batchline_operator.remote.lookup import reference_to
from batchline_operator.remote.not_started import listed


def examine_pools(pools: Sequence[Pool], others: Sequence[AnyResource]) -> Finding:
    """Report the pools that are stalled, cannot start a runner, or are named by `others` and missing."""
    stalled = [pool for pool in pools if state_of(pool) not in (READY, STARTING)]
    troubled = [pool for pool in pools if pool in stalled or trouble_of(pool)]
    missing = _users_of_missing_pools(pools, others)
    if not (troubled or missing):
        states = listed([f"{pool.name} is {state_of(pool)}" for pool in pools])
        return Finding(Severity.OK, f"{states}." if pools else "There is none, and nothing active names one.")
    texts = [f"{pool.name} is {state_of(pool)}: {' '.join(trouble_of(pool).split())}" for pool in troubled]
    texts += [f"{name} does not exist, and is named by {listed(users)}." for name, users in missing.items()]
    cures = [f"See why: batchline status pool/{pool.name} -n {pool.namespace}" for pool in troubled[:1]]
    cures = ["Apply the missing BatchPool, or correct the name."] * bool(missing) + cures
    return Finding(
        Severity.PROBLEM if stalled or missing else Severity.WARNING, " ".join(texts), " ".join(cures)
    )


def _users_of_missing_pools(pools: Sequence[Pool], others: Sequence[AnyResource]) -> dict[str, list[str]]:
    """The schedules and active runs that name each missing pool."""
    known, users = {pool.name for pool in pools}, defaultdict[str, list[str]](list)
    for each in others:
        if not (isinstance(each.status, RunStatus) and each.status.result):
            for name in pools_named_by(each.spec.parsed):
                if name not in known:
                    users[name].append(reference_to(each))
    return users
