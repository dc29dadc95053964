"""`batchline run`."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import click

from batchline.flow.results import Phase
from batchline.volume import layout
from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.job import JobSpec, JobTemplate
from batchline_operator.api.kinds import RUN_KINDS
from batchline_operator.api.validation import InvalidError
from batchline_operator.cli.exit_codes import exit_code
from batchline_operator.cli.local_summary import summary_lines
from batchline_operator.cli.options import parameters as parameters_option
from batchline_operator.cli.options import parse_restart_options
from batchline_operator.control.resource import Job, Resource, Run, Spec, canonical
from batchline_operator.control.restart.refusals import RefusedError
from batchline_operator.local import initial_state
from batchline_operator.local.config_objects import ConfigObjects
from batchline_operator.local.executor import LocalExecutor
from batchline_operator.local.runner_process import Host
from batchline_operator.local.state import AlreadyRunningError, LocalState, StateFile
from batchline_operator.local.store_server import LocalServer
from batchline_operator.manifest_files import documents, object_checks
from batchline_operator.manifest_files.documents import Document
from batchline_operator.store.records import DamagedRecordError


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option(
    "--volume",
    type=click.Path(file_okay=False, path_type=Path),
    default=".batchline",
    show_default=True,
    help="The folder that stands in for the joblog claim.",
)
@parameters_option
@click.option("--restart", is_flag=True, help="Resume from where the last run stopped, failed or was killed.")
@click.option("--skip", metavar="STEP", multiple=True, help="With --restart: skip this step.")
@click.option("--from", "start", metavar="STEP", help="With --restart: run again from this step.")
@click.option(
    "--python", metavar="PATH", help="The interpreter. Default: the job's python, else Batchline's own."
)
@click.option(
    "-o", "--output", type=click.Choice(["json"]), help="Print the final object; the log goes to stderr."
)
def run(
    file: BinaryIO,
    volume: Path,
    parameters: dict[str, str],
    restart: bool,
    skip: Sequence[str],
    start: str | None,
    python: str | None,
    output: str | None,
) -> int:
    """Run the BatchJob or BatchChain in FILE on this machine, with no cluster.

    Ctrl+C stops it gracefully, and a second Ctrl+C by force. Exits with the end code if that is 0 to 249, 250
    for any other, 251 if stopped, and 252 on an error.
    """
    if (skip or start) and not restart:
        raise click.UsageError("--skip and --from go with --restart.")
    try:
        found = documents.read(file)
        document, config_objects = object_checks.only_run(found), ConfigObjects(found, os.environ)
        resource = _run_from_document(document)
        _check_config_objects(resource, config_objects)
        options = parse_restart_options(parameters, skip, start)
    except InvalidError as error:
        raise click.ClickException(
            "\n".join(f"{file.name}: {problem}" for problem in error.problems)
        ) from None

    state_file = StateFile(volume, resource.kind.name, resource.name)
    try:
        with (
            state_file.locked() as lock,
            LocalServer(volume, resource.namespace) as server,
            open((sys.stderr if output else sys.stdout).fileno(), "wb", 0, closefd=False) as log,
        ):

            def host_for(job: Job, name: str) -> Host:
                spec = job.spec.parsed
                assert isinstance(spec, JobSpec)
                step = spec.step(name)
                environment, files = config_objects.environment(step), config_objects.source_files(spec)
                return Host(
                    python or step.python or sys.executable,
                    server,
                    environment,
                    files,
                    subprocess.PIPE,
                    (lock,),
                )

            state = (
                _load_for_restart(state_file, resource, options)
                if restart
                else initial_state.for_new_run(resource, options)
            )
            LocalExecutor(state, state_file, host_for, log).run()
    except AlreadyRunningError:
        raise click.ClickException(f"{resource.name} is running already, on the volume {volume}.") from None
    except RefusedError as error:
        raise click.ClickException(
            f"{resource.name} cannot be {'restarted' if restart else 'run'}: {error}"
        ) from None
    _print_result(state, document, volume, as_json=bool(output))
    assert state.root.status.result
    return exit_code(state.root.status.result)


def _run_from_document(document: Document) -> Run:
    (metadata, _), kind, uid = object_checks.check(document), RUN_KINDS[document["kind"]], str(uuid.uuid4())
    name = metadata.name or (metadata.generate_name or "")[:58].rstrip("-.")
    return Resource(
        kind, metadata.namespace, name, uid, Spec(kind.spec, canonical(document["spec"])), kind.status()
    )


def _check_config_objects(resource: Run, config_objects: ConfigObjects) -> None:
    """Check that every step's variables and source files are available, before the first step starts.

    A missing `envFrom` source is only a warning. Anything else raises InvalidError.
    """
    spec, absent = resource.spec.parsed, set()
    for template in spec.templates.values() if isinstance(spec, ChainSpec) else [spec]:
        assert isinstance(template, JobTemplate)
        config_objects.source_files(template)
        for step in map(template.step, template.own_steps):
            config_objects.environment(step)
            absent.update(config_objects.missing_env_sources(step))
    for each in sorted(absent):
        click.echo(f"Warning: {each} is not in the file, so its variables must come from yours.", err=True)


def _load_for_restart(state_file: StateFile, resource: Run, options: RestartWith) -> LocalState:
    """The stored state of the last run, with a restart requested. Raises RefusedError."""
    try:
        state = state_file.load()
    except DamagedRecordError as error:
        raise RefusedError(str(error)) from None
    if state is None:
        raise RefusedError("it has not been run on this volume")
    return initial_state.for_restart(state, resource.spec, options)


def _print_result(state: LocalState, document: Document, volume: Path, *, as_json: bool) -> None:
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
        lines.append("To go on from here, add --restart.")
    click.echo("\n".join(lines), err=True)
    if as_json:
        metadata = {**document["metadata"], "name": root.name, "uid": root.uid, "generation": root.generation}
        click.echo(json.dumps({**document, "metadata": metadata, "status": root.status.to_json()}, indent=2))
