"""Loading a table with DatabaseWriter."""

import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from threading import Barrier

import psycopg
import pytest

from batchline import DatabaseWriter, DataError, Stopped, process
from batchline.runner.progress_client import ServerProgressStore
from tests.support.chunks import Crash, CrashCounter, also_copied, crashing_at, expect_crash_if, json_lines
from tests.support.databases import DRIVERS, MARIADB, POSTGRESQL, on

INSERT = "INSERT INTO t (n) VALUES (?)"


@pytest.fixture
def numbers(db):
    """Makes the table, which rejects each number that ends in 7, and returns a function that reads it."""
    db.run("CREATE TABLE t (n INTEGER CHECK (n % 10 <> 7))")
    return lambda: db.column("SELECT n FROM t ORDER BY n")


def row(n):
    return (n,)


def rejected(step):
    return [each["item"] for each in json_lines(step.job.print_dir / "main.rejects.jsonl")]


@on(*DRIVERS)
@pytest.mark.parametrize("seed", range(2))
@also_copied
def test_rows_go_in_exactly_once_even_when_only_the_database_has_committed(
    attempt, db, numbers, monkeypatch, seed
):
    rng, save = random.Random(seed), ServerProgressStore.save

    def unreliable(*arguments, **options):
        if rng.random() < 0.4:
            raise Crash
        return save(*arguments, **options)

    monkeypatch.setattr(ServerProgressStore, "save", unreliable)
    counts, crashes = None, CrashCounter()
    while counts is None:
        with attempt() as step, crashes:
            processor = crashing_at(rng.randint(1, 20), row)
            counts = process(range(30), processor, db.writer(INSERT), size=4, skip=Exception)
        db.release()
    assert crashes.caught
    assert (numbers(), counts.written) == ([n for n in range(30) if n % 10 != 7], 27)
    assert rejected(step) == [7, 17, 27]


@on(*DRIVERS)
def test_a_chunk_that_fails_leaves_nothing_for_a_later_commit(attempt, db, numbers):
    connection = db.connect()
    with attempt(), pytest.raises(Exception, match=r"(?i)constraint"):
        process(range(10), row, DatabaseWriter(connection, db.sql(INSERT)), size=5)
    connection.commit()
    assert numbers() == [0, 1, 2, 3, 4]


@on(*DRIVERS)
def test_the_database_fences_off_an_old_attempt(db, numbers):
    old, new = db.writer(INSERT), db.writer(INSERT)
    old.recover("step", 1)
    new.recover("step", 2)
    old.write([(1,)])
    with pytest.raises(Stopped):
        old.commit({})
    old.close()
    assert numbers() == []
    with pytest.raises(Stopped):
        db.writer(INSERT).recover("step", 1)


@on(*DRIVERS)
@also_copied
def test_finished_loops_are_not_run_again(attempt, db, numbers):
    for _ in range(3):
        with attempt():
            written = [process(part, row, db.writer(INSERT)).written for part in ([1], [2, 3])]
    assert (written, numbers()) == ([1, 2], [1, 2, 3])


@pytest.mark.parametrize("crash", [4, 0], ids=["halfway", "after the end"])
def test_a_database_that_has_lost_commits_is_refused(attempt, db, numbers, crash):
    with attempt(), expect_crash_if(crash):
        process(range(5), crashing_at(crash, row), db.writer(INSERT), size=2)
    db.run("DELETE FROM batchline_checkpoints")
    with attempt(), pytest.raises(DataError, match="lost commits"):
        process(range(5), row, db.writer(INSERT))


@on(*MARIADB, *POSTGRESQL)
def test_partitions_begin_at_the_same_moment(db, numbers):
    together = Barrier(4, timeout=60)

    def load(partition):
        connection = db.connect()
        try:
            for loop in range(10):
                writer = DatabaseWriter(connection, db.sql(INSERT))
                together.wait()
                writer.recover(f"step/{partition}/{loop}", 1)
                writer.write([(partition * 100 + loop * 10,)])
                writer.commit({})
        except BaseException:
            together.abort()
            raise

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(load, range(4)))
    assert numbers() == list(range(0, 400, 10))


@on("sqlite", *POSTGRESQL)
def test_a_row_that_breaks_a_deferred_constraint_is_skipped(attempt, db):
    db.run(
        "CREATE TABLE known (n INTEGER PRIMARY KEY)",
        "CREATE TABLE t (n INTEGER REFERENCES known DEFERRABLE INITIALLY DEFERRED)",
    )
    db.fill("known", [(n,) for n in range(12) if n not in (0, 6)])
    connection = db.connect()
    if db.kind == "sqlite":
        connection.execute("PRAGMA foreign_keys = ON")
    for _ in range(2):
        with attempt() as step:
            writer = DatabaseWriter(connection, db.sql(INSERT))
            process(range(12), row, writer, size=5, skip=connection.IntegrityError)
    assert db.column("SELECT n FROM t ORDER BY n") == db.column("SELECT n FROM known ORDER BY n")
    assert rejected(step) == [0, 6]


