"""The BatchChain's spec."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Self

from pydantic import Field, model_validator

from batchline.flow.checks import Place, placed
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
    one_of,
    refusal,
    refuse,
)
from batchline_operator.api.flow import NEXT_IS_KNOWN, FlowSpec, Named, Parameters, Routed, planned
from batchline_operator.api.job import JobTemplate

JOBS = 100


class FinalEntry(Named):
    job: JobTemplate
    """A BatchJob's spec."""


class Entry(Routed):
    rules = (one_of("job", "split"),)

    job: JobTemplate | None = None
    """A BatchJob's spec."""


Entries = Annotated[list[Entry], Field(min_length=1, max_length=JOBS), UniqueNames(), NEXT_IS_KNOWN]


class JobFlow(Model):
    name: Name
    """The name by which a split refers to it."""
    jobs: Entries
    """Its jobs."""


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
    flows: Annotated[list[JobFlow], Field(max_length=JOBS), UniqueNames()] = []
    """Lists of jobs, for splits to run at once."""
    finally_: Annotated[list[FinalEntry], Field(max_length=JOBS), UniqueNames()] = Field([], alias="finally")
    """Jobs that run at the end of every execution, unless it was stopped by force."""

    @cached_property
    def templates(self) -> dict[str, JobTemplate]:
        entries: list[Entry | FinalEntry] = [
            *self.jobs,
            *(e for flow in self.flows for e in flow.jobs),
            *self.finally_,
        ]
        return {entry.name: entry.job for entry in entries if entry.job}

    @cached_property
    def wanted(self) -> dict[str, set[str]]:
        """For each job, its references to other jobs' outputs."""
        return {name: {reference for _, reference in _to_jobs(job)} for name, job in self.templates.items()}

    def declared_parameters(self) -> dict[str, str]:
        return {
            name: value for job in self.templates.values() for name, value in job.parameters.items()
        } | self.parameters

    def refusal_to_restart(self) -> str | None:
        return None

    def _plan(self) -> Plan:
        flows = {flow.name: planned(flow.jobs) for flow in self.flows}
        return Plan(planned(self.jobs), flows, planned(self.finally_), noun="job")

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        self._check_flow(JOBS)
        later = {name: self.plan.after(name) for name in self.plan.nodes}
        for place, nodes in placed(self.plan):
            for index, node in enumerate(nodes):
                if not node.split:
                    self._check_job(node.name, later, (*place, index, "job"))
        return self

    def _check_job(self, name: str, later: dict[str, set[str]], place: Place) -> None:
        job = self.templates[name]
        for field, reference in _to_jobs(job):
            if cause := self._why_unknown(reference, name, later):
                short = job.steps is None and field[0] == "steps"
                raise refusal(f"$({reference}) {cause}", *place, *(field[2:] if short else field))
        parameters = job.parameters | self.parameters
        if len(parameters) > 100:
            raise refusal("with the chain's, it has over 100 parameters", *place, "parameters")
        given = dict.fromkeys(
            [*self.wanted[name], *(JOB_FACTS if name in self.plan.final else ())], "x" * outputs.BYTES
        )
        problem = references.first_problem(job.plan, job.own_steps, parameters, given)
        refuse(references.without_main(problem) if job.steps is None else problem, *place)

    def _why_unknown(self, reference: str, user: str, later: dict[str, set[str]]) -> str | None:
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


def _to_jobs(job: JobTemplate) -> Iterator[tuple[Place, str]]:
    for place, step in references.placed_steps(job.plan, job.own_steps):
        yield from (
            (place + field, name) for field, name in references.used_by(step) if name.startswith("jobs.")
        )
