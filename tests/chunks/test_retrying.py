import copy
import io
import threading
from collections import OrderedDict, namedtuple
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
import sqlalchemy
from pydantic import BaseModel
from sqlalchemy import orm

import batchline
from batchline import process
from batchline.sdk.chunks import snapshots
from tests.support.accounts import Account, Base
from tests.support.chunks import json_lines

RETRY = {"retry": ConnectionError, "retry_seconds": 0}


def failing_twice(change):
    faults = [ConnectionError, ConnectionError]

    def function(argument):
        change(argument)
        if faults:
            raise faults.pop()
        return argument

    return function


@dataclass(slots=True)
class Slotted:
    lines: list


class Model(BaseModel):
    lines: list


class Plain:
    def __init__(self, lines):
        self.lines = lines

    def __eq__(self, other):
        return vars(self) == vars(other)


Pair = namedtuple("Pair", ["number", "model"])


@pytest.mark.parametrize(
    ("item", "change"),
    [
        ({"a": {"b": [1]}, "c": 2}, lambda item: item["a"]["b"].append(item.pop("c"))),
        (OrderedDict(a=1, b=2), lambda item: item.move_to_end(next(iter(item)))),
        ([{1}, bytearray(b"a")], lambda item: (item[0].add(len(item[0]) + 1), item[1].extend(b"b"))),
        (Slotted([]), lambda item: setattr(item, "lines", [*item.lines, 1])),
        (Plain([Plain([])]), lambda item: item.lines[0].lines.append(1)),
        (SimpleNamespace(), lambda item: setattr(item, "tries", getattr(item, "tries", 0) + 1)),
        (Pair(1, Model(lines=[])), lambda item: item.model.lines.append(1)),
    ],
)
@pytest.mark.parametrize("stage", ["process", "write"])
def test_an_item_is_changed_once_however_often_it_is_tried(item, change, stage):
    item, expected, written = copy.deepcopy(item), copy.deepcopy(item), []
    change(expected)
    flaky = failing_twice(change)
    with batchline.stand_in():
        if stage == "process":
            process([item], flaky, written.extend, **RETRY)
        else:
            process([item], None, lambda items: written.append(flaky(items.pop())), **RETRY)
    assert written == [expected]


def test_an_item_may_hold_itself_and_what_cannot_be_copied():
    item, written = {"lock": threading.Lock(), "pages": iter(int, 1), "fees": []}, []
    item["self"] = item
    with batchline.stand_in():
        process([item], failing_twice(lambda item: item["fees"].append(25)), written.extend, **RETRY)
    assert written[0] is item
    assert item["fees"] == [25]


def test_a_client_within_an_item_is_not_put_back():
    class Client:
        def __init__(self):
            self.lock, self.requests = threading.Lock(), 0

    def ask(item):
        item["client"].requests += 1

    client = Client()
    with batchline.stand_in():
        process([{"client": client}], failing_twice(ask), len, **RETRY)
    assert client.requests == 3


def test_an_orms_row_stays_in_its_session():
    def credit(account):
        account.cents += 5
        if (account.id, "failed") not in seen:
            seen.add((account.id, "failed"))
            raise ConnectionError
        return account

    def commit(items):
        session.flush()
        if len(seen) == 4:
            seen.add("commit failed")
            session.rollback()
            raise ConnectionError
        session.commit()

    engine, seen = sqlalchemy.create_engine("sqlite://"), set()
    Base.metadata.create_all(engine)
    with batchline.stand_in(), orm.Session(engine) as session:
        session.add_all(Account(id=number) for number in range(4))
        accounts = session.scalars(sqlalchemy.select(Account)).all()
        process(accounts, credit, commit, size=2, **RETRY)
        assert session.scalars(sqlalchemy.select(Account.cents)).all() == [5] * 4


def test_a_writer_that_changes_items_gets_them_unchanged_one_by_one():
    class Shares(batchline.Writer):
        def write(self, items):
            for item in items:
                rows.append(100 // item.pop("parts"))

        def rollback(self):
            rows.clear()

    rows = []
    with batchline.stand_in() as job:
        process([{"parts": 1}, {"parts": 0}, {"parts": 2}], None, Shares(), skip=ZeroDivisionError)
    assert rows == [100, 50]
    assert [each["item"] for each in json_lines(job.print_dir / "main.rejects.jsonl")] == [{"parts": 0}]


def test_no_snapshot_is_taken_without_retry(monkeypatch):
    monkeypatch.delattr(snapshots.Snapshots, "take")
    with batchline.stand_in() as job:
        writer = batchline.JsonLinesWriter(job.work_dir / "out")
        assert process([{"a": 1}], dict, writer, skip=ValueError).written == 1


@pytest.mark.parametrize("make", [lambda: io.BytesIO(b"a\nb"), lambda: (line for line in [b"a\n", b"b"])])
@pytest.mark.parametrize("stage", ["process", "write"])
def test_a_stream_or_a_group_is_read_again_from_its_start(make, stage):
    seen = []
    flaky = failing_twice(lambda item: seen.append(b"".join(item[1])))
    with batchline.stand_in():
        if stage == "process":
            process([("key", make())], flaky, len, **RETRY)
        else:
            process([("key", make())], None, lambda items: flaky(*items) and None, **RETRY)
    assert seen == [b"a\nb"] * 3


def test_a_large_part_that_items_share_is_gone_through_once():
    class Rates(dict):
        def __iter__(self):
            visits.append(1)
            return super().__iter__()

    visits, rates = [], Rates.fromkeys(map(str, range(500)))
    with batchline.stand_in():
        process([{"id": number, "rates": rates} for number in range(50)], len, len, **RETRY)
    assert len(visits) <= 3
