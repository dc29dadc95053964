"""`batchline logs` and `batchline files`."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import click

from batchline.flow.checks import suggestion
from batchline.logserver.tree import names_in
from batchline_operator.cli import options, text
from batchline_operator.cli.connected import name_argument, on_cluster
from batchline_operator.control.resource import Run
from batchline_operator.kube.joblogs.client import JoblogError
from batchline_operator.remote import lookup, reading, watching
from batchline_operator.remote.executions import SERVER_SECONDS, Execution, Joblog, chosen, executions_of
from batchline_operator.remote.reading import Reader, Selection
from batchline_operator.remote.session import Session, UserError

FOLLOW_SECONDS = 0.5


@click.command()
@name_argument()
@click.option("-f", "--follow", is_flag=True, help="Go on printing until the run ends.")
@click.option("--failed", is_flag=True, help="Only the last attempt of each step that failed.")
@options.execution
@click.option("--step", metavar="STEP", help="Only this step. In a chain: JOB, STEP or JOB.STEP.")
@click.option("--partition", type=click.IntRange(min=0), metavar="N", help="Only this partition.")
@click.option(
    "--zip",
    "archive",
    metavar="[FILE]",
    is_flag=False,
    flag_value="",
    help="Save the execution's joblogs and print files.",
)
@on_cluster
async def logs(
    session: Session,
    name: str,
    follow: bool,
    failed: bool,
    execution: int | None,
    step: str | None,
    partition: int | None,
    archive: str | None,
) -> None:
    """Print the joblog of a job or chain, even one that has been deleted."""
    selection = Selection(step, partition)
    if (archive is not None and (follow or failed or selection != Selection())) or (follow and failed):
        raise click.UsageError("--zip goes only with --execution, and --follow not with --failed.")
    name, run = await run_if_any(session, name)
    if follow and run and not watching.has_ended(run) and execution in (None, run.status.execution):
        await _follow(session, run, selection)
        return
    wanted = chosen(await executions_of(session, name, run), name, run, execution)
    if archive is not None:
        blocks = session.joblogs[session.namespace].read("zip", joblog=[each.path for each in wanted.joblogs])
        await _save(blocks, archive or f"{wanted.instance}.execution.{wanted.number}.zip")
        return
    reader = Reader(session, session.namespace)
    every = await reader.spans(wanted)
    spans = [span for span in every if selection.takes(span.joblog, span.step, span.partition)]
    if every and not spans:
        steps = list(dict.fromkeys(span.label.removesuffix(f".{span.partition}") for span in every))
        raise UserError(f"Execution {wanted.number} has no such lines. It has those of: {', '.join(steps)}.")
    if failed and not (
        spans := reading.failures(spans, reading.verdicts(run, await lookup.jobs_of(session, run)))
    ):
        cause = f" {run.status.message}" if run and run.status.execution == wanted.number else ""
        text.say(f"No step in the joblog of execution {wanted.number} failed.{cause}".strip())
    printer = _Printer()
    for span in spans:
        async for piece in reader.text(span.joblog, span.branch, span.start, span.end):
            printer.write(span.joblog, piece)
    printer.end_line()


@click.command()
@name_argument()
@click.argument("patterns", metavar="[FILE]...", nargs=-1)
@options.execution
@click.option(
    "--to", "folder", type=click.Path(file_okay=False, path_type=Path), help="Save them in this folder."
)
@options.output
@on_cluster
async def files(
    session: Session,
    name: str,
    patterns: Sequence[str],
    execution: int | None,
    folder: Path | None,
    output: str | None,
) -> None:
    """List the print files of a job or chain, print those named, or save them.

    FILE may have wildcards. By default, each file comes from the latest execution that has it.
    """
    name, run = await run_if_any(session, name)
    executions = await executions_of(session, name, run)
    if execution or not executions:
        executions = [chosen(executions, name, run, execution)]
    found = await _print_files(
        session, [each for each in executions if each.instance == executions[-1].instance]
    )
    for pattern in patterns:
        if not any(_matches(path, pattern) for path in found):
            raise UserError(f"{name} has no print file {pattern}{suggestion(pattern, found)}")
    found = {
        path: each for path, each in found.items() if not patterns or any(_matches(path, p) for p in patterns)
    }
    if output:
        text.dump([{"path": path, "size": f[3], "execution": f[2]} for path, f in found.items()], output)
    elif not found:
        text.say(f"{name} has no print files.")
    elif folder or patterns:
        for path, (joblog, own_path, _, _) in found.items():
            blocks = session.joblogs[session.namespace].read("file", joblog=joblog.path, path=own_path)
            await _save(blocks, str(folder.absolute().joinpath(*names_in(path))) if folder else "-")
    else:
        rows = [[text.plain(path), f"{size:,}", str(number)] for path, (_, _, number, size) in found.items()]
        click.echo("\n".join(text.table([["FILE", "BYTES", "EXECUTION"], *rows])))


async def run_if_any(session: Session, reference: str, *, or_latest: bool = True) -> tuple[str, Run | None]:
    """The name to look for on the volume, and its run unless that has been deleted."""
    try:
        run = await lookup.find(session, reference, or_latest=or_latest)
    except lookup.NotFoundError as error:
        name = lookup.split(reference)[1]
        try:
            left = await executions_of(session, name, None, 0)
        except JoblogError as trouble:
            raise UserError(
                f"{error} If it has been deleted, its joblogs cannot be read now: {trouble}"
            ) from None
        if not left:
            raise
        return name, None
    return run.name, run


class _Printer:
    def __init__(self) -> None:
        self._entry: str | None = None
        self._line_is_open = False

    def write(self, joblog: Joblog, data: bytes) -> None:
        if not data:
            return
        if joblog.entry != self._entry:
            self.end_line()
            self._entry = joblog.entry
            sys.stdout.buffer.write(f"==> {joblog.entry} <==\n".encode())
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        self._line_is_open = not data.endswith(b"\n")

    def end_line(self) -> None:
        if self._line_is_open:
            self._line_is_open = False
            sys.stdout.buffer.write(b"\n")
            sys.stdout.buffer.flush()


async def _follow(session: Session, run: Run, selection: Selection) -> None:
    reader, printer = Reader(session, run.namespace, seconds=None), _Printer()
    offsets: dict[tuple[Joblog, str], int] = {}
    number, told = None, ""
    while True:
        # The status first, so that the last reading comes after the last line.
        try:
            run, gone = (
                lookup.run_of(await session.patiently(partial(lookup.fresh_manifest, session, run))),
                False,
            )
        except lookup.NotFoundError:
            gone = True
        number = number or (
            None if run.status.result and not watching.has_ended(run) else run.status.execution
        )
        ended = gone or watching.has_ended(run) or (number or 0) not in (0, run.status.execution)
        begun = offsets or gone or any(node.start_time for node in run.status.reached.values())
        if not begun and run.status.message not in ("", told):
            text.say(told := run.status.message)
        executions = (
            await executions_of(session, run.name, run, SERVER_SECONDS if ended else None) if begun else []
        )
        for joblog in (joblog for each in executions if each.number == number for joblog in each.joblogs):
            for branch, parts in (await reader.contents(joblog))["parts"].items():
                async for piece in reader.text(joblog, branch, offsets.get((joblog, branch), 0), sum(parts)):
                    if not piece.endswith(b"\n") and not ended:  # The rest of the line is yet to come.
                        break
                    offsets[joblog, branch] = offsets.get((joblog, branch), 0) + len(piece)
                    printer.write(joblog, selection.of_lines(joblog, piece))
                printer.end_line()
        if ended:
            return
        await asyncio.sleep(FOLLOW_SECONDS)


async def _print_files(
    session: Session, executions: Sequence[Execution]
) -> dict[str, tuple[Joblog, str, int, int]]:
    """By the path that users see: its joblog, its path there, its execution and its size."""
    reader = Reader(session, session.namespace)
    return {
        "/".join(filter(None, [joblog.entry, file["path"]])): (
            joblog,
            file["path"],
            execution.number,
            file["size"],
        )
        for execution in executions
        for joblog in execution.joblogs
        for file in (await reader.contents(joblog))["files"]
    }


def _matches(path: str, pattern: str) -> bool:
    return any(form == pattern or fnmatchcase(form, pattern) for form in (path, path.rpartition("/")[2]))


async def _save(blocks: AsyncIterator[bytes], name: str) -> None:
    """A download that is cut short leaves no file that could pass for whole."""
    if name == "-":
        async for block in blocks:
            sys.stdout.buffer.write(block)
        sys.stdout.buffer.flush()
        return
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".batchline-{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            async for block in blocks:
                file.write(block)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    text.say(f"Saved {path}")
