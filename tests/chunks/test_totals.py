import copy
import dataclasses
import decimal
import json
import pickle
import random
import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

from batchline import Counts, DatabaseWriter, DataError, JsonLinesWriter, process, stand_in
from batchline.runner.progress_client import ServerProgressStore
from batchline.sdk import progress
from tests.support.chunks import Crash, CrashCounter, also_copied, crashing_at, example_under

SUM = {"sum": lambda item: item}


def total_of(amounts, **options):
    with stand_in():
        return process(amounts, None, len, totals=SUM, **options).totals["sum"]


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize(
    ("amounts", "expected"),
    [
        ([], 0),
        ([10**40, 1, None], 10**40 + 1),
        ([True, False, True], 2),
        ([Decimal("1.10"), 2, Decimal("-0.10")], Decimal("3.00")),
        ([Decimal("1e40"), Decimal("0.01")], Decimal("1" + "0" * 40 + ".01")),
        ([0.1, 0.2], 0.3),
        ([1e20, 1, -1e20], 1.0),
    ],
)
def test_a_total_is_exact_and_keeps_its_type(amounts, expected, size):
    with decimal.localcontext(decimal.Context(prec=2)):
        assert repr(total_of(amounts, size=size)) == repr(expected)


@pytest.mark.parametrize("amount", ["12", float("nan"), Decimal("Infinity"), [1]])
def test_an_amount_that_is_no_number_fails_before_it_is_written_whatever_skip_says(amount):
    written = []
    with stand_in(), pytest.raises(DataError, match=r"The total 'sum' got .* for item 2 of"):
        process([1, amount], None, written.extend, totals=SUM, skip=Exception)
    assert written == []


def test_the_fields_of_counts_are_only_the_numbers_of_items():
    numbers = {"read": 2, "written": 2, "filtered": 0, "skipped": 0, "committed": 2}
    with stand_in() as job:
        plain = job.once("load", lambda: process([1, 2], None, len))
        summed = process([Decimal("1.10"), 2], None, len, totals=SUM)
    for counts in (plain, summed, summed + Counts()):
        assert json.loads(json.dumps(vars(counts))) == dataclasses.asdict(counts) == numbers
        assert dataclasses.astuple(counts) == (2, 2, 0, 0, 2)
        assert pickle.loads(pickle.dumps(counts)) == copy.deepcopy(counts) == counts
    assert {plain} == {Counts(**numbers)} != {summed}
    assert repr(plain) == "Counts(read=2, written=2, filtered=0, skipped=0, committed=2)"
    assert repr(summed).endswith("committed=2, totals={'sum': Decimal('3.10')})")


def test_a_total_that_would_be_huge_is_refused():
    with pytest.raises(DataError, match="more than 1,000 digits"):
        total_of([Decimal("1e999999"), 1])


@pytest.mark.parametrize("totals", [["cents"], {"cents": "cents"}, {1: int}, int])
def test_totals_must_be_names_and_functions(totals):
    with stand_in(), pytest.raises(TypeError, match="totals takes names and functions"):
        process([1], None, len, totals=totals)


def test_an_error_in_the_function_is_the_processors_and_a_writer_cannot_change_an_amount():
    items = [{"n": "1"}, {"n": "x"}, {"n": "3"}]
    totals = {"items": lambda _: 1, "sum": lambda item: int(item["n"])}
    with stand_in():
        counts = process(items, None, lambda items: items[0].clear(), totals=totals, skip=ValueError)
    assert (dataclasses.astuple(counts), counts.totals) == ((3, 2, 0, 1, 3), {"items": 2, "sum": 4})


def test_the_counts_of_loops_add_up_with_their_totals():
    with stand_in():
        loops = [process([Decimal("0.10")] * n, None, len, totals=SUM) for n in (1, 0, 2)]
    counts = sum(loops, Counts())
    assert (dataclasses.astuple(counts), counts.totals) == ((3, 3, 0, 0, 3), {"sum": Decimal("0.30")})


@also_copied
def test_finished_loops_and_once_remember_their_totals(attempt, monkeypatch):
    monkeypatch.setattr(progress, "PAGE_BYTES", 300)

    def step(processor):
        with attempt() as now:
            first = now.job.once("first", lambda: process([Decimal("1.50")], None, len, totals=SUM))
            rest = [process(range(n), processor, len, 2, totals=SUM) for n in (3, 4, 5)]
            return [repr(counts.totals["sum"]) for counts in (first, *rest)]

    with pytest.raises(Crash):
        step(crashing_at(11))
    assert step(None) == step(crashing_at(1)) == ["Decimal('1.50')", "3", "6", "10"]


