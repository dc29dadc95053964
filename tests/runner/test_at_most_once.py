"""A second runner that is offered the same attempt runs nothing, and what is on record stands."""

from pathlib import Path

import pytest

from tests.support import message_ids, until
from tests.support.endings import crash

COUNTED = {"command": ["sh", "-c", "echo ran >>runs; exit 8"]}


def test_a_finished_attempt_gives_its_stored_result(run):
    assert run(COUNTED).outcome == run(COUNTED).outcome == ("Failed", "EndCode", 8, "8")
    assert Path("runs").read_text() == "ran\n"


def test_of_runners_that_start_together_only_one_runs_the_step(start):
    runners = [start(COUNTED) for _ in range(5)]
    assert sorted(runner.wait().process.returncode for runner in runners) == [0, 0, 0, 0, 10]
    assert Path("runs").read_text() == "ran\n"


def test_an_attempt_that_began_and_left_no_result_is_not_run_again(start, run):
    spec = {"command": ["sh", "-c", "echo ran >>runs; printf $$; exec sleep 600"]}
    first = start(spec)
    (pid,) = until(lambda: first.lines, "the step to print")
    first.process.kill()
    assert first.wait().outcome == crash("Signal")
    second = run(spec)
    assert second.outcome == crash("Lost")
    assert second.lines == [pid]
    assert message_ids(second.joblog)[-1] == "BLN2000W"
    assert Path("runs").read_text() == "ran\n"


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"format": 99}', b"\xff"])
def test_a_damaged_record_is_named_and_nothing_runs(run, damage):
    (record,) = run(COUNTED).volume.glob("state/*/steps/main/*.json")
    record.write_bytes(damage)
    again = run(COUNTED)
    assert again.outcome == crash("Lost")
    assert record.name in again.result.message
    assert Path("runs").read_text() == "ran\n"
