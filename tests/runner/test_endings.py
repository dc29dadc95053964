import pytest

from batchline.flow.results import Reason
from batchline.protocol.messages import Message
from tests.support import app, message_ids
from tests.support.endings import ENDINGS, FINER_ENDINGS, body, crash

ALL = ENDINGS | FINER_ENDINGS


@pytest.mark.parametrize(("spec", "expected", "cause"), ALL.values(), ids=ALL)
def test_ending(run, spec, expected, cause):
    runner = run(spec)
    assert runner.outcome == expected
    assert cause in runner.result.message
    assert runner.process.returncode == (0 if expected[0] == "Completed" else 10)
    assert len((runner.paths / "report").read_bytes()) < 2048
    ids = message_ids(runner.joblog)
    assert ids[0] == "BLN1000I"
    assert ids[-1] == "BLN1003I"
    if expected[1]:
        assert ids[-2] == Message.for_reason(Reason(expected[1]))


def test_the_traceback_starts_in_the_application_even_if_it_moved_stderr(run):
    runner = run(body("os.dup2(os.open(os.devnull, os.O_WRONLY), 2); sys.stderr = None; 1 / 0"))
    assert runner.lines[0] == "Traceback (most recent call last):"
    assert runner.lines[1].endswith('app.py", line 3, in main')
    assert runner.lines[-1] == runner.result.message == "ZeroDivisionError: division by zero"


def test_a_timeout_shows_where_the_application_was(run):
    runner = run(app("import time\ndef stuck(): time.sleep(600)\ndef main(): stuck()", timeoutSeconds=2))
    assert any(line.endswith("line 2 in stuck") for line in runner.lines)


def test_an_evicted_step_has_failed_though_it_exits_0(start):
    runner = start(
        body("signal.signal(signal.SIGTERM, lambda *_: sys.exit(0)); print('up'); time.sleep(600)")
    )
    runner.wait_for_line("up").process.terminate()
    assert runner.wait().outcome == crash("Evicted")
