import json
import re

import pytest

from tests.support import outcome, until
from tests.support.cluster import CLAIM
from tests.support.endings import crash

TRUE = {"command": ["true"]}


@pytest.mark.exhaustive
def test_with_its_packets_dropped_a_runner_fails_to_start_and_gives_the_policy_to_add(own_ns, packaged):
    ns = own_ns
    proxy = [
        {"name": name, "value": "http://127.0.0.1:9"} for name in ("HTTPS_PROXY", "https_proxy", "ALL_PROXY")
    ]
    assert ns.run("behind-a-proxy", TRUE | {"env": proxy})["phase"] == "Completed"
    with ns.cluster.dropping_packets_to(ns.get("services", CLAIM)["spec"]["clusterIP"]):
        status = ns.run("cut-off", TRUE | {"startTimeoutSeconds": 25})
        until(lambda: not ns.pods("cut-off"), "its pod to go")
    assert outcome(status) == crash("StartFailed")
    policies = re.findall(r'\{"apiVersion\S+\}', status["message"])
    for policy in policies:
        ns.kubectl("apply", "--validate=strict", "-f", "-", stdin=policy)
    assert [json.loads(policy)["spec"]["policyTypes"] for policy in policies] == [["Ingress"], ["Egress"]]
    ns.restart("cut-off")
    assert ns.finished("cut-off")["phase"] == "Completed"
