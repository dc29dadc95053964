"""`batchline files`."""

from __future__ import annotations

import os
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

import click

from batchline.flow.checks import suggestion
from batchline_operator.cli import text
from batchline_operator.cli.cluster_command import with_session
from batchline_operator.cli.saved_names import Destination
from batchline_operator.control.resource import Run
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.remote.downloading import DownloadChangedError, download
from batchline_operator.remote.execution_logs import (
    SERVER_WAIT_SECONDS,
    executions_of,
    resolve_name,
    select_execution,
)
from batchline_operator.remote.joblog_reader import JoblogReader
from batchline_operator.remote.print_files import list_print_files
from batchline_operator.remote.session import Session, UserError
from batchline_operator.remote.work_access import WorkKey
from batchline_operator.server.reading.tree import DEEPEST

UNREADABLE_ADVICE = f"Let the group read what a step writes, and keep it within {DEEPEST - 1} folders."


@dataclass(frozen=True, slots=True)
class _File:
    size: int
    blocks: Callable[[], AsyncIterator[bytes]]
    execution: int | None = None
    """The execution that printed it. None for a work file."""


@with_session
async def files(
    session: Session,
    name: str,
    patterns: Sequence[str],
    execution: int | None,
    work: bool,
    folder: Path | None,
    output: str | None,
) -> None:
    if work and execution:
        raise click.UsageError("--work cannot go with --execution: all executions share one work_dir.")
    name, run = await resolve_name(session, name)
    noun = "work file" if work else "print file"
    found, unread = await (
        _find_work_files(session, name, run) if work else _find_print_files(session, name, run, execution)
    )
    for pattern in patterns:
        if not any(_matches(path, pattern) for path in found):
            _check_all_read(unread)
            raise UserError(f"{name} has no {noun} {pattern}{suggestion(pattern, found)}")
    found = {
        path: each for path, each in found.items() if not patterns or any(_matches(path, p) for p in patterns)
    }
    if output:
        text.dump([_as_data(path, file) for path, file in found.items()], output)
    elif not (found or unread):
        text.notify(f"{name} has no {noun}s.")
    elif folder or patterns:
        destination = Destination(folder) if folder else None
        for path, file in found.items():
            try:
                await (_save_in(destination, path, file) if destination else save(file.blocks, "-"))
            except ServerError as error:
                if error.code != HTTPStatus.FORBIDDEN:
                    raise
                unread.append(path)
    else:
        rows = [
            [text.escape_controls(path), f"{f.size:,}", str(f.execution or "")] for path, f in found.items()
        ]
        click.echo("\n".join(text.table([["FILE", "BYTES", "" if work else "EXECUTION"], *rows])))
    _check_all_read(unread)


def _as_data(path: str, file: _File) -> dict[str, object]:
    return {"path": path, "size": file.size, **({"execution": file.execution} if file.execution else {})}


def _check_all_read(unread: Sequence[str]) -> None:
    if unread:
        names = ", ".join(map(text.escape_controls, unread[:10])) + " and more" * (len(unread) > 10)
        raise UserError(f"The store server cannot read {names}. {UNREADABLE_ADVICE}")


async def _find_print_files(
    session: Session, name: str, run: Run | None, number: int | None
) -> tuple[dict[str, _File], list[str]]:
    """The print files by their displayed paths, and the folders that the store server could not list."""
    executions = await executions_of(session, name, run)
    if number or not executions:
        executions = [select_execution(executions, name, run, number)]
    latest = [each for each in executions if each.instance == executions[-1].instance]
    found = await list_print_files(JoblogReader(session, session.namespace), latest)
    fetch = partial(download, session, session.namespace, "file", None)
    return {
        path: _File(file.size, partial(fetch, joblog=file.joblog, path=file.path), file.execution)
        for path, file in found.by_name.items()
    }, found.unreadable


async def _find_work_files(
    session: Session, name: str, run: Run | None
) -> tuple[dict[str, _File], list[str]]:
    """The files in work_dir by their paths, and the folders that the store server could not list."""
    if run is None and session.volume:
        raise UserError(
            f"--work takes the latest run of a name. Earlier ones' files are in {session.volume}/work."
        )
    if run is None:
        raise UserError(f"{name} is gone, and so is its work_dir. Without --work, you get its print files.")
    key = WorkKey(session, run)

    async def list_with(secret: str) -> Any:
        async with session.servers[run.namespace].open("work_files", {}, key=secret) as reply:
            return await reply.json()

    listing = await session.with_retries(lambda: key.use(list_with), SERVER_WAIT_SECONDS)
    fetch = partial(download, session, run.namespace, "work_file", key)
    sizes = sorted((each["path"], each["size"]) for each in listing["files"])
    return {path: _File(size, partial(fetch, path=path)) for path, size in sizes}, listing["unreadable"]


def _matches(path: str, pattern: str) -> bool:
    return any(form == pattern or fnmatchcase(form, pattern) for form in (path, path.rpartition("/")[2]))


async def _save_in(destination: Destination, path: str, file: _File) -> None:
    place = destination.place_for(path)
    await save(file.blocks, str(place))
    destination.note_saved(place)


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
