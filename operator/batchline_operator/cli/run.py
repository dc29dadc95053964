"""`batchline run`."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path
from typing import BinaryIO

import click

from batchline.flow.results import Phase
from batchline.volume import layout
from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.job import JobSpec, JobTemplate
from batchline_operator.api.kinds import POOL, SCHEDULE
from batchline_operator.api.times import DATE, describe_bad_date, parse_date
from batchline_operator.api.validation import InvalidError, parse
from batchline_operator.cli import local_terminal, text
from batchline_operator.cli.exit_codes import exit_code
from batchline_operator.cli.local_summary import summary_lines
from batchline_operator.cli.options import DEFAULT_VOLUME
from batchline_operator.control.pool_overview import pools_named_by
from batchline_operator.control.resource import Job, Run
from batchline_operator.control.restart.refusals import RefusedError
from batchline_operator.local import chosen_run, initial_state, input_files
from batchline_operator.local.audit_recorder import AuditRecorder
from batchline_operator.local.chosen_run import ChosenRun
from batchline_operator.local.config_objects import ConfigObjects
from batchline_operator.local.dates import LocalDates
from batchline_operator.local.executor import LocalExecutor
from batchline_operator.local.file_pools import FilePools
from batchline_operator.local.file_schedules import FileSchedules
from batchline_operator.local.item_lists import LocalItemLists
from batchline_operator.local.runner_process import Host
from batchline_operator.local.state import AlreadyRunningError, LocalState, StateFile
from batchline_operator.local.store_server import LocalServer
from batchline_operator.manifest_files import choosing, documents, given_files
from batchline_operator.manifest_files.documents import Document
from batchline_operator.manifest_files.given_files import GivenFileError
from batchline_operator.remote.restart_preview import preview_lines
from batchline_operator.store.records import DamagedRecordError


def run(
    file: BinaryIO,
    name: str | None,
    day: str | None,
    volume: Path,
    parameters: dict[str, str],
    paths: Sequence[Path],
    restart: bool,
    skip: Sequence[str],
    start: str | None,
    only: Sequence[str],
    post_mortem: bool,
    python: str | None,
    output: str | None,
) -> int:
    restart = restart or bool(only)
    if (skip or start) and not restart:
        raise click.UsageError("--skip and --from go with --restart.")
    try:
        found = documents.read(file)
        document, schedules = choosing.to_run(found, name), FileSchedules(found)
        config_objects, pools = ConfigObjects(found, os.environ), FilePools(found)
        scheduled_date = _take_date(document, day, parameters)
        chosen = chosen_run.from_document(document, schedules, scheduled_date, datetime.now(UTC))
        _check_config_objects(chosen.run, config_objects, pools)
        options = parse(
            RestartWith, {"parameters": parameters, "skip": [*skip], "from": start, "only": [*only]}, ""
        )
    except InvalidError as error:
        raise click.ClickException(
            "\n".join(f"{file.name}: {problem}" for problem in error.problems)
        ) from None

    resource, state_file = chosen.run, chosen.state_file(volume)

    def command_for(schedule: str, wanted: date) -> str:
        path = file.name if schedules.has(resource.namespace, schedule) and file.name != "<stdin>" else "FILE"
        elsewhere = [] if volume == Path(DEFAULT_VOLUME) else ["--volume", str(volume)]
        return shlex.join(["batchline", "run", path, schedule, "--date", str(wanted), *elsewhere])

    try:
        with (
            given_files.opened(paths) as files,
            state_file.locked() as lock,
            LocalServer(volume, resource.namespace) as server,
            open((sys.stderr if output else sys.stdout).fileno(), "wb", 0, closefd=False) as log,
        ):

            def host_for(job: Job, name: str, debugging: Mapping[str, str]) -> Host:
                spec = job.spec.parsed
                assert isinstance(spec, JobSpec)
                step = pools.with_pool_settings(job.namespace, spec.step(name))
                environment, source = config_objects.environment(step), config_objects.source_files(spec)
                return Host(
                    python or step.python or sys.executable,
                    server,
                    {**environment, **debugging},
                    source,
                    subprocess.PIPE,
                    (lock,),
                )

            dates = LocalDates(volume, chosen, schedules, command_for)
            state = (
                _load_for_restart(state_file, chosen, options, dates)
                if restart
                else initial_state.for_new_run(resource, options)
            )
            input_files.put_in_work_folder(files, volume, state.root.instance, state_file.incoming)
            with local_terminal.attached(state, volume, log, post_mortem=post_mortem) as terminal:
                recorder = AuditRecorder(volume, resource.namespace, terminal.printer.notify)
                hosts, lists = partial(host_for, debugging=terminal.variables), LocalItemLists(volume)
                LocalExecutor(state, state_file, hosts, dates, terminal, recorder, lists).run()
    except (DamagedRecordError, GivenFileError) as error:
        raise click.ClickException(str(error)) from None
    except AlreadyRunningError:
        raise click.ClickException(f"{chosen.title} is running already, on the volume {volume}.") from None
    except RefusedError as error:
        raise click.ClickException(
            f"{chosen.title} cannot be {'restarted' if restart else 'run'}: {error}"
        ) from None
    _print_summary(state, chosen, volume)
    if output:
        click.echo(json.dumps(_final_object(state.root, chosen, document), indent=2))
    assert state.root.status.result
    return exit_code(state.root.status.result)


def _take_date(document: Document, option: str | None, parameters: dict[str, str]) -> date | None:
    """The date that a schedule is run for, if one is given. `--param scheduledDate=` is taken as `--date`."""
    if document["kind"] != SCHEDULE.name:
        if option is not None:
            raise InvalidError([f"--date goes with a BatchSchedule. For a {document['kind']}, use --param"])
        return None
    given = {each for each in (option, parameters.pop(DATE, None)) if each is not None}
    if len(given) > 1:
        raise click.UsageError(f"--date and --param {DATE} differ.")
    for each in given:
        if (day := parse_date(each)) is None:
            raise click.UsageError(f"--date: {describe_bad_date(each)}.")
        return day
    return None


def _check_config_objects(resource: Run, config_objects: ConfigObjects, pools: FilePools) -> None:
    """Check that every step's variables and source files are available, before the first step starts.

    A missing pool or `envFrom` source is only a warning. Anything else raises InvalidError.
    """
    spec, absent = resource.spec.parsed, set()
    for template in spec.templates.values() if isinstance(spec, ChainSpec) else [spec]:
        assert isinstance(template, JobTemplate)
        config_objects.source_files(template)
        for own in map(template.step, template.own_steps):
            step = pools.with_pool_settings(resource.namespace, own)
            config_objects.environment(step)
            absent.update(config_objects.missing_env_sources(step))
    absent.update(
        f"{POOL.name} {name}" for name in pools_named_by(spec) if not pools.has(resource.namespace, name)
    )
    for each in sorted(absent):
        click.echo(f"Warning: {each} is not in the file, so its variables must come from yours.", err=True)


def _load_for_restart(
    state_file: StateFile, chosen: ChosenRun, options: RestartWith, dates: LocalDates
) -> LocalState:
    """The stored state of the last run, with a restart requested. Raises RefusedError."""
    try:
        state = state_file.load()
    except DamagedRecordError as error:
        raise RefusedError(str(error)) from None
    if state is None:
        hint = ". For another date, add --date" if chosen.scheduled else ""
        raise RefusedError(f"it has not been run on this volume{hint}")
    if state.root.kind is not chosen.run.kind:
        raise RefusedError(f"it ran as a {state.root.kind.name}, and is now a {chosen.run.kind.name}")
    try:
        state = initial_state.for_restart(state, chosen.continuing(state.root).spec, options)
        if options.from_ or options.only:
            text.notify("\n".join(preview_lines(state.root, options, state.jobs.values())))
        return state
    except RefusedError:  # A run whose command was killed has only now got its result.
        dates.record(state.root)
        raise


def _print_summary(state: LocalState, chosen: ChosenRun, volume: Path) -> None:
    root, lines = state.root, list(summary_lines(state))
    for job in state.jobs.values():
        folder = volume / layout.joblog_folder(job.status.joblog or "")
        if (
            job.status.joblog
            and folder.exists()
            and (not state.chain or job.status.phase is not Phase.COMPLETED)
        ):
            lines.append(f"Joblog: {folder}")
    if state.chain:
        lines.append(f"Joblogs: {volume / layout.joblog_folder('')}")
    if root.status.phase is not Phase.COMPLETED:
        dated = f"--date {chosen.scheduled.date} " if chosen.scheduled else ""
        lines.append(f"To go on from here, add {dated}--restart.")
    click.echo("\n".join(lines), err=True)


def _final_object(root: Run, chosen: ChosenRun, document: Document) -> Document:
    """The run as a manifest. For a schedule, that is the job or chain that it started."""
    metadata = {**document["metadata"], "name": root.name, "uid": root.uid, "generation": root.generation}
    started = {"kind": root.kind.name, "spec": root.spec.data} if chosen.scheduled else {}
    return {**document, **started, "metadata": metadata, "status": root.status.to_json()}
