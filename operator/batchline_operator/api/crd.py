"""Generates the CRDs. Run as `python -m batchline_operator.api.crd FOLDER...`."""

from __future__ import annotations

import sys
from pathlib import Path

import yaml

from batchline_operator.api import GROUP, VERSION
from batchline_operator.api.base import Model
from batchline_operator.api.kinds import CHAIN, JOB, KINDS, NAME_LENGTH, POOL, QUEUE, SCHEDULE, Kind
from batchline_operator.api.schema import Schema, structural
from batchline_operator.api.status import ResourceStatus

HEADER = "# Generated from operator/batchline_operator/api by `make generate`. Do not edit.\n"
# Deleting a CRD deletes every job, so no tool may do it when the CRD leaves a release or a repository.
KEEP = {
    "helm.sh/resource-policy": "keep",
    "argocd.argoproj.io/sync-options": "Prune=false",
    "argocd.argoproj.io/compare-options": "IgnoreExtraneous",  # Or the application would stay OutOfSync.
    "kustomize.toolkit.fluxcd.io/prune": "disabled",
}


def _column(name: str, path: str, kind: str = "string", *, wide: bool = False) -> Schema:
    return {"name": name, "type": kind, "jsonPath": path, **({"priority": 1} if wide else {})}


AGE = _column("Age", ".metadata.creationTimestamp", "date")
RUN_COLUMNS = [
    _column("Phase", ".status.phase"),
    _column("End Code", ".status.endCode", "integer"),
    _column("Exit Status", ".status.exitStatus"),
    _column("Reason", ".status.reason"),
    AGE,
    _column("Execution", ".status.execution", "integer", wide=True),
    _column("Message", ".status.message", wide=True),
]
COLUMNS = {
    JOB.name: [*RUN_COLUMNS, _column("Joblog", ".status.joblog", wide=True)],
    CHAIN.name: RUN_COLUMNS,
    SCHEDULE.name: [
        _column("Schedule", ".spec.schedule"),
        _column("Zone", ".spec.timeZone"),
        _column("Suspend", ".spec.suspend", "boolean"),
        _column("Last", ".status.lastTime", "date"),
        _column("Result", ".status.lastRun.phase"),
        _column("Failed", ".status.failed", "integer"),
        _column("Next", ".status.nextTime"),
        _column("Reason", ".status.reason"),
        AGE,
        _column("Message", ".status.message", wide=True),
    ],
    QUEUE.name: [
        _column("Max", ".spec.maxRunning", "integer"),
        _column("Hold", ".spec.hold", "boolean"),
        _column("Running", ".status.running", "integer"),
        _column("Waiting", ".status.waiting", "integer"),
        AGE,
    ],
    POOL.name: [
        _column("Runners", ".status.runners", "integer"),
        _column("Busy", ".status.busy", "integer"),
        _column("Idle", ".status.idle", "integer"),
        _column("Waiting", ".status.waiting", "integer"),
        _column("Reason", '.status.conditions[?(@.type=="Ready")].reason'),
        AGE,
        _column("Message", ".status.message", wide=True),
    ],
}


def definition(kind: Kind[Model, ResourceStatus]) -> Schema:
    schema = {
        "description": kind.description,
        "type": "object",
        "required": ["spec"],
        "properties": {
            "metadata": {
                "type": "object",
                "properties": {"name": {"type": "string", "maxLength": NAME_LENGTH}},
            },
            "spec": structural(kind.spec),
            "status": {**structural(kind.status), "default": {}},
        },
    }
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": COLUMNS[kind.name],
        "schema": {"openAPIV3Schema": schema},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{GROUP}", "annotations": KEEP},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {
                "kind": kind.name,
                "plural": kind.plural,
                "singular": kind.name.lower(),
                "shortNames": [kind.short_name],
                "categories": ["batchline"],
            },
            "versions": [version],
        },
    }


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def files() -> dict[str, str]:
    return {
        f"{kind.plural}.yaml": HEADER
        + yaml.dump(definition(kind), Dumper=_Dumper, sort_keys=False, width=110)
        for kind in KINDS.values()
    }


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        for name, text in files().items():
            Path(folder, name).write_text(text, encoding="utf-8")
