"""The records of a step that polls."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from batchline.flow.attempts import Record
from batchline.flow.results import Reason, completed
from batchline.protocol.task import Task
from batchline.volume.checkpoint import Checkpoint
from batchline_operator.store import records
from batchline_operator.store.attempts import AttemptStore
from batchline_operator.store.fencing import FencedError
from tests.support.store_server import task_for

NOW = datetime(2026, 12, 31, tzinfo=UTC)
POLLED = task_for({"run": "app", "poll": {"when": "NOT_YET"}})


@pytest.fixture
def store(tmp_path):
    return AttemptStore(tmp_path, "default", "claim")


def task(number, execution=1, **changes):
    return replace(POLLED, attempt=replace(POLLED.attempt, execution=execution, number=number), **changes)


def answer(store, task, exit_status="NOT_YET"):
    store.begin(task, "pod", "process", NOW)
    store.open(task.key, "pod").repository.mark_changed_files()
    store.finish(task.key, "pod", Record(task.attempt, NOW, NOW, completed(exit_status)))


def test_an_attempt_reads_and_lists_no_more_however_many_polls_came_before(store, monkeypatch):
    read, reads, costs = records.read, [], []
    monkeypatch.setattr(records, "read", lambda path, parse: reads.append(path) or read(path, parse))
    for number in range(1, 21):
        reads.clear()
        answer(store, task(number))
        costs.append((len(reads), len(list(store.volume.glob("state/*/steps/main/*")))))
    assert set(costs[1:]) == {costs[1]}


def test_an_old_poll_stays_on_record_and_never_runs_again(store):
    for number in (1, 2, 3):
        answer(store, task(number))
    assert (
        store.begin(task(1), "pod", "process", NOW) is store.begin(task(1), "other", "process", NOW) is None
    )
    assert store.inspect(task(1).key, live=[]).result.exit_status == "NOT_YET"
    with pytest.raises(FencedError):
        store.open(task(1).key, "pod")


def test_a_lost_poll_is_fenced_and_a_late_one_is_overtaken(store):
    store.begin(task(1), "lost", "process", NOW)
    lost = store.open(task(1).key, "lost")
    for number in (3, 4, 5):
        answer(store, task(number))
    with pytest.raises(FencedError):
        lost.commit(1, Checkpoint("late"))
    assert store.begin(task(2), "late", "process", NOW).failure.reason is Reason.LOST


@pytest.mark.parametrize("polling", [POLLED.polling, None], ids=["polls", "edited to poll no more"])
@pytest.mark.parametrize(("exit_status", "is_adopted"), [("NOT_YET", False), ("READY", True)])
def test_a_restart_adopts_a_polls_result_but_never_a_not_yet(store, polling, exit_status, is_adopted):
    answer(store, task(1))
    answer(store, task(2), exit_status)
    adopted = store.begin(task(1, execution=2, polling=polling), "pod", "process", NOW).adopted
    assert (adopted and adopted.attempt) == (task(2).attempt if is_adopted else None)


def test_a_task_from_before_polls_can_be_read():
    data = task(1, polling=None).to_json()
    del data["polling"]
    assert (Task.from_json(data), Task.from_json(POLLED.to_json())) == (task(1, polling=None), POLLED)
