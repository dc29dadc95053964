"""A job of a chain that has an approval runs only the work that the chain gave it.

A job takes edits until it begins, which would change its work behind the approver's back. So the chain puts a
hash of that work in `spec.chain`, which the admission policy lets only the operator write.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from typing import Any

from batchline_operator.api.job import JobSpec
from batchline_operator.control.resource import NON_WORK_FIELDS, Spec, canonical


def hash_of(spec: Mapping[str, Any]) -> str:
    """A hash of a job's spec, without `chain` and the fields that do not change its work."""
    work = {key: value for key, value in spec.items() if key not in {*NON_WORK_FIELDS, "chain"}}
    return hashlib.sha256(canonical(work).encode()).hexdigest()


def why_changed(spec: Spec[JobSpec]) -> str | None:
    """Why the job must not run this spec, if that is not the work that its chain gave it."""
    given = spec.parsed.chain if isinstance(spec.parsed, JobSpec) else None
    if not (given and given.work_hash) or given.work_hash == hash_of(spec.data):
        return None
    return "It has been edited, but its chain has an approval. Make the edit in the chain, and restart that."
