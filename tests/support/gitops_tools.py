"""The programs from tests/install-gitops, and what the tests of GitOps tools share."""

from contextlib import contextmanager

import pytest

from tests.support import ROOT, until

PROGRAMS = ROOT / ".tools/gitops/bin"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def program(name):
    if not (PROGRAMS / name).exists():
        pytest.skip(f"{name} is not installed: install micromamba, then run `make chaos`")
    return PROGRAMS / name


def annotated(document, annotations):
    return document | {"metadata": document["metadata"] | {"annotations": annotations}}


@contextmanager
def installed_crds(cluster, crds):
    paths = [f"{CRDS}/{crd['metadata']['name']}" for crd in crds]

    def is_established(path):
        conditions = cluster.call("GET", path)["status"].get("conditions") or []
        return ("Established", "True") in [(each["type"], each["status"]) for each in conditions]

    try:
        for path, crd in zip(paths, crds, strict=True):
            cluster.call("APPLY", f"{path}?fieldManager=test", crd)
        until(lambda: all(map(is_established, paths)), "the CRDs to be served")
        yield
    finally:
        for path in paths:
            cluster.call("DELETE", path)
        until(lambda: not any(cluster.call("GET", path) for path in paths), "the CRDs to go")
