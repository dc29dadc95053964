"""`batchline submit` and `batchline wait`, with which an external scheduler runs a job."""

from __future__ import annotations

import asyncio
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import click

from batchline.flow.results import UNSETTLED, Phase
from batchline_operator.api.kinds import SCHEDULE
from batchline_operator.api.validation import InvalidError
from batchline_operator.cli import exit_codes, options, text
from batchline_operator.cli.cluster_command import with_session
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.rerun_on_change import is_outdated
from batchline_operator.control.resource import Run
from batchline_operator.manifest_files import choosing, documents, given_files, object_checks
from batchline_operator.manifest_files.given_files import GivenFile, GivenFileError
from batchline_operator.remote import completion, joblog_reader, lookup, submitting, uploading
from batchline_operator.remote.causes import causes_of
from batchline_operator.remote.session import EXPECTED_ERRORS, Session, UserError, describe_error


@with_session
async def submit(
    session: Session,
    file: BinaryIO | None,
    schedule: str | None,
    parameters: dict[str, str],
    paths: Sequence[Path],
    key: str | None,
    waiting: bool,
    timeout: float | None,
    output: str | None,
) -> int:
    if (file is None) == (schedule is None):
        raise click.UsageError("Give either FILE or --from.")
    waiting = waiting or timeout is not None
    if key == "":  # Probably an unset variable, which would make every submit reattach to the first run.
        raise click.UsageError("--id is empty.")
    template, config_objects = (
        _read_file(session, file)
        if file
        else (await submitting.template_from_schedule(session, schedule or "", parameters), [])
    )
    with given_files.opened(paths) as files:
        described = [each.describe() for each in files]
        template = submitting.with_input_files(template, described)
        manifest, new = await submitting.submit(session, template, parameters, key, config_objects)
        run = lookup.run_of(manifest)
        uploading.check_same_files(run, described)
        if not new:
            text.notify(
                f"This --id has been submitted before, so nothing new is started. Reattached to {run.name}."
            )
            if submitting.spec_differs(template, run):
                text.notify("Warning: that run has another spec. To run this one, give it a new --id.")
        if files:
            await _send_files(session, run, files, is_new=new)
    if not output:
        click.echo(lookup.reference_to(run))
    elif not waiting:
        text.dump(manifest, output)
    return await wait_and_report(session, run, timeout, output) if waiting else 0


async def _send_files(session: Session, run: Run, files: Sequence[GivenFile], *, is_new: bool) -> None:
    """Send the files. If that fails, or on Ctrl+C, a run that this command has created is deleted."""
    try:
        await uploading.send(session, run, files)
    except (asyncio.CancelledError, GivenFileError, *EXPECTED_ERRORS):
        if is_new:
            await uploading.withdraw(session, run)
        raise


@with_session
async def wait(session: Session, name: str, timeout: float | None, output: str | None) -> int:
    run = await session.with_retries(lambda: lookup.find_run(session, name), submitting.RETRY_LIMIT_SECONDS)
    return await wait_and_report(session, run, timeout, output)


async def wait_and_report(
    session: Session, run: Run, seconds: float | None = None, output: str | None = None
) -> int:
    """Wait for the run to end, print its result, and return the command's exit code."""
    last_message = ""

    def print_new_message(now: Run) -> None:
        nonlocal last_message
        message = completion.what_it_waits_for(now.status)
        if not now.status.result and message not in ("", last_message):
            last_message = message
            text.notify(f"{now.name}: {now.status.message}")

    try:
        async with asyncio.timeout(seconds):
            manifest = await completion.wait_until_ended(session, run, print_new_message)
            chain = await completion.chain_of(session, run)
    except (asyncio.CancelledError, TimeoutError):
        # Not 251, which would tell a scheduler that the job has stopped.
        text.notify(f"{run.name} has not ended, and goes on. To stop it: {command_for('stop', run)}")
        return exit_codes.OWN_ERROR
    run = lookup.run_of(manifest)
    assert run.status.result
    if output:
        text.dump(manifest, output)
    await _print_result(session, run)
    for each in filter(None, [run, chain]):
        if each.status.phase is Phase.COMPLETED and is_outdated(each, each.status):
            raise UserError(
                f"The spec of {lookup.reference_to(each)} has changed since it ran, and the new one "
                "has not been run. Submit it as a new run, or undo the change."
            )
    return exit_codes.exit_code(run.status.result)


def command_for(verb: str, run: Run) -> str:
    """A `batchline` command line for the run, with the cluster options that this command was given."""
    volume = options.cluster_option_value("volume")
    if volume is not None and verb == "restart":
        dated = ["--date", str(run.scheduled_date)] if run.schedule and run.scheduled_date else []
        return shlex.join(["batchline", "run", "FILE", *dated, "--restart", "--volume", volume])
    chosen = ["--volume", volume] if volume else options.cluster_words()
    return shlex.join(["batchline", *verb.split(), lookup.reference_to(run), "-n", run.namespace, *chosen])


async def _print_result(session: Session, run: Run) -> None:
    if run.status.phase is Phase.FAILED:
        try:
            await _show_tracebacks(session, run)
        except EXPECTED_ERRORS as error:  # The exit code must still be the job's.
            text.notify(f"Its joblog cannot be read. {describe_error(error)}")
    with suppress(OSError):
        click.echo(text.describe_result(run.name, run.status), err=True)
        if run.status.message:
            text.notify(run.status.message)
        if run.status.phase in UNSETTLED:
            text.notify(f"To go on from here: {command_for('restart', run)}")


async def _show_tracebacks(session: Session, run: Run) -> None:
    reader = joblog_reader.JoblogReader(session, run.namespace)
    causes = causes_of(run, await lookup.jobs_of(session, run))[: joblog_reader.MAX_EXCERPTS]
    for span, excerpt in [each for cause in causes for each in await reader.failure_excerpts(cause)]:
        if excerpt:
            text.notify(f"From the joblog of {span.label}:\n{excerpt}")


def _read_file(session: Session, file: BinaryIO) -> tuple[Manifest, list[Manifest]]:
    """The template for the run in a file, and the file's ConfigMaps and Secrets."""
    try:
        found = documents.read(file)
        document = choosing.to_submit(found)
        named, wanted = (
            object_checks.check(document)[0].model_dump(exclude_unset=True).get("namespace"),
            options.cluster_option_value("namespace"),
        )
        if named and wanted and named != wanted:
            raise InvalidError([f"its namespace is {named}, but -n says {wanted}"])
        template = submitting.template_from_document(document, named or session.namespace)
    except InvalidError as error:
        raise UserError("\n".join(f"{file.name}: {problem}" for problem in error.problems)) from None
    config_objects = [each for each in found if each["kind"] in submitting.CONFIG_KINDS]
    others = [each for each in found if each is not document and each not in config_objects]
    for kind in sorted({each["kind"] for each in others}):
        instead = " `jobFrom` and `wait` go by the cluster's." if kind == SCHEDULE.name else ""
        text.notify(f"Warning: the file's {kind} is passed over. Apply it with kubectl.{instead}")
    return template, config_objects
