"""Header and trailer records, whose counts and totals are checked before the first item."""

from contextlib import closing
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from batchline import (
    CsvReader,
    CsvWriter,
    DataError,
    Field,
    FixedWidthReader,
    FixedWidthWriter,
    JsonLinesReader,
    JsonLinesWriter,
    LineReader,
    process,
    stand_in,
)
from tests.support.chunks import Crash, crashing_at, json_lines
from tests.support.files import read_all, write_all

FIELDS = [Field.constant("D"), Field.text("id", 1), Field.decimal("amount", 4, places=2)]
HEADER = [Field.constant("H"), Field.date("made")]
TRAILER = [Field.constant("T"), Field.count("records", 2), Field.total("total", 5, of="amount")]
LOOSE_TRAILER = [Field.constant("T"), Field.count("records"), Field.total("total", of="amount")]
FIXED = "H20261231\nDa1050\nDb-025\nDc0001\nT0301026\n"
CSV = "H,20261231\nid,amount\na,10.50\nb,-0.25\nc,0.01\nT,3,10.26\n"
ROWS = [
    {"id": id, "amount": Decimal(amount)} for id, amount in (("a", "10.50"), ("b", "-0.25"), ("c", "0.01"))
]
MADE, TOTALS = {"made": date(2026, 12, 31)}, {"records": 3, "total": Decimal("10.26")}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fixed_reader(**options):
    return FixedWidthReader("in", FIELDS, **{"header": HEADER, "trailer": TRAILER, **options})


def csv_reader(**options):
    return CsvReader("in", **{"header": HEADER, "trailer": LOOSE_TRAILER, **options})


def json_reader():
    trailer = [Field.constant("T "), Field.count("records"), Field.constant(" = "), LOOSE_TRAILER[2]]
    return JsonLinesReader("in", header=HEADER, trailer=trailer)


FILES = {
    "fixed": (FIXED, fixed_reader),
    "padded": (FIXED.replace("26\n", "26   \r\n\r\n\x1a"), fixed_reader),
    "no line ends": (FIXED.replace("\n", ""), lambda: fixed_reader(line_end="")),
    "csv": (CSV, csv_reader),
    "csv with no names": (CSV.replace("id,amount\n", ""), lambda: csv_reader(columns=["id", "amount"])),
    "spreadsheet": (
        '\ufeffH;20261231;\r\n\r\nid;amount;\r\na;10,50;\r\nb;-0,25;\r\nc;0,01;\r\n"T";3;10,26\r\n;;\r\n;;\r\n',
        lambda: csv_reader(trailer=[*LOOSE_TRAILER[:2], Field.total("total", of="amount", point=",")]),
    ),
    "json": ('H20261231\n{"amount": 10.5}\n{"amount": "-0.25"}\n{"amount": 0.01}\nT 3 = 10.26', json_reader),
}


@pytest.mark.parametrize(("text", "make"), FILES.values(), ids=FILES)
def test_the_header_and_trailer_are_values_and_not_items(text, make):
    Path("in").write_bytes(text.encode())
    assert (make().header, make().trailer) == (MADE, TOTALS)
    assert len(read_all(reader := make())) == 3
    Path("in").unlink()
    assert (reader.header, reader.trailer) == (MADE, TOTALS)


