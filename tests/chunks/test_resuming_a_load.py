"""Resuming a load whose table has changed since the crash."""

import re
import shutil
import sqlite3
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path

import pytest

from batchline import DatabaseWriter, DataError, QueryReader, process
from batchline.sdk.chunks.database.dialects.mysql import MySql
from batchline.sdk.chunks.database.sampler import Sampler
from tests.support import ROOT
from tests.support.chunks import Crash, also_copied, crashing_at, expect_crash_if
from tests.support.databases import DRIVERS, on

GONE = r"Rows that this step committed to sales are gone.*job\.once.*from.*check_rows=False"
INSERT = "INSERT INTO sales (day, n, price) VALUES (?, ?, ?)"
GENERATED = {
    "sqlite": "INTEGER PRIMARY KEY",
    "duckdb": "UUID PRIMARY KEY DEFAULT uuid()",
    "postgresql": "SERIAL PRIMARY KEY",
    "mariadb": "INTEGER PRIMARY KEY AUTO_INCREMENT",
}


def make_table(db, key="no key"):
    more = {
        "no key": "",
        "natural key": ", PRIMARY KEY (day, n)",
        "generated key": f", id {GENERATED[db.kind]}",
    }
    db.run(f"CREATE TABLE sales (day INTEGER, n INTEGER, price DECIMAL(6, 2){more[key]})")


def add_day(db, day):
    db.fill("sales (day, n, price)", [(day, n, 1.5) for n in range(30)])


def load(db, day=2, crash=0, statement=INSERT, **options):
    """The prices have more digits than the table keeps."""
    processor = crashing_at(crash, lambda n: (day, str(n), n / 7))
    process(range(20), processor, db.writer(statement, **options), size=3)


def count(db, day=2):
    return db.column(f"SELECT count(*) FROM sales WHERE day = {day}")[0]


@pytest.fixture(params=["no key", "natural key", "generated key"])
def key(request):
    return request.param


@pytest.mark.parametrize("crash", [11, 0], ids=["halfway", "after the end"])
def test_deleting_only_this_loads_rows_is_noticed_though_others_were_added(attempt, db, key, crash):
    make_table(db, key)
    add_day(db, 1)
    with attempt(), expect_crash_if(crash):
        load(db, crash=crash)
    db.run("DELETE FROM sales WHERE day = 2")
    add_day(db, 3)
    with attempt(), pytest.raises(DataError, match=GONE):
        load(db)
    assert count(db) == 0


@on(*DRIVERS)
@pytest.mark.parametrize("how", ["DELETE FROM sales", "DROP TABLE sales"])
@also_copied
def test_an_emptied_table_is_noticed(attempt, db, how):
    make_table(db)
    with attempt(), pytest.raises(Crash):
        load(db, crash=11)
    db.run(how)
    if "DROP" in how:
        make_table(db)
    with attempt(), pytest.raises(DataError, match=GONE):
        load(db)


@pytest.fixture
def as_on_mysql(monkeypatch):
    """MySQL has no RETURNING."""
    facts = MySql.table_facts
    monkeypatch.setattr(
        MySql, "table_facts", lambda *arguments: replace(facts(*arguments), returns_rows=False)
    )


@on("pymysql")
@pytest.mark.parametrize("deleted", [0, 5, 6])
def test_without_returning_deleting_the_rows_of_one_loop_among_many_is_noticed(
    attempt, db, key, deleted, as_on_mysql
):
    make_table(db, key)
    writer = db.writer(INSERT)

    def step():
        for day in range(7):  # The table holds the first day's prices as they are typed, and no others.
            process(range(3), lambda n, day=day: (day, str(n), "1.5" if day else "1.50"), writer)

    for _ in range(2):
        with attempt():
            step()
    db.run(f"DELETE FROM sales WHERE day = {deleted}")
    with attempt(), pytest.raises(DataError, match=GONE):
        step()


@on("pymysql")
def test_a_crash_before_the_rows_are_read_back_still_leaves_a_sample(attempt, db, as_on_mysql, monkeypatch):
    make_table(db)
    add_day(db, 1)
    monkeypatch.setattr(Sampler, "_reading_back_is_due", lambda self: crashing_at(1, bool)(self))
    with attempt(), pytest.raises(Crash):
        load(db)
    db.run("DELETE FROM sales WHERE day = 2")
    with attempt(), pytest.raises(DataError, match=GONE):
        load(db)


MATCHED = (
    "ON sales.day = s.d AND sales.n = s.n WHEN MATCHED THEN UPDATE SET price = s.p WHEN NOT MATCHED THEN"
)
VALUES = "(VALUES (?::int, CAST(? AS int), ?::float)) AS s (d, n, p)"
SELECT = "(SELECT ?::int AS d, ?::int n, ?::float AS p) s"