@on("sqlite")
def test_a_commit_that_may_have_taken_effect_is_not_tried_again(attempt, db, numbers):
    class LosesTheReply(sqlite3.Connection):
        def commit(self):
            super().commit()
            if self.execute("SELECT * FROM t").fetchall():
                raise sqlite3.OperationalError("connection lost")

    writer = DatabaseWriter(db.connect(factory=LosesTheReply), INSERT)
    with attempt(), pytest.raises(sqlite3.OperationalError):
        process([1], row, writer, retry=sqlite3.Error, retry_seconds=0)
    assert numbers() == [1]


@pytest.mark.parametrize(
    ("table", "made"),
    [
        ('"Load State"', '"Load State"'),
        ("Load State", '"Load State"'),
        ("order", '"order"'),
        ("Mine", "Mine"),
    ],
)
def test_the_checkpoint_table_can_have_any_name(attempt, db, numbers, table, made):
    for crash in (3, 0):
        with attempt(), expect_crash_if(crash):
            process(range(5), crashing_at(crash, row), db.writer(INSERT, table=table), size=2)
    assert (numbers(), db.column(f"SELECT count(*) FROM {made}")) == ([0, 1, 2, 3, 4], [1])


def test_a_checkpoint_table_that_is_no_name_is_refused():
    with pytest.raises(ValueError, match="table's name"):
        DatabaseWriter(sqlite3.connect(":memory:"), INSERT, table="t; DROP TABLE t")


@on("sqlite", "psycopg", *MARIADB)
def test_autocommit_is_refused(db):
    options = {"isolation_level": None} if db.kind == "sqlite" else {"autocommit": True}
    with pytest.raises(ValueError, match="autocommit"):
        DatabaseWriter(db.connect(**options), "")


@on("sqlite")
@pytest.mark.parametrize("mode", [True, False])
def test_a_driver_whose_autocommit_is_a_method_is_judged_by_what_it_does(attempt, db, numbers, mode):
    class Connection(sqlite3.Connection):
        def autocommit(self, on):
            self.isolation_level = None if on else ""

    connection = db.connect(factory=Connection)
    connection.autocommit(mode)
    with attempt(), pytest.raises(DataError, match="Turn autocommit off") if mode else nullcontext():
        process([1], row, DatabaseWriter(connection, INSERT))
    assert numbers() == ([] if mode else [1])


@on(*MARIADB)
@pytest.mark.parametrize("engine", ["MyISAM", "Aria", "MEMORY"])
def test_a_table_that_cannot_roll_back_is_refused(attempt, db, engine):
    db.run(f'CREATE TABLE "old stock" (n INTEGER) ENGINE = {engine}')
    with attempt(), pytest.raises(DataError, match=f"{engine} table .* ENGINE = InnoDB"):
        process([1], row, db.writer('/* nightly */ insert ignore "old stock" SET n = ?'))
    assert db.run('SELECT * FROM "old stock"') == []


@on(*MARIADB)
@pytest.mark.parametrize("count", [2, 4], ids=["with good rows", "at a skip"])
def test_a_table_behind_a_view_that_cannot_roll_back_is_refused_before_a_row_is_repeated(attempt, db, count):
    db.run(
        "CREATE TABLE base (n INTEGER CHECK (n <> 2)) ENGINE = MyISAM", "CREATE VIEW t AS SELECT * FROM base"
    )
    with attempt(), pytest.raises(DataError, match="cannot roll back"):
        process(range(count), row, db.writer(INSERT), skip=Exception)
    assert db.column("SELECT n FROM t") == [0, 1]


@on("sqlite")
def test_sqlite_without_a_journal_is_refused(attempt, db, numbers):
    connection = db.connect()
    connection.execute("PRAGMA journal_mode = OFF")
    with attempt(), pytest.raises(DataError, match="journal_mode=OFF"):
        process([1], row, DatabaseWriter(connection, INSERT))


@on("psycopg")
def test_a_role_that_may_only_insert_can_load_and_resume(attempt, db, numbers):
    schema = db.column("SELECT current_schema()")[0]
    role = f"{schema}_loader"
    db.run(f"CREATE ROLE {role}", f"GRANT INSERT ON t TO {role}", f"GRANT ALL ON SCHEMA {schema} TO {role}")
    for crash in (3, 0):
        writer = DatabaseWriter(
            db.connect(options=f"-c role={role} -c search_path={schema}"), psycopg.sql.SQL(db.sql(INSERT))
        )
        with attempt(), expect_crash_if(crash):
            process(range(5), crashing_at(crash, row), writer, size=2)
    assert numbers() == [0, 1, 2, 3, 4]


@on("duckdb")
@also_copied
def test_duckdb_is_loaded_in_the_schema_in_use_while_its_connection_is_being_read(attempt, db, numbers):
    connection = db.connect()
    connection.execute("CREATE SCHEMA other; USE other; CREATE TABLE t (n INTEGER)")
    rows = iter(connection.execute("SELECT * FROM range(5)").fetchone, None)
    with attempt():
        process(rows, None, DatabaseWriter(connection, INSERT), size=2)
    assert (numbers(), db.column("SELECT n FROM other.t ORDER BY n")) == ([], [0, 1, 2, 3, 4])
