"""The BatchJob's spec."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from batchline.flow.plan import Plan
from batchline.protocol import file_wait
from batchline_operator.api import pooled_steps, references
from batchline_operator.api.base import (
    Lifetime,
    Model,
    Name,
    ObjectName,
    Priority,
    Seconds,
    UniqueNames,
    excludes,
    field_error,
    keys_match,
    one_of,
    raise_problem,
)
from batchline_operator.api.flow import FlowSpec, Parameters, planned
from batchline_operator.api.input_files import InputFiles
from batchline_operator.api.merge import merge
from batchline_operator.api.pod_settings import PodTemplate
from batchline_operator.api.step import MAX_STEPS, PlainStep, Program, Step, StepFlow, Steps, StepSettings
from batchline_operator.api.waits import Wait

MAIN_STEP = "main"
_BLANK_STEP = Step.model_construct(name=MAIN_STEP)

SEGMENT = r"[.]?[A-Za-z0-9_-][A-Za-z0-9_.-]*"
SOURCE_PATH = rf"^{SEGMENT}(/{SEGMENT})*$"

Source = Annotated[
    dict[str, str],
    Field(max_length=100),
    keys_match(SOURCE_PATH, "a key is a relative path of letters, digits, _, - and ., such as pkg/load.py"),
]


EpochSeconds = Annotated[int, Field(ge=0, le=2**35)]


class SourceFrom(Model):
    config_map: ObjectName
    """The name of a ConfigMap in the job's namespace. Each of its keys becomes a file."""


class JobSettings(StepSettings):
    """The settings of a job that a chain's `defaults` can give it."""

    source: Source = {}
    """Files to put on the import path, by relative path."""
    source_from: SourceFrom | None = None
    """More files to put on the import path. A file in source wins over one of the same name."""
    restartable: bool = True
    """Whether a Stopped or Failed job may be restarted. Default: true."""
    deadline_seconds: Seconds | None = None
    """How long an execution may take, waiting included. Default: no limit."""
    pod_retention: Literal["Always", "OnFailure", "Never"] = "Always"
    """When to keep a finished step's pod: Always (the default), OnFailure or Never. Joblogs always stay."""
    reuse_pods: bool = True
    """Whether one pod may run several steps or partitions in turn, each in a new process. Default: true."""


class JobTemplate(JobSettings, Program, FlowSpec):
    """What to run, and how."""

    rules = (
        one_of("run", "command", "steps"),
        excludes("steps", "args", "poll", why="each step has its own"),
    )

    application: ObjectName | None = None
    """The joblog's top folder. Default: the name of the job, or of its chain."""
    parameters: Parameters = {}
    """Named strings, for $(params.NAME) in args and for batchline.context().parameters."""
    steps: Steps | None = None
    """The steps, in order. Without them, run or command is the one step, named main."""
    flows: Annotated[list[StepFlow], Field(max_length=MAX_STEPS), UniqueNames()] = []
    """Lists of steps, for splits to run at once."""
    finally_: Annotated[list[PlainStep], Field(max_length=MAX_STEPS), UniqueNames()] = Field(
        [], alias="finally"
    )
    """Steps that run at the end of every execution, unless it was stopped by force."""
    queue: ObjectName | None = None
    """The BatchQueue in which each execution waits for its turn. Default: none."""
    priority: Priority = 0
    """The job's priority in its queue, and for a pool's runners. The highest goes first. Default: 0."""

    @cached_property
    def own_steps(self) -> dict[str, PlainStep]:
        """Every step by name, as it is written, without the settings that it inherits."""
        flows = [step for flow in self.flows for step in flow.steps]
        return {step.name: step for step in (*self._main(), *flows, *self.finally_)}

    @cached_property
    def waits(self) -> dict[str, Wait]:
        return {name: s.wait for name, s in self.own_steps.items() if isinstance(s, Step) and s.wait}

    def step(self, name: str) -> Step:
        """A step with the job's settings filled in, except podTemplate, which stays the step's own.

        A wait for a file gets the program that looks for it, and the poll that repeats that.
        """
        own = self.own_steps[name]
        inherited = self.model_fields_set & StepSettings.model_fields.keys() - {"pod_template"}
        values: dict[str, Any] = {field: getattr(self, field) for field in inherited}
        values |= {field: getattr(own, field) for field in own.model_fields_set}
        values |= {"env": self.env + own.env, "env_from": self.env_from + own.env_from}
        if (wait := values.get("wait")) and wait.file:
            values |= {"run": file_wait.PROGRAM, "poll": wait.as_poll, "success_codes": [0]}
        step = _BLANK_STEP.model_copy(update=values)
        return pooled_steps.without_pod_settings(step) if step.pool else step

    @property
    def pools(self) -> dict[str, str]:
        """The pool of each step that runs in one, by the step's name."""
        named = {step.name: self.pool if step.pool is None else step.pool for step in self.steps_with_runners}
        return {name: pool for name, pool in named.items() if pool}

    @property
    def steps_with_runners(self) -> list[PlainStep]:
        return [
            step
            for name, step in self.own_steps.items()
            if step.run or step.command or getattr(self.waits.get(name), "file", None)
        ]

    @property
    def is_all_in_pools(self) -> bool:
        return 0 < len(self.pools) == len(self.steps_with_runners)

    def check_pod_settings(self, *path: str | int) -> None:
        """Raise a field error for the first pod setting that applies to no step, because of a pool."""
        pools = self.pools
        for place, step in references.placed_steps(self.plan, self.own_steps):
            if step.name in pools:
                pooled_steps.refuse_pod_settings(step, pools[step.name], *path, *place)
        if self.is_all_in_pools:
            pooled_steps.refuse_pod_settings(self, min(pools.values()), *path)

    def with_defaults(self, defaults: JobSettings) -> Self:
        """The job with a chain's defaults. Its own win, but variables, files and pod templates add up."""
        job = self._with_all_of(defaults)
        return self._with_all_of(pooled_steps.without_pod_settings(defaults)) if job.is_all_in_pools else job

    def _with_all_of(self, defaults: JobSettings) -> Self:
        given, own = defaults.model_fields_set, self.model_fields_set
        values = {field: getattr(defaults, field) for field in given - own}
        values |= {f: getattr(defaults, f) + getattr(self, f) for f in given & own & {"env", "env_from"}}
        if "source" in given & own:
            values["source"] = defaults.source | self.source
        if defaults.pod_template and self.pod_template:
            merged = merge(defaults.pod_template.to_json(), self.pod_template.to_json())
            values["pod_template"] = PodTemplate.model_validate(merged)
        return self.model_copy(update=values)

    @property
    def is_gate(self) -> bool:
        """Whether restarting the completed job would run a step that can give it another result."""
        steps = (self.step(name) for name in self.own_steps if name not in self.plan.finally_names)
        return self.restartable and any(
            step.rerun_if_completed
            and (self.plan.can_affect_exit_status(step.name) or any(step.success_codes))
            for step in steps
        )

    def declared_parameters(self) -> dict[str, str]:
        return self.parameters

    def check_references(self, given: Mapping[str, str]) -> None:
        """Raise a field error for the first bad reference. `given` has the values that come from a chain."""
        if any(step.fans_out for step in self.own_steps.values()):
            for place in references.settings_with_item(self):
                raise field_error(references.ITEM_ONLY_IN_ARGS, *place)
        problem = references.first_problem(self.plan, self.own_steps, self.parameters, given)
        raise_problem(references.in_short_form(problem) if self.steps is None else problem)

    def _main(self) -> list[Step]:
        program: dict[str, Any] = {
            field: getattr(self, field) for field in ("run", "command", "args", "poll")
        }
        return self.steps or [Step.model_construct(name=MAIN_STEP, **program)]

    def _plan(self) -> Plan:
        flows = {flow.name: planned(flow.steps) for flow in self.flows}
        return Plan(planned(self._main()), flows, planned(self.finally_))

    @model_validator(mode="after")
    def _check_spec(self) -> Self:
        self._check_flow(MAX_STEPS)
        for place, step in references.placed_steps(self.plan, self.own_steps):
            for field in step.model_fields_set & StepSettings.model_fields.keys():
                if self.plan.nodes[step.name].split:
                    alias = StepSettings.model_fields[field].alias or field
                    raise field_error(
                        "does nothing on a split; set it on the steps of its flows", *place, alias
                    )
        self.check_pod_settings()
        return self


