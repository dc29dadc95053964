"""`stand_in`'s crashes, and `assert_resumable`."""

import gzip
import re
import sqlite3
import sys
import time
from contextlib import suppress

import pytest

import batchline
from batchline import DatabaseWriter, assert_resumable, context, process, stand_in
from tests.support import ROOT

SUM = 0
MODULE = """
import batchline
job = batchline.context()
OUT = job.work_dir / "out"
{top}
def main():
    batchline.process(range(2), None, batchline.JsonLinesWriter(OUT))
    job.outputs["attempt"] = {attempt}
    {more}
"""


def test_the_examples_in_the_manual_do_what_it_says(tmp_path):
    page, names = (ROOT / "docs/testing.md").read_text(), {}
    faulty, *others = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(faulty, names)
    with pytest.raises(AssertionError) as failure:
        names["test_a_resume_changes_nothing"]()
    assert f"```text\n{failure.value}\n```" in page
    exec("\n".join(others), names)
    tests = [function for name, function in names.items() if name.startswith("test_")]
    assert len(tests) == page.count("def test_")
    for test in tests:
        test(*[tmp_path][: test.__code__.co_argcount])


def appending(flush):
    """A step whose handlers would hide a missing flush."""

    def step():
        job = context()
        with suppress(Exception), (job.work_dir / "out").open("a") as file:
            for number in range(job.checkpoint or 0, 3):
                print(number, file=file, flush=flush)
                job.commit(number + 1)

    return step


@pytest.mark.parametrize(
    ("crash", "flush", "expected"),
    [
        ({"crash_after": 2}, True, "012"),
        ({"crash_after": 2}, False, "2"),
        ({"crash_before": 2}, True, "0112"),
    ],
)
def test_a_crash_leaves_the_files_as_they_were_at_that_moment(crash, flush, expected):
    with stand_in(**crash) as job:
        job.after_step(lambda: pytest.fail("A listener ran."))
        appending(flush)()
        pytest.fail("The crash was swallowed.")
    with stand_in(resume=job) as job:
        appending(flush)()
    assert (job.work_dir / "out").read_text().split() == list(expected)


def test_nothing_is_saved_after_a_crash_even_if_the_step_swallows_it():
    with stand_in(crash_after=1, parameters={"a": "1", "b": "2"}) as job:
        for value in (1, 2):
            with suppress(BaseException):
                job.commit(value)
        raise OSError("from a finally block")
    with stand_in(resume=job, parameters={"b": "3"}) as job:
        assert (job.checkpoint, job.resuming, job.parameters) == (1, True, {"a": "1", "b": "3"})


def test_a_stopped_stand_in_is_resumed():
    with pytest.raises(batchline.Stopped), stand_in(stop_requested=True) as job:
        process([1], None, len)
    with stand_in(resume=job):
        assert process([1], None, len).written == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"crash_after": 2}, "was to crash after commit 2, but its commits were 1"),
        ({"crash_after": 0}, "from 1"),
        ({"crash_after": 1, "crash_before": 1}, "not both"),
        ({"resume": True}, "an earlier stand_in"),
        ({"chunk_size": 0}, "at least 1"),
    ],
)
def test_a_crash_that_cannot_happen_is_an_error(options, message):
    with pytest.raises((AssertionError, TypeError, ValueError), match=message), stand_in(**options) as job:
        job.commit(1)


def sum_in_a_module():
    def add(number):
        global SUM
        SUM += number

    process([1, 2], add, len, 1)
    return SUM


def status_from_a_variable():
    seen = []
    process([1], seen.append, len)
    context().exit_status = "OK" if seen else "EMPTY"


def result_from_a_variable():
    seen = []
    process([1, 2], seen.append, len, 1)
    context().result = {"seen": seen}


def clears_its_table():
    database = sqlite3.connect(context().work_dir / "shop.db")
    database.executescript("DROP TABLE IF EXISTS t; CREATE TABLE t (n)")
    process([(1,), (2,)], None, DatabaseWriter(database, "INSERT INTO t VALUES (?)", check_rows=False), 1)


def adds_a_trailer():
    process([1], None, len)
    with (context().print_dir / "report").open("a") as file:
        file.write("end\n")


def makes_a_folder():
    (context().work_dir / "parts").mkdir()
    context().commit(1)


