"""The SQL for databases that the tests have no server of. SQLite runs it, under their drivers' names."""

import re
import sqlite3
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from batchline import DatabaseWriter, QueryReader, process
from tests.support.chunks import crashing_at, expect_crash_if

SQLITE_FOR = {
    r"FETCH FIRST 1 ROWS ONLY": "LIMIT 1",
    r"SELECT TOP 1": "SELECT",
    r"VARCHAR\(MAX\)": "TEXT",
    r"%\((\w+)\)s": r":\1",
    r"%s|:\d+": "?",
}


def connect(package, sent):
    def translated(sql):
        sent.append(sql)
        for pattern, replacement in SQLITE_FOR.items():
            sql = re.sub(pattern, replacement, sql)
        return sql

    class Cursor(sqlite3.Cursor):
        def execute(self, sql, *values):
            return super().execute(translated(sql), *values)

        def executemany(self, sql, items):
            return super().executemany(translated(sql), items)

    members = {"__module__": package, "cursor": lambda self: Cursor(self)}
    return sqlite3.connect("test.db", factory=type("Connection", (sqlite3.Connection,), members))


@pytest.mark.parametrize(
    ("package", "paramstyle", "mark", "expected", "unknown_to_it"),
    [
        ("oracledb", "named", ":1", "attempt NUMBER(19) NOT NULL, progress CLOB", r"BIGINT|TOP|\?|%"),
        ("pymssql", "pyformat", "%s", "attempt BIGINT NOT NULL, progress VARCHAR(MAX)", r"FETCH|CLOB|\?"),
        ("ibm_db_dbi", "qmark", "?", "NOT NULL PRIMARY KEY", "TOP|NUMBER|%"),
    ],
)
def test_a_load_resumes_in_sql_that_the_database_knows(
    attempt, monkeypatch, package, paramstyle, mark, expected, unknown_to_it
):
    monkeypatch.setitem(sys.modules, package, SimpleNamespace(paramstyle=paramstyle))
    sent = []
    with closing(connect(package, sent)) as connection:
        connection.executescript(
            "CREATE TABLE source (a, b); INSERT INTO source VALUES ('x', 1), ('x', 2), ('y', 3), ('z', 4);"
            "CREATE TABLE copy (b)"
        )
        for crash in (4, 0):
            reader = QueryReader(connection, "SELECT * FROM source", key=("a", "b"), page_size=3)
            writer = DatabaseWriter(connection, f"INSERT INTO copy VALUES ({mark})")
            with attempt(), expect_crash_if(crash):
                process(reader, crashing_at(crash, lambda row: (row["b"],)), writer, size=2)
        assert connection.execute("SELECT b FROM copy").fetchall() == [(1,), (2,), (3,), (4,)]
    text = "\n".join(sent)
    assert expected in text
    assert re.findall(rf"LIMIT|TEXT|RETURNING|\) AS q|\) [<>]=? \(|{unknown_to_it}", text) == []