class ChainInstructions(Model):
    """What a chain tells a job that it owns. Leave it out."""

    execution: int = Field(ge=1)
    """The chain's execution. When it grows, the job restarts."""
    since: int = Field(1, ge=1)
    """The chain's execution from which the job's results count."""
    values: dict[str, str] = {}
    """The values of the job's references to its chain, such as other jobs' outputs."""
    skip: list[Name] = Field([], max_length=MAX_STEPS)
    """Steps that this restart skips."""
    from_: Name | None = Field(None, alias="from")
    """The step from which this restart runs again."""
    only: list[Name] = Field([], max_length=MAX_STEPS)
    """The only steps that this restart runs again."""
    work_hash: str | None = Field(None, max_length=64)
    """In a chain with an approval: a hash of the work that the chain gave the job. It runs no other."""
    started: EpochSeconds | None = None
    """When the chain first started, in seconds since 1970. Times of day count from then."""
    deadline: EpochSeconds | None = None
    """The deadline of the chain's execution, in seconds since 1970."""


class JobSpec(JobTemplate):
    """What to run, and how."""

    ttl_seconds_after_finished: Lifetime | None = None
    """Deletes the job this long after it ends. Not for a job kept in Git, which would come back and run."""
    input_files: InputFiles = []
    """The files that must be in work_dir before it begins. Leave it out: batchline submit --file sets it."""
    rerun_on_change: bool = False
    """Runs a Completed or Failed job afresh, as a new instance, when its spec changes. Default: false."""
    chain: ChainInstructions | None = None
    """Set by the BatchChain that owns this job. Leave it out."""

    @model_validator(mode="after")
    def _has_a_submitter_to_exclude(self) -> Self:
        if self.rerun_on_change and self.excludes_submitters:
            why = "an edit would start a run, and has no user's name to exclude"
            raise field_error(f"cannot go with an approval that has notSubmitter: {why}", "rerunOnChange")
        return self

    @model_validator(mode="after")
    def _gets_its_files_once(self) -> Self:
        if self.rerun_on_change and self.input_files:
            raise field_error("cannot go with --file: a new instance would lack the files", "rerunOnChange")
        return self

    @model_validator(mode="after")
    def _references_are_known(self) -> Self:
        self.check_references(self.chain.values if self.chain else {})
        return self
