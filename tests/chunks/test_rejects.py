import gzip
import json
import random
import sqlite3
import threading
from collections import OrderedDict, UserDict
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from types import MappingProxyType, SimpleNamespace
from uuid import UUID

import pytest
from pydantic import BaseModel
from sqlalchemy import ForeignKey, create_engine, orm

import batchline
from batchline import DataError, JsonLinesReader, JsonLinesWriter, RejectsReader, process, stand_in
from batchline.sdk.chunks import originals
from batchline.sdk.chunks.input_scan import LINE_CHARACTERS
from tests.support.chunks import Crash, also_copied, crashing_at, example_under, json_lines


@pytest.fixture
def job(monkeypatch):
    with stand_in() as job:
        monkeypatch.chdir(job.work_dir)
        yield job


def fail(item):
    raise ValueError("bad")


def read_again(path="rejects", **options):
    items = []
    with stand_in():
        process(RejectsReader(path, **options), None, items.extend)
    return items


@dataclass
class Order:
    lines: list


class Plain:
    def __init__(self, lines):
        self.lines = lines


@pytest.mark.parametrize("kind", [dict, OrderedDict, UserDict, Order, Plain, SimpleNamespace])
@pytest.mark.parametrize("options", [{}, {"retry": ValueError, "retry_seconds": 0}])
def test_a_reject_is_the_item_as_it_was_read(job, kind, options):
    def spoil(item):
        (item["lines"] if hasattr(item, "keys") else item.lines)[0]["n"] += 1
        fail(item)

    process([kind(lines=[{"n": 1}])], spoil, len, skip=ValueError, rejects="rejects", **options)
    assert read_again() == [{"lines": [{"n": 1}]}]
    assert Path("rejects").read_text() == (job.print_dir / "main.rejects.jsonl").read_text()


class Model(BaseModel):
    lines: list


@pytest.mark.parametrize("kind", [Order, Model, lambda **fields: MappingProxyType(fields)])
def test_the_values_in_an_object_are_read_again_with_their_types(job, kind):
    lines = [Decimal("1.10"), date(2026, 1, 2)]
    process([kind(lines=lines)], fail, len, skip=ValueError, rejects="rejects")
    assert read_again() == [{"lines": lines}]


def test_keeping_an_orm_object_does_not_load_the_rows_that_it_refers_to(job):
    class Base(orm.MappedAsDataclass, orm.DeclarativeBase):
        pass

    class Claim(Base):
        __tablename__ = "claims"
        policy: orm.Mapped[int] = orm.mapped_column(ForeignKey("policies.id"), primary_key=True)

    class Policy(Base):
        __tablename__ = "policies"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
        claims: orm.Mapped[list[Claim]] = orm.relationship(default_factory=list)

    Base.metadata.create_all(engine := create_engine("sqlite://"))
    with orm.Session(engine) as session:
        session.add(Policy(1))
        session.commit()
        policy = session.get(Policy, 1)
        process([policy], fail, len, skip=ValueError, rejects="rejects")
        assert "claims" not in vars(policy)
    engine.dispose()
    assert read_again() == [{"id": 1}]


def test_an_item_that_cannot_be_copied_does_not_spoil_the_next(job):
    cycle = {"n": [0]}
    cycle["self"] = cycle
    items = [{"n": [0], "lock": threading.Lock()}, {"n": [0], "day": date(2026, 1, 2)}, cycle]
    reader = batchline.IterableReader(items, key=len)
    process(reader, lambda item: fail(item["n"].append(1)), len, 1, skip=ValueError, rejects="rejects")
    assert [item["n"] for item in read_again()] == [[0]] * 3


def test_an_item_that_the_writer_refuses_is_listed_as_it_was_read(job):
    rows = [{"n": str(number)} for number in range(12)]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t (n CHECK (n % 2))")
        writer = batchline.DatabaseWriter(database, "INSERT INTO t VALUES (?)")
        options = {"skip": sqlite3.IntegrityError, "rejects": "rejects"}
        process(rows, lambda row: (n,) if (n := int(row.pop("n"))) % 3 else None, writer, 7, **options)
    assert read_again() == [{"n": "2"}, {"n": "4"}, {"n": "8"}, {"n": "10"}]


