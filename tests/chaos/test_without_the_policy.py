import pytest

from tests.support import until
from tests.support.cluster import POLICIES
from tests.support.cluster_users import User, approval

pytestmark = pytest.mark.alone


def test_without_the_policy_nothing_can_be_approved_and_names_are_only_claims(cluster, own_ns, tmp_path):
    editor = User(own_ns, "edit", tmp_path)
    try:
        cluster.install("--set=admissionPolicy=false")
        assert not cluster.call("GET", "/apis/rbac.authorization.k8s.io/v1/clusterroles/batchline-approver")
        for plural in ("validatingadmissionpolicybindings", "validatingadmissionpolicies"):
            cluster.call("DELETE", f"{POLICIES}/{plural}?labelSelector=app.kubernetes.io/name=batchline")
        until(lambda: not cluster.has_policy(), "the policy to go")
        assert "The admission policy is not in force" in own_ns.batchline("doctor").stdout

        editor.start("pay", {"steps": [approval("sign-off")]}, by="ana")
        question = editor.question("pay", "sign-off")
        (submitter,) = editor.requesters("pay", "Submit")
        assert (submitter.get("user"), submitter["claimedUser"]) == (None, "ana")
        assert "is not in force" in editor.refusal("pay", editor.answer("pay", question, "ben"))
    finally:
        cluster.install()

    # The false answer is still on the run, and stays refused now that the policy is back.
    editor.ask("pay", "stop", "true")
    assert editor.finished("pay")["phase"] == "Stopped"
    assert editor.requesters("pay", "Stop") == [{"user": editor.user}]
    assert "Approve" not in [each["action"] for each in editor.status("pay")["audit"]]
