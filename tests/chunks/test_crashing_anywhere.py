"""A step with `once`, several loops, skips and retries, which crashes around its writes and commits."""

import os
import random
import shutil
import sqlite3
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest

from batchline import CsvWriter, DatabaseWriter, JsonLinesReader, JsonLinesWriter, PendingReader, process
from batchline.runner import progress_client
from batchline.sdk import progress
from tests.support.chunks import Crash, CrashCounter, json_lines

SCHEMA = """
    CREATE TABLE known (n INTEGER PRIMARY KEY);
    INSERT INTO known VALUES (0), (1), (2), (3), (4), (5);
    CREATE TABLE t (id INTEGER, n INTEGER CHECK (n <> 2) REFERENCES known DEFERRABLE INITIALLY DEFERRED);
    INSERT INTO t VALUES (-1, 0);
"""
SETTINGS = [("Shared", False), ("Copied", False), ("Copied", True)]


class Outcome(NamedTuple):
    results: tuple
    """The step's counts, rows, files and rejects."""
    points: int
    """How many points at which it could crash the step passed."""
    crashes: int


def run_to_the_end(attempt, patch, seed, crashes_at, in_work_dir):
    """Run attempts of the step until one finishes. `crashes_at` says whether to crash at the nth point."""
    rng, points = random.Random(seed), Counter()

    def point():
        in_the_step = threading.current_thread() is threading.main_thread()  # The others are the server's.
        points["passed"] += in_the_step
        if in_the_step and crashes_at(points["passed"]):
            points["crashed"] += 1
            raise Crash

    def crashing(function):
        return lambda *arguments: (point(), function(*arguments), point())[1]

    class Connection(sqlite3.Connection):
        commit = crashing(sqlite3.Connection.commit)

    def convert(item):
        item["id"] += 100
        points[item["id"]] += 1
        if item["id"] % 4 == 0 and points[item["id"]] % 2:
            raise ConnectionError
        return None if item["n"] == 0 else {**item, "n": item["n"] if item["n"] != 1 else {}["n"]}

    def step(job, database):
        options = {"size": 5, "skip": (KeyError, sqlite3.IntegrityError), "retry": ConnectionError}
        table = DatabaseWriter(database, "INSERT INTO t VALUES (:id, :n)")
        job.once("clear", lambda: (database.execute("DELETE FROM t"), database.commit()))
        for path in sorted(Path("inbox").iterdir()):
            process(JsonLinesReader(path), convert, JsonLinesWriter("out"), **options, retry_seconds=0)
        first = job.once("first", lambda: process(JsonLinesReader("out"), None, table, **options))
        pending = PendingReader(
            [{"id": 50 + i, "n": n} for i, n in enumerate(numbers)], key=lambda row: row["id"]
        )
        second = process(pending, convert, table, **options, retry_seconds=0)
        return first, second, process(json_lines("out"), None, CsvWriter("out.csv"), size=4)

    numbers = [rng.randrange(8) for _ in range(8)]
    home = Path.cwd()
    patch.chdir(home)
    (work := home / "work" / "job-1").mkdir(parents=True)
    os.chdir(work)
    shop = "shop.db" if in_work_dir else home / "shop.db"
    Path("inbox").mkdir()
    for file in range(2):
        lines = (f'{{"id": {10 * file + i}, "n": {rng.randrange(8)}}}\n' for i in range(6))
        Path(f"inbox/{file}").write_text("".join(lines))
    with closing(sqlite3.connect(shop)) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {SCHEMA}")
    patch.setattr(progress, "PAGE_BYTES", 600)
    patch.setattr(
        progress_client, "FREE_SECONDS", 0 if seed % 2 else 600
    )  # With an odd seed, chunks share publishes.
    patch.setattr(progress_client, "PUBLISHING_SHARE", 0)
    patch.setattr(os, "fsync", lambda descriptor: point())
    patch.setattr(os, "pwrite", crashing(os.pwrite))
    counts, crashes = None, CrashCounter()
    while counts is None:
        with crashes, attempt() as now:
            os.chdir(now.job.work_dir)
            with closing(sqlite3.connect(shop, factory=Connection)) as database:
                database.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = OFF")
                counts = step(now.job, database)
    assert crashes.caught == points["crashed"]
    os.chdir(work)
    with closing(sqlite3.connect(shop)) as database:
        rows = database.execute("SELECT * FROM t").fetchall()
    rejects = [
        (each["number"], each["stage"], each["item"])
        for each in json_lines(home / "joblogs/log/print.files/main.rejects.jsonl")
    ]
    results = (counts, rows, json_lines("out"), Path("out.csv").read_text(), rejects)
    return Outcome(results, points["passed"], crashes.caught)


@pytest.fixture
def run(attempt, tmp_path, in_work_dir):
    """Runs the step in a clean folder. Its database is in work_dir if `in_work_dir`, or outlives the pod."""

    def run(seed, crashes_at):
        with pytest.MonkeyPatch.context() as patch:
            result = run_to_the_end(attempt, patch, seed, crashes_at, in_work_dir)
        for path in list(tmp_path.iterdir()):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        return result

    return run


@pytest.mark.exhaustive
@pytest.mark.parametrize(("mode", "in_work_dir"), SETTINGS)
def test_one_crash_at_each_point_changes_nothing(run, in_work_dir):
    unbroken, points, _ = run(0, lambda point: False)
    _, rows, out, _, rejects = unbroken
    assert [row for row in rows if row[0] < 150] == [(row["id"], row["n"]) for row in out if 2 < row["n"] < 6]
    assert {stage for _, stage, _ in rejects} == {"process", "write"}
    # With all its work in the pod, a step loses the same at any point between two commits.
    for point in range(1, points + 1, 7 if in_work_dir else 1):
        crashed = run(0, point.__eq__)
        assert crashed.crashes == 1, point
        assert crashed.results == unbroken, point


@pytest.mark.parametrize(
    "seed", [2, *(pytest.param(n, marks=pytest.mark.exhaustive) for n in (1, 3, 4, 5, 6))]
)
@pytest.mark.parametrize(("mode", "in_work_dir"), [*SETTINGS, ("Mounted", True)])
def test_many_crashes_change_nothing(run, seed):
    rng = random.Random(seed)
    crashed = run(seed, lambda point: rng.random() < 0.06)
    assert crashed.crashes > 1
    assert crashed.results == run(seed, lambda point: False).results
