"""The `db` fixture: a new, empty database, through each of the drivers that the tests have."""

import os
import secrets
import sqlite3
from contextlib import closing, suppress

import duckdb
import mysql.connector
import psycopg
import psycopg2
import pymysql
import pytest
import sqlalchemy

from batchline import DatabaseWriter


def _through_sqlalchemy(url, connect):
    engine = sqlalchemy.create_engine(url, creator=connect, poolclass=sqlalchemy.NullPool)
    return engine.raw_connection()


def _sqlite(address, **options):
    connection = sqlite3.connect(address, **options)
    connection.execute("PRAGMA synchronous = OFF")  # Waiting for the disk would be most of the tests' time.
    return connection


# For each driver: its kind of database, and a function that connects to an address.
DRIVERS = {
    "sqlite": ("sqlite", _sqlite),
    "duckdb": ("duckdb", duckdb.connect),
    "psycopg": ("postgresql", psycopg.connect),
    "psycopg2": ("postgresql", psycopg2.connect),
    "pymysql": ("mariadb", lambda address, **options: pymysql.connect(**address, **options)),
    "connector": ("mariadb", lambda address, **options: mysql.connector.connect(**address, **options)),
    "sqlalchemy-sqlite": ("sqlite", lambda at: _through_sqlalchemy("sqlite://", lambda: _sqlite(at))),
    "sqlalchemy-psycopg": (
        "postgresql",
        lambda at: _through_sqlalchemy("postgresql+psycopg://", lambda: psycopg.connect(at)),
    ),
}
ONE_FOR_EACH_DATABASE = ["sqlite", "duckdb", "psycopg", "pymysql"]
POSTGRESQL, MARIADB = ["psycopg", "psycopg2"], ["pymysql", "connector"]


class Database:
    """One test's database. Its methods take SQL with `?` for placeholders and double quotes around names."""

    def __init__(self, driver, address):
        self.kind, self._connect = DRIVERS[driver]
        self.address, self._opened = address, []
        self._own = self.connect()

    def connect(self, **options):
        self._opened.append(self._connect(self.address, **options))
        return self._opened[-1]

    def sql(self, text):
        """The SQL in this driver's own style."""
        text = text if self.kind in ("sqlite", "duckdb") else text.replace("?", "%s")
        return text.replace('"', "`") if self.kind == "mariadb" else text

    def run(self, *statements):
        """Run and commit the statements on a separate connection. Returns the last one's rows."""
        with closing(self._own.cursor()) as cursor:
            for statement in statements:
                cursor.execute(self.sql(statement))
                rows = [tuple(row) for row in cursor.fetchall()] if cursor.description else None
        self._own.commit()
        return rows

    def column(self, query):
        return [row[0] for row in self.run(query)]

    def fill(self, table, rows):
        self.run(f"INSERT INTO {table} VALUES " + ", ".join(f"({', '.join(map(repr, row))})" for row in rows))

    def writer(self, statement, **options):
        return DatabaseWriter(self.connect(), self.sql(statement), **options)

    def release(self):
        """Close the connections that the test has opened, as the end of a process would."""
        while len(self._opened) > 1:
            with suppress(Exception):  # The test may have closed or broken the connection.
                self._opened.pop().close()

    def close(self):
        self.release()
        self._own.close()


def on(*drivers):
    """Run a test with the `db` fixture for each of these drivers."""
    return pytest.mark.parametrize("db", drivers, indirect=True)


@pytest.fixture(params=ONE_FOR_EACH_DATABASE)
def db(request, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)  # No test cuts the power.
    kind = DRIVERS[request.param][0]
    embedded = {"sqlite": str(tmp_path / "test.db"), "duckdb": f":memory:{secrets.token_hex(4)}"}
    address = embedded.get(kind) or request.getfixturevalue(kind)
    with closing(Database(request.param, address)) as database:
        yield database
