"""Builds the state in which a local run begins: a new one, or the last run's with a restart requested."""

from __future__ import annotations

import json
import uuid
from dataclasses import replace
from datetime import UTC, datetime

from batchline.flow.results import Phase
from batchline.protocol.stop import Stop
from batchline_operator.api.annotation_keys import RESTART, RESTART_WITH, STOP, RestartWith
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.run_status import ChainStatus
from batchline_operator.control.chain.restart_dry_run import check_jobs
from batchline_operator.control.resource import Run, Spec
from batchline_operator.control.restart.next_execution import restarted_status
from batchline_operator.control.restart.options import next_overrides
from batchline_operator.control.restart.refusals import RefusedError, check_parameters, check_phase
from batchline_operator.local.reconciler import reconcile_state
from batchline_operator.local.state import LocalState


def for_new_run(run: Run, options: RestartWith) -> LocalState:
    """The state of a new run. Raises RefusedError if its parameters are refused.

    The parameters are stored as overrides, so that a restart keeps them.
    """
    parsed, state = run.spec.parsed, LocalState()
    assert isinstance(parsed, FlowSpec)
    check_parameters(run.status, run.spec, parsed, options)
    state.put(
        replace(
            run,
            status=run.status.with_changes(overrides=next_overrides(run.status, parsed, options)),
        )
    )
    return state


def for_restart(state: LocalState, spec: Spec[FlowSpec], options: RestartWith) -> LocalState:
    """The last run's state, with the new spec and a restart request. Raises RefusedError."""
    now = datetime.now(UTC)
    if not state.root.status.result:  # The last `batchline run` was killed, and its runners have gone.
        state.annotate(state.root, {STOP: Stop.FORCE.value})
        reconcile_state(state, {}, now)
    root = state.root
    if root.status.phase is Phase.COMPLETED and not (options.from_ or options.only):
        raise RefusedError(
            "it is Completed. To run it again from the start, leave --restart out. "
            "To run a part of it again, add --from or --only"
        )
    check_phase(root.status.phase, options)
    # A dry run of the restart, so that a refusal comes before anything is stored.
    following = restarted_status(root.status, spec, options, now)
    edited = replace(root, spec=spec, generation=root.generation + (spec != root.spec))
    state.annotate(edited, {RESTART: str(uuid.uuid4()), RESTART_WITH: json.dumps(options.to_json())})
    if state.chain and isinstance(following, ChainStatus):
        check_jobs(state.chain, list(state.jobs.values()), now, following)
    return state
