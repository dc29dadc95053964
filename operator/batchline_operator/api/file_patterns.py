"""Validates and matches the patterns of `workFiles`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from batchline_operator.api.base import field_error

ANY_FOLDERS = "**"
# SQLite keeps part of a database in these, so the database must not travel without them.
SQLITE_SUFFIXES = ("-wal", "-journal")


def check_pattern(pattern: str) -> str:
    names = _names(pattern)
    if "\0" in pattern or {"", ".", ".."} & {*names}:
        raise field_error(
            "must be a path inside work_dir or print_dir, such as input/*.csv, with no . or .. in it"
        )
    if any(ANY_FOLDERS in name and name != ANY_FOLDERS for name in names):
        raise field_error("may have ** only as a whole part of the path, as in **/*.csv")
    if "$(" in pattern:
        raise field_error("cannot have a reference such as $(params.NAME); use * in its place")
    return pattern


@dataclass(frozen=True)
class FileSelection:
    """What patterns select in one folder, kept as the parts of each that are still to be matched."""

    rests: frozenset[tuple[str, ...]]

    @classmethod
    def of(cls, patterns: Sequence[str] | None) -> FileSelection:
        """The selection for the top folder. None selects everything."""
        return cls._with([()] if patterns is None else map(_names, patterns))

    @property
    def is_everything(self) -> bool:
        return () in self.rests

    def __bool__(self) -> bool:
        return bool(self.rests)

    def within(self, name: str) -> FileSelection:
        """The selection for one of the folder's entries. A pattern that matches a folder takes all of it."""
        if self.is_everything:
            return self
        names = {name, *map(name.removesuffix, SQLITE_SUFFIXES)}
        return self._with(
            rest if rest[0] == ANY_FOLDERS else rest[1:]
            for rest in self.rests
            if any(fnmatchcase(each, rest[0]) for each in names)
        )

    @classmethod
    def _with(cls, rests: Iterable[tuple[str, ...]]) -> FileSelection:
        found = list(rests)
        for rest in found:
            if rest[:1] == (ANY_FOLDERS,) and rest[1:] not in found:
                found.append(rest[1:])
        return cls(frozenset(found))


def _names(pattern: str) -> tuple[str, ...]:
    return tuple(pattern.removesuffix("/").split("/"))
