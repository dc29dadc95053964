"""A step, and the settings that it can take from its job."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, WithJsonSchema, model_validator
from pydantic.alias_generators import to_camel

from batchline.flow import expansion, plan
from batchline.protocol import partition_items, step_values
from batchline.protocol.task import WorkDirMode
from batchline_operator.api.base import (
    DNS_NAME,
    Model,
    Name,
    Seconds,
    Text,
    UniqueNames,
    excludes,
    field_error,
    json_size,
    one_of,
)
from batchline_operator.api.file_patterns import check_pattern
from batchline_operator.api.flow import INT_OR_STRING, NEXT_IS_KNOWN, NamedNode, RoutedNode
from batchline_operator.api.pod_settings import LiteralText, PodSettings
from batchline_operator.api.waits import Poll, StepWait

MAX_STEPS = 250
MAX_PARTITIONS = 10_000
MAX_PARALLELISM = 250
DOTTED = r"[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*"
COUNT = r"^([0-9]{1,4}|10000|\$\([^()]{1,200}\))$"


def _check_count(value: object) -> object:
    if type(value) not in (int, str) or not re.fullmatch(COUNT, str(value)):
        raise field_error(
            f"must be a number from 0 to {MAX_PARTITIONS:,}, or a reference such as $(steps.STEP.OUTPUT)"
        )
    return value


FilePattern = Annotated[str, Field(min_length=1, max_length=1024), AfterValidator(check_pattern)]
PoolName = Annotated[str, Field(max_length=63, pattern=f"^$|{DNS_NAME}")]


def _check_value(value: str) -> str:
    if expansion.references(value):
        raise field_error("references do not expand here; put it in args, beside $(item)")
    if (size := json_size(value)) > partition_items.BYTES:
        raise field_error(f"takes {size:,} bytes; the limit is {partition_items.BYTES:,}")
    return value


def _check_values(values: list[str]) -> list[str]:
    if (size := json_size(values)) > step_values.BYTES:
        raise field_error(f"together take {size:,} bytes; the limit is {step_values.BYTES:,}")
    return values


ItemValues = Annotated[
    list[Annotated[Text, AfterValidator(_check_value)]],
    Field(max_length=MAX_PARTITIONS),
    AfterValidator(_check_values),
]


class Partitions(Model):
    rules = (one_of("count", "values", "over"),)

    count: Annotated[
        Any,
        AfterValidator(_check_count),
        WithJsonSchema({**INT_OR_STRING, "minimum": 0, "maximum": MAX_PARTITIONS, "pattern": COUNT}),
    ] = None
    """How many copies to run: 0 to 10,000, or a reference to a parameter or an output."""
    values: ItemValues | None = None
    """Runs a copy for each of these strings, which it gets as $(item) and job.item."""
    over: Name | None = None
    """Runs a copy for each item of the list that this earlier step set as job.result."""
    parallelism: int = Field(10, ge=1, le=MAX_PARALLELISM)
    """How many run at once. Default: 10."""

    @property
    def has_list(self) -> bool:
        return self.count is None


class Retry(Model):
    limit: int = Field(ge=0, le=100)
    """How many more attempts a failed step or partition gets in one execution."""
    backoff_seconds: int = Field(10, ge=0, le=86400)
    """The wait before the first retry. It doubles with each, up to an hour. Default: 10."""


class StepSettings(PodSettings):
    """The settings of a step. Set on a job, they are the defaults for its steps."""

    success_codes: list[Annotated[int, Field(ge=-(2**31), le=2**31 - 1)]] = Field(
        [0], min_length=1, max_length=256
    )
    """The end codes that count as success. Default: [0]."""
    retry: Retry | None = None
    """Runs a failed step again, from its checkpoint. Default: never."""
    timeout_seconds: Seconds | None = None
    """How long an attempt may run before it is ended as Failed, Timeout. Default: no limit."""
    start_timeout_seconds: Seconds = 600
    """How long to wait for an image, Secret or volume before failing as StartFailed. Default: 600."""
    stop_grace_period_seconds: int = Field(120, ge=0, le=2**30)
    """How long a step that is stopped or evicted may go on before it is killed. Default: 120."""
    work_dir_mode: WorkDirMode | None = None
    """Whether a pod copies work_dir and print_dir, or mounts them. Default: Shared on ReadWriteMany."""
    work_files: list[FilePattern] | None = Field(None, max_length=100)
    """Patterns of the files that a step fetches, if they are Copied. Default: all."""
    pool: PoolName | None = None
    """The BatchPool whose runners run the step, in place of a pod of its own. "" is none. Default: none."""

    @property
    def wind_down_seconds(self) -> int:
        """How long a `finally` step gets once its run is stopping or past its deadline.

        It is at least 10 s, since a pod could not even start in less.
        """
        return max(self.stop_grace_period_seconds, 10)


class Program(StepSettings):
    run: str | None = Field(None, max_length=253, pattern=rf"^{DOTTED}(:{DOTTED})?$")
    """The Python function to call, as module or module:function. The function defaults to main."""
    command: list[LiteralText] | None = Field(None, min_length=1, max_length=100)
    """A program and its first arguments, to run instead of a function. No shell is involved."""
    args: list[Text] = Field([], max_length=1000)
    """The arguments, as strings. References such as $(params.NAME) expand; all else arrives as typed."""
    poll: Poll | None = None
    """Runs the program again and again, for as long as it ends with a certain exit status."""


POLL_EXCLUDES_PARTITIONS = excludes("poll", "partitions", why="poll in a step of its own")


class PlainStep(Program, NamedNode):
    rules = (one_of("run", "command"), POLL_EXCLUDES_PARTITIONS)

    partitions: Partitions | None = None
    """Runs the step as many copies, each with its own checkpoint, retries and joblog."""

    @property
    def fans_out(self) -> bool:
        """Whether its partitions have the items of a list."""
        return self.partitions is not None and self.partitions.has_list

    @property
    def planned(self) -> plan.Node:
        return replace(super().planned, partitioned=self.partitions is not None, can_time_out=bool(self.poll))


class Step(PlainStep, RoutedNode):
    rules = (  # type: ignore[assignment]
        one_of("run", "command", "split", "wait"),
        POLL_EXCLUDES_PARTITIONS,
        excludes("wait", "args", "partitions", "poll", why="a wait runs no program of yours"),
        excludes("wait", "timeout_seconds", why="set wait.timeoutSeconds"),
        excludes(
            "split",
            *("args", "partitions", "poll", "retry", "timeout_seconds", "rerun_if_completed", "start_limit"),
            why="set that on the steps of its flows",
        ),
    )

    wait: StepWait | None = None
    """Waits for a file, a time, another schedule or an approval, instead of running a program."""
    rerun_if_completed: bool = False
    """Runs the step from its start in every execution. Default: false."""
    start_limit: int | None = Field(None, ge=1, le=2**31 - 1)
    """How many executions may start the step. Default: any number."""

    @property
    def planned(self) -> plan.Node:
        return self.wait.applied_to(super().planned) if self.wait else super().planned

    @model_validator(mode="after")
    def _wait_has_no_idle_settings(self) -> Self:
        if self.wait:
            idle = {"success_codes"} if self.wait.file else StepSettings.model_fields.keys()
            for field in sorted(self.model_fields_set & idle):
                why = "runs no program of yours" if self.wait.file else "has no pod"
                raise field_error(f"does nothing on this wait, which {why}", to_camel(field))
        return self


Steps = Annotated[list[Step], Field(min_length=1, max_length=MAX_STEPS), UniqueNames(), NEXT_IS_KNOWN]


class StepFlow(Model):
    name: Name
    """The name by which a split refers to this flow."""
    steps: Steps
    """The flow's steps, in order."""
