import json
import random
import time
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import count
from pathlib import Path

import pytest

import batchline
from batchline import Counts, DataError, JsonLinesWriter, Stopped, process
from batchline.runner.progress_client import ServerProgressStore
from batchline.sdk.chunks import chunk_reader
from tests.support.chunks import Crash, CrashCounter, crashing_at, json_lines


def test_process_works_on_a_stand_in():
    chunks = []
    with batchline.stand_in():
        counts = process(range(7), lambda n: n if n % 3 else None, chunks.append, size=3)
    assert (chunks, counts) == ([[1, 2], [4, 5]], Counts(read=7, written=4, filtered=3, committed=7))


def test_a_chunk_also_ends_by_time(attempt, monkeypatch):
    chunks, clock = [], iter(range(1000))
    monkeypatch.setattr(chunk_reader, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    with attempt():
        process(range(5), None, chunks.append, seconds=2)
    assert chunks == [[0, 1], [2, 3], [4]]


def test_a_stop_finishes_the_current_chunk_and_nothing_after_it_runs(attempt):
    with attempt() as step, pytest.raises(Stopped):
        process(range(10), lambda n: step.stop() if n == 4 else n, JsonLinesWriter("out"), size=3)
    assert json_lines("out") == [0, 1, 2, 3, 5]
    with attempt():
        assert process(range(10), None, JsonLinesWriter("out"), size=3).committed == 10
    assert json_lines("out") == [0, 1, 2, 3, 5, 6, 7, 8, 9]


def test_skipped_items_are_listed_with_their_position_stage_and_error(attempt):
    Path("in").write_text('1\n\n{oops\n0\n"text"\n2\n')
    values = {1: 1, 2: 2, "text": float("inf")}
    with attempt() as step:
        counts = process(
            batchline.JsonLinesReader("in"), values.__getitem__, JsonLinesWriter("out"), skip=Exception
        )
    assert (json_lines("out"), counts) == ([1, 2], Counts(read=5, written=2, skipped=3, committed=5))
    rejects = json_lines(step.job.print_dir / "main.rejects.jsonl")
    assert [
        (each["position"], each["stage"], each["error"].split(":")[0], each["item"]) for each in rejects
    ] == [
        (3, "read", "DataError", "{oops"),
        (4, "process", "KeyError", 0),
        (5, "write", "ValueError", "text"),
    ]


def test_the_skip_limit_counts_over_attempts_and_other_errors_are_not_skipped(attempt):
    def load(processor, **options):
        with attempt():
            process(range(10), processor, list, size=2, skip=ZeroDivisionError, **options)

    with pytest.raises(KeyError):
        load(lambda n: 1 / 0 if n < 3 else {}[n])
    with pytest.raises(DataError, match=r"skip_limit \(3\).*item 4"):
        load(lambda n: 1 / 0, skip_limit=3)


def test_retries_wait_longer_each_time_and_then_give_way_to_skip(attempt, monkeypatch):
    waits, written, faults = [], [], {"read": 2, "write": 1, "never": 99}
    monkeypatch.setattr(time, "sleep", waits.append)

    def flaky(kind, value):
        faults[kind] -= 1
        if faults[kind] >= 0:
            raise ConnectionError
        return value

    with attempt():
        counts = process(
            ["read", "never"],
            lambda item: flaky(item, item),
            lambda items: written.extend(flaky("write", items)),
            retry=ConnectionError,
            skip=ConnectionError,
        )
    assert (written, counts.skipped, waits) == (["read"], 1, [1, 2, 1, 2, 4, 1])


def test_several_loops_resume_each_in_its_place_and_can_share_a_file(attempt):
    def both(processor):
        with attempt():
            return [
                process(items, processor, JsonLinesWriter("out"), size=2).written
                for items in (["a", "b", "c"], range(5))
            ]

    with pytest.raises(Crash):
        both(crashing_at(7))
    assert (both(None), json_lines("out")) == ([3, 5], ["a", "b", "c", 0, 1, 2, 3, 4])


def test_a_checkpoint_is_not_used_for_another_input(attempt):
    for name in "ab":
        Path(name).write_text("1\n2\n")
    with attempt(), pytest.raises(Crash):
        process(batchline.LineReader("a"), crashing_at(2), list, size=1)
    with attempt(), pytest.raises(DataError, match="The checkpoint is for"):
        process(batchline.LineReader("b"), None, list)


def test_commit_and_process_do_not_mix(attempt):
    with attempt() as step:
        process([1], None, list)
        with pytest.raises(RuntimeError, match="not both"):
            step.job.commit(1)


@pytest.mark.parametrize("reader", ["orders.csv", {1, 2}])
def test_a_string_or_a_set_is_refused_as_a_reader(attempt, reader):
    with attempt(), pytest.raises(TypeError, match="cannot be a reader"):
        process(reader, None, list)


def test_users_can_write_a_reader_and_a_writer(attempt):
    class Pages(batchline.Reader):
        def open(self, position):
            self.page = position or 0
            while self.page < 5:
                self.page += 1
                yield self.page

        def position(self):
            return getattr(self, "page", None)

    class Sent(batchline.Writer):
        def write(self, items):
            sent.extend(items)

    sent = []
    with attempt(), pytest.raises(Crash):
        process(Pages(), crashing_at(4), Sent(), size=2)
    with attempt():
        process(Pages(), None, Sent(), size=2)
    assert sent == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("seed", range(30))
def test_a_crash_before_or_after_any_commit_changes_nothing(attempt, monkeypatch, seed):
    rng, save = random.Random(seed), ServerProgressStore.save
    points = count()

    def maybe_crash():
        # Each seed is sure of one of the 18 points around the nine commits, since chance alone may give none.
        if next(points) == seed % 18 or rng.random() < 0.25:
            raise Crash

    def unreliable(self, checkpoint, **options):
        maybe_crash()
        save(self, checkpoint, **options)
        maybe_crash()

    monkeypatch.setattr(ServerProgressStore, "save", unreliable)
    counts, crashes = None, CrashCounter()
    while counts is None:
        with attempt() as step, crashes:
            counts = process(
                range(30),
                lambda n: n if n % 7 else 1 / 0,
                JsonLinesWriter("out"),
                size=4,
                skip=ZeroDivisionError,
            )
    assert crashes.caught
    assert json_lines("out") == [n for n in range(30) if n % 7]
    assert [each["item"] for each in json_lines(step.job.print_dir / "main.rejects.jsonl")] == [
        0,
        7,
        14,
        21,
        28,
    ]
    assert counts == Counts(read=30, written=25, skipped=5, committed=30)


def test_a_writer_that_cannot_roll_back_is_not_made_to_write_items_twice(attempt):
    sent = []

    def send(items):
        for item in items:
            sent.append(6 // (item - 3))

    with attempt(), pytest.raises(DataError, match="no rollback"):
        process([1, 2, 3, 4], None, send, skip=ZeroDivisionError)
    assert sent == [-3, -6]


def test_a_writer_with_no_name_gets_no_other_writers_state(attempt):
    class Numbered(batchline.Writer):
        def open(self, state):
            states.append(state)

        def write(self, items):
            pass

        def commit(self, progress):
            return "somewhere"

    states = []
    with attempt():
        for _ in range(2):
            process([1], None, Numbered())
    assert states == [None, None]


def test_rejects_hold_portable_values_with_every_digit(attempt):
    @dataclass
    class Payment:
        day: date
        amount: Decimal

    items = [Payment(date(2026, 1, 2), Decimal("1.10")), {date(2026, 1, 2): {3}, "n": float("nan")}, b"\x00"]
    with attempt() as step:
        Path("in").write_text('{"rate": 0.12345678901234567890123}\n')
        for reader in (items, batchline.JsonLinesReader("in")):
            process(reader, lambda item: 1 / 0, list, skip=ZeroDivisionError)
    lines = (step.job.print_dir / "main.rejects.jsonl").read_text().splitlines()
    assert [json.loads(line, parse_float=Decimal)["item"] for line in lines] == [
        {"day": "2026-01-02", "amount": "1.10"},
        {"2026-01-02": [3], "n": "NaN"},
        "\\x00",
        {"rate": Decimal("0.12345678901234567890123")},
    ]
