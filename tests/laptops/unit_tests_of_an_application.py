"""What a user's tests do with the SDK. test_the_sdk.py runs this file as on each system."""

import functools
import gzip
import logging
import os
import re
import sqlite3
from pathlib import Path
from unittest import mock

import pytest

import batchline
from batchline import assert_resumable, context, process, stand_in

ROWS = "name,note\r\nZoë,\x1a\r\n李,b\r\nc,c\r\n".encode()
SEEN = []
TOTAL = 0


class Ledger:
    entries = 0


def test_the_examples_in_the_manual(tmp_path):
    page, names = (Path(__file__).parents[2] / "docs/testing.md").read_text("utf-8"), {}
    faulty, *others = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(faulty, names)
    with pytest.raises(AssertionError, match="'16500', but should be '20500'"):
        names["test_a_resume_changes_nothing"]()
    exec("\n".join(others), names)
    for test in [function for name, function in names.items() if name.startswith("test_")]:
        test(*[tmp_path][: test.__code__.co_argcount])


def test_files_keep_their_bytes_through_every_crash():
    def step():
        job = context()
        job.progress(1, 2)
        for name in ("in.csv", "in.csv.gz"):
            reader = batchline.CsvReader(job.work_dir / name)
            process(reader, None, batchline.JsonLinesWriter(job.print_dir / "out" / f"{name}.jsonl"))

    def setup(job):
        (job.work_dir / "in.csv").write_bytes(ROWS)
        (job.work_dir / "in.csv.gz").write_bytes(gzip.compress(ROWS))

    files = assert_resumable(step, setup=setup, chunk_size=2, before_commits=False).files
    lines = '{"name": "Zoë", "note": "\\u001a"}\n{"name": "李", "note": "b"}\n{"name": "c", "note": "c"}\n'
    assert files["print_dir/out/in.csv.jsonl"] == files["print_dir/out/in.csv.gz.jsonl"] == lines.encode()


def test_a_crash_is_undone_though_files_are_open_or_read_only_and_work_dir_is_current(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with stand_in(crash_after=1) as job:
        os.chdir(job.work_dir)
        file, database = open("out", "w"), sqlite3.connect("shop.db")  # noqa: SIM115
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        print("flushed", file=file, flush=True)
        print("lost", file=file)
        Path("fixed").touch(0o444)
        job.commit(1)
    with stand_in(resume=job):
        assert Path("out").read_text() == "flushed\n"
        assert sqlite3.connect("shop.db").execute("SELECT n FROM t").fetchall() == [(1,)]


def test_a_resume_may_not_empty_a_file_with_committed_work(tmp_path):
    def step():
        with (tmp_path / "out").open("w") as file:
            process([1, 2], None, lambda items: print(items, file=file, flush=True), 1)

    with stand_in(crash_after=2) as job:
        step()
    with pytest.raises(batchline.DataError, match="about to empty"), stand_in(resume=job):
        step()


def in_a_variable(number):
    global TOTAL
    TOTAL += number
    return TOTAL


def in_a_list(number):
    SEEN.append(number)
    return len(SEEN)


def in_a_class(number):
    Ledger.entries += number
    return Ledger.entries


@functools.cache
def cached_list():
    return []


def in_a_cache(number):
    cached_list().append(number)
    return len(cached_list())


@pytest.mark.parametrize("add", [in_a_variable, in_a_list, in_a_class, in_a_cache])
def test_a_sum_in_memory_is_lost_in_a_crash(add):
    def step():
        process([1, 2], add, len, 1)
        return add(0)

    with pytest.raises(AssertionError, match=r"(?s)after commit 2 of 4.*The return value is"):
        assert_resumable(step)
    assert (TOTAL, SEEN, Ledger.entries, cached_list()) == (0, [], 0, [])


def test_patches_reach_each_attempt_and_its_log_file_is_its_own():
    def step():
        logging.getLogger("load").addHandler(logging.FileHandler(context().print_dir / "load.log"))
        process([1], None, len)
        logging.getLogger("load").warning("done")
        return os.getlogin()

    with mock.patch("os.getlogin", return_value="patched"):
        unbroken = assert_resumable(step, before_commits=False)
    assert (unbroken.returned, unbroken.files["print_dir/load.log"].split()) == ("patched", [b"done"])
