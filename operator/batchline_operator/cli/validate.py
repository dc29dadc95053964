"""`batchline validate`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from batchline.flow.checks import suggestion
from batchline_operator.api.annotation_keys import INSTANCE, KNOWN_ANNOTATIONS
from batchline_operator.api.validation import InvalidError
from batchline_operator.kube.pod_fields import unknown_fields
from batchline_operator.manifest_files import documents, object_checks
from batchline_operator.manifest_files.documents import Document

SUFFIXES = (".yaml", ".yml", ".json")


@click.command()
@click.argument(
    "paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True)
)
def validate(paths: Sequence[str]) -> int:
    """Check the BatchJobs and BatchChains in files or folders, with no cluster.

    Other kinds are ignored. Exits with 1 if anything is wrong.
    """
    checked = problems = 0
    for name in _manifest_paths(paths):
        try:
            with click.open_file(name, "rb") as file:
                to_check = list(filter(object_checks.is_batchline_object, documents.read(file)))
        except InvalidError as error:
            found = error.problems
        else:
            found = [
                f"{_title(document)}: {problem}" for document in to_check for problem in _problems(document)
            ]
            checked += len(to_check)
        for problem in found:
            click.echo(f"{name}: {problem}")
        problems += len(found)
    click.echo(f"Resources checked: {checked}. Problems: {problems}.", err=True)
    return 1 if problems else 0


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


def _problems(document: Document) -> Iterator[str]:
    try:
        metadata, _ = object_checks.check(document)
    except InvalidError as error:
        yield from error.problems
        return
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