@pytest.mark.parametrize(
    ("db", "statement"),
    [
        (
            "psycopg",
            f"MERGE INTO sales USING {VALUES} {MATCHED} INSERT (day, n, price) VALUES (s.d, s.n, s.p)",
        ),
        ("duckdb", f"MERGE INTO sales USING {SELECT} {MATCHED} INSERT (n, price, day) VALUES (s.n, p, s.d)"),
        ("pymysql", f"{INSERT} ON DUPLICATE KEY UPDATE price = VALUES(price)"),
        ("pymysql", INSERT.replace("INSERT", "REPLACE")),
    ],
    indirect=["db"],
    ids=["MERGE from VALUES", "MERGE from SELECT", "upsert", "REPLACE"],
)
def test_deleting_the_rows_of_a_merge_or_an_upsert_is_noticed(attempt, db, key, statement):
    make_table(db, key)
    add_day(db, 1)
    for crash in (11, 5):
        with attempt(), pytest.raises(Crash):
            load(db, crash=crash, statement=statement)
    db.run("DELETE FROM sales WHERE day = 2")
    with attempt(), pytest.raises(DataError, match=GONE):
        load(db, statement=statement)


@pytest.mark.parametrize(
    ("db", "statement"),
    [
        ("psycopg", f"{INSERT} ON CONFLICT (day, abs(n % 2)) DO UPDATE SET (n, price) = (excluded.n, 0)"),
        ("sqlite", f"{INSERT} ON CONFLICT (day, abs(n % 2)) DO UPDATE SET n = excluded.n, price = 0"),
        ("sqlite", INSERT.replace("INSERT", "INSERT OR REPLACE")),
    ],
    indirect=["db"],
)
@pytest.mark.parametrize("key", ["no key", "generated key"])
def test_an_upsert_on_a_key_that_it_does_not_supply_may_overwrite_its_rows(attempt, db, key, statement):
    make_table(db, key)
    db.run("CREATE UNIQUE INDEX odd_and_even ON sales (day, abs(n % 2))")
    for crash in (11, 0):
        with attempt(), expect_crash_if(crash):
            load(db, crash=crash, statement=statement.replace("%", "%%" if db.kind == "postgresql" else "%"))
    assert db.column("SELECT n FROM sales ORDER BY n") == [18, 19]


@pytest.mark.parametrize("change", ["price = price + 50", "n = n + 100"])
@pytest.mark.parametrize("key", ["no key", "generated key"])
def test_others_may_update_every_loaded_row(attempt, db, change, key):
    make_table(db, key)
    add_day(db, 1)
    with attempt(), pytest.raises(Crash):
        load(db, crash=11)
    db.run(f"UPDATE sales SET {change} WHERE day = 2")
    with attempt():
        load(db)
    assert count(db) == 20


def test_others_may_mark_every_loaded_row(attempt, db):
    db.run("CREATE TABLE inbox (n INTEGER, status VARCHAR(9))")
    for crash in (11, 0):
        with attempt(), expect_crash_if(crash):
            processor = crashing_at(crash, lambda n: (n, "new"))
            process(range(20), processor, db.writer("INSERT INTO inbox VALUES (?, ?)"), size=3)
        db.run("UPDATE inbox SET status = 'seen'")
    assert db.column("SELECT n FROM inbox ORDER BY n") == list(range(20))


def test_as_many_other_rows_in_place_of_the_loaded_ones_are_not_taken_for_them(attempt, db):
    make_table(db)
    with attempt(), pytest.raises(Crash):
        load(db, crash=11)
    db.run("INSERT INTO sales SELECT 3, n, price FROM sales", "DELETE FROM sales WHERE day = 2")
    with attempt(), pytest.raises(DataError, match=GONE):
        load(db)


def test_no_loaded_value_can_be_read_in_the_checkpoint_table_or_the_store(attempt, db, tmp_path):
    db.run("CREATE TABLE pay (name VARCHAR(20) PRIMARY KEY, cents INTEGER)", "CREATE TABLE bonus (name TEXT)")
    with attempt():
        process(range(5), lambda n: (f"Lovelace {n}", 918273645), db.writer("INSERT INTO pay VALUES (?, ?)"))
        process(range(5), lambda n: (f"Lovelace {n}",), db.writer("INSERT INTO bonus VALUES (?)"))
    kept = [repr(db.run("SELECT * FROM batchline_checkpoints")).encode()]
    kept += [path.read_bytes() for path in (tmp_path / "state").rglob("*") if path.is_file()]
    assert re.findall(b"Lovelace|918273645", b" ".join(kept)) == []


