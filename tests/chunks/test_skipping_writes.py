import random
import sqlite3
from itertools import count, product
from pathlib import Path

import pytest

import batchline
from batchline import Counts, DataError, JsonLinesWriter, process
from batchline.runner.progress_client import ServerProgressStore
from tests.support.chunks import Crash, CrashCounter, json_lines
from tests.support.tables import Table


def rejects(job):
    return json_lines(job.print_dir / "main.rejects.jsonl")


@pytest.mark.parametrize(("deferred", "every"), [*product([False, True], [1, 2, 10, 500]), ("both", 3)])
def test_the_cost_of_skips_is_linear_in_the_size_of_a_chunk(deferred, every):
    items = [number - 1 if number % every == 0 else number for number in range(1, 1001)]
    table = Table(items if every == 1 else (), deferred=deferred)
    with batchline.stand_in() as job:
        counts = process(items, None, table, size=1000, skip=KeyError, skip_limit=None)
    bad = 1000 // every
    assert (counts, set(table.rows)) == (Counts(1000, 1000 - bad, 0, bad, 1000), set(items))
    assert [each["number"] for each in rejects(job)] == list(range(every, 1001, every))
    assert table.inserts <= {False: 4, True: 7, "both": 60}[deferred] * 1000


def test_a_chunk_with_one_bad_item_is_still_one_commit():
    table = Table([70])
    with batchline.stand_in():
        process(range(100), None, table, skip=KeyError)
    assert (len(table.rows), table.commits) == (100, 2)


def test_rows_that_refer_to_later_ones_are_kept_when_others_are_skipped():
    class Staff(Table):
        def commit(self, progress):
            if self.held and 99 not in self.held:  # Their manager.
                self.fault = KeyError("manager")
            super().commit(progress)

    table = Staff(range(0, 100, 5))
    with batchline.stand_in():
        counts = process(range(100), None, table, skip=KeyError)
    assert (len(table.rows), counts.skipped) == (100, 20)


def _reader(kind, items):
    if kind == "file":
        return batchline.JsonLinesReader("in")
    return iter(items) if kind == "generator" else batchline.PendingReader(items, key=lambda item: item[0])


@pytest.mark.parametrize("kind", ["file", "generator", "pending"])
@pytest.mark.parametrize("deferred", [False, True, "both"])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.exhaustive
def test_a_crash_at_any_commit_within_a_chunk_changes_nothing(attempt, monkeypatch, kind, deferred, seed):
    rng, save = random.Random(seed), ServerProgressStore.save
    items = [[number, rng.randrange(70)] for number in range(1, 91)]
    Path("in").write_text("".join(f"{item}\n" for item in items))
    points = count(1)

    def maybe_crash():
        if next(points) == 2 * seed + 4 or rng.random() < 0.08:  # Chance alone may give no crash.
            raise Crash

    def convert(item):
        return None if item[1] % 11 == 0 else item[1] if item[1] % 13 else {}["unknown"]

    monkeypatch.setattr(
        ServerProgressStore, "save", lambda *args, **_: (maybe_crash(), save(*args), maybe_crash())
    )
    table, counts = Table(deferred=deferred, before_commit=maybe_crash), None
    crashes = CrashCounter()
    while counts is None:
        with attempt() as step, crashes:
            counts = process(_reader(kind, items), convert, table, size=32, skip=KeyError)
    assert crashes.caught
    rows, bad = [], []
    for number, value in items:
        if value % 11 and (value % 13 == 0 or value in rows):
            bad.append((number, "write" if value % 13 else "process"))
        elif value % 11:
            rows.append(value)
    assert list(table.rows) == rows
    assert [(each["number"], each["stage"]) for each in rejects(step.job)] == bad
    assert counts == Counts(90, len(rows), 90 - len(rows) - len(bad), len(bad), 90)


def test_a_file_writer_goes_on_from_the_middle_of_a_chunk(attempt):
    items = [object if number % 3 == 2 else number for number in range(60)]
    with attempt(), pytest.raises(DataError, match="skip_limit"):
        process(items, None, JsonLinesWriter("out"), skip=TypeError, skip_limit=15)
    with attempt() as step:
        counts = process(items, None, JsonLinesWriter("out"), skip=TypeError)
    assert json_lines("out") == [number for number in range(60) if number % 3 != 2]
    assert (counts.skipped, [each["number"] for each in rejects(step.job)]) == (20, list(range(3, 61, 3)))


def test_a_query_that_its_own_load_shrinks_goes_on_from_the_middle_of_a_chunk(attempt):
    database = sqlite3.connect("shop.db")
    database.execute("CREATE TABLE parcels (id INTEGER PRIMARY KEY, sent INTEGER CHECK (id % 4 OR NOT sent))")
    database.executemany("INSERT INTO parcels VALUES (?, 0)", [(number,) for number in range(1, 61)])
    database.commit()

    def send(skip_limit):
        reader = batchline.QueryReader(database, "SELECT id FROM parcels WHERE sent = 0", key="id")
        writer = batchline.DatabaseWriter(database, "UPDATE parcels SET sent = sent + 1 WHERE id = :id")
        return process(reader, None, writer, skip=sqlite3.IntegrityError, skip_limit=skip_limit)

    with attempt(), pytest.raises(DataError, match="skip_limit"):
        send(10)
    with attempt():
        assert send(None) == Counts(60, 45, 0, 15, 60)
    assert database.execute("SELECT count(*) FROM parcels WHERE sent = 1").fetchone() == (45,)


def test_a_refused_commit_is_retried_or_raised_as_its_own_error():
    table = Table([1], deferred=True)
    with batchline.stand_in(), pytest.raises(KeyError):
        process(range(3), None, table)

    table = Table([1], deferred=True)
    table.before_commit = lambda: table.rows.clear() if table.fault else None
    with batchline.stand_in() as job:
        counts = process(
            range(3), lambda n: n or 1 // n, table, skip=ZeroDivisionError, retry=KeyError, retry_seconds=0
        )
    assert (list(table.rows), counts.written, [each["item"] for each in rejects(job)]) == ([1, 2], 2, [0])


def test_any_other_error_from_a_commit_is_not_skipped():
    table = Table()
    table.before_commit = lambda: table.held and {}["connection"]
    with batchline.stand_in(), pytest.raises(KeyError):
        process(range(3), None, table, skip=KeyError, retry=KeyError)
    assert table.inserts == 3


def test_rows_that_are_sound_only_together_are_kept_beside_a_bad_one():
    class Accounts(Table):
        def commit(self, progress):
            if any(-amount not in self.held for amount in self.held):
                self.fault = KeyError("the entry does not balance")
            super().commit(progress)

    amounts, accounts = [sign * n for n in range(1, 50) for sign in (1, -1) if sign * n != -20], Accounts()
    with batchline.stand_in() as job:
        process(amounts, None, accounts, skip=KeyError)
    assert (len(accounts.rows), [each["item"] for each in rejects(job)]) == (96, [20])
