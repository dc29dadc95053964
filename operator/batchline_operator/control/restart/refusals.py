"""When a restart is refused. These are all the causes, in the order in which they are checked.

The request:
 1. `restart-with` is not JSON, or has an unknown or invalid field.
 2. A later stop has cancelled the restart.
 3. The run is not Stopped or Failed, or Completed with `from` or `only`.
    (A restart of a run that is Stopping waits instead.)
 4. An annotation looks like a misspelt `restart-with`.

The run and the options:
 5. The current spec is invalid, or a job that it names in `jobFrom` is missing, or it drops, changes or goes
    around an approval.
 6. The run is Abandoned.
 7. The job has `restartable: false`.
 8. `parameters` names an undeclared parameter, makes the spec invalid, or makes scheduledDate no date.
 9. `from`, `skip` or `only` names a step or job that the spec does not have.
10. `skip` names an approval, or a step or job that routes by its result and has no transition for SKIPPED.

Work would be repeated unasked, which repeated_work.py detects:
11. A step or job with progress is gone from the spec and another is new, as after a rename.
12. `from` names a step or job that comes after an unfinished one, which would run first.
13. `partitions` has been added to, or removed from, a step with progress, or has changed between a count and
    a list.
14. A step had finished when its pod was lost, and neither `skip` nor `from` covers it.

A result would be lost, and no new one made. This is checked for a Completed run, and for any `only`:
15. `from` or `only` names a step or job that the flow does not come to.
16. A step that is to run again is at its `startLimit`.

A chain's jobs:
17. The same as 14, for a step of a `finally` job.
18. A job that has to run again had progress, and its BatchJob has been deleted.
19. `only` names a step of a job whose failure the chain went around, or that would run from its start.
20. A job that has to run again would itself refuse, by 6 to 16.

A request on a chain's job is checked for 1 to 4 and then passed up to the chain.
Each check here raises RefusedError. The run stays as it was, and the cause goes in its status.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from batchline.flow.checks import suggestion
from batchline.flow.plan import Plan
from batchline.flow.results import SKIPPED, Phase, Reason
from batchline.flow.routing import route
from batchline_operator.api.annotation_keys import KNOWN_ANNOTATIONS, RESTART_WITH, RestartWith
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.job import JobSpec
from batchline_operator.api.run_status import ChainStatus, JobStatus, RunStatus
from batchline_operator.api.step_status import EntryStatus
from batchline_operator.api.times import DATE, describe_bad_date, parse_date
from batchline_operator.api.validation import InvalidError, parse
from batchline_operator.control.required_approvals import why_weakened
from batchline_operator.control.resource import Job, Spec, canonical
from batchline_operator.control.restart import earlier_results, repeated_work
from batchline_operator.control.restart.options import (
    cleared_by_from,
    cleared_by_only,
    from_name,
    job_restarts,
    names_to_skip,
    next_overrides,
    only_names,
)

RESTARTABLE = (Phase.STOPPED, Phase.FAILED)


class RefusedError(Exception):
    """A restart is refused. The message completes the sentence "It cannot be restarted:"."""


def parse_options(text: str | None) -> RestartWith:
    """Cause 1. Returns the options in a `restart-with` annotation."""
    try:
        return parse(RestartWith, json.loads(text or "{}"), "restart-with")
    except InvalidError as error:
        raise RefusedError(str(error)) from None
    except (ValueError, RecursionError) as error:
        raise RefusedError(f"restart-with is not JSON: {error}") from None


def check_request(
    status: RunStatus, options: RestartWith, annotations: Collection[str], *, is_cancelled: bool
) -> None:
    """Causes 2 to 4. `annotations` has the keys of the run's annotations."""
    if is_cancelled:
        raise RefusedError("a stop was asked for before it had acted, and the later request wins")
    check_phase(status.phase, options)
    for key in annotations:
        if key not in KNOWN_ANNOTATIONS and RESTART_WITH in suggestion(key, KNOWN_ANNOTATIONS):
            raise RefusedError(f"{key} looks like a misspelt {RESTART_WITH}; remove it")


def check_phase(phase: Phase | None, options: RestartWith) -> None:
    """Cause 3."""
    if phase is Phase.COMPLETED and not (options.from_ or options.only):
        raise RefusedError(f"{describe_wrong_phase(phase)}. To run a part of it again, use `from` or `only`")
    if phase not in (*RESTARTABLE, Phase.COMPLETED):
        raise RefusedError(describe_wrong_phase(phase))


