"""The BatchSchedules in a manifest file, which stand in for a namespace's in `run` and `validate`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter

from batchline_operator.api.calendar import CalendarError, texts_in
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.kinds import SCHEDULE
from batchline_operator.api.schedule import ScheduleSpec, ScheduleStatus
from batchline_operator.api.timetable import Timetable
from batchline_operator.api.validation import InvalidError
from batchline_operator.control.chain.stored_jobs import with_stored_jobs
from batchline_operator.control.resource import Resource, Schedule, Spec, canonical
from batchline_operator.control.schedule.decide import read_timetable
from batchline_operator.manifest_files import object_checks
from batchline_operator.manifest_files.choosing import by_name
from batchline_operator.manifest_files.documents import Document


class FileSchedules:
    """The schedules and calendars of one file."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self._config_maps = by_name(documents, "ConfigMap")
        self._documents = by_name(filter(object_checks.is_batchline_object, documents), SCHEDULE.name)
        self._checked: dict[tuple[str, str], Schedule] = {}

    def has(self, namespace: str, name: str) -> bool:
        return (namespace, name) in self._documents

    def find(self, namespace: str, name: str) -> tuple[Schedule, ScheduleSpec] | None:
        """The named schedule and its spec, if the file has it. Raises InvalidError if it is invalid."""
        key = namespace, name
        if key not in self._documents:
            return None
        if key not in self._checked:
            try:
                object_checks.check(self._documents[key])
            except InvalidError as error:
                raise InvalidError(f"{SCHEDULE.name} {name}: {each}" for each in error.problems) from None
            text = canonical(self._documents[key]["spec"])
            self._checked[key] = Resource(SCHEDULE, *key, name, Spec(ScheduleSpec, text), ScheduleStatus())
        spec = self._checked[key].spec.parsed
        assert isinstance(spec, ScheduleSpec)
        return self._checked[key], spec

    def timetable(self, namespace: str, spec: ScheduleSpec) -> Timetable | None:
        """None if the file lacks the calendar's ConfigMap. Raises CalendarError if that cannot be read."""
        if spec.date_list_name is None:
            return read_timetable(spec, None)
        if (found := self._config_maps.get((namespace, spec.date_list_name))) is None:
            return None
        try:
            data = TypeAdapter(dict[str, str]).validate_python(texts_in(found))
        except (AttributeError, TypeError, ValueError):
            where = f"the calendar's ConfigMap {spec.date_list_name}"
            raise CalendarError(f"The values in {where} must be strings, in base64 for binaryData.") from None
        return read_timetable(spec, data)

    def with_stored_jobs(self, namespace: str, spec: Spec[FlowSpec], place: str) -> Spec[FlowSpec]:
        """The spec with the file's stored jobs in place of each `jobFrom`. Raises InvalidError.

        `place` is the spec's path in its document, for the messages.
        """
        chain: Any = spec
        if not isinstance(parsed := spec.parsed, ChainSpec):
            return spec
        stored, problems = {}, []
        for entry, name in parsed.stored_jobs.items():
            if (found := self.find(namespace, name)) is None:
                problems.append(
                    f"job {entry}: jobFrom: to run here, the file must also hold {SCHEDULE.name} {name}"
                )
            else:
                stored[name] = found[0].spec
        if problems:
            raise InvalidError(problems)
        resolved, missing = with_stored_jobs(chain, stored.get)
        if missing:
            raise InvalidError([missing])
        if isinstance(error := resolved.parsed, InvalidError):
            raise InvalidError(each.replace(", spec.", f", {place}.", 1) for each in error.problems)
        return resolved
