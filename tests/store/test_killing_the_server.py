"""The server is killed before and after each of its writes, under a step that logs, commits and finishes."""

import itertools
import signal

import pytest

from batchline_operator.store.repository import Repository
from tests.support import app, message_ids, printed
from tests.support.server_process import Trap
from tests.support.store_server import task_for

KILLS_IN_A_RUN = 4
LOAD = """
    import batchline
    def main(args):
        with open(args[0], "a") as runs:
            print("ran", file=runs)
        writer = batchline.JsonLinesWriter(batchline.context().work_dir / "rows.jsonl")
        batchline.process(range(4), lambda n: print("line", n) or {"n": n}, writer, size=2)
"""


def run_with_kills(server, task, trap):
    """Run the task, replacing each killed server. The next is trapped too, to reach the recovery's writes."""
    traps = iter([trap] * KILLS_IN_A_RUN)
    server.kill()
    server.start(next(traps))
    runner = server.run(task)
    while runner.process.poll() is None:
        server.process.join(0.01)
        if not server.process.is_alive():
            server.start(next(traps, None))
    return runner


@pytest.mark.exhaustive
def test_every_line_and_row_is_there_once_and_the_step_ran_once(server, tmp_path):
    trap = Trap(signal.SIGKILL, tmp_path / "places")
    for number in itertools.count():
        runs, earlier = tmp_path / f"runs.{number}", len(trap.places)
        task = task_for(app(LOAD, args=[str(runs)]), f"job{number}", part_bytes=400, work_dir_mode="Copied")
        runner = run_with_kills(server, task, trap)
        kills, joblog = trap.places[earlier:], server.joblog(task)
        server.withdraw(runner.uid)
        result = Repository(server.volume, task.key).find()[0].result
        assert (runner.process.returncode, runs.read_text()) == (0, "ran\n"), kills
        assert (result.phase.value, result.items.committed) == ("Completed", 4), kills
        assert printed(joblog) == [f"line {n}" for n in range(4)], kills
        assert [message_ids(joblog).count(each) for each in ("BLN1000I", "BLN1003I")] == [1, 1], kills
        rows = (server.volume / "work" / task.work / "rows.jsonl").read_text()
        assert rows == "".join(f'{{"n": {n}}}\n' for n in range(4)), kills
        if not kills:
            break
    for function in ("begin", "log", "finish"):
        assert {place.split()[0] for place in trap.places if f" {function}:" in place} == {"before", "after"}
    assert server.errors == ""
