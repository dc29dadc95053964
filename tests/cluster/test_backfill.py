import re
import shlex
from datetime import UTC, datetime

from tests.support import ROOT, printed, until
from tests.support.schedules import examples_in

FAILS_ON_THE_THIRD_DATE = {
    "command": ["sh", "-c", "echo $0; test $0 != 2026-04-02"],
    "args": ["$(params.scheduledDate)"],
}


def test_the_manuals_backfill_pauses_at_a_failed_date_and_its_record_outlasts_the_schedule(own_ns):
    ns, spec = own_ns, examples_in("backfill.md")["ledger"]["spec"]
    spec["schedule"] = f"0 {(datetime.now(UTC).hour + 12) % 24} * * *"  # It must not fire during the test.
    spec |= {"job": FAILS_ON_THE_THIRD_DATE, "historyLimits": {"completed": 0}}
    ns.schedules.submit("ledger", spec)
    shown = re.search(
        r"\$ batchline (.*?) --dry-run\n(.*?)```", (ROOT / "docs/backfill.md").read_text(), re.S
    )
    command = shlex.split(shown[1])
    assert ns.batchline(*command, "--dry-run").stdout == shown[2]
    assert "backfill" not in ns.schedules.status("ledger")
    assert "accepted the backfill" in ns.batchline(*command).stdout

    status = ns.schedules.wait("ledger", lambda status: status["backfill"]["phase"] == "Paused")
    assert (status["failedDates"], status["dates"]["months"]["2026-04"]) == (["2026-04-02"], "CF")
    assert "Cancel it first" in ns.batchline(*command, check=False).stderr
    assert "is Cancelled. It started 3 runs." in ns.batchline("backfill", "ledger", "--cancel").stdout
    assert printed(ns.on_volume("cat ledger/*/*/*/part.1.log")) == ["2026-03-31", "2026-04-01", "2026-04-02"]

    ns.batchline("purge", "--older-than", "0")
    ns.delete("batchschedules", "ledger")
    until(lambda: not ns.items("batchjobs") and not ns.on_volume("ls ../state"), "the runs' folders to go")
    ns.schedules.submit("ledger", spec)
    asked = ns.batchline(*command, check=False)
    assert (asked.returncode, "2 dates are left out" in asked.stderr) == (252, True)
    assert "its run is gone" in ns.schedules.status("ledger")["backfill"]["message"]
    assert ns.batchline("abandon", "ledger", "--date", "2026-04-02").stdout == "2026-04-02 is Abandoned.\n"
    status = ns.schedules.wait("ledger", lambda status: status["backfill"]["phase"] == "Completed")
    assert (status["dates"]["months"]["2026-04"], status.get("failed")) == ("CA....C", None)
    assert printed(ns.on_volume("cat ledger/*/*/*/part.1.log")) == ["2026-04-07"]
