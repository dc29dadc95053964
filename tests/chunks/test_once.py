import json
import sqlite3
from pathlib import Path

import pytest

import batchline
from batchline import DatabaseWriter, Stopped, process
from batchline.sdk import once
from tests.support.chunks import Crash, crashing_at


def never():
    raise AssertionError("it was called again")


def test_a_table_is_emptied_once_and_then_loaded(attempt):
    database = sqlite3.connect("shop.db")
    database.executescript("CREATE TABLE prices (id INTEGER); INSERT INTO prices VALUES (-1)")

    def load(job, processor):
        job.once("empty", lambda: database.executescript("DELETE FROM prices"))
        process(zip(range(9)), processor, DatabaseWriter(database, "INSERT INTO prices VALUES (?)"), size=2)

    with attempt() as first, pytest.raises(Crash):
        load(first.job, crashing_at(6))
    with attempt() as second:
        load(second.job, None)
    assert not first.job.resuming
    assert second.job.resuming
    assert database.execute("SELECT id FROM prices").fetchall() == list(zip(range(9)))


def test_the_result_is_the_same_in_every_attempt_and_leaves_commit_alone(attempt):
    with attempt() as step:
        assert (step.job.once("a", lambda: (1, {2: 3})), step.job.checkpoint) == ([1, {"2": 3}], None)
        step.job.commit(7)
        step.job.once("b", lambda: None)
    with attempt() as step:
        job = step.job
        assert (job.once("a", never), job.once("b", never), job.checkpoint) == ([1, {"2": 3}], None, 7)


def test_once_works_on_a_stand_in():
    for checkpoint, partition in ((None, None), (3, 1)):
        with batchline.stand_in(checkpoint=checkpoint, partition=partition, partitions=2) as job:
            assert [job.once("a", lambda: 1), job.once("a", never), job.resuming] == [1, 1, bool(checkpoint)]


def test_a_function_that_raised_or_saw_a_stop_is_called_again(attempt):
    with attempt() as step:
        with pytest.raises(ZeroDivisionError):
            step.job.once("a", lambda: 1 / 0)
        step.stop()
        with pytest.raises(Stopped):
            step.job.once("a", lambda: step.job.stop_requested)
    with attempt() as step:
        assert not step.job.resuming
        assert step.job.once("a", lambda: "whole") == "whole"


def test_an_attempt_that_is_fenced_off_neither_calls_nor_records(attempt):
    def be_overtaken():
        with attempt():
            return "old"

    with attempt() as old:
        for function in (be_overtaken, never):
            with pytest.raises(Stopped):
                old.job.once("a", function)
    with attempt() as new:
        assert new.job.once("a", lambda: "new") == "new"


def test_a_result_that_is_not_json_raises_only_when_it_is_used(attempt):
    for function in (Path.cwd, never):
        with attempt() as step:
            result = step.job.once("a", function)
        for use in (str, bool, list, lambda value: value.name):
            with pytest.raises(TypeError, match="PosixPath that is not JSON"):
                use(result)


def test_only_the_outputs_that_the_function_set_are_saved_with_it(attempt):
    with attempt() as step:
        step.job.outputs["pages"] = "1"
        step.job.commit(1)
        step.job.outputs["pages"] = "2"
        step.job.once("a", lambda: step.job.outputs.update(batch="B7"))
    with attempt() as step:
        assert dict(step.job.outputs) == {"pages": "1", "batch": "B7"}


def test_a_loop_within_once_is_not_taken_for_the_next_one(attempt):
    def both(job, processor):
        assert job.once("first", lambda: process(["a"], None, written.extend)).written == 1
        process(["b", "c"], processor, written.extend, size=1)

    written = []
    with attempt() as step, pytest.raises(Crash):
        both(step.job, crashing_at(2))
    with attempt() as step:
        both(step.job, None)
    assert written == ["a", "b", "c"]


def test_many_calls_do_not_swell_the_checkpoint(attempt):
    with attempt() as step:
        for number in range(100):
            step.job.once(f"file {number}", lambda number=number: [number] * 100)
    with attempt() as step:
        assert [step.job.once(f"file {number}", never)[0] for number in range(100)] == list(range(100))
    assert len(json.dumps(json.loads(next(Path().rglob("checkpoint.1.json")).read_text()))) < 10_000


def test_partitions_share_a_name_and_wait_for_the_one_that_has_it(attempt, monkeypatch):
    class Waited(Exception):  # noqa: N818
        pass

    def give_up(seconds):
        raise Waited

    def clear():
        with attempt(1, 2) as sibling, pytest.raises(Waited):
            sibling.job.once("clear", never)
        return 41

    monkeypatch.setattr(once, "time", type("Clock", (), {"sleep": give_up}))
    with attempt(0, 2) as step:
        assert step.job.once("clear", clear) == 41
    with attempt(1, 2) as step:
        assert step.job.once("clear", never) == 41


def test_a_partition_takes_over_from_one_whose_function_raised(attempt):
    with attempt(0, 2) as step, pytest.raises(ZeroDivisionError):
        step.job.once("clear", lambda: 1 / 0)
    for partition, function in ((1, lambda: "done"), (0, never)):
        with attempt(partition, 2) as step:
            assert step.job.once("clear", function) == "done"


def test_set_up_for_one_partition_needs_a_name_of_its_own(attempt):
    def partition():
        return batchline.context().partition

    with attempt(0, 2) as step:
        assert [step.job.once(name, partition) for name in ("clear", "clear 0")] == [0, 0]
    with attempt(1, 2) as step:
        assert step.job.once("clear 1", partition) == 1
        with pytest.raises(RuntimeError, match=r"put job\.partition in the name"):
            step.job.once("clear", partition)
