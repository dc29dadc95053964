"""The BatchChain's spec."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Self

from pydantic import Field, model_validator

from batchline.flow import expansion
from batchline.flow.checks import Place, node_lists_with_places, suggestion
from batchline.flow.expansion import JOB_FACTS
from batchline.flow.plan import Node, Plan
from batchline.protocol import outputs
from batchline_operator.api import pooled_steps, references
from batchline_operator.api.base import (
    Lifetime,
    Model,
    Name,
    ObjectName,
    Priority,
    Rule,
    Seconds,
    UniqueNames,
    field_error,
    one_of,
    raise_problem,
)
from batchline_operator.api.flow import NEXT_IS_KNOWN, FlowSpec, NamedNode, Parameters, RoutedNode, planned
from batchline_operator.api.input_files import InputFiles
from batchline_operator.api.job import JobSettings, JobTemplate
from batchline_operator.api.waits import DEFAULT_DATE, NEEDS_DATE, Wait

MAX_JOBS = 100
# The limits of the fields of a job that add up with its chain's defaults.
MAX_ITEMS = {"env": 100, "envFrom": 50, "source": 100}
PARAMETERS_NEED_JOB_FROM = Rule(
    "goes only with `jobFrom`; a `job` has its own",
    "!has(self.parameters) || has(self.jobFrom)",
    lambda entry: "parameters" not in entry.model_fields_set or entry.job_from,
    "parameters",
)


class JobEntry(NamedNode):
    rules = (one_of("job", "job_from"), PARAMETERS_NEED_JOB_FROM)

    job: JobTemplate | None = None
    """A BatchJob's spec."""
    job_from: ObjectName | None = None
    """The name of a BatchSchedule, to run the job that it stores when the chain's execution begins."""
    parameters: Parameters = {}
    """With jobFrom: parameters that override the stored job's. References expand in them."""

    @property
    def template(self) -> JobTemplate | None:
        """The entry's job. For `jobFrom` it is a stand-in, which lets the rest of the chain be checked."""
        if self.job_from is None:
            return self.job
        return JobTemplate.model_construct(run="stored", parameters=self.parameters)

    @property
    def planned(self) -> Node:
        nodes = self.job.plan.nodes.values() if self.job else ()
        return replace(
            super().planned, can_time_out=bool(self.job_from) or any(n.can_time_out for n in nodes)
        )


class Entry(JobEntry, RoutedNode):
    rules = (one_of("job", "job_from", "split", "wait"), PARAMETERS_NEED_JOB_FROM)

    wait: Wait | None = None
    """Waits for a time, another schedule or an approval, instead of running a job."""

    @property
    def planned(self) -> Node:
        return self.wait.applied_to(super().planned) if self.wait else super().planned


Entries = Annotated[list[Entry], Field(min_length=1, max_length=MAX_JOBS), UniqueNames(), NEXT_IS_KNOWN]


class JobFlow(Model):
    name: Name
    """The name by which a split refers to this flow."""
    jobs: Entries
    """The flow's jobs, in order."""


