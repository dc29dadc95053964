"""`batchline validate`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import click

from batchline.flow.checks import suggestion
from batchline_operator.api.annotation_keys import INSTANCE, KNOWN_ANNOTATIONS
from batchline_operator.api.validation import InvalidError
from batchline_operator.cli.schedule_status import next_time_lines
from batchline_operator.kube.pod_fields import unknown_fields
from batchline_operator.local import file_checks
from batchline_operator.local.file_checks import Findings
from batchline_operator.local.file_pools import FilePools
from batchline_operator.local.file_schedules import FileSchedules
from batchline_operator.manifest_files import documents, object_checks
from batchline_operator.manifest_files.documents import Document

SUFFIXES = (".yaml", ".yml", ".json")


def validate(paths: Sequence[str]) -> int:
    checked = problems = 0
    for name in _manifest_paths(paths):
        try:
            with click.open_file(name, "rb") as file:
                found = documents.read(file)
        except InvalidError as error:
            problems += _report(name, Findings(error.problems))
            continue
        schedules, pools = FileSchedules(found), FilePools(found)
        for document in filter(object_checks.is_batchline_object, found):
            zone, findings = _check(document, schedules, pools)
            problems += _report(f"{name}: {_title(document)}", findings, zone)
            checked += 1
    click.echo(f"Resources checked: {checked}. Problems: {problems}.", err=True)
    return 1 if problems else 0


def _report(place: str, findings: Findings, zone: str = "UTC") -> int:
    """Print the problems on stdout and the rest on stderr. Returns how many problems there are."""
    for problem in findings.problems:
        click.echo(f"{place}: {problem}")
    for note in findings.notes:
        click.echo(f"{place}: Note: {note}.", err=True)
    if findings.next_times:
        click.echo("\n  ".join([f"{place}:", *next_time_lines(findings.next_times, zone)]), err=True)
    return len(findings.problems)


def _manifest_paths(paths: Sequence[str]) -> Iterator[str]:
    for path in map(Path, paths):
        if path.is_dir():
            below = (file for file in path.rglob("*") if file.suffix.lower() in SUFFIXES and file.is_file())
            yield from sorted(
                str(f) for f in below if not any(p.startswith(".") for p in f.relative_to(path).parts)
            )
        else:
            yield str(path)


def _title(document: Document) -> str:
    match document:
        case {"metadata": {"name": str(name)}}:
            return f"{document['kind']} {name}"
    return str(document["kind"])


def _check(document: Document, schedules: FileSchedules, pools: FilePools) -> tuple[str, Findings]:
    """The document's time zone, and what is found in it."""
    try:
        metadata, spec = object_checks.check(document)
    except InvalidError as error:
        return "UTC", Findings(error.problems)
    findings = file_checks.check(document, spec, schedules, pools, datetime.now(UTC))
    findings.problems += _problems(document, metadata)
    return getattr(spec, "time_zone", "UTC"), findings


def _problems(document: Document, metadata: object_checks.Metadata) -> Iterator[str]:
    for key in metadata.annotations:
        if key.lower().startswith("batchline") and key not in KNOWN_ANNOTATIONS:
            yield f"metadata.annotations.{key}: there is no such request{suggestion(key, KNOWN_ANNOTATIONS)}"
    if INSTANCE in metadata.annotations:
        yield (
            f"metadata.annotations.{INSTANCE}: the operator sets this. A run that is created with it is a "
            "restored copy, and starts nothing. To run it afresh, remove the annotation"
        )
    for place, pod_spec in object_checks.pod_specs(document["spec"]):
        yield from unknown_fields(pod_spec, place)
