"""Lists the print files of a run's executions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from batchline_operator.remote.execution_logs import ExecutionLogs
from batchline_operator.remote.joblog_reader import JoblogReader


@dataclass(frozen=True, slots=True)
class PrintFile:
    joblog: str
    path: str
    """Its path in the joblog's print files."""
    size: int
    modified: float
    """In seconds since 1970, or 0 if the store server does not say."""
    execution: int


@dataclass
class PrintFiles:
    by_name: dict[str, PrintFile] = field(default_factory=dict)
    """A file's name is its path, which in a chain begins with its job's name."""
    unreadable: list[str] = field(default_factory=list)
    """The folders that the store server may not read."""

    def newest_first(self) -> list[tuple[str, PrintFile]]:
        files = self.by_name.items()
        return sorted(files, key=lambda each: (each[1].execution, each[1].modified, each[0]), reverse=True)


async def list_print_files(reader: JoblogReader, executions: Sequence[ExecutionLogs]) -> PrintFiles:
    """The files of these executions, which are oldest first. Each is from the latest that has it."""
    found = PrintFiles()
    for execution in executions:
        for joblog in execution.joblogs:
            files, unreadable = await reader.print_files(joblog)
            top = f"{joblog.entry}/" if joblog.entry else ""
            for file in sorted(files, key=lambda each: each["path"]):
                found.by_name[top + file["path"]] = PrintFile(
                    joblog.path, file["path"], file["size"], file.get("modified", 0), execution.number
                )
            found.unreadable += [top + path for path in unreadable]
    return found