def writes_the_time():
    context().commit(1)
    (context().print_dir / "run.log").write_text(str(time.monotonic_ns()))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (sum_in_a_module, "after commit 2 of 4.*The return value is 2, but should be 3.*totals="),
        (result_from_a_variable, r"job.result\['seen'\] has 1 item, but should have 2"),
        (status_from_a_variable, "The exit status is 'EMPTY', but should be 'OK'"),
        (appending(flush=False), r"after commit 1.*work_dir/out has 2 lines.*line 1 is '1\\n'.*Flush"),
        (appending(flush=True), "just before commit 1.*work_dir/out has 4 lines.*before_commits=False"),
        (clears_its_table, r"work_dir/shop.db.*line 1 is 't: \(2,\).*job.once"),
        (adds_a_trailer, "at its very end.*print_dir/report has 2 lines, but should have 1"),
        (makes_a_folder, "after commit 1.*It fails.*FileExistsError"),
        (writes_the_time, "Two unbroken runs of the step differ.*run.log.*ignore"),
        (lambda: 1 / 0, "fails without any crash.*ZeroDivisionError"),
        (lambda: None, "made no commit"),
    ],
)
def test_a_fault_is_found_and_its_cure_named(step, message):
    with pytest.raises(AssertionError, match=f"(?s){message}"):
        assert_resumable(step)


def test_a_partition_has_its_item_and_earlier_results_in_each_attempt():
    def step():
        job = context()
        amounts = job.result_of("load")[job.item]
        job.result = process(amounts, None, len, totals={"sum": int}).totals

    options = {"item": "north", "results": {"load": {"north": [1, 2]}}, "chunk_size": 1}
    assert assert_resumable(step, **options).result == {"sum": 3}
    with stand_in(crash_after=2, **options) as job:
        step()
    with stand_in(resume=job) as job:
        step()
    assert job.result == {"sum": 3}


def test_what_may_differ_can_be_left_out():
    assert assert_resumable(writes_the_time, ignore="*.log").files == {}
    assert assert_resumable(appending(flush=True), before_commits=False).commits == 3


def test_a_sound_step_passes_though_the_bytes_of_its_files_vary():
    async def step(args):
        job = context()
        database = sqlite3.connect(job.work_dir / "shop.db")
        database.execute("PRAGMA journal_mode = WAL")
        job.once("make", lambda: database.execute("CREATE TABLE IF NOT EXISTS t (n)"))
        process([(1,), (2,)], None, DatabaseWriter(database, "INSERT INTO t VALUES (?)"))
        (job.print_dir / "a.gz").write_bytes(gzip.compress(args[0].encode(), mtime=job.attempt))
        job.after_step(lambda: job.outputs.update(month=job.parameters["month"]))
        left_open.append((job.print_dir / "b").open("w"))
        left_open[0].write("flushed at exit")
        sys.exit(4)

    left_open = []
    unbroken = assert_resumable(step, ["text"], parameters={"month": "12"})
    assert (unbroken.returned, unbroken.outputs, unbroken.commits) == (4, {"month": "12"}, 3)
    assert unbroken.files == {
        "work_dir/shop.db": b"t: (1,)\nt: (2,)\n",
        "print_dir/a.gz": b"text",
        "print_dir/b": b"flushed at exit",
    }


def test_compare_sees_a_transaction_that_only_a_finally_block_commits(tmp_path):
    def step():
        database = sqlite3.connect(tmp_path / "db")
        try:
            process([(1,)], None, lambda rows: database.executemany("INSERT INTO t VALUES (?)", rows))
        finally:
            database.commit()

    def execute(statement):
        database = sqlite3.connect(tmp_path / "db", isolation_level=None)
        return database.execute(statement).fetchall(), database.close()

    execute("CREATE TABLE t (n)")
    with pytest.raises(AssertionError, match=r"compare\(\) has 0 items, but should have 1"):
        assert_resumable(
            step, setup=lambda: execute("DELETE FROM t"), compare=lambda: execute("SELECT * FROM t")[0]
        )


def test_comparing_a_list_in_memory_is_refused():
    sent = []
    with pytest.raises(AssertionError, match=r"compare gave \[\] both before and after"):
        assert_resumable(lambda: process([1], None, sent.extend), compare=lambda: sent)


@pytest.fixture
def module(tmp_path, monkeypatch):
    def module(top="", attempt='"any"', more=""):
        (tmp_path / "an_application.py").write_text(MODULE.format(top=top, attempt=attempt, more=more))
        monkeypatch.syspath_prepend(tmp_path)
        return __import__("an_application")

    yield module
    del sys.modules["an_application"]


def test_a_module_that_took_its_context_on_import_gets_each_attempts_and_keeps_its_patches(module):
    application = module(attempt="name()")
    application.name = lambda: "patched"
    unbroken = assert_resumable(lambda: application.main())
    assert (unbroken.files, unbroken.outputs) == ({"work_dir/out": b"0\n1\n"}, {"attempt": "patched"})


def test_a_module_that_does_more_on_import_must_be_named(module):
    application = module("PATHS = [OUT.with_name('more')]", more="PATHS[0].write_text('x')")
    with pytest.raises(AssertionError, match="module:function"):
        assert_resumable(application.main)
    assert assert_resumable("an_application").files.keys() == {"work_dir/out", "work_dir/more"}
