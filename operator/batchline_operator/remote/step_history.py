"""Finds one step's durations and costs over the past executions of a job, a schedule or a chain."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime
from heapq import nlargest

from batchline.flow.checks import suggestion
from batchline.flow.results import Phase, Reason
from batchline_operator.api.kinds import CHAIN, JOB, SCHEDULE
from batchline_operator.api.trail import ENTRY, StepRecord, TrailQuery
from batchline_operator.control.resource import Run
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.remote.history import Execution, History, gather, gather_entry
from batchline_operator.remote.session import Session

ONLY_STEP = "main"
NAMES_SHOWN = 20


@dataclass(frozen=True)
class StepRun:
    """A step in one execution of a job."""

    instance: str
    execution: int | None
    scheduled_date: date | None
    step: StepRecord

    @property
    def seconds(self) -> float | None:
        """From its start to its end, with the waits between attempts. None if it has not ended."""
        step = self.step
        if not step.completion_time:
            return None
        whole = (step.completion_time - step.start_time).total_seconds()
        if not (step.usage and step.usage.seconds):
            return whole
        # A status has whole seconds, which say little of a short step.
        measured = step.usage.seconds / (step.partitions or 1)
        return measured if step.attempts == 1 and whole < measured + 1 else max(whole, measured)

    @property
    def items_per_second(self) -> float | None:
        """Over the time that its attempts ran or, since partitions run side by side, over its duration."""
        usage = self.step.usage
        if not (usage and usage.items is not None and self.seconds):
            return None
        return usage.items / (self.seconds if self.step.partitions else usage.seconds or self.seconds)


async def latest_runs_of_step(
    session: Session, run: Run, step: str, count: int
) -> tuple[list[StepRun], list[str]]:
    """The step's last few runs, oldest first, and warnings. `run` is a job that no chain owns, or a chain.

    They are those of the run's schedule or submitted file, or else of every run that has had its name.
    """
    if run.schedule:
        query = TrailQuery(name=run.schedule.name, kind=SCHEDULE.name)
    else:
        query = TrailQuery(name=run.submitted_as or run.name, kind=run.kind.name)
    search = StepSearch(step)
    with closing(History(query)) as runs, closing(History(search.entry_query(query))) as jobs:
        warnings = await gather(session, query, runs)
        warnings += await search.add_jobs_of_chains(session, query, runs, jobs)
        latest = nlargest(count, enumerate(search.results(runs, jobs)), key=_recency)
    return [each for _, each in reversed(latest)], warnings


def _recency(numbered: tuple[int, StepRun]) -> tuple[datetime, int]:
    return numbered[1].step.start_time, numbered[0]


class StepSearch:
    """Selects a step by its name, which in a chain is JOB.STEP, or JOB for a job of one program."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._entry, _, step = name.partition(".")
        self._step_in_entry = step or ONLY_STEP
        self._seen: dict[str, None] = {}
        self._has_chains = False

    async def add_jobs_of_chains(
        self, session: Session, query: TrailQuery, runs: History, jobs: History
    ) -> list[str]:
        """If `runs` has chains, add the jobs that may have the step. Returns warnings, as `gather` does."""
        self._has_chains = any(each.subject.kind == CHAIN.name for each in runs.executions())
        try:
            if self._has_chains:
                await gather_entry(session, query, self.entry_query(query), jobs)
        except ServerError as error:
            return [f"This history is partial: it has only the jobs that exist. {error}"]
        return []

    def entry_query(self, query: TrailQuery) -> TrailQuery:
        return TrailQuery(name=self._entry, kind=ENTRY, since=query.since)

    def results(self, runs: History, jobs: History) -> Iterator[StepRun]:
        """The step in each execution in which it began: those of jobs first, and then those of chains."""
        dates: dict[str | None, date | None] = {}
        for each in runs.executions():
            if each.subject.kind == CHAIN.name:
                dates[each.subject.instance] = each.scheduled_date
            elif each.subject.kind == JOB.name:
                yield from self._found_in(each, "", self._name, each.scheduled_date)
        for each in jobs.executions():
            if (chain := each.subject.chain_instance) in dates:
                yield from self._found_in(each, f"{self._entry}.", self._step_in_entry, dates[chain])

    def hint(self) -> str:
        """What the user may have meant, once `results` has yielded nothing."""
        if self._seen:
            names = ", ".join(list(self._seen)[:NAMES_SHOWN])
            return f"{suggestion(self._name, self._seen) or '.'} These have run: {names}."
        return ". Name a chain's step as JOB.STEP." if self._has_chains else "."

    def _found_in(self, execution: Execution, prefix: str, name: str, day: date | None) -> Iterator[StepRun]:
        for step in execution.steps:
            self._seen[prefix + step.name] = None
            if step.name == name:
                is_lost = execution.outcome.result and not step.phase.finished  # Its run was deleted.
                shown = step.with_changes(phase=Phase.FAILED, reason=Reason.LOST) if is_lost else step
                yield StepRun(execution.subject.instance, execution.subject.execution, day, shown)
