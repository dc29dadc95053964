"""Notices, from the operator through the store server to a receiver in the namespace."""

import json

from tests.support import until
from tests.support.receivers import TOKEN, ReceiverPod

NOTIFY = [{"to": "pager"}]


def test_a_missing_channel_shows_and_once_it_is_there_a_job_that_cannot_start_is_reported(own_ns):
    ns, receiver = own_ns, ReceiverPod(own_ns).start()
    job = {"command": ["true"], "envFrom": [{"secretRef": {"name": "absent"}}], "startTimeoutSeconds": 1}
    ns.schedules.submit("night", {"schedule": "0 0 29 2 *", "notify": NOTIFY, "job": job})
    trouble = ns.schedules.wait("night", lambda status: "noticeTrouble" in status)["noticeTrouble"]
    assert trouble == "The Secret batchline-notify, which needs the key pager, is missing or empty."
    assert trouble in ns.batchline("doctor", check=False).stdout

    ns.create("secrets", "batchline-notify", stringData={"pager": f"{receiver.url}\n"})
    ns.schedules.wait("night", lambda status: "noticeTrouble" not in status)
    ns.submit("broken", {**job, "notify": NOTIFY, "ttlSecondsAfterFinished": 0})
    ns.submit("stuck", {"command": ["true"], "queue": "absent", "notify": NOTIFY, "lateAfterSeconds": 1})
    ns.wait(
        "stuck",
        lambda status: any(
            c["type"] == "Late" and c["status"] == "True" for c in status.get("conditions", [])
        ),
    )
    ns.delete("batchjobs", "stuck")
    received = {each["title"].partition("/")[2]: each["message"] for each in receiver.wait_for(3)}
    assert received.keys() == {"broken has failed", "stuck is late", "stuck was deleted before it ended"}
    assert "Step: main\nReason: StartFailed" in received["broken has failed"]
    until(lambda: ns.get("batchjobs", "broken") is None, "the TTL, which waits only for the handover")
    assert TOKEN not in json.dumps([ns.items("events"), ns.items("batchschedules")])