def test_a_step_that_completes_leaves_neither_its_secret_nor_its_list_of_keys(batchline, save, tmp_path):
    program = """
import batchline, sqlite3

def main():
    db = sqlite3.connect(":memory:")
    db.executescript("CREATE TABLE copy (n)")
    reader = batchline.QueryReader(db, "SELECT 1 AS n", key="n")
    batchline.process(reader, None, batchline.DatabaseWriter(db, "INSERT INTO copy VALUES (:n)"))
    return int(batchline.context().step == "fails")
"""
    steps = [{"name": name, "run": "app"} for name in ("completes", "fails")]
    spec = {"source": {"app.py": program}, "steps": steps}
    job = {
        "apiVersion": "batchline.dev/v1alpha1",
        "kind": "BatchJob",
        "metadata": {"name": "a"},
        "spec": spec,
    }
    batchline("run", save(job), "--volume", "volume")
    left = sorted((path.parts[-4], path.stem) for path in tmp_path.glob("volume/**/until-completed/*"))
    assert left == [("fails", "keys"), ("fails", "secret")]


@on("pymysql")
def test_without_returning_deleted_rows_are_noticed(attempt, db, key, as_on_mysql):
    make_table(db, key)
    add_day(db, 1)
    for _ in range(2):
        with attempt(), pytest.raises(Crash):
            load(db, crash=5)
    db.run("DELETE FROM sales WHERE day = 2")
    with attempt(), pytest.raises(DataError, match=GONE):
        load(db)


def test_deleting_rows_that_a_select_inserted_is_noticed(attempt, db):
    make_table(db)
    add_day(db, 1)
    copy = "INSERT INTO sales SELECT ?, n, price FROM sales WHERE day = 1 AND n = ? AND price + 9 > ?"
    for _ in range(2):
        with attempt(), pytest.raises(Crash):
            load(db, crash=5, statement=copy)
    db.run("DELETE FROM sales WHERE day = 2")
    with attempt(), pytest.raises(DataError, match=GONE):
        load(db, statement=copy)


@on("sqlite", "pymysql")
def test_rows_that_an_insert_ignored_do_not_count_as_lost(attempt, db):
    make_table(db, "generated key")
    db.run("CREATE UNIQUE INDEX once_a_day ON sales (day, n)")
    db.fill("sales (day, n)", [(2, n) for n in range(0, 20, 2)])
    ignoring = INSERT.replace("INSERT", "INSERT OR IGNORE" if db.kind == "sqlite" else "INSERT IGNORE")
    for crash in (11, 0):
        with attempt(), expect_crash_if(crash):
            load(db, crash=crash, statement=ignoring)
    assert count(db) == 20


@on("sqlite")
@pytest.mark.parametrize("deleted", [0, 5, 10])
def test_deleting_the_rows_of_one_loop_among_many_is_noticed(attempt, db, key, deleted):
    make_table(db, key)

    def step():
        for day in range(11):
            load(db, day)

    with attempt():
        step()
    db.run(f"DELETE FROM sales WHERE day = {deleted}")
    with attempt(), pytest.raises(DataError, match=GONE):
        step()


@also_copied
def test_other_writers_do_not_stop_a_resume(attempt, db, key):
    make_table(db, key)
    add_day(db, 1)
    with attempt(), pytest.raises(Crash):
        load(db, crash=11)
    add_day(db, 3)
    db.run("DELETE FROM sales WHERE day = 1", "UPDATE sales SET price = 99 WHERE n = 0")
    if key == "natural key":
        db.run("UPDATE sales SET price = 99")
    with attempt():
        load(db)
    assert count(db) == 20


def test_an_upsert_that_overwrites_its_own_rows_resumes(attempt, db):
    db.run(f"CREATE TABLE latest (id {GENERATED[db.kind]}, meter INTEGER UNIQUE, reading INTEGER)")
    insert = "INTO latest (meter, reading) VALUES (?, ?)"
    statement = f"INSERT {insert} ON CONFLICT (meter) DO UPDATE SET reading = excluded.reading RETURNING id;"
    for crash in (11, 0):
        writer = db.writer(f"REPLACE {insert}" if db.kind in ("sqlite", "mariadb") else statement)
        with attempt(), expect_crash_if(crash):
            process(range(20), crashing_at(crash, lambda n: (n % 2, n)), writer, size=3)
    assert db.run("SELECT meter, reading FROM latest ORDER BY meter") == [(0, 18), (1, 19)]