class ChainTemplate(FlowSpec):
    """The jobs, and how they follow one another."""

    application: ObjectName | None = None
    """The top folder of its jobs' joblogs, unless they have their own. Default: the chain's name."""
    queue: ObjectName | None = None
    """The BatchQueue for its jobs outside finally, unless they have their own. Default: none."""
    priority: Priority = 0
    """Its jobs' priority in a queue, unless they have their own. Default: 0."""
    parameters: Parameters = {}
    """Named strings that every job gets. They override a job's own."""
    defaults: JobSettings | None = None
    """Settings for all of its jobs, unless they have their own. Variables and source files add up."""
    parallelism: int | None = Field(None, ge=1, le=MAX_JOBS)
    """How many of its jobs may be active at once. Default: any number."""
    deadline_seconds: Seconds | None = None
    """How long an execution may take, waiting included. Default: no limit."""
    jobs: Entries
    """The jobs, in order."""
    flows: Annotated[list[JobFlow], Field(max_length=MAX_JOBS), UniqueNames()] = []
    """Lists of jobs, for splits to run at once."""
    finally_: Annotated[list[JobEntry], Field(max_length=MAX_JOBS), UniqueNames()] = Field(
        [], alias="finally"
    )
    """Jobs that run at the end of every execution, unless it was stopped by force."""

    @cached_property
    def entries(self) -> dict[str, JobEntry]:
        """Every entry by name, as it is written."""
        in_flows = (entry for flow in self.flows for entry in flow.jobs)
        return {entry.name: entry for entry in (*self.jobs, *in_flows, *self.finally_)}

    @cached_property
    def templates(self) -> dict[str, JobTemplate]:
        """Each entry's job with the chain's defaults, by the entry's name. Splits and waits have none."""
        jobs = {name: job for name, entry in self.entries.items() if (job := entry.template)}
        return {
            name: job.with_defaults(self.defaults) if self.defaults else job for name, job in jobs.items()
        }

    @cached_property
    def waits(self) -> dict[str, Wait]:
        return {name: e.wait for name, e in self.entries.items() if isinstance(e, Entry) and e.wait}

    @cached_property
    def stored_jobs(self) -> dict[str, str]:
        """The BatchSchedule that each entry with `jobFrom` names, by the entry's name."""
        return {name: entry.job_from for name, entry in self.entries.items() if entry.job_from}

    @cached_property
    def output_references(self) -> dict[str, set[str]]:
        """For each job and wait, its references to other jobs' outputs."""
        return {name: self.required_outputs(name, ()) for name in (*self.templates, *self.waits)}

    def required_outputs(self, name: str, overridden: Collection[str]) -> set[str]:
        """One entry's references to other jobs' outputs, less those in parameters that are overridden."""
        if name in self.waits:
            used = list(self.waits[name].references())
        else:
            used = [*_references_to_jobs(self.templates[name]), *self._in_parameters(name, overridden)]
        return {reference for _, reference in used if reference.startswith("jobs.")}

    def parameters_for(
        self, name: str, values: Mapping[str, str], overrides: Mapping[str, str]
    ) -> dict[str, str]:
        """The parameters that a job gets. References expand only in those that its entry gives it."""
        own = self.templates[name].parameters
        # An override reaches only the jobs that have that parameter, of their own or from the chain.
        literal = {key: value for key, value in own.items() if not expansion.references(value)}
        literal |= self.parameters
        literal |= {key: value for key, value in overrides.items() if key in own or key in literal}
        known = {**values, **{f"params.{key}": value for key, value in literal.items()}}
        return {key: expansion.expand(own[key], known) for key in own if key not in literal} | literal

    def _in_parameters(self, name: str, overridden: Collection[str]) -> Iterator[tuple[Place, str]]:
        for key, value in self.templates[name].parameters.items():
            if key not in self.parameters and key not in overridden:
                yield from ((("parameters", key), reference) for reference in expansion.references(value))

    def declared_parameters(self) -> dict[str, str]:
        return {
            name: value for job in self.templates.values() for name, value in job.parameters.items()
        } | self.parameters

    def _plan(self) -> Plan:
        flows = {flow.name: planned(flow.jobs) for flow in self.flows}
        return Plan(planned(self.jobs), flows, planned(self.finally_), noun="job")

    @model_validator(mode="after")
    def _check_spec(self) -> Self:
        self._check_flow(MAX_JOBS)
        later = {name: self.plan.nodes_after(name) for name in self.plan.nodes}
        for place, nodes in node_lists_with_places(self.plan):
            for index, node in enumerate(nodes):
                if node.name in self.waits:
                    self._check_wait(node.name, later, (*place, index))
                elif node.name in self.templates:
                    field = () if node.name in self.stored_jobs else ("job",)
                    self._check_job(node.name, later, (*place, index, *field))
        self._check_pod_defaults()
        return self

    def _check_pod_defaults(self) -> None:
        """Refuse a default that applies to no job, since all run in pools. A stored job may yet leave its."""
        jobs = [job for job in self.templates.values() if job.steps_with_runners]
        if self.defaults and jobs and not self.stored_jobs and all(job.is_all_in_pools for job in jobs):
            pooled_steps.refuse_pod_settings(self.defaults, min(jobs[0].pools.values()), "defaults")

    def _check_wait(self, name: str, later: dict[str, set[str]], place: Place) -> None:
        known = [f"params.{key}" for key in self.parameters]
        for field, reference in self.waits[name].references():
            if reference.startswith("jobs."):
                if cause := self._why_unknown(reference, name, later):
                    raise field_error(f"$({reference}) {cause}", *place, *field)
            elif reference not in known and field == DEFAULT_DATE:
                raise field_error(NEEDS_DATE, *place, "wait", "date")
            elif reference not in known:
                raise field_error(f"$({reference}) is unknown{suggestion(reference, known)}", *place, *field)

    def _check_job(self, name: str, later: dict[str, set[str]], place: Place) -> None:
        job = self.templates[name]
        _check_fits_a_chain(job, place)
        for key, value in self.entries[name].parameters.items():
            if key in self.parameters and value not in (self.parameters[key], f"$(params.{key})"):
                unused = "would have no effect, since the chain's parameter of that name overrides it"
                raise field_error(unused, *place, "parameters", key)
        for field, reference in _references_to_jobs(job):
            if cause := self._why_unknown(reference, name, later):
                short = job.steps is None and field[0] == "steps"
                raise field_error(f"$({reference}) {cause}", *place, *(field[2:] if short else field))
        for field, reference in self._in_parameters(name, ()):
            if cause := self._why_not_in_parameter(reference, name, later):
                raise field_error(f"$({reference}) {cause}", *place, *field)
        given = dict.fromkeys(
            [*self.output_references[name], *(JOB_FACTS if name in self.plan.finally_names else ())],
            "x" * outputs.BYTES,
        )
        parameters = self.parameters_for(name, given, {})
        if len(parameters) > 100:
            raise field_error("with the chain's, it has over 100 parameters", *place, "parameters")
        problem = references.first_problem(job.plan, job.own_steps, parameters, given)
        raise_problem(references.in_short_form(problem) if job.steps is None else problem, *place)

    def _why_not_in_parameter(self, reference: str, user: str, later: dict[str, set[str]]) -> str | None:
        """Why a parameter of the job `user` may not hold this reference, or None."""
        kind, _, key = reference.partition(".")
        own = self.templates[user].parameters
        if kind == "jobs":
            return self._why_unknown(reference, user, later)
        if reference in JOB_FACTS:
            return None if user in self.plan.finally_names else "is known only in `finally`"
        if kind in ("steps", "partition"):
            return "is not known when the job begins, so it belongs in a step's args"
        if kind != "params" or key not in own | self.parameters:
            known = [f"params.{each}" for each in own | self.parameters]
            return f"is unknown{suggestion(reference, [*known, *JOB_FACTS])}"
        if key not in self.parameters and expansion.references(own[key]):
            return "names a parameter that holds a reference itself, and references expand only once"
        return None

    def _why_unknown(self, reference: str, user: str, later: dict[str, set[str]]) -> str | None:
        """Why a $(jobs...) reference can have no value for the job `user`, or None."""
        match reference.split("."):
            case [_, source, step, output] if re.fullmatch(outputs.NAME, output):
                if cause := references.why_no_outputs(source, user, self.plan, later):
                    return cause
                if source in self.stored_jobs:  # Its steps are checked when the execution begins.
                    return None
                return references.why_no_outputs(step, "", self.templates[source].plan, {step: {""}})
        return "must have the form $(jobs.JOB.STEP.OUTPUT)"


class ChainSpec(ChainTemplate):
    """The jobs, and how they follow one another."""

    ttl_seconds_after_finished: Lifetime | None = None
    """Deletes the chain this long after it ends. Not for one kept in Git, which would come back and run."""
    input_files: InputFiles = []
    """The files that must be in work_dir before it begins. Leave it out: batchline submit --file sets it."""


def _check_fits_a_chain(job: JobTemplate, place: Place) -> None:
    job.check_pod_settings(*place)
    for step in job.plan.approvals:  # A restart of the chain could skip the job, and so pass it.
        raise field_error(
            f"its step {step} is an approval; in a chain, make that an entry of its own", *place
        )
    for key, values in (("env", job.env), ("envFrom", job.env_from), ("source", job.source)):
        if len(values) > (limit := MAX_ITEMS[key]):
            raise field_error(f"with the chain's defaults, it has over {limit} items", *place, key)


def _references_to_jobs(job: JobTemplate) -> Iterator[tuple[Place, str]]:
    """The $(jobs...) references in a job's steps, each with its place in the spec."""
    for place, step in references.placed_steps(job.plan, job.own_steps):
        yield from (
            (place + field, name) for field, name in references.used_by(step) if name.startswith("jobs.")
        )
