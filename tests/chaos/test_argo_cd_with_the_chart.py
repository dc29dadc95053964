"""Argo CD takes the operator over from Helm, with the example in integrations/argocd."""

import json
import shutil

import pytest

from tests.support import ROOT, argo_cd

pytestmark = pytest.mark.alone

POLICIES = {"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"}
KEPT = {"CustomResourceDefinition", *POLICIES}


@pytest.fixture
def app(argo, cluster):
    app = argo_cd.Application(argo, "batchline", "batchline.yaml")
    shutil.copytree(ROOT / "charts", app.repository.folder / "charts")
    values = json.loads(cluster.helm("get", "values", "batchline", "--output=json").stdout)
    app.manifest["spec"]["source"]["helm"]["valuesObject"] = values
    yield app
    resources = app.status().get("resources", [])
    app.delete()
    # Helm takes back the fields that Argo CD has taken. To apply nothing in its name then removes its own.
    cluster.install()
    emptied = [
        {
            "apiVersion": f"{each.get('group', '')}/{each['version']}".lstrip("/"),
            "kind": each["kind"],
            "metadata": {key: each[key] for key in ("name", "namespace") if key in each},
        }
        for each in resources
    ]
    as_argo = ["--server-side", "--field-manager=argocd-controller"]
    cluster.kubectl("apply", *as_argo, "-f-", stdin="\n".join(map(json.dumps, emptied)))


def test_the_chart_syncs_with_no_drift_and_its_crds_and_policies_are_never_pruned(app, own_ns):
    app.push()
    app.sync()  # Helm has installed the same, so Argo CD would see nothing to do.
    status = app.shows("Healthy")
    assert {each["kind"] for each in status["resources"]} > KEPT
    assert own_ns.run("job", {"command": ["true"]})["phase"] == "Completed"
    assert app.refresh()["sync"]["status"] == "Synced"

    # A dry run, since the cluster would be of no more use if this failed.
    del app.manifest["spec"]["syncPolicy"]["automated"]
    app.manifest["spec"]["source"]["helm"]["valuesObject"]["installCRDs"] = False
    app.push()
    app.sync("--prune", "--dry-run", check=False)
    results = app.status()["operationState"]["syncResult"]["resources"]
    # Argo CD does not mark a CRD as its own, so one that leaves the chart is not even considered.
    assert {(each["kind"], each["status"]) for each in results if each["kind"] in KEPT} == {
        (kind, "PruneSkipped") for kind in POLICIES
    }