def test_a_large_part_that_items_share_is_copied_once(job):
    class Rates(dict):
        def items(self):
            visits.append(1)
            return super().items()

    visits, rates = [], Rates.fromkeys(map(str, range(500)))
    items = batchline.IterableReader(
        [{"id": n, "rates": rates} for n in range(50)], key=lambda row: row["id"]
    )
    assert process(items, len, len, skip=ValueError).written == 50
    assert len(visits) == 1


def test_a_chunk_of_large_items_ends_early_so_that_few_are_held(job, monkeypatch):
    monkeypatch.setattr(originals, "MOST_BYTES", 5 * 2**20)
    chunks = []
    process(({"scan": bytes(2**20)} for _ in range(12)), len, chunks.append, skip=ValueError)
    assert list(map(len, chunks)) == [5, 5, 2]


def random_value(rng, depth=0):
    size, number = rng.randrange(4), rng.randrange(-(10**9), 10**9)
    length = timedelta(seconds=number, microseconds=size)
    moment = datetime(2026, 1, 1, tzinfo=UTC) + length
    scalars = [
        *(None, True, number, number / 7, float("inf"), Decimal(number) / 100, UUID(int=abs(number))),
        *(moment, moment.replace(tzinfo=None), moment.date(), moment.time(), length),
        *(rng.randbytes(size), "".join(rng.choices('a"\\\n\r\u2028é\udc80\x00', k=size)), "2026-01-02"),
    ]
    if depth > 2 or rng.random() < 0.4:
        return rng.choice(scalars)
    parts = [random_value(rng, depth + 1) for _ in range(size)]
    return rng.choice([parts, tuple(parts), {f"key {index}": part for index, part in enumerate(parts)}])


@pytest.mark.parametrize("seed", range(5))
def test_items_are_read_again_with_their_types(job, seed):
    rng = random.Random(seed)
    items = [random_value(rng) for _ in range(60)]
    process(items, fail, len, 7, skip=ValueError, skip_limit=None, rejects="rejects")
    assert repr(read_again()) == repr(items)


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("\n", "\n\n"), ("", "")])
def test_a_mended_file_is_read_as_an_editor_saved_it(job, start, end):
    item = {"day": date(2026, 1, 2), "due": time(9), "gone": Decimal(1), "amount": Decimal("1.10")}
    process([item], fail, len, skip=ValueError, rejects="rejects")
    (reject,) = json_lines("rejects")
    reject["item"] = {"day": "2026-03-04", "due": None, "amount": 2.5}
    Path("rejects").write_bytes(f"{start}{json.dumps(reject)}{end}".encode())
    assert read_again() == [{"day": date(2026, 3, 4), "due": None, "amount": Decimal("2.5")}]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"item": {"n": 1}', "not one JSON value.*on one line"),
        ('{"n": 1}', 'not a reject, which is an object with an "item"'),
        ('{"item": {"n": "1,5"}, "types": [["n", "Decimal"]]}', "item.n must be a Decimal, not '1,5'"),
        ('{"item": "31.12.2026", "types": [["date"]]}', "item must be a date"),
        ('{"item": 1, "types": [["os.system"]]}', '"types" must hold'),
        ('{"item": 1, "types": 7}', '"types" must hold'),
    ],
)
def test_a_slip_in_mending_fails_the_step_whatever_skip_says(job, line, message):
    Path("rejects").write_text(f'{{"item": 1}}\n{line}\n')
    with pytest.raises(DataError, match=f"line 2: .*{message}"):
        process(RejectsReader("rejects"), None, len, skip=Exception)


@pytest.mark.parametrize("pack", [pytest.param(bytes, marks=pytest.mark.exhaustive), gzip.compress])
def test_a_line_that_runs_on_is_refused(job, pack):
    Path("rejects").write_bytes(pack(b'{"item": "' + b"x" * LINE_CHARACTERS))
    with pytest.raises(DataError, match=f"{LINE_CHARACTERS:,}"):
        read_again()


