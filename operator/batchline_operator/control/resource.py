"""A BatchJob or a BatchChain, as decisions see it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Generic, NamedTuple

from batchline.store import layout
from batchline_operator.api import GROUP
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.job import JobSpec
from batchline_operator.api.kinds import CHAIN, Kind, SpecT, StatusT
from batchline_operator.api.problems import InvalidError, parse
from batchline_operator.api.status import ChainStatus, JobStatus, RunStatus

ENTRY_LABEL = f"{GROUP}/entry"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def canonical(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, sort_keys=True, separators=(",", ":"))


@dataclass(frozen=True)
class Spec(Generic[SpecT]):
    """A spec as canonical JSON. It is parsed only when needed, which for a finished job is seldom."""

    model: type[SpecT]
    text: str

    @cached_property
    def hash(self) -> str:
        return digest(self.text)

    @property
    def parsed(self) -> SpecT | InvalidError:
        return _parse(self.model, self.text)  # type: ignore[return-value]


@lru_cache(maxsize=256)
def _parse(model: type[FlowSpec], text: str) -> FlowSpec | InvalidError:
    try:
        return parse(model, json.loads(text), "spec")
    except InvalidError as error:
        return error


class Owner(NamedTuple):
    """The chain that owns a job, and the job's name in it."""

    name: str
    uid: str
    entry: str


@dataclass(frozen=True)
class Resource(Generic[SpecT, StatusT]):
    kind: Kind[SpecT, StatusT]
    namespace: str
    name: str
    uid: str
    spec: Spec[SpecT]
    status: StatusT
    generation: int = 1
    version: int = 0
    deleting: bool = False
    annotations: Mapping[str, str] = field(default_factory=dict)
    """Ours, and those that look meant for us."""
    owner: Owner | None = None
    unreadable: str = ""
    """What is wrong with its stored status, in which case `status` is blank and must not be acted on."""

    @classmethod
    def from_manifest(
        cls, kind: Kind[SpecT, StatusT], manifest: Mapping[str, Any]
    ) -> Resource[SpecT, StatusT]:
        metadata = manifest["metadata"]
        entry = metadata.get("labels", {}).get(ENTRY_LABEL)
        chains = [
            o for o in metadata.get("ownerReferences", []) if o.get("controller") and o["kind"] == CHAIN.name
        ]
        try:
            status, unreadable = parse(kind.status, manifest.get("status") or {}, "status"), ""
        except InvalidError as error:
            status, unreadable = kind.status(), str(error)
        return cls(
            kind=kind,
            namespace=metadata["namespace"],
            name=metadata["name"],
            uid=metadata["uid"],
            spec=Spec(kind.spec, canonical(manifest.get("spec"))),
            status=status,
            unreadable=unreadable,
            generation=metadata["generation"],
            version=int(metadata["resourceVersion"]),
            deleting="deletionTimestamp" in metadata,
            annotations={
                k: v for k, v in metadata.get("annotations", {}).items() if k.lower().startswith("batchline")
            },
            owner=Owner(chains[0]["name"], chains[0]["uid"], entry) if chains and entry else None,
        )

    @property
    def instance(self) -> str:
        return layout.instance_name(self.name, self.uid)


Job = Resource[JobSpec, JobStatus]
Chain = Resource[ChainSpec, ChainStatus]
Run = Resource[FlowSpec, RunStatus]
