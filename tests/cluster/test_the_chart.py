import base64
import re

import pytest

from tests.support import until
from tests.support.cluster import OPERATOR, may

pytestmark = pytest.mark.alone


def test_the_operator_cannot_read_secrets_or_delete_claims_or_reach_into_runners(ns):
    assert may(ns, OPERATOR, "create", "pods")
    denied = [
        *[(verb, "secrets") for verb in ("get", "list", "watch", "create")],
        *[("patch", kind) for kind in ("batchschedules", "batchqueues", "batchpools")],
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
    assert all(
        may(ns, "editer", "patch", kind)
        for kind in ("batchchains", "batchschedules", "batchqueues", "batchpools")
    )
    assert not may(ns, "viewer", "create", "batchjobs")
    assert not may(ns, "editer", "patch", "batchjobs", "status")


def test_the_release_leaves_room_in_the_secret_that_helm_keeps_it_in(cluster):
    """A Secret holds 1 MiB, and the release has each CRD twice: as the chart's file, and as rendered."""
    found = cluster.call("GET", "/api/v1/secrets?labelSelector=owner=helm,name=batchline,status=deployed")
    assert max(len(base64.b64decode(each["data"]["release"])) for each in found["items"]) < 0.8 * 2**20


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
