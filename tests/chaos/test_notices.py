"""A notice's receiver is down for minutes, and the operator and the server restart meanwhile."""

import json
import time

from tests.support import until
from tests.support.receivers import TOKEN, ReceiverPod

OUTAGE_SECONDS = 120


def test_a_job_that_cannot_start_is_reported_once_after_the_receivers_outage(own_ns, packaged):
    ns, cluster, receiver = own_ns, own_ns.cluster, ReceiverPod(own_ns)
    ns.create("secrets", "batchline-notify", stringData={"pager": receiver.url})
    spec = {"command": ["true"], "envFrom": [{"secretRef": {"name": "absent"}}], "startTimeoutSeconds": 1}
    assert ns.run("job", {**spec, "notify": [{"to": "pager"}]})["reason"] == "StartFailed"
    began = time.monotonic()

    def unsent(count):
        line = f'batchline_notices_unsent{{namespace="{ns.name}"}} {count}.0'
        until(lambda: line in cluster.metrics(), line, pause=1)

    until(lambda: "NoticeFailed" in [each["reason"] for each in ns.events("job")], "the Warning")
    ns.wait("job", lambda status: "notices" not in status)
    unsent(1)
    logs = ns.kubectl("logs", "batchline-joblogs").stdout + cluster.operator_log()
    cluster.scale_operator(0)
    try:
        ns.kill_server()
    finally:
        cluster.scale_operator(2)
    unsent(1)  # Only the claim can have told the new operator.
    time.sleep(max(0, began + OUTAGE_SECONDS - time.monotonic()))  # The fault itself.

    receiver.start().wait_for(1)
    unsent(0)
    (notice,) = receiver.received
    assert notice["title"] == f"BatchJob {ns.name}/job has failed"
    assert "Reason: StartFailed" in notice["message"]
    assert "A notice to pager has not been sent" in logs
    assert TOKEN not in logs + cluster.metrics() + json.dumps([ns.items("events"), ns.status("job")])
