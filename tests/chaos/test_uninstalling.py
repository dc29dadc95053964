"""Upgrading, removing and confining the chart while jobs run. Deleting a namespace takes minutes."""

import json
import shutil

import pytest

from tests.support import ROOT, printed, until
from tests.support.cluster import OPERATOR, Namespace, held, may, on

pytestmark = pytest.mark.alone

CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/batchjobs.batchline.dev"


def test_upgrade_and_uninstall_disturb_no_job_and_hold_up_no_namespace(cluster, ns, own_ns, tmp_path):
    earlier, ns, chart = ns, own_ns, shutil.copytree(ROOT / "charts/batchline", tmp_path / "batchline")
    crd = chart / "files/batchjobs.yaml"
    crd.write_text(crd.read_text().replace("count as success", "count as a triumph"))
    pool = f"--set-json=placement.default={json.dumps(on(cluster.nodes[1]))}"
    values = ["--set=joblogs.size=3Gi", "--set=joblogs.partBytes=1024", pool]
    earlier.submit("throughout", {"steps": [{"name": "a", **held()}, {"name": "b", "command": ["true"]}]})
    earlier.running("throughout")
    try:
        cluster.install(*values, chart=chart)
        assert earlier.status("throughout")["phase"] == "Running"
        earlier.release("throughout")
        assert [(step["phase"], step["attempts"]) for step in earlier.finished("throughout")["steps"]] == [
            ("Completed", 1)
        ] * 2
        assert "triumph" in str(cluster.call("GET", CRD))
        done = ns.run("done", {"command": ["seq", "200"]})
        ns.submit("under-way", held())
        ns.running("under-way")
        doomed = Namespace(cluster, f"{ns.name}-doomed")
        doomed.submit("under-way", held())
        doomed.running("under-way")
        cluster.helm("uninstall", "batchline", "--wait")
        assert not cluster.call("GET", "/apis/rbac.authorization.k8s.io/v1/clusterroles/batchline-approver")
        assert cluster.has_policy()  # Or a false name could be left for the next operator to trust.
        cluster.call("DELETE", f"/api/v1/namespaces/{doomed.name}")
        assert done["steps"][0]["node"] == cluster.nodes[1]
        assert ns.status("done") == done
        assert printed(ns.joblog(done)) == [str(number + 1) for number in range(200)]
        assert "part.5.log" in ns.on_volume(f"ls {done['joblog']}")
        assert ns.items("persistentvolumeclaims")[0]["spec"]["resources"]["requests"] == {"storage": "3Gi"}
        ns.release("under-way")
        until(lambda: not cluster.call("GET", f"/api/v1/namespaces/{doomed.name}"), "the namespace to go")

        Namespace(cluster, doomed.name)
        cluster.install(f"--set=watchNamespaces={{{doomed.name},{ns.name}}}")
        # One of its namespaces goes, with the operator's Role, and it must still start and serve the other.
        cluster.call("DELETE", f"/api/v1/namespaces/{doomed.name}")
        cluster.scale_operator(0)
        until(lambda: not may(doomed, OPERATOR, "list", "pods"), "the Role to go")
        cluster.scale_operator(1)
        earlier.submit("outside", {"command": ["true"]})
        assert (
            ns.finished("under-way")["phase"]
            == ns.run("inside", {"command": ["true"]})["phase"]
            == "Completed"
        )
        assert earlier.status("outside") == {"observedGeneration": -1}
        assert "ClusterRole" not in cluster.helm("get", "manifest", "batchline").stdout
        assert not may(earlier, OPERATOR, "list", "pods")
    finally:
        cluster.install()
    assert earlier.finished("outside")["phase"] == "Completed"
