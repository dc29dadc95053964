"""Creates runs for `batchline submit`, at most once for each `--id`."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from http import HTTPStatus

from batchline.flow.checks import suggestion
from batchline_operator.api import API_VERSION
from batchline_operator.api.calendar import CalendarError
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.input_files import InputFile
from batchline_operator.api.kinds import CHAIN, JOB, RUN_KINDS
from batchline_operator.api.schedule import ActiveRun
from batchline_operator.api.times import DATE, TIME, describe_bad_date, parse_date
from batchline_operator.api.validation import InvalidError, parse
from batchline_operator.control import names, owned_objects
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.resource import DATE_LABEL, SUBMITTED_LABEL, Run, Spec, canonical
from batchline_operator.kube.client import CLAIMS, ApiError, Collection
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.manifest_files import object_checks
from batchline_operator.remote import identity
from batchline_operator.remote.lookup import reference_to, run_of
from batchline_operator.remote.schedules import find_schedule, timetable_of
from batchline_operator.remote.session import Session, UserError, checked_namespace, collection_of

CONFIG_KINDS = {"ConfigMap": "configmaps", "Secret": "secrets"}
RETRY_LIMIT_SECONDS = 60


def template_from_document(document: Manifest, namespace: str) -> Manifest:
    """The template for runs of a file's job or chain. It keeps the file's name, which `submit` extends.

    `application` defaults to that name, so the joblogs of all its runs share a top folder.
    """
    metadata, _ = object_checks.check(document)
    name = metadata.name or (metadata.generate_name or "")[:58].rstrip("-.")
    own = {
        "name": name,
        "namespace": namespace,
        "labels": metadata.labels,
        "annotations": metadata.annotations,
    }
    spec = {"application": name, **document["spec"]}
    return {"apiVersion": API_VERSION, "kind": document["kind"], "metadata": own, "spec": spec}


async def template_from_schedule(session: Session, name: str, parameters: Mapping[str, str]) -> Manifest:
    """The template for a run, with these parameters, of the job or chain that a BatchSchedule stores."""
    schedule, spec = await find_schedule(session, name)
    time, day = datetime.now(UTC), parse_date(parameters.get(DATE, ""))
    try:
        if day is None and spec.date_offset:
            day = (await timetable_of(session, schedule, spec)).date_of(time)
        elif day and spec.cron and TIME not in parameters:
            # As in a backfill, `wait.until` and `dueBy` then count from that date's own time.
            time = (await timetable_of(session, schedule, spec)).time_for(day) or time
    except CalendarError as error:
        if day is None:
            raise UserError(str(error)) from None
        session.notify(f"Warning: {TIME} is now, since the time for {day} is not known. {error}")
    run = ActiveRun(time=time, kind=(JOB if spec.job else CHAIN).name, name=schedule.name, scheduled_date=day)
    manifest = owned_objects.scheduled_run(schedule, spec, run, fired=False)
    return {**manifest, "metadata": {**manifest["metadata"], "namespace": schedule.namespace}}


def with_input_files(template: Manifest, files: Sequence[InputFile]) -> Manifest:
    """The template of a run that waits for these files."""
    listed = [each.to_json() for each in sorted(files, key=lambda each: each.name)]
    return {**template, "spec": {**template["spec"], "inputFiles": listed}} if files else template


async def submit(
    session: Session,
    template: Manifest,
    parameters: Mapping[str, str],
    key: str | None,
    config_objects: Sequence[Manifest],
) -> tuple[Manifest, bool]:
    """Create a run, or find the one that `key` already has. Returns its manifest, and whether it is new.

    The run's name is chosen here and not by the API server, so that creating it is safe to repeat.
    """
    manifest = _manifest_from_template(template, parameters, key)
    collection, metadata = collection_of(manifest["kind"]), manifest["metadata"]
    namespace, name = checked_namespace(metadata["namespace"]), metadata["name"]
    get_run = partial(session.client.get, collection, namespace, name)
    found = await session.with_retries(get_run, RETRY_LIMIT_SECONDS)
    if not found and key is not None:
        try:
            await _check_never_ran(session, namespace, name)
        except UserError:  # The joblog may be that of a run that another submit has created meanwhile.
            if not (found := await session.with_retries(get_run, RETRY_LIMIT_SECONDS)):
                raise
    if found:
        return _with_parameters_checked(found, parameters), False
    metadata["annotations"] = await session.with_retries(
        partial(identity.with_submitter, session, metadata.get("annotations", {})), RETRY_LIMIT_SECONDS
    )
    for config_object in config_objects:
        await _apply(session, namespace, config_object)
    made = await session.with_retries(
        lambda: session.client.ensure(collection, namespace, manifest), RETRY_LIMIT_SECONDS
    )
    return _with_parameters_checked(made, parameters), True


async def submit_once(
    session: Session, template: Manifest, parameters: Mapping[str, str], token: str
) -> Manifest:
    """Create the run that the token stands for, unless it exists. Unlike a key's run, it may be pruned."""
    manifest = _manifest_from_template(template, parameters, None)
    metadata = manifest["metadata"]
    metadata["name"] = names.submitted_run(template["metadata"]["name"], token)
    metadata["annotations"] = await identity.with_submitter(session, metadata.get("annotations", {}))
    return await session.client.ensure(collection_of(manifest["kind"]), metadata["namespace"], manifest)


