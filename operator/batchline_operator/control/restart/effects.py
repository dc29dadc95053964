"""What a restart would do to a run's results, found by a dry run of the rules that the operator follows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import cast

from batchline.flow.results import Phase
from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.run_status import ChainStatus, RunStatus
from batchline_operator.control import approvals
from batchline_operator.control.chain import restart_dry_run
from batchline_operator.control.resource import Chain, Job, Run
from batchline_operator.control.restart import earlier_results, refusals
from batchline_operator.control.restart.next_execution import restarted_status
from batchline_operator.control.restart.options import (
    cleared_by_from,
    cleared_by_only,
    job_restarts,
    restarted_in_part,
)


@dataclass
class Effects:
    """The steps or jobs that a restart affects, in the spec's order. A chain's steps are named JOB.STEP."""

    cleared: list[str] = field(default_factory=list)
    """Those that lose their results and checkpoints, because `from` or `only` asks for that."""
    routine: list[str] = field(default_factory=list)
    """Those that any restart runs from their start, such as `finally`."""
    resumed: list[str] = field(default_factory=list)
    """Those that are unfinished, and go on from their checkpoints."""
    asked_again: list[str] = field(default_factory=list)
    """The approvals that need a new answer."""
    stale: list[str] = field(default_factory=list)
    """Those that keep their results, though they come after one that runs again."""
    unfinished: list[str] = field(default_factory=list)
    """Those that `only` leaves unfinished, with checkpoints, though they come after one that runs again."""


def effects_of(run: Run, options: RestartWith, jobs: Sequence[Job], now: datetime) -> Effects:
    """The effects of restarting a run that no chain owns. Raises RefusedError.

    A chain's spec must have its stored jobs in it, and `jobs` has the BatchJobs that it owns.
    """
    refusals.check_phase(run.status.phase, options)
    following = restarted_status(run.status, run.spec, options, now)
    spec, effects = run.spec.parsed, Effects()
    assert isinstance(spec, FlowSpec)
    _add(effects, run.status, approvals.under_spec(following, run.spec)[0], spec, options)
    if isinstance(spec, ChainSpec) and isinstance(following, ChainStatus):
        tried = restart_dry_run.check_restart(cast(Chain, run), jobs, now, following, options)
        for entry, restart in job_restarts(spec, options).items():
            if entry in tried and (restart.from_ or restart.only):
                last, job = tried[entry]
                job_spec = job.spec.parsed
                assert isinstance(job_spec, FlowSpec)
                own = RestartWith.model_validate(restart.to_json())
                _add(effects, last, job.status, job_spec, own, f"{entry}.")
    return effects


def _add(
    effects: Effects,
    last: RunStatus,
    following: RunStatus,
    spec: FlowSpec,
    options: RestartWith,
    prefix: str = "",
) -> None:
    plan, before, after = spec.plan, last.reached, following.reached
    asked = cleared_by_from(spec, options) | cleared_by_only(spec, options)
    in_part = restarted_in_part(spec, options) - asked
    standing = earlier_results.standing_results(following)
    running = (asked | in_part) - standing.keys()
    later = set[str]().union(*map(plan.nodes_after, running))
    for name, node in plan.nodes.items():
        if node.split or name in in_part or name in standing or not (name in before and before[name].result):
            continue
        if node.is_approval:
            effects.asked_again.append(prefix + name)
        elif name in after and after[name].again:
            if not options.only:
                effects.resumed.append(prefix + name)
            elif name in later and before[name].phase is not Phase.COMPLETED and not node.only_waits:
                effects.unfinished.append(prefix + name)
        else:
            (effects.cleared if name in asked else effects.routine).append(prefix + name)
    effects.stale += [prefix + name for name in earlier_results.work_done(following, plan) if name in later]
