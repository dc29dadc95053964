"""`job.result` and fan-out over a list, in a pool and in pods."""

import pytest

from tests.support import outcome, printed
from tests.support.fan_outs import branches


@pytest.mark.exhaustive
def test_a_job_that_begins_with_values_gets_a_server_and_then_its_pods(ns):
    script = 'echo "$0 $BATCHLINE_ITEM"'
    step = {
        "name": "a",
        "command": ["sh", "-c", script],
        "args": ["$(item)"],
        "partitions": {"values": ["é"]},
    }
    status = ns.run("listed", {"steps": [step]})
    assert (outcome(status)[0], printed(ns.joblog(status, "a/0"))) == ("Completed", ["é é"])


def test_a_fan_out_in_a_pool_names_its_failure_and_keeps_its_list_through_a_restart(ns):
    ns.start_pool("fast")
    failed = ns.run("branches", branches(pool="fast"))
    assert failed["message"].startswith("Step add-up: Partition 1 (south): ValueError: no rates")
    assert "partition 1 (south)" in ns.batchline("status", "branches", check=False).stdout
    ns.restart("branches", parameters={"broken": "", "branches": "east"})
    mended = ns.finished("branches")
    assert printed(ns.joblog(mended))[-1] == "[{'north': 1}, {'south': 2}, {'west': 1}] ['east']"
