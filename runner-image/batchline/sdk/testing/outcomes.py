"""What a run of a step has produced, and how two runs differ."""

from __future__ import annotations

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import zip_longest
from pathlib import Path
from typing import Any

from batchline.sdk.chunks.database.checkpoint_table import COLUMNS

DECOMPRESSORS: Mapping[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
SQLITE = b"SQLite format 3\0"
SHOWN_CHARACTERS = 160


@dataclass(frozen=True)
class Outcome:
    """What a step that ran to its end has produced."""

    commits: int
    returned: Any
    exit_status: str | None
    outputs: Mapping[str, str]
    result: Any
    files: Mapping[str, bytes] = field(repr=False)
    """The content of each file, under a name such as `print_dir/report.csv`."""
    compared: Any
    """What the test's `compare` returned."""


def read_files(folders: Mapping[str, Path], ignore: Sequence[str]) -> dict[str, bytes]:
    """The content of the files in these folders, but for those that match a pattern in `ignore`."""
    files = {}
    for label, folder in folders.items():
        for path in sorted(folder.rglob("*")):
            inner = path.relative_to(folder).as_posix()
            names = (f"{label}/{inner}", inner, path.name)
            is_ignored = any(fnmatchcase(name, pattern) for name in names for pattern in ignore)
            if path.is_file() and not is_ignored and not _belongs_to_a_database(path):
                files[names[0]] = _content(path)
    return files


def _content(path: Path) -> bytes:
    """What a file holds, without what differs between equal files, such as an archive's times."""
    with suppress(Exception):  # A damaged file is compared as it is, and so differs from a whole one.
        if _is_database(path):
            return "".join(_database_lines(path)).encode()
        if path.suffix in DECOMPRESSORS:
            return bytes(DECOMPRESSORS[path.suffix].decompress(path.read_bytes()))
        if path.suffix in (".zip", ".xlsx"):
            with zipfile.ZipFile(path) as archive:
                names = sorted(name for name in archive.namelist() if name != "docProps/core.xml")
                return b"".join(f"{name}\n".encode() + archive.read(name) for name in names)
    return path.read_bytes()


def _is_database(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(SQLITE)) == SQLITE
    return False


def _belongs_to_a_database(path: Path) -> bool:
    name, _, suffix = str(path).rpartition("-")
    return suffix in ("wal", "shm", "journal") and _is_database(Path(name))


def _database_lines(path: Path) -> Iterator[str]:
    """A line for each row of a SQLite database, but for DatabaseWriter's checkpoints."""
    import sqlite3  # Python may be built without it.

    with closing(sqlite3.connect(path)) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name")
        for (table,) in tables.fetchall():
            rows = database.execute('SELECT * FROM "{}"'.format(table.replace('"', '""')))
            if tuple(column[0] for column in rows.description) != COLUMNS:
                yield from sorted(f"{table}: {row!r}\n" for row in rows)


def differences(unbroken: Outcome, other: Outcome) -> list[str]:
    """A sentence for each thing that differs from the unbroken run's."""
    pairs = {
        "The return value": (unbroken.returned, other.returned),
        "The exit status": (unbroken.exit_status, other.exit_status),
        "job.outputs": (unbroken.outputs, other.outputs),
        "job.result": (unbroken.result, other.result),
        "compare()": (unbroken.compared, other.compared),
    }
    found = [_difference(name, *pair) for name, pair in pairs.items() if not are_equal(*pair)]
    for name in sorted({*unbroken.files, *other.files}):
        if name not in other.files:
            found.append(f"{name} is missing.")
        elif name not in unbroken.files:
            found.append(f"{name} is there, but should not be.")
        elif unbroken.files[name] != other.files[name]:
            lines = (run.files[name].decode(errors="replace").splitlines(True) for run in (unbroken, other))
            found.append(_sequence_difference(name, "line", *lines))
    return found


def are_equal(one: Any, other: Any) -> bool:
    if hasattr(one, "equals"):  # A DataFrame, for which == gives a table.
        return bool(one.equals(other))
    if hasattr(one, "tolist") and hasattr(other, "tolist"):
        return bool(one.tolist() == other.tolist())
    return bool(one == other)


def _difference(name: str, expected: Any, found: Any) -> str:
    if isinstance(expected, Mapping) and isinstance(found, Mapping) and expected.keys() == found.keys():
        for key in expected:
            if expected[key] != found[key]:
                return _difference(f"{name}[{key!r}]", expected[key], found[key])
    if isinstance(expected, list) and isinstance(found, list):
        return _sequence_difference(name, "item", expected, found)
    return f"{name} is {_shown(found, expected)}, but should be {_shown(expected, found)}."


def _sequence_difference(name: str, unit: str, expected: Sequence[Any], found: Sequence[Any]) -> str:
    sizes = f"{name} has {len(found):,} {unit}{'s' * (len(found) != 1)}, but should have {len(expected):,}. "
    for number, (should, does) in enumerate(zip_longest(expected, found, fillvalue=...), 1):
        if should != does:
            first = f"{unit} {number:,} is {_shown(does, should)}, but should be {_shown(should, does)}."
            return f"{name}, {first}" if len(found) == len(expected) else f"{sizes}Its {first}"
    return f"{name} has other bytes."


def _shown(value: object, other: object) -> str:
    """The value's text, or the part of a long text where it begins to differ from the other's."""
    text = "not there" if value is ... else repr(value)
    if len(text) <= SHOWN_CHARACTERS:
        return text
    same = next((at for at, (one, two) in enumerate(zip_longest(text, repr(other))) if one != two), 0)
    start = max(0, same - SHOWN_CHARACTERS // 4)
    return f"{'...' * bool(start)}{text[start : start + SHOWN_CHARACTERS]}..."
