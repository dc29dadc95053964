"""examples/night, as its README runs it."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import night, outcome, printed, until
from tests.support.receivers import ReceiverPod


@pytest.mark.exhaustive
def test_the_night_waits_for_its_file_month_end_waits_for_the_night_and_the_desk_is_told(own_ns):
    ns, receiver = own_ns, ReceiverPod(own_ns).start()
    ns.create("secrets", "batchline-notify", stringData={"night-desk": receiver.url})
    # Whatever the time of day at which the test runs, no schedule fires and the night is not Late.
    text = night.FILE.read_text().replace("\n  timeZone:", "\n  suspend: true\n  timeZone:")
    text = text.replace('dueBy: "06:00"', f'dueBy: "{datetime.now(UTC) + timedelta(hours=12):%H:%M}"')
    ns.kubectl("apply", "-f-", stdin=text)

    def submit(schedule):
        words = ["submit", "--from", schedule, "--param", f"scheduledDate={night.DATE}"]
        return ns.batchline(*words).stdout.strip().partition("/")[2]

    name, month_end = submit("night"), submit("month-end")

    def waits_only_for_the_file():
        status = ns.batchline("status", name).stdout
        return (
            re.search(r"^reinsurance +Completed", status, re.MULTILINE)
            and "It waits for a file" in status
            and status
        )

    ns.chains.wait(
        name, lambda s: ("reinsurance", "Completed") in [(j["name"], j["phase"]) for j in s.get("jobs", [])]
    )
    status = until(waits_only_for_the_file, "the wait for the file to show")
    assert re.search(r"^premiums +- +after policies, rates; waits for rates$", status, re.MULTILINE), status
    assert ns.status(month_end)["reason"] == "Awaiting"

    submit("bank")
    waited = ns.batchline("wait", name)
    assert "Completed, end code 0" in waited.stderr
    entries = {entry["name"]: entry for entry in ns.chains.status(name)["jobs"]}
    assert entries["reinsurance"]["completionTime"] <= entries["rates"]["completionTime"]
    assert [entry["phase"] for entry in entries.values()] == ["Completed"] * 11
    closed = ns.finished(month_end)
    assert outcome(closed) == ("Completed", None, 0, "COMPLETED")
    assert printed(ns.batchline("logs", month_end).stdout) == [night.CLOSED]
    assert printed(ns.batchline("logs", name, "--step", "claims.main").stdout) == ["claims: 12 rows"]

    titles = [notice["title"] for notice in receiver.wait_for(1)]
    assert [f"{name} has completed" in title for title in titles] == [True], titles
    assert re.search(rf"^chain/{name} +{night.DATE} +Completed", ns.batchline("list").stdout, re.MULTILINE)
    assert re.search(rf" {night.DATE} +1 +Completed", ns.batchline("history", "night").stdout)
    assert f"{night.DATE}  Completed" in ns.batchline("status", "schedule/night").stdout
