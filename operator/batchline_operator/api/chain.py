"""The BatchChain's spec."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Annotated, Self

from pydantic import Field, model_validator

from batchline.flow import expansion
from batchline.flow.checks import Place, node_lists_with_places, suggestion
from batchline.flow.expansion import JOB_FACTS
from batchline.flow.plan import Plan
from batchline.protocol import outputs
from batchline_operator.api import references
from batchline_operator.api.base import (
    Lifetime,
    Model,
    Name,
    ObjectName,
    Priority,
    UniqueNames,
    field_error,
    one_of,
    raise_problem,
)
from batchline_operator.api.flow import NEXT_IS_KNOWN, FlowSpec, NamedNode, Parameters, RoutedNode, planned
from batchline_operator.api.job import JobTemplate

MAX_JOBS = 100


class FinalEntry(NamedNode):
    job: JobTemplate
    """A BatchJob's spec."""


class Entry(RoutedNode):
    rules = (one_of("job", "split"),)

    job: JobTemplate | None = None
    """A BatchJob's spec."""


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
    jobs: Entries
    """The jobs, in order."""
    flows: Annotated[list[JobFlow], Field(max_length=MAX_JOBS), UniqueNames()] = []
    """Lists of jobs, for splits to run at once."""
    finally_: Annotated[list[FinalEntry], Field(max_length=MAX_JOBS), UniqueNames()] = Field(
        [], alias="finally"
    )
    """Jobs that run at the end of every execution, unless it was stopped by force."""

    @cached_property
    def templates(self) -> dict[str, JobTemplate]:
        """Each entry's job, by the entry's name. Splits have none."""
        entries: list[Entry | FinalEntry] = [
            *self.jobs,
            *(e for flow in self.flows for e in flow.jobs),
            *self.finally_,
        ]
        return {entry.name: entry.job for entry in entries if entry.job}

    @cached_property
    def output_references(self) -> dict[str, set[str]]:
        """For each job, its references to other jobs' outputs."""
        return {name: self.required_outputs(name, ()) for name in self.templates}

    def required_outputs(self, name: str, overridden: Collection[str]) -> set[str]:
        """One job's references to other jobs' outputs, less those in parameters that are overridden."""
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
                if not node.split:
                    self._check_job(node.name, later, (*place, index, "job"))
        return self

    def _check_job(self, name: str, later: dict[str, set[str]], place: Place) -> None:
        job = self.templates[name]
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
                return references.why_no_outputs(step, "", self.templates[source].plan, {step: {""}})
        return "must have the form $(jobs.JOB.STEP.OUTPUT)"


class ChainSpec(ChainTemplate):
    """The jobs, and how they follow one another."""

    ttl_seconds_after_finished: Lifetime | None = None
    """Deletes the chain this long after it ends. Not for one kept in Git, which would come back and run."""


def _references_to_jobs(job: JobTemplate) -> Iterator[tuple[Place, str]]:
    """The $(jobs...) references in a job's steps, each with its place in the spec."""
    for place, step in references.placed_steps(job.plan, job.own_steps):
        yield from (
            (place + field, name) for field, name in references.used_by(step) if name.startswith("jobs.")
        )
