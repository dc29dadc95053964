"""What reaches a file, and what comes back from it."""

import copy
import csv
import enum
import gzip
import json
import os
import pickle
import random
import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pytest

from batchline import CsvReader, CsvWriter, DataError, JsonLinesReader, JsonLinesWriter, process
from batchline.protocol import variables
from batchline.protocol.runner_paths import POD_PATHS
from batchline.sdk.chunks import appended_file, pod_storage
from batchline.sdk.context import run_listeners
from batchline.system import linux
from tests.support.chunks import Crash, crashing_at, expect_crash_if, json_lines
from tests.support.databases import DRIVERS, on


class Size(enum.Enum):
    SMALL = "s"


@dataclass
class Point:
    day: date
    seal: bytes


def cells(path):
    with open(path, newline="", encoding="utf-8") as file:
        return [row["v"] for row in csv.DictReader(file)]


VALUES = [
    (b"\x01\xff", "\\x01ff", "\\x01ff"),
    (memoryview(b"a"), "\\x61", "\\x61"),
    ({"ok": True, "n": None}, '{"ok": true, "n": null}', {"ok": True, "n": None}),
    (("a", Decimal("1.10")), '["a", "1.10"]', ["a", "1.10"]),
    ({"b", "a"}, '["a", "b"]', ["a", "b"]),
    ({date(2026, 1, 2): 1}, '{"2026-01-02": 1}', {"2026-01-02": 1}),
    (Size.SMALL, "s", "s"),
    (
        Point(date(2026, 1, 2), b"a"),
        '{"day": "2026-01-02", "seal": "\\\\x61"}',
        {"day": "2026-01-02", "seal": "\\x61"},
    ),
    (timedelta(hours=-26), "-26:00:00", "-26:00:00"),
    (UUID(int=0), str(UUID(int=0)), str(UUID(int=0))),
    (Path("a/b"), "a/b", "a/b"),
    (-1.5, "-1.5", -1.5),
]


def test_values_are_written_so_that_other_programs_can_read_them(attempt):
    values, as_cells, as_json = map(list, zip(*VALUES, strict=True))
    with attempt():
        process(range(len(values)), lambda n: {"v": values[n]}, CsvWriter("csv"))
        process(range(len(values)), values.__getitem__, JsonLinesWriter("json"))
    assert (cells("csv"), json_lines("json")) == (as_cells, as_json)


def test_each_item_is_one_line_whatever_it_holds(attempt):
    items = [{"a": "}, {"}, {}, {"b": [{}, {}]}, {"c": 1}, {"d": 2}]
    with attempt():
        process(items, None, JsonLinesWriter("out"), size=3)
    assert json_lines("out") == items


@pytest.mark.parametrize("writer", [CsvWriter, JsonLinesWriter])
@pytest.mark.parametrize("value", [object(), [len], iter([])], ids=["object", "function", "iterator"])
def test_a_value_with_only_a_repr_is_refused(attempt, writer, value):
    with attempt(), pytest.raises(TypeError, match="no form that other programs can read"):
        process([1], lambda _: {"v": value}, writer("out"))


FORMULAS = [
    "=1+1",
    "@SUM(A1)",
    "+cmd|x",
    "-A1",
    "\t=x",
    "-2+3+cmd|' /C calc'!A0",
    "-1-A1",
    "+SUM(1,2)",
    "-1e5/A1",
]
HARMLESS = [
    "-5",
    "-1.5e3",
    "+44 (0)20 7946-0958",
    "a=b",
    "-",
    "@bob",
    "@bob (sales)",
    "-7.50 CHF",
    "-$5",
    "-3°C",
]


@pytest.mark.parametrize(("escape", "mark"), [(True, "'"), (False, "")])
def test_only_what_a_spreadsheet_would_run_is_escaped(attempt, escape, mark):
    with attempt():
        process([{"v": text} for text in FORMULAS + HARMLESS], None, CsvWriter("out", escape_formulas=escape))
    assert cells("out") == [mark + text for text in FORMULAS] + HARMLESS


