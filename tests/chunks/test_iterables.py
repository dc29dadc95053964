import os
import re
import subprocess
import sys
from collections import UserList, deque
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID, uuid4
from xml.etree import ElementTree

import pytest
import sqlalchemy
from sqlalchemy import orm

from batchline import Counts, DataError, IterableReader, JsonLinesWriter, PendingReader, process
from tests.support.accounts import Account, Base
from tests.support.chunks import Crash, crashing_at, json_lines


def crash_after_four(attempt, items, processor=lambda item: item):
    with attempt(), pytest.raises(Crash):
        process(items, crashing_at(5, processor), JsonLinesWriter("out"), size=2)


def resume(attempt, items, processor=None, **options):
    with attempt():
        return process(items, processor, JsonLinesWriter("out"), size=2, **options)


@pytest.mark.parametrize("kind", [list, iter])
@pytest.mark.parametrize("now", ["efghij", "abc", "aXcdefghij", "bacdefghij", "Xabcdefghij", ""])
def test_a_change_to_the_committed_items_is_refused_before_anything_is_written(attempt, kind, now):
    crash_after_four(attempt, kind(list("abcdefghij")))
    with pytest.raises(DataError, match=r"input has changed.*PendingReader.*IterableReader"):
        resume(attempt, kind(list(now)))
    assert json_lines("out") == list("abcd")


def test_what_lies_beyond_the_checkpoint_may_change(attempt):
    crash_after_four(attempt, list("abcd?f"))
    resume(attempt, list("abcdefg"))
    assert json_lines("out") == list("abcdefg")


@pytest.mark.parametrize(("before", "now"), [("ab", "ax"), ("ab", "abc"), ("ab", "a"), ("", "a")])
def test_a_finished_loop_whose_items_are_now_others_is_refused(attempt, before, now):
    resume(attempt, list(before))
    with pytest.raises(DataError, match="input has changed"):
        resume(attempt, iter(now))


def test_a_finished_loop_may_find_the_same_items_or_none(attempt):
    def lines_of_a_file_that_is_gone():
        yield from Path("archived").read_text().splitlines()

    for items in ([1, 2], [1, 2], [], lines_of_a_file_that_is_gone()):
        assert resume(attempt, items).written == 2
    assert json_lines("out") == [1, 2]


def test_items_count_as_they_were_read_and_not_as_the_processor_left_them(attempt):
    def orders():
        return [{"lines": [number]} for number in range(6)]

    crash_after_four(attempt, orders(), lambda order: order["lines"].pop())
    resume(attempt, orders(), lambda order: order["lines"].pop())
    assert json_lines("out") == list(range(6))


class Plain:
    def __init__(self, value):
        self._value = value


@dataclass(slots=True)
class Slotted:
    value: object
    made: UUID = field(default_factory=uuid4, compare=False)


@pytest.mark.parametrize(
    "make",
    [
        Plain,
        Slotted,
        Decimal,
        lambda n: Plain(Plain(n)),
        lambda n: {"a": [{n}]},
        lambda n: SimpleNamespace(day=date(2026, 1, n + 1)),
        lambda n: UUID(int=n),
        lambda n: Path(str(n)),
        lambda n: re.match(".", str(n)),
        lambda n: ElementTree.fromstring(f"<a><b>{n}</b></a>"),
    ],
)
def test_a_change_is_seen_in_items_of_any_kind(attempt, make):
    crash_after_four(attempt, map(make, range(6)), lambda item: 0)
    with pytest.raises(DataError, match="input has changed"):
        resume(attempt, map(make, range(1, 7)), lambda item: 0)
    assert resume(attempt, map(make, range(6)), lambda item: 0).written == 6


