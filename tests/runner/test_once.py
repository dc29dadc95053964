from datetime import UTC, datetime
from pathlib import Path

import pytest

from batchline.flow.attempts import Attempt, Record
from batchline.protocol.task import AttemptKey
from batchline.volume.checkpoint import Checkpoint
from batchline_operator.store.fencing import FencedError
from batchline_operator.store.repository import Repository
from tests.support import app
from tests.support.endings import crash


def test_once_survives_a_kill_until_the_step_is_cleared(run):
    spec = app("""
        import batchline, os
        job = batchline.context()
        def main():
            print(job.resuming, job.once("began", lambda: job.execution))
            os.kill(os.getpid(), 9)
    """)
    assert run(spec).result.checkpointed
    run(spec, attempt=(2, 1))
    assert run(spec, attempt=(3, 1), since=3).lines == ["False 1", "True 1", "False 3"]


@pytest.mark.parametrize("commits", [False, True])
def test_once_alone_does_not_make_an_evicted_step_resumable(start, commits):
    spec = app(f"""
        import batchline, time
        job = batchline.context()
        def main():
            if {commits}:
                job.commit(None)
            job.once("set up", list)
            print("up")
            while not job.stop_requested:
                time.sleep(0.01)
    """)
    assert start(spec).wait_for_line("up").evict().wait().result.resumable is commits


def test_a_step_that_never_comes_back_to_a_half_read_file_fails(run):
    spec = app("""
        import batchline, glob
        def main():
            for path in glob.glob("inbox.*"):
                batchline.process(batchline.LineReader(path), int, print, size=1)
    """)
    Path("inbox.txt").write_text("1\n?\n" + "3\n" * 10)
    assert run(spec).outcome == crash("Exception")
    Path("inbox.txt").unlink()
    again = run(spec, attempt=(2, 1))
    assert again.outcome == crash("Exception")
    assert "half done" in again.result.message


def test_a_partition_that_an_earlier_execution_lost_is_not_waited_for(tmp_path):
    lost, sibling = Attempt("main", 1, 1, 0), Attempt("main", 1, 1, 1)
    repository = Repository(tmp_path, AttemptKey("job", lost))
    repository.claim({})
    repository.begin(Record(lost, datetime.now(UTC)), "pod")
    assert Repository(tmp_path, AttemptKey("job", sibling)).is_running(lost)
    assert not Repository(tmp_path, AttemptKey("job", Attempt("main", 2, 1, 1))).is_running(lost)
    with pytest.raises(FencedError):
        repository.save_checkpoint(Checkpoint("late"), 1)
