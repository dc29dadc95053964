"""The flux command checks integrations/flux, and builds and compares as Flux's controllers do.

The controllers themselves do not run: conda-forge and Debian have no package of them.
"""

import pytest
import yaml

from tests.support import ROOT, manifest
from tests.support.cluster import execute, held
from tests.support.gitops_tools import annotated, installed_crds, program

EXAMPLE = {
    each["kind"]: each for each in yaml.safe_load_all((ROOT / "integrations/flux/batchline.yaml").read_text())
}
TRUE = {"command": ["true"]}


@pytest.fixture(scope="module")
def flux(cluster):
    def flux(*words, check=True):
        return execute([program("flux"), *words], cluster.env, check=check)

    installation = filter(None, yaml.safe_load_all(flux("install", "--export").stdout))
    crds = [each for each in installation if each.get("spec", {}).get("names", {}).get("kind") in EXAMPLE]
    with installed_crds(cluster, crds):
        yield flux


def in_namespace(document, ns):
    return document | {"metadata": document["metadata"] | {"namespace": ns.name}}


def test_fluxs_crds_accept_the_example_and_the_chart_accepts_its_values(flux, ns, tmp_path):
    ns.kubectl(
        "create",
        "--dry-run=server",
        "--validate=strict",
        "-f-",
        stdin=yaml.safe_dump_all(in_namespace(each, ns) for each in EXAMPLE.values()),
    )
    release = EXAMPLE["HelmRelease"]["spec"]
    (tmp_path / "values.yaml").write_text(yaml.safe_dump(release["values"]))
    chart = ns.cluster.helm("template", release["chart"]["spec"]["chart"], "-f", tmp_path / "values.yaml")
    assert f"{release['values']['image']['repository']}:" in chart.stdout


def test_flux_builds_the_kustomize_example_as_kubectl_does(flux, cluster):
    path = EXAMPLE["Kustomization"]["spec"]["path"]
    example = ["--kustomization-file=integrations/flux/batchline.yaml", f"--path={path}", "--dry-run"]
    by_flux, by_kubectl = (
        {
            each["kind"]: each.get("spec") or each.get("data")
            for each in yaml.safe_load_all(built.stdout)
            if each
        }
        for built in (flux("build", "kustomization", "nightly", *example), cluster.kubectl("kustomize", path))
    )
    assert by_flux == by_kubectl
    assert by_flux["BatchSchedule"]["job"]["image"].endswith(":3.13-slim")


def test_flux_finds_no_drift_in_any_kind_after_a_run_or_a_stop(flux, ns, tmp_path):
    kustomization = in_namespace(EXAMPLE["Kustomization"], ns)
    kustomization["spec"] = kustomization["spec"] | {"targetNamespace": ns.name}
    ns.kubectl("create", "-f-", stdin=yaml.safe_dump(kustomization))
    documents = [
        manifest(TRUE | {"ttlSecondsAfterFinished": 0}, "done"),
        annotated(manifest(held(), "halted"), {"team": "a"}),
        manifest({"jobs": [{"name": "a", "job": TRUE}]}, "chain", "BatchChain"),
        manifest({"schedule": "0 0 29 2 *", "job": TRUE}, "schedule", "BatchSchedule"),
        manifest({}, "queue", "BatchQueue"),
        manifest({"runners": {"min": 0}}, "pool", "BatchPool"),
    ]
    (tmp_path / "resources.yaml").write_text(yaml.safe_dump_all(documents))
    folder = ["kustomization", "nightly", f"--namespace={ns.name}", f"--path={tmp_path}"]
    as_flux = ["--server-side", "--force-conflicts", "--field-manager=kustomize-controller"]
    ns.kubectl("apply", *as_flux, "-f-", stdin=flux("build", *folder).stdout)
    ns.running("halted")
    ns.batchline("stop", "halted")
    ended = [ns.finished("done"), ns.finished("halted"), ns.chains.finished("chain")]
    assert [status["phase"] for status in ended] == ["Completed", "Stopped", "Completed"]
    assert ended[0]["keptFor"] == "Flux"
    assert flux("diff", *folder, "--progress-bar=false").stdout == ""

    ns.patch("batchqueues", "queue", {"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "other"}}})
    assert "queue drifted" in flux("diff", *folder, "--progress-bar=false", check=False).stdout