PIECES = [*"'' =@-,;|\t\"\n\r", "", "", "a", "Total", "7", "2.5", "A1", "x y z", "é", "\n1,", "# "]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_the_reader_gives_back_what_the_writer_was_given(attempt, delimiter):
    rng = random.Random(delimiter)
    with attempt():
        for number in range(150):
            names = rng.sample(["id", "Full name", "2026", "7", "a;b", "x, y", "=n"], rng.randint(1, 3))
            rows = [
                {name: "".join(rng.choices(PIECES, k=rng.randrange(3))) for name in names}
                for _ in range(rng.randint(1, 5))
            ]
            writer, path = CsvWriter(str(number), delimiter=delimiter), Path(str(number))
            writer.open(None)
            writer.write(rows)
            writer.close()
            reader = CsvReader(path)
            assert list(reader.open(None)) == rows, path.read_bytes()
            reader.close()


LONG = (
    '{"a": 98765432109876543.21, "b": [0.12345678901234567890123, 1e999, 1e-999], "c": 0.5, "d": "\\ud83d"}\n'
)


def test_json_numbers_keep_their_digits_and_compute_as_floats(attempt):
    Path("in").write_text(LONG)

    def compute(item):
        item = pickle.loads(pickle.dumps(copy.deepcopy(item)))
        assert (item["a"] * 0.5, type(item["c"])) == (98765432109876543.21 / 2, float)
        assert json.loads(json.dumps(item))["a"] == 98765432109876543.21
        return {"v": item["a"], "exact": Decimal(str(item["a"])) + 1}

    with attempt():
        process(JsonLinesReader("in"), None, JsonLinesWriter("copy"))
        process(JsonLinesReader("in"), compute, CsvWriter("csv"))
    assert Path("copy").read_text() == LONG
    assert Path("csv").read_text() == "v,exact\n98765432109876543.21,98765432109876544.21\n"


@on(*DRIVERS)
def test_json_numbers_keep_their_digits_in_a_database_with_decimals(attempt, db):
    Path("in").write_text("[98765432109876543.21, 0.10000000000000001]\n")
    db.run("CREATE TABLE t (exact DECIMAL(30, 2), rough DOUBLE PRECISION)")
    with attempt():
        process(JsonLinesReader("in"), None, db.writer("INSERT INTO t VALUES (?, ?)"))
    exact = Decimal("98765432109876543.21")
    rough = pytest.approx(0.1, rel=1e-15)
    assert db.run("SELECT * FROM t") == [(float(exact) if db.kind == "sqlite" else exact, rough)]


@on("sqlite")
def test_sqlite_keeps_long_numbers_in_a_column_that_takes_text(attempt, db):
    Path("in").write_text("[98765432109876543.21, 98765432109876543.21, 0.10000000000000001]\n")
    db.run("CREATE TABLE t (a TEXT, b, c)")
    with attempt():
        process(JsonLinesReader("in"), None, db.writer("INSERT INTO t VALUES (?, ?, ?)"))
    assert db.run("SELECT * FROM t") == [("98765432109876543.21", "98765432109876543.21", 0.1)]


@contextmanager
def step(attempt, crashes=False):
    """An attempt whose listeners run at its end, as under a runner. Asserts whether it crashes."""
    with attempt() as current:
        error = None
        try:
            yield current.job
        except Crash as crash:
            error = crash
        assert (error is not None) == crashes
        for raised in run_listeners(current.job, 1 if error else 0, error):
            raise raised


def export(path, **options):
    return process(range(3000), None, JsonLinesWriter(path, **options))


