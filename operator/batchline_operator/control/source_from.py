"""`sourceFrom`: each execution runs a copy of the ConfigMap, so that an edit cannot reach it half way.

A chain's jobs share the copy of the chain's execution.
"""

from __future__ import annotations

import sys
from base64 import b64encode

from batchline_operator.api import API_VERSION
from batchline_operator.api.kinds import CHAIN
from batchline_operator.control import names
from batchline_operator.control.owned_objects import Manifest, config_map, owned_by
from batchline_operator.control.resource import Job


def copy_name(job: Job, original: str) -> str:
    if job.owner:
        return names.source_copy(job.owner.name, job.owner.uid, job.status.chain_execution, original)
    return names.source_copy(job.name, job.uid, job.instance, job.status.execution, original)


def files_in(copy: Manifest) -> dict[str, str]:
    """A ConfigMap's files, in base64. Jobs with the same files share them in memory."""
    texts = {name: b64encode(text.encode()).decode() for name, text in copy.get("data", {}).items()}
    return {name: sys.intern(data) for name, data in (texts | copy.get("binaryData", {})).items()}


def copy_of(job: Job, original: Manifest) -> Manifest:
    metadata = owned_by(job, copy_name(job, original["metadata"]["name"]))
    if job.owner:  # It must outlive the job that happened to need it first.
        chain = {"apiVersion": API_VERSION, "kind": CHAIN.name, "name": job.owner.name, "uid": job.owner.uid}
        metadata["ownerReferences"] = [{**chain, "controller": True}]
    return config_map(metadata) | {key: original[key] for key in ("data", "binaryData") if key in original}