def spec_differs(template: Manifest, run: Run) -> bool:
    """Whether the run's spec differs from the template's.

    Parameters do not count, since `--param` and a schedule set them for each run.
    """
    wanted, found = Spec(run.kind.spec, canonical(template["spec"])).parsed, run.spec.parsed
    if isinstance(wanted, InvalidError) or isinstance(found, InvalidError):
        return True
    return wanted.model_dump(exclude={"parameters"}) != found.model_dump(exclude={"parameters"})


def _manifest_from_template(template: Manifest, parameters: Mapping[str, str], key: str | None) -> Manifest:
    """The new run's manifest: the template with these parameters, and a name derived from the key."""
    model, spec, metadata = RUN_KINDS[template["kind"]].spec, template["spec"], dict(template["metadata"])
    declared = parse(model, spec, "spec").declared_parameters()
    for name in sorted(parameters.keys() - declared.keys()):
        known = f"it has {', '.join(declared) or 'none'}."
        raise UserError(
            f"{metadata['name']} has no parameter {name}{suggestion(name, declared) or '; ' + known}"
        )
    if DATE in parameters and DATE_LABEL in metadata["labels"]:
        if parse_date(parameters[DATE]) is None:
            raise UserError(f"{DATE}: {describe_bad_date(parameters[DATE])}.")
        metadata["labels"] = {**metadata["labels"], DATE_LABEL: parameters[DATE]}
    if parameters:
        spec = {**spec, "parameters": {**spec.get("parameters", {}), **parameters}}
        parse(model, spec, "spec")
    if key is not None:
        if "ttlSecondsAfterFinished" in spec:
            raise UserError(
                "--id cannot go with ttlSecondsAfterFinished: a run that is gone cannot be reattached."
            )
        metadata.pop("ownerReferences", None)  # For the same reason, its schedule must not prune the run.
    metadata["labels"] = {**metadata["labels"], SUBMITTED_LABEL: metadata["name"]}
    metadata["name"] = names.submitted_run(metadata["name"], secrets.token_hex() if key is None else key)
    return {**template, "metadata": metadata, "spec": spec}


def _with_parameters_checked(manifest: Manifest, parameters: Mapping[str, str]) -> Manifest:
    """Return the manifest, or raise UserError if its run has other values for these parameters.

    Otherwise a reused `--id` would report the result of other work, such as another month's.
    """
    run = run_of(manifest)
    spec = run.spec.parsed
    given = spec.declared_parameters() if isinstance(spec, FlowSpec) else parameters
    for name, value in parameters.items():
        if given.get(name) != value:
            raise UserError(
                f"This --id belongs to {reference_to(run)}, "
                f"whose {name} is {given.get(name)!r}, not {value!r}."
            )
    return manifest


async def _check_never_ran(session: Session, namespace: str, name: str) -> None:
    """Raise UserError if a run of this name has a joblog, or if the joblogs cannot be read.

    A joblog is the only trace of a run that has been deleted.
    """
    claim = await session.with_retries(
        lambda: session.client.get(CLAIMS, namespace, names.CLAIM), RETRY_LIMIT_SECONDS
    )
    if claim is None or _is_blank(claim):
        return
    try:
        ran = await session.with_retries(
            lambda: session.servers[namespace].get("executions", name=name, unlabelled=1), RETRY_LIMIT_SECONDS
        )
    except ServerError as error:
        raise UserError(
            "Nothing was started, since there is no telling whether this --id has run. "
            f"Submit it again once the joblogs can be read. {error}"
        ) from None
    if ran:
        raise UserError(f"This --id has run as {name}, which has been deleted. See `batchline logs {name}`.")


def _is_blank(claim: Manifest) -> bool:
    """Whether the claim has no volume yet and will get an empty one, not a retained or restored one."""
    filled = any(map(claim["spec"].get, ("volumeName", "selector", "dataSource", "dataSourceRef")))
    return claim["status"].get("phase", "Pending") == "Pending" and not filled


async def _apply(session: Session, namespace: str, manifest: Manifest) -> None:
    kind, name = manifest["kind"], object_checks.name_of(manifest)
    path = Collection("/api/v1", CONFIG_KINDS[kind]).path(namespace, name)
    try:
        await session.with_retries(lambda: session.client.apply(path, manifest), RETRY_LIMIT_SECONDS)
    except ApiError as error:
        if error.code == HTTPStatus.CONFLICT:
            raise UserError(
                f"The {kind} {name} differs from the cluster's, which another tool manages."
            ) from None
        raise
    session.notify(f"Applied the {kind} {name}.")
