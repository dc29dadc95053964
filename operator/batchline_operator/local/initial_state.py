"""The World in which a local run begins: a new one, or the last one restarted."""

from __future__ import annotations

import json
import uuid
from dataclasses import replace
from datetime import UTC, datetime

from batchline.flow.results import Phase
from batchline.protocol.stop import Stop
from batchline_operator.api.annotation_keys import RESTART, RESTART_WITH, STOP, RestartWith
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.status import ChainStatus
from batchline_operator.control.chain.restart_dry_run import check_jobs
from batchline_operator.control.resource import Run, Spec
from batchline_operator.control.restart.next_execution import restarted_status
from batchline_operator.control.restart.options import next_overrides
from batchline_operator.control.restart.refusals import RefusedError, check_parameters
from batchline_operator.local.reconciler import reconcile_state
from batchline_operator.local.state import LocalState


def fresh(run: Run, options: RestartWith) -> LocalState:
    """Parameters are stored as overrides, so that a restart keeps them. Raises RefusedError."""
    parsed, world = run.spec.parsed, LocalState()
    assert isinstance(parsed, FlowSpec)
    check_parameters(run.status, run.spec, parsed, options)
    world.put(
        replace(
            run,
            status=run.status.with_changes(overrides=next_overrides(run.status, parsed, options)),
        )
    )
    return world


def resumed(world: LocalState, spec: Spec[FlowSpec], options: RestartWith) -> LocalState:
    """Raises RefusedError."""
    now = datetime.now(UTC)
    if not world.root.status.result:  # Its command was killed, and its runners have gone.
        world.annotate(world.root, {STOP: Stop.FORCE.value})
        reconcile_state(world, {}, now)
    root = world.root
    if root.status.phase is Phase.COMPLETED:
        raise RefusedError("it is Completed. To run it again from the start, leave --restart out")
    # Only to learn of a refusal before anything is stored.
    following = restarted_status(root.status, spec, options, now)
    edited = replace(root, spec=spec, generation=root.generation + (spec != root.spec))
    world.annotate(edited, {RESTART: str(uuid.uuid4()), RESTART_WITH: json.dumps(options.to_json())})
    if world.chain and isinstance(following, ChainStatus):
        check_jobs(world.chain, list(world.jobs.values()), now, following)
    return world