def rewrite(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


DAMAGE = {
    "emptied": rewrite(lambda data: b""),
    "truncated": rewrite(lambda data: data[:-5]),
    "replaced": rewrite(lambda data: b"9" * len(data)),
    "changed near its start": rewrite(lambda data: b"9" + data[1:]),
    "deleted": Path.unlink,
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("folder", ["work", "other"])
def test_a_finished_output_that_was_damaged_is_refused_until_it_is_put_back(attempt, folder, damage):
    with step(attempt, crashes=True) as job:
        export(path := (job.work_dir if folder == "work" else Path()) / "out")
        raise Crash
    whole = path.read_bytes()
    DAMAGE[damage](path)
    for _ in range(2):
        with step(attempt), pytest.raises(DataError, match=r"out (has changed|is gone)"):
            export(path)
    path.write_bytes(whole)
    with step(attempt):
        assert export(path).written == 3000


def test_an_unfinished_output_is_checked_from_its_start(attempt):
    with attempt(), pytest.raises(Crash):
        process(range(3000), crashing_at(2500), JsonLinesWriter("out"))
    DAMAGE["changed near its start"](Path("out"))
    with attempt(), pytest.raises(DataError, match="out has changed"):
        export("out")


def compress(path):
    Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


OWN_CHANGES = {
    "compressed": compress,
    "renamed": lambda path: path.rename("final"),
    "given a trailer": rewrite(lambda data: data + b"END"),
    "moved away": lambda path: shutil.move(path, "state"),
    "sorted": rewrite(lambda data: b"".join(sorted(data.splitlines(keepends=True)))),
}


@pytest.mark.parametrize(
    ("change", "killed"),
    [*((each, False) for each in OWN_CHANGES), *((each, True) for each in [*OWN_CHANGES][:3])],
)
def test_a_program_may_do_what_it_likes_with_its_finished_output(attempt, change, killed):
    def export_change_and_crash():
        export("out")
        OWN_CHANGES[change](Path("out"))
        raise Crash

    with attempt() if killed else step(attempt, crashes=True), expect_crash_if(killed):
        export_change_and_crash()
    with step(attempt):
        assert export("out").written == 3000


@pytest.mark.parametrize("folder", ["work_dir", "print_dir"])
def test_many_loops_into_one_file_do_not_each_read_all_of_it(attempt, folder):
    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    line, loops, before = "x" * 100_000, 60, bytes_read()
    for last in (loops // 2, loops):
        with step(attempt) as job:
            for _ in range(last):
                process([line], None, JsonLinesWriter(getattr(job, folder) / "out"))
    assert bytes_read() - before < 6 * loops * len(line)
    assert json_lines(getattr(job, folder) / "out") == [line] * loops


@pytest.fixture
def pod(tmp_path, monkeypatch):
    """A pod whose volume is the test's folder, with the runner's emptyDir at `tmp`."""
    monkeypatch.chdir(tmp_path)
    mounts = {
        "/": "/",
        tmp_path: "/volume",
        tmp_path / "tmp": "/pods/1/volumes/kubernetes.io~empty-dir/batchline-tmp",
        tmp_path / "tmp/my\\040data": "/",
    }
    (tmp_path / "tmp").mkdir()
    (tmp_path / "mounts").write_text("".join(f"1 1 0:1 {mounts[each]} {each} rw\n" for each in mounts))
    monkeypatch.setattr(linux, "MOUNTS", tmp_path / "mounts")
    monkeypatch.setenv(variables.STOP_FILE, str(POD_PATHS.stop_flag))


@pytest.mark.parametrize("path", ["tmp/out", "link/out"])
def test_an_output_that_vanishes_with_the_pod_fails_the_step(attempt, pod, path):
    os.symlink("tmp", "link")
    with pytest.raises(DataError, match=r"out vanishes with the pod.*scratch=True"), step(attempt):
        export(path)


def test_the_pods_own_storage_is_told_from_volumes(pod):
    paths = ["/home/app/out", "/batchline/scratch/home/out", "tmp/out", "tmp/my data/out", "out"]
    assert [pod_storage.vanishes_with_the_pod(Path(path)) for path in paths] == [True] * 3 + [False] * 2


def test_a_file_that_the_step_clears_away_or_reads_back_is_no_result(attempt, pod):
    with step(attempt) as job:
        export("tmp/sent")
        job.after_step(lambda: os.remove("tmp/sent"))
        export("tmp/between")
        process(JsonLinesReader("tmp/between"), None, JsonLinesWriter("out"))
    assert json_lines("out") == list(range(3000))


def test_a_scratch_file_resumes_in_a_new_pod(attempt, pod):
    for crash in (2500, 0, 0):
        shutil.rmtree("tmp", ignore_errors=True)
        with step(attempt, crashes=bool(crash)):
            process(range(3000), crashing_at(crash), JsonLinesWriter("tmp/out", scratch=True))
            assert json_lines("tmp/out") == list(range(3000))


@pytest.mark.parametrize(
    ("mode", "sizes"), [("Shared", [0, 2, 4, 6, 8, 10]), ("Mounted", [0, 2, 4, 6, 8, 10]), ("Copied", [4, 8])]
)
def test_each_commit_syncs_the_file_unless_it_is_a_copy(attempt, monkeypatch, sizes):
    synced = set()

    def fsync(descriptor):
        if os.path.realpath(f"/dev/fd/{descriptor}") == os.path.realpath(output):
            synced.add(os.fstat(descriptor).st_size)

    monkeypatch.setattr(appended_file, "COPY_SYNC_BYTES", 4)
    with attempt() as step:
        output = step.job.work_dir / "out.jsonl"
        monkeypatch.setattr(os, "fsync", fsync)
        process(range(5), None, JsonLinesWriter(output), size=1)
    assert sorted(synced) == sizes