def test_equal_items_agree_between_processes():
    code = """if 1:
        import dataclasses, io, sqlite3, sys, threading, batchline
        class Order:
            def __init__(self):
                self.tags, self.me, self.lock, self.mark = set("abcdefgh"), self, threading.Lock(), object()
        @dataclasses.dataclass
        class Line:
            order: Order
        database = sqlite3.connect(":memory:")
        database.row_factory = sqlite3.Row
        row = database.execute("SELECT 1 AS id").fetchone()
        items = [Order(), Line(Order()), dict.fromkeys(set("abcdefgh")), {1: 2, "a": frozenset("xyz")}]
        reader = batchline.IterableReader([*items, row, (database, 1), io.StringIO(), lambda: 1, Order])
        print(len(list(reader.open(None))), reader.position())
    """
    first, second = (
        subprocess.check_output([sys.executable, "-c", code], env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert (first[:2], first) == (b"9 ", second)


def test_an_orms_rows_agree_although_each_commit_expires_them(attempt):
    def credit(account):
        account.cents += 5
        return account

    def run(processor, first=0):
        with attempt(), orm.Session(engine) as session:
            accounts = session.scalars(sqlalchemy.select(Account).order_by(Account.id)).all()
            process(accounts[first:], processor, lambda items: session.commit(), size=2)
            return [account.cents for account in accounts]

    engine = sqlalchemy.create_engine("sqlite:///bank.db")
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session, session.begin():
        session.add_all(Account(id=number) for number in range(6))
    with pytest.raises(Crash):
        run(crashing_at(5, credit))
    with pytest.raises(DataError, match="input has changed"):
        run(credit, first=1)
    assert run(credit) == [5] * 6


@pytest.mark.parametrize("had_key", [True, False])
def test_a_key_leaves_out_fields_that_vary(attempt, had_key):
    def fetch(first=0, key=lambda item: item["id"]):
        return IterableReader([{"id": n, "request": uuid4()} for n in range(first, 10)], key=key)

    crash_after_four(attempt, fetch() if had_key else fetch(key=None), lambda item: item["id"])
    with pytest.raises(DataError, match="input has changed"):
        resume(attempt, fetch(first=4))
    resume(attempt, fetch(), lambda item: item["id"])
    assert json_lines("out") == list(range(10))


@pytest.mark.parametrize("key", [int, str, lambda n: (n % 2, date(2026, 1, n + 1)), lambda n: UUID(int=n)])
def test_pending_work_is_done_once_although_what_was_skipped_stays_listed(attempt, key):
    pending, sent = set(range(12)), []

    def send(processor):
        def write(items):
            sent.extend(items)
            pending.difference_update(items)

        with attempt():
            return process(PendingReader(pending, key=key), processor, write, size=2, skip=ZeroDivisionError)

    def check(number):
        return number if number % 5 else 1 / 0

    with pytest.raises(Crash):
        send(crashing_at(8, check))
    assert send(check) == send(check) == Counts(read=12, written=9, skipped=3, committed=12)
    assert (len(sent), pending) == (9, {0, 5, 10})


def test_a_step_whose_list_has_shrunk_goes_on_with_a_pending_reader(attempt):
    crash_after_four(attempt, list(range(10)))
    assert resume(attempt, PendingReader(range(4, 10), key=int)).written == 10
    assert json_lines("out") == list(range(10))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [([1, 1], "unique"), ([1, "a"], "one type"), ([None], "cannot be"), ([object()], "cannot be")],
)
def test_keys_that_could_lose_items_are_refused(attempt, keys, cause):
    with pytest.raises(DataError, match=cause):
        resume(attempt, PendingReader(keys, key=lambda item: item))


def test_items_may_refer_to_each_other(attempt):
    def children(first):
        parent = {"children": []}
        parent["children"] += [{"id": number, "parent": parent} for number in range(first, first + 30)]
        return parent["children"]

    crash_after_four(attempt, children(0), lambda child: child["id"])
    with pytest.raises(DataError, match="input has changed"):
        resume(attempt, children(1))
    resume(attempt, children(0), lambda child: child["id"])
    assert json_lines("out") == list(range(30))


def test_an_item_that_cannot_be_looked_into_is_still_processed(attempt):
    class Remote(list):
        def __iter__(self):
            raise ConnectionError

    assert resume(attempt, [Remote()], len).written == 1


@pytest.mark.parametrize("reader", [IterableReader, PendingReader])
def test_named_inputs_may_leave_the_list_when_they_are_finished(attempt, reader):
    shops = {"a": [7, 8, 9], "b": [4, 5, 6], "c": [1, 2, 3]}

    def load(processor):
        with attempt():
            for shop in list(shops):
                process(reader(shops[shop], key=int, name=shop), processor, JsonLinesWriter("out"), size=2)
                del shops[shop]

    with pytest.raises(Crash):
        load(crashing_at(6))
    load(None)
    assert json_lines("out") == [7, 8, 9, 4, 5, 6, 1, 2, 3]


def test_several_lists_of_pending_work_need_names(attempt):
    with attempt():
        process(PendingReader([1], key=int), None, len)
        with pytest.raises(DataError, match="Give each a name"):
            process(PendingReader([2], key=int), None, len)


@pytest.mark.parametrize(
    ("make", "fraction"),
    [
        (lambda: IterableReader({1: 1, 2: 2, 3: 3, 4: 4}.items()), 0.25),
        (lambda: IterableReader(iter(range(4))), 0.25),
        (lambda: IterableReader(deque(range(4))), 0.25),
        (lambda: IterableReader(UserList(range(4))), 0.25),
        (lambda: IterableReader((n for n in range(4)), total=4), 0.25),
        (lambda: IterableReader(n for n in range(4)), None),
        (lambda: PendingReader((n for n in range(4)), key=int), 0.25),
    ],
)
def test_the_fraction_is_known_wherever_the_length_is(make, fraction):
    reader = make()
    next(reader.open(None))
    assert reader.fraction() == fraction
    resumed = make()
    next(resumed.open(reader.position()))
    assert resumed.fraction() == (fraction and 2 * fraction)
