"""A second runner for the same attempt reports what is on record, and runs nothing."""

from pathlib import Path

import pytest

from tests.support import message_ids, until
from tests.support.endings import crash

COUNTED = {"command": ["sh", "-c", "echo ran >>runs; exit 8"]}


def test_a_finished_attempt_gives_its_stored_result(run):
    assert run(COUNTED).result == run(COUNTED).result
    assert run(COUNTED, recover_only=True).outcome == ("Failed", "EndCode", 8, "8")
    assert Path("runs").read_text() == "ran\n"


def test_of_runners_that_start_together_only_one_runs_the_step(start):
    for runner in [start(COUNTED) for _ in range(5)]:
        assert runner.wait().outcome[0] == "Failed"
    assert Path("runs").read_text() == "ran\n"


def test_an_attempt_that_began_and_left_no_result_is_lost(start, run):
    spec = {"command": ["sh", "-c", "echo ran >>runs; printf $$; exec sleep 600"]}
    first = start(spec)
    (pid,) = until(lambda: first.lines, "the step to print")
    first.process.kill()
    second = run(spec)
    assert (second.outcome, second.lines) == (crash("Lost"), [pid])
    assert message_ids(second.joblog)[-3:] == ["BLN2000W", "BLN3009E", "BLN1003I"]
    assert Path("runs").read_text() == "ran\n"


def test_an_attempt_known_to_have_begun_is_not_run_on_an_empty_volume(run):
    assert run(COUNTED, recover_only=True).outcome == crash("Lost")
    assert not Path("runs").exists()


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"format": 99}', b"\xff"])
def test_a_damaged_record_is_named_and_nothing_runs(run, damage):
    (record,) = run(COUNTED).volume.glob("state/*/steps/main/*.json")
    record.write_bytes(damage)
    again = run(COUNTED)
    assert again.outcome == crash("Lost")
    assert record.name in again.result.message
    assert Path("runs").read_text() == "ran\n"


def test_an_attempt_that_is_reported_lost_while_it_still_runs_ends_itself(start, run):
    spec = {"command": ["sh", "-c", "echo up; sleep 600"]}
    cut_off = start(spec).wait_for_line("up")
    assert run(spec, recover_only=True).outcome == cut_off.wait().outcome == crash("Lost")
