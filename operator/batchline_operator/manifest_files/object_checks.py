"""Checks the objects in a manifest file, as the API server and the operator together would."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Any, Literal

from pydantic import Field

from batchline.flow.checks import suggestion
from batchline_operator.api import GROUP
from batchline_operator.api.base import DNS_NAME, Model, Name, Rule
from batchline_operator.api.kinds import KINDS, NAME_LENGTH
from batchline_operator.api.validation import InvalidError, parse
from batchline_operator.manifest_files import limits
from batchline_operator.manifest_files.documents import Document

LabelValue = Annotated[str, Field(max_length=63, pattern=r"^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$")]


class Metadata(Model):
    rules = (Rule("is required", "", lambda metadata: metadata.name or metadata.generate_name, "name"),)

    name: str | None = Field(None, max_length=NAME_LENGTH, pattern=DNS_NAME)
    generate_name: str | None = Field(None, pattern=r"^[a-z0-9][-a-z0-9.]*$")
    namespace: Name = "default"
    labels: dict[str, LabelValue] = {}
    annotations: dict[str, str] = {}
    # A manifest that was saved from a cluster has these.
    uid: Any = None
    resource_version: Any = None
    generation: Any = None
    creation_timestamp: Any = None
    deletion_timestamp: Any = None
    deletion_grace_period_seconds: Any = None
    owner_references: Any = None
    finalizers: Any = None
    managed_fields: Any = None


class Envelope(Model):
    """The top-level fields of a Batchline object. The spec is checked separately."""

    api_version: Literal["batchline.dev/v1alpha1"]
    kind: str
    metadata: Metadata
    spec: dict[str, Any]
    status: Any = None


def is_batchline_object(document: Document) -> bool:
    """Whether the document is meant as a Batchline object. A near miss counts, so that it gets reported."""
    version = str(document.get("apiVersion", "")).lower()
    alike = (
        version.startswith("batch") or "/" not in version or suggestion(version.partition("/")[0], [GROUP])
    )
    return version.startswith(GROUP) or bool(alike and document["kind"].lower() in map(str.lower, KINDS))


def namespace_of(document: Document) -> str:
    match document:
        case {"metadata": {"namespace": str(namespace)}}:
            return namespace
    return "default"


def name_of(document: Document) -> str:
    match document:
        case {"metadata": {"name": str(name)}} if re.fullmatch(DNS_NAME, name):
            return name
    raise InvalidError([f"the file's {document['kind']} needs a valid metadata.name"])


def check(document: Document) -> tuple[Metadata, Model]:
    """Validate a document, and return its metadata and spec. Raises InvalidError with every problem found."""
    kind, problems = KINDS.get(document["kind"]), []
    if kind is None:
        raise InvalidError(
            [f"kind: Batchline has no {document['kind']}{suggestion(document['kind'], KINDS)}"]
        )
    _check_size(document)
    try:
        envelope = parse(Envelope, document, "")
    except InvalidError as error:
        problems += error.problems
    try:
        if isinstance(document.get("spec"), dict):
            spec = parse(kind.spec, document["spec"], "spec")
    except InvalidError as error:
        problems += error.problems
    if problems:
        raise InvalidError(problems)
    if "inputFiles" in envelope.spec:  # The run would wait for files that nothing sends.
        raise InvalidError(["spec.inputFiles: leave it out, and give the files by --file"])
    return envelope.metadata, spec


def _check_size(document: Document) -> None:
    """Raise InvalidError if the object is over the size limits.

    This comes before the fields are checked, since each error takes far more memory than its field does.
    """
    size = 0
    for count, value in enumerate(_keys_and_values({**document, "status": None})):
        size += len(value) if isinstance(value, str) else 1
        if size > limits.OBJECT_BYTES or count > limits.OBJECT_VALUES:
            limit = f"{limits.OBJECT_BYTES // 2**20} MiB, or {limits.OBJECT_VALUES:,} keys and values"
            raise InvalidError([f"it is over the limit for one object of {limit}; keep data out of the spec"])


def _keys_and_values(value: object) -> Iterator[object]:
    yield value
    if isinstance(value, dict | list):
        for part in chain(value, value.values()) if isinstance(value, dict) else value:
            yield from _keys_and_values(part)


def pod_specs(value: object, place: str = "spec") -> Iterator[tuple[str, object]]:
    """Yield the field path and the `spec` of each podTemplate in a valid spec."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from pod_specs(item, f"{place}[{index}]")
    elif isinstance(value, dict):
        if "spec" in value.get("podTemplate", {}):
            yield f"{place}.podTemplate.spec", value["podTemplate"]["spec"]
        for key in ("steps", "flows", "finally", "jobs", "job", "chain", "defaults"):
            yield from pod_specs(value.get(key), f"{place}.{key}")
