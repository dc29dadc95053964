"""An old attempt wakes up after it was given up for lost, or after the next has begun."""

import itertools
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from batchline.protocol import report
from batchline.runner.store_client import FencedError, StoreError
from tests.store.steps import Gated, Pod, at_work, snapshot
from tests.support import until
from tests.support.server_process import Trap


@pytest.fixture(params=["one server", "two servers"])
def other(request, serve, server):
    """The server that the operator and the next attempt use."""
    return server if request.param == "one server" else serve(issuer=server.issuer)


@pytest.mark.parametrize("cause", ["it was given up", "the next has begun", "the next has ended"])
def test_a_frozen_runner_changes_nothing_when_it_wakes(server, other, cause):
    old = Gated(server).let(1).wait_for_joblog("committed 1")
    old.process.send_signal(signal.SIGSTOP)
    try:
        if cause == "it was given up":
            assert other.close_attempt(old.runner.uid, old.task).fenced
        else:
            new = Gated(other, attempt=(1, 2)).wait_for_joblog("from 1")
        if cause == "the next has ended":
            assert new.let(2, "end").result().phase.value == "Completed"
        before = snapshot(server.volume)
        old.let(2, "end")
    finally:
        old.process.send_signal(signal.SIGCONT)
    assert old.process.wait(120) == report.NOT_RECORDED
    assert snapshot(server.volume) == before
    assert "committed 2" not in old.output


def test_a_step_that_never_commits_learns_that_it_was_fenced(server, other):
    old = Gated(server).wait_for_joblog("from 0")
    other.close_attempt(old.runner.uid, old.task)
    assert (old.process.wait(120), other.inspect(old.task).result) == (report.NOT_RECORDED, None)


def test_each_request_of_a_fenced_attempt_is_refused(server, other):
    old = at_work(server)
    old.commit(1, "old")
    assert at_work(other, "new", attempt=(1, 2)).assignment.checkpoint.value == "old"
    before = snapshot(server.volume)
    for request in (
        lambda: old.log(0, "late\n"),
        lambda: old.commit(2, "late"),
        lambda: old.call("save-page", {"number": 0, "page": {"loops": [], "once": {}}}),
        lambda: old.call("share", {"key": "key", "proposal": {}}),
        old.finish,
    ):
        with pytest.raises(FencedError):
            request()
    assert (old.take(), snapshot(server.volume)) == (None, before)


LATE = {
    "commit": lambda pod: pod.commit(2, "late"),
    "finish": lambda pod: pod.finish("LATE"),
    "log": lambda pod: pod.log(4, "a late line\n"),
}


@pytest.mark.parametrize("request_name", ["commit", "finish", "log"])
@pytest.mark.exhaustive
def test_a_server_that_was_frozen_at_any_write_changes_nothing_when_it_wakes(serve, tmp_path, request_name):
    server = serve()
    other, trap = serve(issuer=server.issuer), Trap(signal.SIGSTOP, tmp_path / "places", request_name)

    def begin(number):
        old = at_work(server, f"old{number}", f"job{number}")
        old.log(0, "old\n")
        old.commit(1, "old")
        return old

    def overtake(number, _):
        new = at_work(other, f"new{number}", f"job{number}", attempt=(1, 2))
        new.log(0, "new\n")
        new.commit(1, "new")

    freeze_at_each_write(server, trap, begin, LATE[request_name], overtake, FencedError)


def test_a_commit_that_a_frozen_server_held_does_not_undo_those_made_through_the_next(serve, tmp_path):
    server = serve()
    other, trap = serve(issuer=server.issuer), Trap(signal.SIGSTOP, tmp_path / "places", "commit")

    def begin(number):
        return at_work(server, f"pod{number}", f"job{number}")

    def overtake(number, pod):
        moved = Pod(other, f"pod{number}", pod.task)
        moved.commit(1, "first")
        moved.commit(2, "the second")

    freeze_at_each_write(server, trap, begin, lambda pod: pod.commit(1, "first"), overtake, StoreError)


def freeze_at_each_write(server, trap, begin, request, overtake, refusal):
    """Freeze the server at each write of `request` in turn, and check that waking it changes nothing.

    `begin` gives each round's pod, and `overtake` runs while the server is frozen. The woken request fails
    with `refusal`, unless it was frozen after its last fenced write.
    """
    refused = 0
    for number in itertools.count():
        pod = begin(number)
        server.kill()
        server.start(trap)
        with ThreadPoolExecutor(1) as thread:
            late = thread.submit(request, pod)
            if not freezes(server, late):
                break
            try:
                overtake(number, pod)
                before = stored(server, pod.task)
            finally:
                server.thaw()
            try:
                late.result()
            except refusal:
                refused += 1
        assert stored(server, pod.task) == before, trap.places[-1]
        server.kill()
        server.start()
    assert number >= 4
    assert refused


def freezes(server, request):
    """Whether the server froze within the request."""
    until(lambda: request.done() or server.is_frozen, "the server to freeze", pause=0.005)
    return not request.done()


def stored(server, task):
    """The records and the joblog of the task's step."""
    records = (server.volume / "state" / task.instance / "steps/main").glob("*.json")
    return {path.name: path.read_text() for path in records}, server.joblog(task)
