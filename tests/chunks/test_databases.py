import random
import sqlite3
from contextlib import nullcontext, suppress
from datetime import date
from types import SimpleNamespace

import psycopg
import pytest

from batchline import DatabaseWriter, DataError, QueryReader, Stopped, process
from batchline.store.repository import Repository
from tests.support.chunks import Crash, crashing_at, json_lines


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request, tmp_path):
    if request.param == "sqlite":
        driver, address, mark, auto = sqlite3, tmp_path / "db", "?", {"isolation_level": None}
    else:
        driver, address, mark, auto = (
            psycopg,
            request.getfixturevalue("postgresql"),
            "%s",
            {"autocommit": True},
        )
    opened = []

    def connect(**options):
        opened.append(driver.connect(address, **options))
        return opened[-1]

    own = connect(**auto)
    own.execute("CREATE TABLE t (n INTEGER CHECK (n % 10 <> 7), day DATE)")
    yield SimpleNamespace(
        driver=driver,
        connect=connect,
        own=own,
        mark=mark,
        writer=lambda: DatabaseWriter(connect(), f"INSERT INTO t (n) VALUES ({mark})"),
        numbers=lambda: [n for (n,) in own.execute("SELECT n FROM t ORDER BY n")],
    )
    for connection in opened:
        connection.close()


def row(n):
    return (n,)


@pytest.mark.parametrize("seed", range(5))
def test_rows_go_in_exactly_once_even_when_only_the_database_has_committed(attempt, db, monkeypatch, seed):
    dice, save = random.Random(seed), Repository.save

    def unreliable(self, checkpoint):
        if dice.random() < 0.4:
            raise Crash
        save(self, checkpoint)

    monkeypatch.setattr(Repository, "save", unreliable)
    counts = None
    while counts is None:
        with attempt() as step, suppress(Crash):
            processor = crashing_at(dice.randint(1, 20), row)
            counts = process(range(30), processor, db.writer(), size=4, skip=db.driver.IntegrityError)
    assert (db.numbers(), counts.written) == ([n for n in range(30) if n % 10 != 7], 27)
    assert [each["item"] for each in json_lines(step.job.print_dir / "main.rejects.jsonl")] == [
        [7],
        [17],
        [27],
    ]


def test_a_chunk_that_fails_leaves_nothing_for_a_later_commit(attempt, db):
    connection = db.connect()
    with attempt(), pytest.raises(db.driver.IntegrityError):
        process(range(10), row, DatabaseWriter(connection, f"INSERT INTO t (n) VALUES ({db.mark})"), size=5)
    connection.commit()
    assert db.numbers() == [0, 1, 2, 3, 4]


def test_the_database_fences_off_an_old_attempt(db):
    old, new = db.writer(), db.writer()
    old.recover("step", 1)
    new.recover("step", 2)
    old.write([(1,)])
    with pytest.raises(Stopped):
        old.commit({})
    old.close()
    assert db.numbers() == []
    with pytest.raises(Stopped):
        db.writer().recover("step", 1)


def test_finished_loops_are_not_run_again(attempt, db):
    for _ in range(3):
        with attempt():
            written = [process(part, row, db.writer()).written for part in ([1], [2, 3])]
    assert (written, db.numbers()) == ([1, 2], [1, 2, 3])


@pytest.mark.parametrize("crash", [4, 0], ids=["halfway", "after the end"])
def test_a_database_that_has_lost_commits_is_refused(attempt, db, crash):
    with attempt(), pytest.raises(Crash) if crash else nullcontext():
        process(range(5), crashing_at(crash, row), db.writer(), size=2)
    db.own.execute("DELETE FROM batchline_checkpoints")
    with attempt(), pytest.raises(DataError, match="lost commits"):
        process(range(5), row, db.writer())


def test_autocommit_is_refused(db):
    with pytest.raises(ValueError, match="autocommit"):
        DatabaseWriter(db.own, "")


@pytest.mark.parametrize("key", ["n", ("day", "n")])
def test_a_query_resumes_by_its_key(attempt, db, key):
    for n in (5, 1, 4, 2, 3, 6):
        db.own.execute(f"INSERT INTO t VALUES ({n}, '{date(2026, 1, 1 + n // 3)}')")
    seen = []
    for crash in (4, 0):
        reader = QueryReader(db.connect(), f"SELECT * FROM t WHERE n < {db.mark};", [6], key=key, page_size=2)
        with attempt(), suppress(Crash):
            process(reader, crashing_at(crash, lambda row: row["n"]), seen.extend, size=3)
        db.own.execute("DELETE FROM t WHERE n = 1")  # Which would shift an offset.
    assert seen == [1, 2, 3, 4, 5]


def test_a_query_and_a_writer_can_share_a_connection(attempt, db):
    db.own.execute("INSERT INTO t (n) VALUES (1), (2), (3)")
    connection = db.connect()
    reader = QueryReader(connection, "SELECT n FROM t WHERE n < 10 AND 'a' LIKE '%'", key="n", page_size=2)
    with attempt():
        process(
            reader,
            lambda row: (row["n"] * 10,),
            DatabaseWriter(connection, f"INSERT INTO t (n) VALUES ({db.mark})"),
            size=1,
        )
    assert db.numbers() == [1, 2, 3, 10, 20, 30]


@pytest.mark.parametrize(
    ("values", "cause"), [("(1), (2), (2)", "must be unique"), ("(1), (NULL)", "is null")]
)
def test_a_key_that_would_lose_rows_is_refused(attempt, db, values, cause):
    db.own.execute(f"INSERT INTO t (n) VALUES {values}")
    with attempt(), pytest.raises(DataError, match=cause):
        process(QueryReader(db.connect(), "SELECT n FROM t", key="n", page_size=2), None, list)
