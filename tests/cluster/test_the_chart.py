import json
import re
import shutil

import pytest

from tests.support import ROOT, printed, until
from tests.support.cluster import Namespace, held, on

pytestmark = pytest.mark.alone

OPERATOR = "system:serviceaccount:batchline:batchline"
CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/batchjobs.batchline.dev"


def may(ns, user, verb, resource, subresource=""):
    group = "batchline.dev" if resource.startswith("batch") else ""
    attributes = {
        "namespace": ns.name,
        "verb": verb,
        "group": group,
        "resource": resource,
        "subresource": subresource,
    }
    review = {"spec": {"user": user, "resourceAttributes": attributes}}
    return ns.cluster.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"][
        "allowed"
    ]


def test_the_operator_cannot_read_secrets_or_delete_claims_or_reach_into_runners(ns):
    assert may(ns, OPERATOR, "create", "pods")
    denied = [
        *[(verb, "secrets") for verb in ("get", "list", "watch", "create")],
        *[("patch", kind) for kind in ("batchschedules", "batchqueues")],
        *[("approve", kind) for kind in ("batchjobs", "batchchains")],
        ("get", "pods", "portforward"),
        ("delete", "persistentvolumeclaims"),
        ("create", "pods", "exec"),
        ("patch", "pods", "ephemeralcontainers"),
        *[(verb, "services") for verb in ("list", "patch", "delete")],
    ]
    assert [request for request in denied if may(ns, OPERATOR, *request)] == []


def test_view_and_edit_cover_jobs(ns):
    for role in ("view", "edit"):
        ns.kubectl("create", "rolebinding", role, f"--clusterrole={role}", f"--user={role}er")
    until(
        lambda: may(ns, "viewer", "list", "batchjobs") and may(ns, "editer", "create", "batchjobs"),
        "the roles",
    )
    assert may(ns, "viewer", "list", "batchchains")
    assert all(may(ns, "editer", "patch", kind) for kind in ("batchchains", "batchschedules", "batchqueues"))
    assert not may(ns, "viewer", "create", "batchjobs")
    assert not may(ns, "editer", "patch", "batchjobs", "status")


@pytest.mark.parametrize("value", ["joblog.size=1Gi", "joblogs.accessMode=RWX", "joblogs.size=10GB"])
def test_a_wrong_value_is_refused(cluster, value):
    rendered = cluster.helm("template", "charts/batchline", f"--set={value}", check=False)
    assert rendered.returncode
    assert "schema" in rendered.stderr


@pytest.mark.parametrize(
    ("values", "role"),
    [
        ("replicas=2", "ClusterRole"),
        ("watchNamespaces={payroll}", "Role"),
        ("admissionPolicy=false", None),
        ("installCRDs=false,watchNamespaces={payroll}", None),
        ("installCRDs=false,watchNamespaces={payroll},admissionPolicy=true", "Role"),
    ],
)
def test_the_approvers_role_comes_only_with_the_policy(cluster, values, role):
    rendered = cluster.helm("template", "second", "charts/batchline", f"--set={values}").stdout
    made = re.findall(
        r"^kind: (\w+)\nmetadata:\n  name: second-batchline-(?:approver|requests)$", rendered, re.M
    )
    policy = ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"]
    assert sorted(made) == ([role, *policy] if role else [])


def test_the_operator_logs_no_error(cluster):
    log = cluster.operator_log()
    assert "now leads" in log
    assert [line for line in log.splitlines() if '"ERROR"' in line and "malformed" not in line] == []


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
