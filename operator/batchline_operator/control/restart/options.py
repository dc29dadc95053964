"""What a restart's options (`parameters`, `skip`, `from` and `only`) apply to. refusals.py checks them."""

from __future__ import annotations

from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.run_status import Override, RunStatus
from batchline_operator.api.step_status import JobRestart
from batchline_operator.control.resource import digest


def override_values(status: RunStatus) -> dict[str, str]:
    """The parameters that restarts have overridden, by name."""
    return {override.name: override.value for override in status.overrides}


def next_overrides(last: RunStatus, spec: FlowSpec, options: RestartWith) -> list[Override]:
    """The next execution's overrides: the new ones, and the old whose value in the spec is unchanged."""
    declared = spec.declared_parameters()
    kept = {
        o.name: o.value for o in last.overrides if o.name in declared and digest(declared[o.name]) == o.over
    }
    values = kept | options.parameters
    return [Override(name=name, value=value, over=digest(declared[name])) for name, value in values.items()]


def from_name(spec: FlowSpec, options: RestartWith) -> str | None:
    """The step or entry that `from` names. For a chain's ENTRY.STEP, that is the entry."""
    return options.from_.partition(".")[0] if options.from_ and isinstance(spec, ChainSpec) else options.from_


def only_names(spec: FlowSpec, options: RestartWith) -> list[str]:
    """The steps or entries that `only` names. For a chain's ENTRY.STEP, that is the entry."""
    return [name.partition(".")[0] if isinstance(spec, ChainSpec) else name for name in options.only]


def cleared_by_from(spec: FlowSpec, options: RestartWith) -> set[str]:
    """The steps or entries that `from` runs from their start: the one named, and all that can follow it.

    For ENTRY.STEP the entry itself is left out, since its job keeps the steps before that one.
    """
    if (start := from_name(spec, options)) is None:
        return set()
    return spec.plan.nodes_after(start) | set(
        spec.plan.with_nested_nodes(start) if start == options.from_ else ()
    )


def cleared_by_only(spec: FlowSpec, options: RestartWith) -> set[str]:
    """The steps or entries that `only` runs from their start. An ENTRY.STEP is left to that entry's job."""
    return {
        each for name in options.only if name in spec.plan.nodes for each in spec.plan.with_nested_nodes(name)
    }


def names_to_skip(last: RunStatus, spec: FlowSpec, options: RestartWith) -> list[str]:
    """The names in `skip` that are to get the result SKIPPED.

    An ENTRY.STEP is left to that entry's job. A name that the spec no longer has only drops what it had done.
    """
    dropped, is_chain = last.reached.keys() - spec.plan.nodes.keys(), isinstance(spec, ChainSpec)
    return [name for name in options.skip if not (is_chain and "." in name) and name not in dropped]


def job_restarts(spec: FlowSpec, options: RestartWith) -> dict[str, JobRestart]:
    """What a chain's restart asks of its jobs by naming ENTRY.STEP, by entry. Empty for a job."""
    restarts: dict[str, JobRestart] = {}
    if not isinstance(spec, ChainSpec):
        return restarts
    for field, names in (("skip", options.skip), ("only", options.only), ("from_", [options.from_ or ""])):
        for entry, dot, step in (name.partition(".") for name in names):
            if dot:
                restart = restarts.get(entry, JobRestart())
                value = step if field == "from_" else [*getattr(restart, field), step]
                restarts[entry] = restart.with_changes(**{field: value})
    return restarts


def restarted_in_part(spec: FlowSpec, options: RestartWith) -> set[str]:
    """The entries of a chain that have a step named in `from` or `only`."""
    return {name for name, restart in job_restarts(spec, options).items() if restart.from_ or restart.only}
