"""What differs between DB-API drivers: placeholders, autocommit, and the errors of a commit."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Driver:
    """A DB-API driver: its top-level package, and its style of placeholders."""

    package: str
    paramstyle: str

    @property
    def reads_percent_signs(self) -> bool:
        """Whether a statement with parameters needs `%%` for `%`.

        That is not so with mysql-connector and pymssql, which replace only placeholders.
        """
        return self.paramstyle in ("format", "pyformat") and self.package not in ("mysql", "pymssql")

    def placeholder(self, number: int, name: str | None) -> str:
        if self.paramstyle in ("format", "pyformat"):
            return f"%({name})s" if name else "%s"
        if name:
            return f"${name}" if self.package == "duckdb" else f":{name}"
        return "?" if self.paramstyle == "qmark" else f":{number}"


def unwrapped(connection: Any) -> Any:
    """The driver's own connection, if this one is SQLAlchemy's proxy. Otherwise the connection itself."""
    return getattr(connection, "dbapi_connection", None) or connection


def driver_of(connection: Any) -> Driver:
    # A proxy's class says nothing of the driver, but the `Error` that it passes on does.
    error = getattr(connection, "Error", None)
    for kind in (*type(connection).__mro__, *([error] if isinstance(error, type) else [])):
        name = kind.__module__.lstrip("_")
        while name:
            if paramstyle := getattr(sys.modules.get(name), "paramstyle", None):
                return Driver(name.partition(".")[0], paramstyle)
            name = name.rpartition(".")[0]
    return Driver("", "format")


def autocommits(connection: Any) -> bool:
    """Whether the connection says that it is in autocommit mode. Snowflake's does not say."""
    if hasattr(connection, "get_autocommit"):
        return bool(connection.get_autocommit())
    setting = getattr(connection, "autocommit", None)
    if callable(setting):
        return bool(getattr(connection, "autocommit_state", False))  # pymssql
    if setting == -1 or setting is None:  # sqlite3, which by default goes by isolation_level.
        return getattr(connection, "isolation_level", "") is None
    return bool(setting)


def may_hide_autocommit(connection: Any) -> bool:
    """Whether the driver may be in autocommit mode without saying so: it can only set the mode."""
    return callable(getattr(connection, "autocommit", None)) and not hasattr(connection, "get_autocommit")


def refused_the_commit(error: Exception) -> bool:
    """Whether this error from a commit proves that nothing was committed. A lost connection does not."""
    if any(kind.__name__ in ("IntegrityError", "TransactionException") for kind in type(error).__mro__):
        return True
    if error.args and getattr(error.args[0], "full_code", None) == "ORA-02091":  # Transaction rolled back
        return True
    state = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or ""
    # Bad data, a constraint, a conflict between transactions, or a trigger. 40003 is "completion unknown".
    return state[:2] in ("22", "23", "40", "P0") and state != "40003"