def test_a_record_that_could_not_be_read_is_parsed_or_rejected_again(job):
    Path("in").write_text('{"n": 1\n{"n": 2\n{"n": 3\n')
    process(JsonLinesReader("in"), None, len, skip=DataError, rejects="rejects")
    first, second, third = json_lines("rejects")
    mended = [{**first, "item": '{"n": 1}'}, {**second, "item": {"n": 2}}, third]
    Path("mended").write_text("".join(f"{json.dumps(each)}\n" for each in mended))
    with pytest.raises(DataError, match=r"line 1: this record was never read.*parse="):
        read_again("mended")
    items = []
    process(RejectsReader("mended", parse=json.loads), None, items.extend, skip=ValueError, rejects="left")
    assert items == [{"n": 1}, {"n": 2}]
    assert [(each["stage"], each["item"]) for each in json_lines("left")] == [("read", '{"n": 3')]


def test_the_file_has_only_its_loops_rejects_and_none_of_an_earlier_run(job):
    for name in ("odd", "none"):
        Path(name).write_text('{"item": "of an earlier execution"}\n')
    for items, name in (([1, 3], "odd"), ([2], "even"), ([], "none"), ([5], "odd")):
        process(items, fail, len, skip=ValueError, rejects=name)
    assert [read_again(name) for name in ("odd", "even", "none")] == [[1, 3, 5], [2], []]


@pytest.mark.parametrize("folder", ["work_dir", "print_dir"])
def test_the_file_is_the_same_after_any_crash(folder):
    def step():
        job = batchline.context()
        path = getattr(job, folder) / "rejects"
        for items in ([0, 1, 2], [3, 4]):
            process(items, lambda n: n if n % 2 else fail(n), len, 2, skip=ValueError, rejects=path)
        process(RejectsReader(path), None, JsonLinesWriter(job.work_dir / "again"))

    assert batchline.assert_resumable(step).files["work_dir/again"] == b"0\n2\n4\n"


@also_copied
def test_a_resume_keeps_what_a_person_has_mended(attempt, tmp_path):
    def step(processor=int):
        with attempt() as now:
            path, out = now.job.work_dir / "rejects", now.job.work_dir / "out"
            process(["1", "two", "three"], int, JsonLinesWriter(out), skip=ValueError, rejects=path)
            process(RejectsReader(path), processor, JsonLinesWriter(out), size=1)

    def mend(old, new):
        path = tmp_path / "work/job-1/rejects"
        path.write_text(path.read_text().replace(f'"item": "{old}"', f'"item": "{new}"'))

    for old, new in (("two", "2"), ("three", "3")):
        with pytest.raises(ValueError, match=old):
            step()
        mend(old, new)
    with pytest.raises(Crash):
        step(crashing_at(1))
    step()
    assert json_lines(tmp_path / "work/job-1/out") == [1, 2, 3]


def test_a_file_that_is_named_after_the_loop_has_finished_is_refused(job):
    process([1], fail, len, skip=ValueError)
    with stand_in(resume=job), pytest.raises(DataError, match="without writing its rejects to"):
        process([1], fail, len, skip=ValueError, rejects="rejects")


def test_files_that_cannot_work_are_refused_with_the_cure(job):
    listed = job.print_dir / "main.rejects.jsonl"
    for path in ("out", listed):
        with pytest.raises(ValueError, match="rejects must name a file of its own"):
            process([1], None, JsonLinesWriter("out"), rejects=path)
    with pytest.raises(ValueError, match=r"grows as this step skips items.*rejects=PATH"):
        process(RejectsReader(listed), None, len, skip=ValueError)
    with pytest.raises(DataError, match=r"no print_dir/load.rejects.jsonl.*rejects=job.work_dir"):
        process(RejectsReader(job.print_dir / "load.rejects.jsonl"), None, len)


def test_the_example_in_the_manual(job):
    steps = example_under("Reading rejects again")
    Path("orders.csv").write_text("id,cents\n1,250\n2,?\n")
    steps["load"]()
    Path("rejects.jsonl").write_text(Path("rejects.jsonl").read_text().replace('"?"', '"75"'))
    steps["load_mended"]()
    assert json_lines("mended.jsonl") == [{"id": "2", "cents": 75}]
