"""What differs between databases, as one subclass of `Connection` for each."""

from __future__ import annotations

from typing import Any

from batchline.sdk.chunks.database.connection import Connection
from batchline.sdk.chunks.database.dialects.commercial import Db2, Oracle, Snowflake, SqlServer
from batchline.sdk.chunks.database.dialects.duckdb import DuckDb
from batchline.sdk.chunks.database.dialects.mysql import MySql
from batchline.sdk.chunks.database.dialects.postgresql import PostgreSql
from batchline.sdk.chunks.database.dialects.sqlite import Sqlite
from batchline.sdk.chunks.database.drivers import driver_of, unwrapped

BY_PACKAGE: dict[str, type[Connection]] = {
    **dict.fromkeys(("sqlite3", "pysqlite3"), Sqlite),
    **dict.fromkeys(("psycopg", "psycopg2", "pg8000"), PostgreSql),
    **dict.fromkeys(("pymysql", "MySQLdb", "mysql", "mariadb"), MySql),
    **dict.fromkeys(("oracledb", "cx_Oracle"), Oracle),
    **dict.fromkeys(("pymssql", "mssql_python"), SqlServer),
    "ibm_db_dbi": Db2,
    "duckdb": DuckDb,
    "snowflake": Snowflake,
}
BY_ODBC_NAME: dict[str, type[Connection]] = {"Microsoft SQL Server": SqlServer, "Oracle": Oracle, "DB2": Db2}
SQL_DBMS_NAME = 17


def connection_for(connection: Any) -> Connection:
    """Wrap a DB-API connection in the `Connection` class for its database."""
    native = unwrapped(connection)
    driver = driver_of(native)
    if driver.package == "pyodbc":  # Db2's name goes on with its platform, as in DB2/LINUXX8664.
        kind = BY_ODBC_NAME.get(native.getinfo(SQL_DBMS_NAME).partition("/")[0], Connection)
    else:
        kind = BY_PACKAGE.get(driver.package, Connection)
    return kind(connection, driver)
