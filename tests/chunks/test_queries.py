"""Reading a query with QueryReader."""

import sqlite3
import tracemalloc
from datetime import date

import psycopg
import pymysql
import pytest

from batchline import DatabaseWriter, DataError, QueryReader, process, stand_in
from tests.support.chunks import Crash, also_copied, crashing_at, expect_crash_if
from tests.support.databases import DRIVERS, MARIADB, POSTGRESQL, on


def read_with_a_crash(attempt, reader, meanwhile=lambda: None):
    """The column `n` of each row, from an attempt that crashes at the third row and then from its resume."""
    seen = []
    with attempt(), pytest.raises(Crash):
        process(reader(), crashing_at(3, lambda row: row["n"]), seen.extend, size=1)
    meanwhile()
    with attempt():
        process(reader(), lambda row: row["n"], seen.extend, size=1)
    return seen


def numbers(db, count):
    db.run("CREATE TABLE t (n INTEGER)")
    db.fill("t", [(n,) for n in range(count)])


@on(*DRIVERS)
@pytest.mark.parametrize("key", ["n", ("day", "n")])
@also_copied
def test_a_query_resumes_by_its_key(attempt, db, key):
    db.run("CREATE TABLE t (n INTEGER, day DATE)")
    db.fill("t", [(n, str(date(2026, 1, 1 + n // 3))) for n in (5, 1, 4, 2, 3, 6, 7, 8)])
    query = db.sql("SELECT * FROM t WHERE n < ?; -- The early ones")
    seen = read_with_a_crash(
        attempt,
        lambda: QueryReader(db.connect(), query, [8], key=key, page_size=3),
        lambda: db.run("DELETE FROM t WHERE n IN (1, 5)"),
    )
    assert seen == [1, 2, 3, 4, 6, 7]


def test_a_row_that_is_mended_before_the_resume_is_read_as_it_is_then(attempt, db):
    db.run("CREATE TABLE t (k INTEGER, n INTEGER)")
    db.fill("t", [(0, 0), (1, 1), (2, -1)])
    seen = read_with_a_crash(
        attempt,
        lambda: QueryReader(db.connect(), "SELECT * FROM t", key="k"),
        lambda: db.run("UPDATE t SET n = 2 WHERE k = 2"),
    )
    assert seen == [0, 1, 2]


@on(*DRIVERS)
def test_percent_signs_and_named_parameters_are_left_alone(attempt, db):
    numbers(db, 3)
    named = {"sqlite": ":least", "duckdb": "$least"}.get(db.kind, "%(least)s")
    rows = []
    with attempt():
        process(
            QueryReader(db.connect(), "SELECT n, '5%s %%' AS s FROM t WHERE n = 0", key="n"),
            None,
            rows.extend,
        )
        reader = QueryReader(db.connect(), f"SELECT n FROM t WHERE n >= {named}", {"least": 2}, key="n")
        process(reader, None, rows.extend)
    assert rows == [{"n": 0, "s": "5%s %%"}, {"n": 2}]


FLOATS = "0.1, 0.7, 1.1, 1.1000001, 16777216"
NANOSECONDS = ", ".join(f"'2026-01-01 00:00:00.00000000{n}'" for n in range(5))
SIZES = "'small', 'medium', 'large', 'huge', 'giant'"
# A type, and five of its values in their order.
KEYS = {
    "sqlite": [
        ("", "-1, 2.5, '1', 'a', x'00'"),
        ("TEXT COLLATE NOCASE", "'a', 'B', 'c', 'D', 'e'"),
        ("REAL", "-9e999, 0.1, 0.30000000000000004, 1e300, 9e999"),
    ],
    "duckdb": [
        ("FLOAT", FLOATS),
        ("TIMESTAMP_NS", NANOSECONDS),
        (f"ENUM({SIZES})", SIZES),
        ("BLOB", r"'', '\x00', 'a', '\xFE', '\xFF'"),
        ("TEXT COLLATE NOCASE", "'a', 'B', 'c', 'D', 'e'"),
        ("INTERVAL", "'1 second', '1 day', '29 days', '2 months', '1 year'"),
    ],
    "postgresql": [
        ("real", FLOATS),
        ("size", SIZES),
        ("char(4)", "'', 'a', 'a b', 'b', 'bbbb'"),
        ("bytea", r"'', '\x00', '\x61', '\xfe', '\xff'"),
        ("timetz", "'03:00+02', '02:00+00', '01:00-02', '12:00+00', '23:00+00'"),
        ("interval", "'1 second', '1 day', '29 days', '2 months', '1 year'"),
        ("numeric", "0.1, 0.10000000000000000001, 1, 1e30, 'NaN'"),
        ("inet", "'1.0.0.1', '9.0.0.1', '10.0.0.1', '100.0.0.1', '::1'"),
    ],
    "mariadb": [
        ("FLOAT", FLOATS),
        (f"ENUM({SIZES})", SIZES),
        ("ENUM('1', '5', '4', '3', '2')", "'1', '5', '4', '3', '2'"),
        (f"SET({SIZES})", SIZES),
        ("BIT(9)", "0, 1, 48, 255, 256"),
        ("CHAR(4)", "'a', 'B', 'c ', 'D', 'é'"),
        ("VARBINARY(4)", "x'00', x'27', x'61', x'fe', x'ff'"),
        ("TIME(6)", "'-30:00:00', '-00:00:00.5', '00:00:00', '00:00:00.000001', '100:00:00'"),
        ("DECIMAL(30, 20)", "0.1, 0.10000000000000000001, 0.10000000000000000002, 1, 2"),
    ],
}


@pytest.mark.parametrize(
    ("db", "kind", "values"),
    [(driver, *key) for driver in DRIVERS if "sqlalchemy" not in driver for key in KEYS[DRIVERS[driver][0]]],
    indirect=["db"],
)
def test_every_type_of_key_gives_each_row_once(attempt, db, kind, values):
    if kind == "size":
        db.run(f"CREATE TYPE size AS ENUM ({SIZES})")
    rows = [f"({n}, {n > 2}, {value})" for n, value in enumerate(values.split(", "))]
    db.run(
        f"CREATE TABLE t (n INTEGER, flag BOOLEAN, k {kind})", f"INSERT INTO t VALUES {', '.join(rows[::-1])}"
    )
    connection, seen = db.connect(), []
    with stand_in():
        process(QueryReader(connection, "SELECT * FROM t", key=("flag", "k"), page_size=2), None, seen.extend)
    assert [row["n"] for row in seen] == [0, 1, 2, 3, 4]
    seen = read_with_a_crash(
        attempt, lambda: QueryReader(connection, "SELECT * FROM t", key="k", page_size=2)
    )
    assert seen == [0, 1, 2, 3, 4]


@on("sqlite")
@pytest.mark.parametrize("query", ["SELECT n, k FROM t", 'SELECT n, k AS "k [shout]" FROM t'])
def test_a_converter_changes_the_rows_but_not_which_are_read(attempt, db, monkeypatch, query):
    monkeypatch.setitem(sqlite3.converters, "SHOUT", lambda text: text.decode().upper())
    db.run("CREATE TABLE t (n INTEGER, k shout)")
    db.fill("t", enumerate("abc"))
    connection, rows = db.connect(detect_types=sqlite3.PARSE_DECLTYPES | sqlite3.PARSE_COLNAMES), []
    with attempt():
        process(QueryReader(connection, query, key="k", page_size=1), None, rows.extend)
    assert [row["k"] for row in rows] == ["A", "B", "C"]


@on("psycopg")
def test_a_resume_in_another_time_zone_reads_the_same_rows(attempt, db):
    db.run(
        "CREATE TABLE t AS SELECT n, timestamptz '2026-10-25 00:00+00' + n * interval '30 min' AS k"
        " FROM generate_series(0, 5) n"
    )
    connections = (db.connect(options=f"-c timezone={zone}") for zone in ("Europe/Berlin", "Asia/Tokyo"))
    seen = read_with_a_crash(attempt, lambda: QueryReader(next(connections), "SELECT * FROM t", key="k"))
    assert seen == [0, 1, 2, 3, 4, 5]


@on("psycopg")
def test_a_key_that_the_database_cannot_find_again_is_refused_before_any_row_is_read(attempt, db):
    db.run("CREATE TABLE t AS SELECT n / 3::float8 AS k FROM generate_series(2, 7) n")
    reader, seen = QueryReader(db.connect(options="-c extra_float_digits=-5"), "SELECT * FROM t", key="k"), []
    with attempt(), pytest.raises(DataError, match=r"would miss rows.*primary key"):
        process(reader, None, seen.extend, size=1)
    assert seen == []


@pytest.mark.parametrize(
    ("column", "key"),
    [
        ("OrderId", "OrderId"),
        ("OrderId", "orderid"),
        ("orderid", "ORDERID"),
        ("OrderId", '"OrderId"'),
        ("order", "order"),
        ("order", "`order`"),
        ("Order No. %", "Order No. %"),
        ("k", "t.k"),
    ],
)
def test_a_key_can_be_spelt_in_any_way(attempt, db, column, key):
    db.run(f'CREATE TABLE t (n INTEGER, "{column}" INTEGER)')
    db.fill("t", [(n, -n) for n in range(4)])
    seen = read_with_a_crash(
        attempt, lambda: QueryReader(db.connect(), "SELECT * FROM t", key=key, page_size=3)
    )
    assert seen == [3, 2, 1, 0]


@pytest.mark.parametrize(
    ("values", "key", "cause"),
    [("(1), (2), (2)", "n", "must be unique"), ("(1), (NULL)", "n", "is null"), ("(1)", "m", "not among")],
)
def test_a_key_that_would_lose_rows_is_refused(attempt, db, values, key, cause):
    db.run("CREATE TABLE t (n INTEGER)", f"INSERT INTO t VALUES {values}")
    with attempt(), pytest.raises(DataError, match=cause):
        process(QueryReader(db.connect(), "SELECT n FROM t", key=key, page_size=2), None, list)


@on("sqlite")
@pytest.mark.parametrize("crash", [3, 0], ids=["halfway", "after the end"])
def test_another_query_or_parameter_is_refused_and_another_layout_is_not(attempt, db, crash):
    numbers(db, 5)
    seen = []

    def run(query, parameters, crash=0, page_size=2):
        reader = QueryReader(db.connect(), query, parameters, key="n", page_size=page_size)
        with attempt(), expect_crash_if(crash):
            process(reader, crashing_at(crash, lambda row: row["n"]), seen.extend, size=1)

    run("SELECT n FROM t WHERE n < ?", [4], crash)
    for query, parameters in [("SELECT n FROM t WHERE n < ?", [5]), ("SELECT n FROM t WHERE n <= ?", [4])]:
        with pytest.raises(DataError, match="query or its parameters have changed"):
            run(query, parameters)
    run("SELECT n\n  FROM t  -- All of them\n WHERE n<?;", (4,), page_size=3)
    assert seen == [0, 1, 2, 3]


@pytest.mark.parametrize("key", ["due", ("due", "id")])
@pytest.mark.parametrize(
    "due",
    ["due + 4", "due + 100", "CASE WHEN id = ? THEN due + 1000 ELSE -due END"],
    ids=["onto unread keys", "past the end", "also of unread rows"],
)
@also_copied
def test_a_load_that_changes_the_key_gets_each_row_once(attempt, db, key, due):
    db.run("CREATE TABLE t (id INTEGER, due INTEGER, visits INTEGER)")
    db.fill("t", [(n, n + 1, 0) for n in range(12)])
    statement = f"UPDATE t SET due = {due}, visits = visits + 1 WHERE id = ?"
    if "?" in due:
        statement = f"UPDATE t SET due = {due}, visits = visits + CASE WHEN id = ? THEN 1 ELSE 0 END"
    for crash in (6, 0):
        connection = db.connect()
        reader = QueryReader(connection, "SELECT id, due FROM t", key=key, page_size=3)
        processor = crashing_at(crash, lambda row: (row["id"],) * statement.count("?"))
        with attempt(), expect_crash_if(crash):
            process(reader, processor, DatabaseWriter(connection, db.sql(statement)), size=2)
    assert db.column("SELECT visits FROM t") == [1] * 12


@on("sqlite")
@pytest.mark.parametrize("identifier", ["id", "plan_id", "PlanID"])
def test_rows_that_others_move_replace_or_delete_are_each_read_at_most_once(attempt, db, identifier):
    db.run(f"CREATE TABLE t ({identifier} INTEGER, k INTEGER, n INTEGER)")
    db.fill("t", [(n, n, n) for n in range(6)])
    changes = [
        "UPDATE t SET k = -1 WHERE n = 2",
        f"UPDATE t SET {identifier} = 99 WHERE n = 3",
        "DELETE FROM t WHERE n = 4",
        "UPDATE t SET k = 4 WHERE n = 0",
    ]
    seen = read_with_a_crash(
        attempt, lambda: QueryReader(db.connect(), "SELECT * FROM t", key="k"), lambda: db.run(*changes)
    )
    assert seen == [0, 1, 2, 3, 5]


@on("sqlite")
def test_a_key_that_is_moved_onto_another_with_nothing_to_tell_them_apart_is_refused(attempt, db):
    numbers(db, 6)
    reader = QueryReader(db.connect(), "SELECT n FROM t", key="n", page_size=2)
    with attempt(), pytest.raises(DataError, match="key that never changes"):
        process(reader, None, db.writer("UPDATE t SET n = n + 2 WHERE n = :n"), size=2)


@on(*DRIVERS)
def test_rows_that_the_load_adds_to_the_query_are_not_read(attempt, db):
    db.run("CREATE TABLE t (n INTEGER)", "INSERT INTO t VALUES (10), (20), (30), (40)")
    for crash in (3, 0):
        connection = db.connect()
        reader = QueryReader(connection, "SELECT n FROM t", key="n", page_size=2)
        writer = DatabaseWriter(connection, db.sql("INSERT INTO t VALUES (?)"))
        with attempt(), expect_crash_if(crash):
            process(reader, crashing_at(crash, lambda row: (row["n"] + 25,)), writer, size=1)
    assert db.column("SELECT n FROM t ORDER BY n") == [10, 20, 30, 35, 40, 45, 55, 65]


OPEN_TRANSACTIONS = {
    "postgresql": "SELECT count(*) FROM pg_stat_activity"
    " WHERE usename = current_user AND state = 'idle in transaction'",
    "mariadb": "SELECT @@in_transaction",
}


@on(*POSTGRESQL, "sqlalchemy-psycopg", *MARIADB)
@pytest.mark.parametrize("shared", [True, False], ids=["shared with the writer", "its own"])
def test_no_transaction_is_open_while_rows_are_processed_or_afterwards(attempt, db, shared):
    numbers(db, 5)
    db.run("CREATE TABLE copy (n INTEGER)")
    connection, counts = db.connect(), []

    def look(row):
        if db.kind == "mariadb":
            with connection.cursor() as cursor:
                cursor.execute(OPEN_TRANSACTIONS[db.kind])
                counts.append(cursor.fetchall()[0][0])
        else:  # It commits. A connection that was merely closed would count until its backend had gone.
            counts.extend(db.column(OPEN_TRANSACTIONS[db.kind]))
        return (1,)

    for _ in range(2):
        writer = DatabaseWriter(connection if shared else db.connect(), db.sql("INSERT INTO copy VALUES (?)"))
        with attempt():
            process(QueryReader(connection, "SELECT n FROM t", key="n", page_size=2), look, writer, size=3)
        look(None)
    assert counts == [0] * 7


@on(*DRIVERS)
@pytest.mark.parametrize(("ending", "left"), [("commit", 4), ("rollback", 3)])
def test_the_reader_leaves_the_applications_transaction_to_it(attempt, db, ending, left):
    numbers(db, 3)
    connection, seen = db.connect(), []
    (connection.begin() if db.kind == "duckdb" else connection.cursor()).execute("INSERT INTO t VALUES (3)")
    with attempt():
        process(QueryReader(connection, "SELECT n FROM t", key="n", page_size=2), None, seen.extend)
    getattr(connection, ending)()
    assert (len(seen), db.column("SELECT count(*) FROM t")) == (4, [left])


@pytest.mark.parametrize(
    ("db", "options"),
    [
        ("psycopg", {"row_factory": psycopg.rows.dict_row, "autocommit": True}),
        ("pymysql", {"cursorclass": pymysql.cursors.DictCursor, "autocommit": True}),
    ],
    indirect=["db"],
)
def test_a_connection_may_give_dicts_and_autocommit(attempt, db, options):
    numbers(db, 4)
    seen = read_with_a_crash(attempt, lambda: QueryReader(db.connect(**options), "SELECT * FROM t", key="n"))
    assert seen == [0, 1, 2, 3]


@on("sqlite")
def test_only_a_page_of_large_documents_is_held_at_once(attempt, db):
    db.run("CREATE TABLE t (name TEXT PRIMARY KEY, content BLOB)")
    db.fill("t", [(f"{n}.pdf", "") for n in range(100)])
    db.run("UPDATE t SET content = zeroblob(100000)")
    with attempt():
        tracemalloc.start()
        try:
            counts = process(
                QueryReader(db.connect(), "SELECT * FROM t", key="name", page_size=2), None, list, size=2
            )
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert counts.read == 100
    assert peak < 3_000_000


@on("sqlite")
def test_reading_by_an_indexed_key_is_linear(db):
    db.run("CREATE TABLE t (region TEXT, n INTEGER, PRIMARY KEY (region, n))")

    def work(count):
        db.run("DELETE FROM t")
        db.fill("t", [("ab"[n % 2], n) for n in range(count)])
        connection, steps = db.connect(), []
        connection.set_progress_handler(lambda: steps.append(1), 100)
        with stand_in():
            reader = QueryReader(connection, "SELECT * FROM t", key=("region", "n"), page_size=20)
            assert process(reader, None, list).read == count
        return len(steps)

    assert work(4000) < 5 * work(1000)


@pytest.mark.parametrize("crash", [0, 3, 6, 7])
@also_copied
def test_unread_rows_whose_key_changes_are_found_with_no_id_to_go_by(attempt, db, crash):
    db.run("CREATE TABLE t (due INTEGER, name VARCHAR(9), moves INTEGER)")
    db.fill("t", [(n, name, 0) for n, name in enumerate("abcdefgh")])
    seen = []

    def note(rows):
        seen.extend(row["name"] for row in rows)
        if rows[0]["name"] == "b":
            db.run(
                "UPDATE t SET due = -due - 1, moves = 1 WHERE name IN ('a', 'c')",
                "UPDATE t SET due = 50 WHERE name = 'g'",
                "DELETE FROM t WHERE name = 'e'",
                "INSERT INTO t VALUES (60, 'new', 7)",
            )

    for at in (crash, 0):
        reader = QueryReader(db.connect(), "SELECT * FROM t", key="due", page_size=2)
        with attempt(), expect_crash_if(at):
            process(reader, crashing_at(at, dict), note, size=1)
    assert "".join(seen) == "abdfhcg"


@on("sqlite")
def test_a_row_that_only_its_key_tells_apart_is_found_if_no_read_row_has_moved(attempt, db):
    numbers(db, 5)
    seen = read_with_a_crash(
        attempt,
        lambda: QueryReader(db.connect(), "SELECT * FROM t", key="n"),
        lambda: db.run("UPDATE t SET n = -3 WHERE n = 3"),
    )
    assert seen == [0, 1, 2, 4, -3]


@on("sqlite")
def test_a_row_that_may_or_may_not_have_been_read_is_refused_until_the_key_is_declared_stable(attempt, db):
    numbers(db, 5)
    seen = []

    def run(crash=0, **options):
        with attempt():
            reader = QueryReader(db.connect(), "SELECT * FROM t", key="n", **options)
            process(reader, crashing_at(crash, lambda row: row["n"]), seen.extend, size=1)

    with pytest.raises(Crash):
        run(crash=3)
    db.run("DELETE FROM t WHERE n IN (0, 3)", "INSERT INTO t VALUES (9)")
    with pytest.raises(DataError, match=r"stable_key=True.*primary key"):
        run()
    run(stable_key=True)
    assert seen == [0, 1, 2, 4]