def describe_wrong_phase(phase: Phase | None) -> str:
    return f"it is {(phase or Phase.PENDING).value}, not Stopped or Failed"


def check_run(last: RunStatus, spec: Spec[FlowSpec], options: RestartWith, *, afresh: bool) -> FlowSpec:
    """Causes 5 to 10. Returns the parsed spec.

    `afresh` is for a job that its chain runs from its start. If it had Completed, cause 7 does not apply.
    """
    parsed = spec.parsed
    if isinstance(parsed, InvalidError):
        raise RefusedError(f"its spec is invalid: {parsed}")
    if cause := why_weakened(last, spec):
        raise RefusedError(cause)
    if last.phase is Phase.ABANDONED:
        raise RefusedError("it is Abandoned")
    if isinstance(parsed, JobSpec) and not (parsed.restartable or (afresh and last.phase is Phase.COMPLETED)):
        raise RefusedError("the job has `restartable: false`")
    check_parameters(last, spec, parsed, options)
    if isinstance(parsed, ChainSpec):
        _check_steps_of_jobs(parsed, options)
    if not afresh and (start := from_name(parsed, options)) is not None:
        _check_name(start, parsed.plan)
    for name in () if afresh else only_names(parsed, options):
        _check_name(name, parsed.plan)
    check_skip(parsed.plan, names_to_skip(last, parsed, options))
    return parsed


def check_parameters(last: RunStatus, spec: Spec[FlowSpec], parsed: FlowSpec, options: RestartWith) -> None:
    """Cause 8."""
    declared = parsed.declared_parameters()
    for name in sorted(options.parameters.keys() - declared.keys()):
        raise RefusedError(f"it has no parameter {name}{suggestion(name, declared)}")
    if (
        spec.scheduled_date
        and parse_date(text := options.parameters.get(DATE, str(spec.scheduled_date))) is None
    ):
        raise RefusedError(f"{DATE}: {describe_bad_date(text)}")
    if values := {override.name: override.value for override in next_overrides(last, parsed, options)}:
        data = spec.data
        trial = replace(spec, text=canonical({**data, "parameters": data.get("parameters", {}) | values}))
        if isinstance(trial.parsed, InvalidError):
            raise RefusedError(f"with those parameters, {trial.parsed}")


def _check_steps_of_jobs(spec: ChainSpec, options: RestartWith) -> None:
    """Cause 9, for ENTRY.STEP. A step to skip is left to its job, which knows the steps it used to have."""
    restarts = job_restarts(spec, options)
    for entry in restarts:
        if entry not in spec.templates:
            raise RefusedError(f"it has no job {entry}{suggestion(entry, spec.templates)}")
    for entry, restart in restarts.items():
        for step in (*restart.only, *([] if restart.from_ is None else [restart.from_])):
            _check_name(step, spec.templates[entry].plan)


def _check_name(name: str, plan: Plan) -> None:
    """Cause 9."""
    if name not in plan.nodes:
        raise RefusedError(f"it has no {plan.noun} {name}{suggestion(name, plan.nodes)}")


def check_skip(plan: Plan, names: Collection[str]) -> None:
    """Causes 9 and 10, for `skip`. Skipping a split skips all that is in it."""
    for name in names:
        _check_name(name, plan)
    for node in (plan.nodes[each] for name in names for each in plan.with_nested_nodes(name)):
        if node.is_approval:
            raise RefusedError(f"{node.name} is an approval, which only `batchline approve` passes")
        finish = route(node, SKIPPED, plan.following[node.name]).finish
        if finish and finish.reason is Reason.NO_TRANSITION_MATCHED:
            raise RefusedError(
                f"{node.name} routes by its result; to skip it, add a transition `when: SKIPPED`"
            )


def check_repeated_work(last: RunStatus, following: RunStatus, spec: FlowSpec, options: RestartWith) -> None:
    """Causes 11 to 14. `following` is the status that the restart would give."""
    plan, start = spec.plan, from_name(spec, options)
    named = {*options.skip, *cleared_by_from(spec, options), *cleared_by_only(spec, options)}
    named.update(
        inner for name in options.skip if name in plan.nodes for inner in plan.with_nested_nodes(name)
    )
    _refuse_for(repeated_work.by_renaming(last, plan, named))
    check_from(last, following, plan, start)
    if isinstance(following, JobStatus) and isinstance(spec, JobSpec):
        _refuse_for(repeated_work.by_changed_partitions(following, spec))
        # After a `from`, the `finally` steps have new work to follow.
        _refuse_for(
            repeated_work.by_unrecorded_result(last, plan, {*named, *plan.finally_names} if start else named)
        )


