"""The record of the result of each of a schedule's dates, as its status and the claim keep it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from itertools import zip_longest
from typing import Annotated

from pydantic import StringConstraints

from batchline.flow.results import Phase
from batchline_operator.api.status_model import StatusModel

NO_RUN = "."
MAX_SUPERSEDED = 1000
RESULTS = {
    phase.value[0]: phase
    for phase in (Phase.RUNNING, Phase.COMPLETED, Phase.FAILED, Phase.STOPPED, Phase.ABANDONED)
}


class DateRecord(StatusModel):
    """The result of each date, which outlasts the date's run. A copy is kept on the claim."""

    months: dict[str, Annotated[str, StringConstraints(pattern=r"^[RCFSA.]{0,31}$")]] = {}
    """For each month, a letter a day: Running, Completed, Failed, Stopped, Abandoned, or . for no run."""
    unknown_until: date | None = None
    """The last date that may have run before this record began."""
    superseded: list[str] = []
    """Operator bookkeeping: the last executions that no longer decide their date, since a later run does."""

    def result(self, day: date) -> Phase | None:
        return RESULTS.get(self.months.get(_month_of(day), "")[day.day - 1 : day.day])

    def may_have_run(self, day: date) -> bool:
        """Whether the date may have run without the record's showing it."""
        return self.unknown_until is not None and day <= self.unknown_until

    def of_month(self, month: str) -> list[tuple[date, Phase]]:
        """The dates that have run in a month of the record, with their results."""
        first, letters = date.fromisoformat(f"{month}-01"), enumerate(self.months[month], 1)
        return [(first.replace(day=day), RESULTS[letter]) for day, letter in letters if letter != NO_RUN]

    def with_result(self, result: Phase) -> Iterator[date]:
        """The dates that have this result, oldest first."""
        for month in sorted(self.months):
            if result.value[0] in self.months[month]:
                yield from (day for day, found in self.of_month(month) if found is result)

    def with_results(self, results: Mapping[date, Phase]) -> DateRecord:
        months = dict(self.months)
        for day, result in results.items():
            letters = months.get(_month_of(day), "").ljust(day.day, NO_RUN)
            months[_month_of(day)] = letters[: day.day - 1] + result.value[0] + letters[day.day :]
        return self.with_changes(months=months)

    def with_superseded(self, executions: Iterable[str]) -> DateRecord:
        listed = list(dict.fromkeys([*self.superseded, *executions]))
        return self.with_changes(superseded=listed[-MAX_SUPERSEDED:])

    def filled_from(self, older: DateRecord) -> DateRecord:
        """The record with the results of an older one, for the dates that it has none for."""
        months = older.months | self.months
        for month, letters in older.months.items():
            if months[month] != letters:
                pairs = zip_longest(months[month], letters, fillvalue=NO_RUN)
                months[month] = "".join(old if own == NO_RUN else own for own, old in pairs)
        unknown_until = max(filter(None, [self.unknown_until, older.unknown_until]), default=None)
        return older.with_changes(months=months, unknown_until=unknown_until).with_superseded(self.superseded)


def _month_of(day: date) -> str:
    return f"{day:%Y-%m}"