@pytest.mark.parametrize("name", ["fixed", "no line ends", "csv", "json"])
def test_a_file_that_is_cut_off_anywhere_is_refused(name):
    text, make = FILES[name]
    with stand_in():
        for size in range(len(text.rstrip())):
            Path("in").write_text(text[:size])
            with closing(make()) as reader, pytest.raises(DataError):
                reader.open(None)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("fixed", "T0301026\n", "", "line 4: the trailer is missing.*cut off"),
        ("fixed", "H20261231\n", "", "line 1: the header is missing"),
        ("fixed", "Dc0001\n", "", "line 4: the trailer's 'records' is 3, but there are 2 records"),
        ("fixed", "Dc0001", "Dc0002", "'total' is 10.26, but the records' 'amount' adds up to 10.27"),
        ("fixed", "T0301026", "T03     ", "'total' is blank"),
        ("fixed", "Dc0001", "Dc000l", "line 4: field 'amount'.*total cannot be checked"),
        ("fixed", "\n", "", 'line_end=""'),
        ("no line ends", "Dc0001", "Dc0002", "record 5: the trailer's 'total'"),
        ("csv", "T,3,10.26\n", "", "line 5: the trailer is missing"),
        ("csv", "H,20261231\nid,amount\n", "", "line 1: the header is missing"),
        ("csv", "10.26", '"10,26"', "'10,26' is not a number with point="),
        ("csv", "10.26", "10.26,more", "'more' follows the last field"),
        ("csv", "c,0.01", "c,0.02", "line 6: .*adds up to 10.27"),
        ("csv", "c,0.01", "c,0,01", "line 5: this row has 3 fields.*total cannot be checked"),
        ("csv", "c,0.01", "c,n/a", "line 5: field 'amount': 'n/a' is not a number"),
        ("csv", "amount", "cents", "a total is of 'amount', and the record has no such field"),
        ("csv", "T,3", "T" + " " * 70_000 + ",3", "longer than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_does_not_add_up_fails_before_anything_is_written(name, old, new, cause):
    text, make = FILES[name]
    Path("in").write_text(text.replace(old, new))
    with stand_in(), pytest.raises(DataError, match=cause):
        process(make(), None, JsonLinesWriter("out"), size=1, skip=DataError)
    assert not Path("out").exists()


def test_a_count_may_be_in_the_header_and_include_it():
    header = [Field.constant("lines: "), Field.count("lines", plus=1)]
    Path("in").write_text("lines: 3\na\nb\n")
    assert read_all(LineReader("in", header=header)) == ["a", "b"]
    Path("in").write_text("lines: 3\na\n")
    with pytest.raises(DataError, match="line 1: the header's 'lines' is 3, but there are 1 records, plus 1"):
        read_all(LineReader("in", header=header))


def test_a_total_is_exact_beyond_the_precision_of_decimal():
    Path("in").write_text(f"H,20261231\nid,amount\na,{'1' * 40}\nb,0.01\nT,2,{'1' * 40}.02\n")
    with pytest.raises(DataError, match=r"adds up to 1{40}\.01"):
        read_all(csv_reader())


@pytest.mark.parametrize("line_end", ["\n", ""])
def test_a_mend_may_change_the_trailer_but_not_the_header(attempt, line_end):
    def load(text, processor=None):
        if text:
            Path("in").write_text(text.replace("\n", line_end))
        with attempt():
            process(reader := fixed_reader(line_end=line_end), processor, JsonLinesWriter("out"), size=1)
        return reader.trailer

    with pytest.raises(Crash):
        load(FIXED, crashing_at(2))
    with pytest.raises(DataError, match="already committed"):
        load(FIXED.replace("1231", "1230"))
    with pytest.raises(DataError, match="there are 1 records"):
        load("H20261231\nDa1050\nT0301026\n")
    mended = {"records": 1, "total": Decimal("10.50")}
    assert load("H20261231\nDa1050\nT0101050\n") == mended
    Path("in").unlink()  # A finished loop still has the values of a file that was moved away.
    assert (load(None), json_lines("out")) == (mended, [{"id": "a", "amount": "10.50"}])


def test_a_shared_file_is_divided_anew_once_its_header_is_described(attempt):
    Path("in").write_text("H20261231\n1\n2\n3\n4\n")
    with attempt(0, 2), pytest.raises(ValueError, match="H20261231"):
        process(LineReader("in", share=True), int, JsonLinesWriter("out0"))
    for partition in range(2):
        with attempt(partition, 2):
            process(LineReader("in", header=HEADER, share=True), int, JsonLinesWriter(f"out{partition}"))
    assert json_lines("out0") + json_lines("out1") == [1, 2, 3, 4]


WRITERS = {
    FIXED: lambda: FixedWidthWriter("out", FIELDS, header=HEADER, trailer=TRAILER, control_values=MADE),
    CSV.replace("\n", "\r\n"): lambda: CsvWriter(
        "out", header=HEADER, trailer=LOOSE_TRAILER, control_values=MADE
    ),
}


@pytest.mark.parametrize(("expected", "make"), WRITERS.items(), ids=["fixed", "csv"])
def test_a_writer_counts_over_all_attempts_and_leaves_out_what_it_skips(attempt, expected, make):
    rows = [ROWS[0], {"id": "x", "amount": "many"}, *ROWS[1:]]
    for crash in (1, 3):
        with attempt(), pytest.raises(Crash):
            process(rows, crashing_at(crash), make(), size=2, skip=DataError)
        assert "T" not in Path("out").read_text()
    with attempt():
        process(rows, None, make(), size=2, skip=DataError)
    assert Path("out").read_bytes().decode() == expected


def test_a_total_that_does_not_fit_fails_and_a_wider_one_resumes(attempt):
    narrow = [*TRAILER[:2], Field.total("total", 3, of="amount")]
    with attempt(), pytest.raises(DataError, match=r"in the trailer, field 'total'.*needs 4 characters"):
        process(ROWS, None, FixedWidthWriter("out", FIELDS, trailer=narrow), size=2)
    with attempt(), pytest.raises(DataError, match="begun with another header, trailer or total"):
        process(ROWS, None, FixedWidthWriter("out", FIELDS))
    with attempt():
        process(ROWS, None, FixedWidthWriter("out", FIELDS, trailer=TRAILER))
    assert Path("out").read_text() == FIXED.partition("\n")[2]


def test_a_file_of_no_records_has_its_header_and_trailer():
    assert write_all(WRITERS[FIXED], []) == b"H20261231\nT0000000\n"
    Path("out").rename("in")
    assert read_all(fixed_reader()) == []


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: CsvReader("in", header=True), "`header` is a list of batchline.Field"),
        (lambda: LineReader("in", trailer=[Field.text("a")]), "needs a constant, a count or a total"),
        (lambda: LineReader("in").trailer, "was given no `trailer`"),
        (lambda: CsvWriter("out", header=HEADER), r"must have the keys \['made'\]"),
        (lambda: CsvWriter("out", header=HEADER, control_values={"made": 7}), "is not a date"),
        (lambda: CsvWriter("out", header=LOOSE_TRAILER), "the header is written first"),
    ],
)
def test_bad_arguments_are_refused(make, cause):
    with stand_in(), pytest.raises((ValueError, TypeError, AttributeError), match=cause):
        make()
