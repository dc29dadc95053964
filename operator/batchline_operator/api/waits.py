"""The fields of `wait` and `poll`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from pydantic import Field, model_validator
from pydantic.alias_generators import to_camel

from batchline.flow import expansion
from batchline.flow.checks import Place
from batchline.flow.plan import Node
from batchline.flow.results import TIMEOUT
from batchline.protocol import file_wait
from batchline_operator.api.base import NO_NUL, Model, ObjectName, Seconds, field_error, one_of
from batchline_operator.api.flow import Pattern
from batchline_operator.api.times import DATE, TimeOfDay, TimeZone, describe_bad_date, parse_date

DEFAULT_DATE: Place = ("wait", "schedule")
"""The place of the reference to scheduledDate that a wait for a schedule makes if it has no `date`."""
NEEDS_DATE = "is required, since this run has no parameter scheduledDate"

# For each field that belongs to one kind of wait, the field that makes a wait of that kind.
KIND_OF_FIELD = {"date": "schedule", "time_zone": "until", "stable_seconds": "file", "every_seconds": "file"}


class Poll(Model):
    when: Pattern
    """The exit status that means "not yet", such as NOT_YET or 1. It has no wildcards."""
    every_seconds: Seconds = 60
    """The pause between two runs. Default: 60."""
    timeout_seconds: Seconds | None = None
    """How long to go on, before the step ends with the exit status TIMEOUT. Default: no limit."""

    @model_validator(mode="after")
    def _is_literal(self) -> Self:
        if {"*", "?"} & set(str(self.when)):
            raise field_error("must be one exit status, with no wildcard", "when")
        if self.when == TIMEOUT:
            raise field_error("cannot be TIMEOUT, which is the result of a poll that has run out", "when")
        return self


class Approval(Model):
    not_submitter: bool = False
    """Whether those who submitted, backfilled or restarted the run may not approve it. Default: false."""


class Wait(Model):
    """What a chain's entry can wait for."""

    rules = (one_of("schedule", "until", "approval"),)

    schedule: ObjectName | None = None
    """A BatchSchedule. The wait ends when its run for the same scheduledDate has completed."""
    date: str | None = Field(None, max_length=256)
    """With schedule: the date of the run to wait for, or a reference. Default: $(params.scheduledDate)."""
    until: TimeOfDay | None = None
    """A time of day, such as "06:00". It counts from the run's scheduled time, or else from its start."""
    time_zone: TimeZone | None = None
    """With until: its IANA time zone. Default: the run's."""
    approval: Approval | None = None
    """Waits until someone who may approve runs `batchline approve` or `batchline reject`."""
    timeout_seconds: Seconds | None = None
    """How long to wait, before the wait ends with the exit status TIMEOUT. Default: no limit."""

    def applied_to(self, node: Node) -> Node:
        """The node of the step or entry that is this wait."""
        has_pod = getattr(self, "file", None) is not None
        return replace(node, can_time_out=True, only_waits=not has_pod, is_approval=self.approval is not None)

    @property
    def date_text(self) -> str:
        return f"$(params.{DATE})" if self.date is None else self.date

    def references(self) -> Iterator[tuple[Place, str]]:
        """The wait's references, each with its place in the step or entry."""
        place = DEFAULT_DATE if self.date is None else ("wait", "date")
        if self.schedule:
            yield from ((place, name) for name in expansion.references(self.date_text))

    @model_validator(mode="after")
    def _has_fields_of_its_kind(self) -> Self:
        for field, kind in KIND_OF_FIELD.items():
            if field in self.model_fields_set and getattr(self, kind) is None:
                raise field_error(f"goes only with `{kind}`", to_camel(field))
        if not (expansion.references(self.date_text) or parse_date(self.date_text)):
            raise field_error(describe_bad_date(self.date_text), "date")
        return self


class StepWait(Wait):
    """What a step can wait for."""

    rules = (one_of("schedule", "until", "file", "approval"),)

    file: str | None = Field(None, min_length=1, max_length=512, pattern=NO_NUL)
    """A path, which may have wildcards and references. A relative one is in work_dir. The output is path."""
    stable_seconds: int = Field(60, ge=0, le=86400)
    """With file: how long the file must not have changed. Default: 60."""
    every_seconds: Seconds = 60
    """With file: the pause between two looks. Default: 60."""

    @property
    def as_poll(self) -> Poll:
        """The poll that repeats the look for a file."""
        return Poll.model_construct(
            when=file_wait.NOT_YET, every_seconds=self.every_seconds, timeout_seconds=self.timeout_seconds
        )

    def references(self) -> Iterator[tuple[Place, str]]:
        yield from super().references()
        yield from ((("wait", "file"), name) for name in expansion.references(self.file or ""))

    @model_validator(mode="after")
    def _can_match_a_file(self) -> Self:
        if self.file and self.file.rpartition("/")[2] in ("", ".", ".."):
            raise field_error("names a folder; to wait for any file in it, end the path with /*", "file")
        return self