@pytest.mark.parametrize("finished", [False, True])
def test_a_total_that_is_added_between_attempts_is_refused(finished):
    with stand_in(crash_after=4 if finished else 2) as job:
        process(range(5), None, len, 2, totals=SUM)
    with stand_in(resume=job), pytest.raises(DataError, match=r"'more' would miss the [25] items.*from"):
        process(range(5), None, pytest.fail, 2, totals={**SUM, "more": int})
    with stand_in(resume=job):
        assert process(range(5), None, len, 2, totals=SUM).totals == {"sum": 10}


def test_a_total_may_be_added_while_nothing_is_written_but_not_after_it_was_left_out():
    with stand_in(crash_after=1) as job:
        process(range(9), None, len, 2)
    with stand_in(resume=job, crash_after=1) as job:
        process(range(9), None, len, 2, totals=SUM)
    with stand_in(resume=job):
        assert process(range(9), None, len, 2, totals=SUM).totals == {"sum": 36}
    with stand_in(resume=job, crash_after=1) as job:
        process(range(9), None, len, 2)
    with stand_in(resume=job), pytest.raises(DataError, match="would miss the 4 items"):
        process(range(9), None, len, 2, totals=SUM)


def test_a_total_that_once_did_not_remember_is_an_error():
    with stand_in() as job:
        job.once("load", lambda: process([1], None, len))
    with stand_in(resume=job) as job, pytest.raises(KeyError, match=r"no total 'sum'.*job.once"):
        job.once("load", lambda: process([1], None, len, totals=SUM)).totals["sum"]


def test_partitions_each_have_their_own():
    for partition in range(2):
        with stand_in(partition=partition, partitions=2) as job:
            writer = JsonLinesWriter(job.work_dir / str(partition))
            assert process([partition] * 3, None, writer, totals=SUM).totals == {"sum": 3 * partition}


@pytest.mark.parametrize("seed", range(4))
def test_a_total_equals_the_tables_after_skips_retries_partial_commits_and_crashes(
    attempt, monkeypatch, seed
):
    rng, save, crashes = random.Random(seed), ServerProgressStore.save, CrashCounter()
    rows = [(rng.randrange(10), rng.randrange(10**6)) for _ in range(60)]

    def unreliable(self, checkpoint, **options):  # The database has committed, and the checkpoint has not.
        if rng.random() < 0.2 or (not crashes.caught and checkpoint.loops[-1]["counts"]["written"]):
            raise Crash
        save(self, checkpoint, **options)

    def convert(row):
        if row[0] == 5 and next(tries) % 2:
            raise ConnectionError
        return None if row[0] == 0 else (row[0], row[1] + 0 // (row[0] - 1))

    monkeypatch.setattr(ServerProgressStore, "save", unreliable)
    counts, tries = None, iter(range(1, 10**6))
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript("""
            PRAGMA foreign_keys = ON; PRAGMA synchronous = OFF;
            CREATE TABLE known (kind INTEGER PRIMARY KEY);
            INSERT INTO known VALUES (2), (4), (5), (6), (7), (8), (9);
            CREATE TABLE t (kind CHECK (kind <> 2) REFERENCES known DEFERRABLE INITIALLY DEFERRED, cents);
        """)
        while counts is None:
            with crashes, attempt():
                counts = process(
                    rows,
                    convert,
                    DatabaseWriter(database, "INSERT INTO t VALUES (?, ?)"),
                    size=20,
                    skip=(ZeroDivisionError, sqlite3.IntegrityError),
                    retry=ConnectionError,
                    retry_seconds=0,
                    totals={"cents": lambda row: row[1], "euros": lambda row: Decimal(row[1]) / 100},
                )
        (cents,) = database.execute("SELECT sum(cents) FROM t").fetchone()
    assert crashes.caught
    assert cents == sum(amount for kind, amount in rows if kind > 3)
    assert counts.totals == {"cents": cents, "euros": Decimal(cents) / 100}


def test_a_total_can_be_an_output_but_a_float_cannot():
    with stand_in() as job:
        job.outputs.update(euros=Decimal("12.50"), cents=1250)
        with pytest.raises(TypeError, match="must be a string, not float"):
            job.outputs["euros"] = 12.5
    assert job.outputs == {"euros": "12.50", "cents": "1250"}


def test_the_example_in_the_manual():
    with stand_in() as job:
        (job.work_dir / "orders.csv").write_text("id,cents\n1,250\n2,?\n3,-50\n")
        example_under("Totals")["main"]()
    assert job.outputs["cents"] == "200"
