"""Works out what the joblog's page shows for an address. operator/console-lint/types/joblog.d.ts types it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

from batchline_operator.api.run_status import RunStatus
from batchline_operator.console import views
from batchline_operator.control.resource import Job, Run
from batchline_operator.remote import joblog_places
from batchline_operator.remote.execution_logs import ExecutionLogs, executions_of
from batchline_operator.remote.joblog_places import LoggedAttempt, Stream
from batchline_operator.remote.lookup import NotFoundError
from batchline_operator.remote.session import Session, UserError


@dataclass(frozen=True)
class Address:
    """The query of the page's address. With a `branch` it names a stream, and otherwise the page chooses."""

    execution: int | None
    entry: str | None
    step: str | None
    partition: int | None
    branch: str | None
    at_end: bool

    @classmethod
    def from_query(cls, query: Mapping[str, str]) -> Self:
        def number(name: str) -> int | None:
            if (text := query.get(name, "")) and not text.isdecimal():
                raise UserError(f"The address is wrong: its {name} must be a number, not {text!r}.")
            return int(text) if text else None

        entry, step = query.get("entry") or None, query.get("step") or None
        return cls(number("execution"), entry, step, number("partition"), query.get("branch"), "end" in query)

    @property
    def label(self) -> str:
        return ".".join(str(part) for part in (self.entry, self.step, self.partition) if part is not None)


async def executions_of_instance(
    session: Session, kind: str, name: str, instance: str | None, run: Run | None
) -> list[ExecutionLogs]:
    """The executions that have joblogs, of this instance or else of the last to have had the name."""
    found = [each for each in await executions_of(session, name, run, 0) if each.kind == kind]
    instance = instance or (found[-1].instance if found else None)
    if own := [each for each in found if each.instance == instance]:
        return sorted(own, key=lambda each: each.number)
    if run is None:
        raise NotFoundError(f"This {name} is gone, and has left no joblog.")
    raise NotFoundError(f"There is no joblog yet, or it has been purged. {run.status.message}".strip())


class JoblogPage:
    """One instance's joblogs. `run` is None if the instance is gone."""

    def __init__(
        self, session: Session, run: Run | None, jobs: Mapping[str, Job], executions: list[ExecutionLogs]
    ) -> None:
        self._session, self._run, self._jobs = session, run, jobs
        self._executions = {each.number: each for each in executions}
        self._latest = executions[-1]
        self._read: dict[int, list[LoggedAttempt]] = {}

    async def at(self, address: Address) -> dict[str, Any]:
        """Raises NotFoundError if there is no joblog at the address."""
        attempt = None if address.branch is not None else await self._attempt_at(address)
        stream = attempt.stream if attempt else self._stream_at(address)
        latest = self._latest.number
        followed = joblog_places.attempt_to_follow(await self._attempts(latest), self._status(latest), stream)
        attempts = await self._attempts(stream.execution)
        return {
            "instance": self._latest.instance,
            "run": self._run and views.summary(self._run, self._jobs),
            "executions": list(self._executions),
            "joblogs": list(map(asdict, self._executions[stream.execution].joblogs)),
            "attempts": list(map(_attempt, {each.label: each for each in attempts}.values())),
            "stream": asdict(stream),
            "followed": followed and _attempt(followed),
            "opening": attempt and self._opening(address, attempt, followed),
            "note": self._note(stream),
        }

    async def _attempt_at(self, address: Address) -> LoggedAttempt:
        number = address.execution or self._latest.number
        if not address.label:
            attempts = await self._attempts(number) if number in self._executions else []
            if found := joblog_places.attempt_to_follow(attempts, self._status(number), None):
                return found
            raise NotFoundError(
                f"Execution {number} has no joblog. No step has begun, or it has been purged."
            )
        # What did not run again after a restart is in an earlier execution's joblog.
        for earlier in filter(number.__ge__, reversed(self._executions)):
            attempts = await self._attempts(earlier)
            if found := joblog_places.attempt_to_open(
                attempts, address.entry, address.step, address.partition
            ):
                return found
        raise NotFoundError(f"{address.label} has no joblog. It has not begun, or it has been purged.")

    def _stream_at(self, address: Address) -> Stream:
        number = address.execution or self._latest.number
        for joblog in self._executions[number].joblogs if number in self._executions else ():
            if joblog.entry == address.entry:
                return Stream(number, joblog.entry, address.branch or "", joblog.path)
        raise NotFoundError(f"Execution {number} has no such joblog. It may have been purged.")

    def _opening(
        self, address: Address, attempt: LoggedAttempt, followed: LoggedAttempt | None
    ) -> dict[str, Any]:
        """The line to show first, and whether to follow from there."""
        status = self._status(attempt.stream.execution)
        is_under_way = bool(status and not status.result and not attempt.is_over)
        is_latest = bool(followed and followed.stream == attempt.stream)
        line = attempt.last_line if address.at_end or not address.label else attempt.line
        follows = is_under_way or (is_latest and not (address.label or address.execution))
        return {"line": line, "follows": follows}

    def _note(self, stream: Stream) -> str:
        """What the reader must know so as not to take the stream for the run's present state."""
        if self._run is None:
            return "This run has been deleted, or replaced by another of its name. These are its own joblogs."
        current = self._run.status.execution or 1
        if stream.execution == current:
            return ""
        lack = "" if current in self._executions else ", which has no joblog so far"
        return f"This is from execution {stream.execution}. The latest is execution {current}{lack}."

    def _status(self, execution: int) -> RunStatus | None:
        return self._run.status if self._run and self._run.status.execution == execution else None

    async def _attempts(self, execution: int) -> list[LoggedAttempt]:
        if execution not in self._read:
            self._read[execution] = await joblog_places.attempts_of(
                self._session, self._executions[execution]
            )
        return self._read[execution]


def _attempt(attempt: LoggedAttempt) -> dict[str, Any]:
    outcome = attempt.phase or ("no result" if attempt.is_over else "not ended")
    facts = {name: getattr(attempt, name) for name in ("label", "step", "partition", "line")}
    return {**facts, "outcome": outcome, "stream": asdict(attempt.stream)}