def check_from(last: RunStatus, following: RunStatus, plan: Plan, start: str | None) -> None:
    """Cause 12."""
    if start:
        _refuse_for(repeated_work.before_from(last, following, plan, start))


def check_rerun(last: RunStatus, following: RunStatus, spec: FlowSpec, options: RestartWith) -> None:
    """Causes 15 and 16. What runs again is taken to end as it last did."""
    is_completed = last.phase is Phase.COMPLETED
    if not (is_completed or options.only):
        return
    plan, start, results = spec.plan, from_name(spec, options), earlier_results.standing_results(last)
    if not is_completed:
        # A gate that stopped the run has a Completed result, but is not passed unless it runs again.
        shut = {name for name, node in following.reached.items() if node.again} - {*following.only}
        results = {n: each for n, each in results.items() if each.phase is Phase.COMPLETED and n not in shut}
    results |= earlier_results.standing_results(following)

    def may_run(name: str) -> bool:
        is_passed = plan.nodes[name].only_waits and (
            is_completed or name not in plan.approvals or name in results
        )
        return not options.only or name in following.only or is_passed

    route = earlier_results.route_by(plan, results, last.fired_stops, may_run)
    for name in [start] if start else only_names(spec, options):
        if name not in route and not is_completed:
            raise RefusedError(
                f"the flow has not come to {name}, which would not run. "
                f"Name what has yet to complete before it in `only` too, or leave `only` out"
            )
        if name not in route:
            raise RefusedError(
                f"the flow does not come to {name}, which would not run. "
                f"Name the {plan.noun} at which the flow turns away in `from`"
            )
    asked = route & (cleared_by_from(spec, options) | cleared_by_only(spec, options))
    for step in following.steps if isinstance(following, JobStatus) else ():
        assert isinstance(spec, JobSpec)
        limit = spec.step(step.name).start_limit if step.name in asked and not step.result else None
        if limit and step.earlier_starts >= limit:
            raise RefusedError(f"{step.name} has been started in {limit} executions, which is its startLimit")


def _refuse_for(cause: str | None) -> None:
    if cause:
        raise RefusedError(cause)


def check_finally_jobs(last: ChainStatus, spec: ChainSpec, options: RestartWith) -> None:
    """Cause 17. A `finally` job starts afresh, so it cannot itself refuse to repeat a step."""
    for entry in last.jobs:
        is_asked = options.from_ or entry.name in options.skip
        if entry.unrecorded and entry.name in spec.plan.finally_names and not is_asked:
            raise RefusedError(
                f"a step of its job {entry.name} had finished when its pod was lost, so running it would "
                f"repeat its work. Check that work. Then name {entry.name} in `skip` or in `from`"
            )


def check_deleted_job(entry: EntryStatus, job: Job | None) -> None:
    """Cause 18."""
    if job is None and entry.has_progress:
        raise RefusedError(
            "its BatchJob was deleted, with the record of what it had done. "
            f"To run all of it again, name {entry.name} in `from`"
        )


def check_only_in_job(entry: EntryStatus, job: Job | None, *, from_its_start: bool, is_handled: bool) -> None:
    """Cause 19. `is_handled` says that a transition has gone around the job's failure, which is to stand."""
    if entry.restart and entry.restart.only:
        if job is None or from_its_start:
            raise RefusedError(f"it can only run as a whole. For that, name {entry.name} with no step")
        if is_handled and job.status.phase is not Phase.COMPLETED:
            raise RefusedError(f"it is not Completed. Use `from`, or name {entry.name} with no step")


@contextmanager
def as_refusal_of_chain(entry: EntryStatus, *, suggests_skip: bool) -> Iterator[None]:
    """Cause 20. Turns the refusal that a dry run of a job's restart raises into its chain's."""
    try:
        yield
    except RefusedError as error:
        cure = f". To go on without that job, name {entry.name} in `skip`" if suggests_skip else ""
        raise RefusedError(f"its job {entry.name} cannot be restarted: {error}{cure}") from None