def test_later_loops_may_update_and_delete_what_the_first_inserted(attempt, db, key):
    make_table(db, key)
    for _ in range(2):
        with attempt():
            load(db)
            process(range(20), lambda n: (n,), db.writer("UPDATE sales SET price = price + 50 WHERE n = ?"))
            process(range(10), lambda n: (n,), db.writer("DELETE FROM sales WHERE n = ?"))
    assert db.column("SELECT n FROM sales WHERE price BETWEEN 50 AND 60 ORDER BY n") == list(range(10, 20))


@on("sqlite", "psycopg")
def test_a_trigger_may_change_the_rows(attempt, db):
    make_table(db)
    change = "UPDATE sales SET price = 0 WHERE n = NEW.n;"
    trigger = "CREATE TRIGGER zero AFTER INSERT ON sales FOR EACH ROW"
    if db.kind == "sqlite":
        db.run(f"{trigger} BEGIN {change} END")
    else:
        function = (
            f"CREATE FUNCTION zero() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {change} RETURN NULL; END'"
        )
        db.run(function, f"{trigger} EXECUTE FUNCTION zero()")
    for crash in (11, 0):
        with attempt(), expect_crash_if(crash):
            load(db, crash=crash)
    assert db.run("SELECT count(*), max(price) FROM sales") == [(20, 0)]


@on("sqlite")
def test_clearing_the_table_in_once_gives_every_row(attempt, db):
    make_table(db)
    add_day(db, 2)
    for crash in (11, 0):
        with attempt() as step, expect_crash_if(crash):
            step.job.once("clear", lambda: db.run("DELETE FROM sales"))
            load(db, crash=crash)
    assert count(db) == 20


@on("sqlite")
def test_a_staging_table_that_the_step_cleared_resumes_without_check_rows(attempt, db):
    make_table(db)
    with attempt():
        load(db)
        db.run("CREATE TABLE final AS SELECT * FROM sales", "DELETE FROM sales")
    with attempt():
        load(db, check_rows=False)
    assert (count(db), db.column("SELECT count(*) FROM final")) == (0, [20])


@on("sqlite")
def test_a_large_table_without_a_key_is_not_scanned_for_each_commit_or_loop(attempt, db):
    make_table(db)
    db.fill("sales", [(-1, n, 0) for n in range(50_000)])
    connection, steps = db.connect(), []
    connection.set_progress_handler(lambda: steps.append(1), 1000)

    def work(function):
        steps.clear()
        function()
        return len(steps)

    def step():
        with attempt():
            for day in range(40):
                process(range(4), lambda n, day=day: (day, n, 1), DatabaseWriter(connection, INSERT), size=2)

    scan = work(lambda: connection.execute("SELECT * FROM sales WHERE +n IN (-1, -2, -3)").fetchall())
    assert work(step) < scan
    assert work(step) < 12 * scan


@on("sqlite")
@pytest.mark.parametrize(
    ("change", "added"),
    [("SELECT 1", [2, 0]), ("DELETE FROM source WHERE n = 1", [2, 0]), ("DELETE FROM copy", None)],
    ids=["as it was", "without the last row that was read", "emptied"],
)
def test_what_the_first_release_stored_is_resumed(attempt, db, change, added):
    # That version ran these two loops, and crashed on the second one's fourth row.
    stored = Path(__file__).with_name("released-database")
    db.connect().executescript((stored / "database.sql").read_text())
    shutil.copytree(stored, "state/job-1/steps/main", ignore=shutil.ignore_patterns("*.sql"))
    db.run(change)
    with attempt():  # The crashed one was the first.
        pass
    with attempt(), nullcontext() if added else pytest.raises(DataError, match="are gone"):
        for _ in range(2):
            reader = QueryReader(db.connect(), "SELECT * FROM source", key=("day", "n"))
            process(reader, lambda row: (row["n"],), db.writer("INSERT INTO copy VALUES (?)"))
    assert db.column("SELECT n FROM copy") == ([3, 4, 1, 2, 0, 3, 4, 1, *added] if added else [])


def test_the_example_in_the_manual_charges_each_plan_once(attempt):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/databases.md").read_text(), re.DOTALL)[1]
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript(
            "CREATE TABLE plans (id INTEGER PRIMARY KEY, due DATE, cents INTEGER);"
            "CREATE TABLE charges (day DATE, plan_id INTEGER, cents INTEGER);"
            "INSERT INTO plans VALUES (1, '2026-01-01', 500), (2, '2026-03-01', 700);"
            "INSERT INTO charges VALUES ('2026-02-01', 1, 500);"
        )
        exec(example, program := {})
        for _ in range(2):
            with attempt():
                program["main"](["2026-02-01"])
        assert database.execute("SELECT * FROM charges").fetchall() == [("2026-02-01", 1, 500)]
