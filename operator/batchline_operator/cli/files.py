"""`batchline files`."""

from __future__ import annotations

import os
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from fnmatch import fnmatchcase
from functools import partial
from http import HTTPStatus
from pathlib import Path

import click

from batchline.flow.checks import suggestion
from batchline_operator.cli import options, text
from batchline_operator.cli.cluster_command import name_argument, with_session
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.remote.downloading import DownloadChangedError, download
from batchline_operator.remote.execution_logs import (
    ExecutionLogs,
    Joblog,
    executions_of,
    resolve_name,
    select_execution,
)
from batchline_operator.remote.joblog_reader import JoblogReader
from batchline_operator.remote.session import Session, UserError
from batchline_operator.server.reading.tree import DEEPEST, names_in

UNREADABLE_ADVICE = f"Let the group read what a step prints, and keep it within {DEEPEST - 1} folders."


@click.command()
@name_argument()
@click.argument("patterns", metavar="[FILE]...", nargs=-1)
@options.execution
@click.option(
    "--to", "folder", type=click.Path(file_okay=False, path_type=Path), help="Save them in this folder."
)
@options.output
@with_session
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
    name, run = await resolve_name(session, name)
    executions = await executions_of(session, name, run)
    if execution or not executions:
        executions = [select_execution(executions, name, run, execution)]
    found, unread = await _find_print_files(
        session, [each for each in executions if each.instance == executions[-1].instance]
    )
    for pattern in patterns:
        if not any(_matches(path, pattern) for path in found):
            _check_all_read(unread)
            raise UserError(f"{name} has no print file {pattern}{suggestion(pattern, found)}")
    found = {
        path: each for path, each in found.items() if not patterns or any(_matches(path, p) for p in patterns)
    }
    if output:
        text.dump([{"path": path, "size": f[3], "execution": f[2]} for path, f in found.items()], output)
    elif not (found or unread):
        text.notify(f"{name} has no print files.")
    elif folder or patterns:
        for path, (joblog, own_path, _, _) in found.items():
            blocks = partial(download, session, session.namespace, "file", joblog=joblog.path, path=own_path)
            try:
                await save(blocks, str(folder.absolute().joinpath(*names_in(path))) if folder else "-")
            except ServerError as error:
                if error.code != HTTPStatus.FORBIDDEN:
                    raise
                unread.append(path)
    else:
        rows = [
            [text.escape_controls(path), f"{size:,}", str(number)]
            for path, (_, _, number, size) in found.items()
        ]
        click.echo("\n".join(text.table([["FILE", "BYTES", "EXECUTION"], *rows])))
    _check_all_read(unread)


def _check_all_read(unread: Sequence[str]) -> None:
    if unread:
        names = ", ".join(map(text.escape_controls, unread[:10])) + " and more" * (len(unread) > 10)
        raise UserError(f"The store server cannot read {names}. {UNREADABLE_ADVICE}")


async def _find_print_files(
    session: Session, executions: Sequence[ExecutionLogs]
) -> tuple[dict[str, tuple[Joblog, str, int, int]], list[str]]:
    """The print files of these executions, and the folders that the store server could not list.

    Each file's displayed path maps to its joblog, its path in that joblog, its execution and its size.
    """
    reader, unread = JoblogReader(session, session.namespace), list[str]()
    found: dict[str, tuple[Joblog, str, int, int]] = {}
    for execution in executions:
        for joblog in execution.joblogs:
            sizes, folders = await reader.print_files(joblog)
            top = f"{joblog.entry}/" if joblog.entry else ""
            found |= {top + path: (joblog, path, execution.number, size) for path, size in sizes.items()}
            unread += [top + path for path in folders]
    return found, unread


def _matches(path: str, pattern: str) -> bool:
    return any(form == pattern or fnmatchcase(form, pattern) for form in (path, path.rpartition("/")[2]))


async def save(blocks: Callable[[], AsyncIterator[bytes]], name: str) -> None:
    """Write a download to the file `name`, or to stdout if that is `-`.

    The file appears only once it is complete, so a download that is cut short cannot pass for a whole one.
    """
    if name == "-":
        async for block in blocks():
            sys.stdout.buffer.write(block)
        sys.stdout.buffer.flush()
        return
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        await _write(blocks(), path)
        return
    draft = path.with_name(f".batchline-{os.getpid()}.part")
    try:
        try:
            await _write(blocks(), draft)
        except DownloadChangedError:
            await _write(blocks(), draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    text.notify(f"Saved {path}")


async def _write(blocks: AsyncIterator[bytes], path: Path) -> None:
    with path.open("wb") as file:
        async for block in blocks:
            file.write(block)
