"""Fixed-width records: their fields, their encodings, and what is refused."""

import random
import re
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from encodings.aliases import aliases
from pathlib import Path

import pytest

from batchline import DataError, Field, FixedWidthReader, FixedWidthWriter, process, stand_in
from batchline.sdk.chunks.field_numbers import SIGNS
from batchline.sdk.chunks.input_scan import is_ebcdic
from tests.support.chunks import Crash, crashing_at, json_lines
from tests.support.files import COMPRESSORS, read_all, read_with_resumes, write_all

FIELDS = [Field.text("name", 4), Field.integer("n", 3)]
ROWS = [{"name": "Zoë", "n": 1}, {"name": "Al", "n": 22}]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(data, fields=FIELDS, **options):
    Path("in").write_bytes(data.encode() if isinstance(data, str) else data)
    return read_all(FixedWidthReader("in", fields, **options))


def write(items, fields=FIELDS, **options):
    return write_all(lambda: FixedWidthWriter("out", fields, **options), items)


def amount(width=5, **options):
    return Field.decimal("v", width, **{"places": 2, **options})


BOTH_WAYS = [
    (Field.text("v", 5), " a   ", " a"),
    (Field.text("v", 5, align="right"), "   a ", "a "),
    (Field.integer("v", 5), "-0123", -123),
    (Field.integer("v", 5, pad=" "), " -123", -123),
    (Field.integer("v", 5), "     ", None),
    (Field.integer("v", 1, sign="overpunch"), "J", -1),
    (amount(), "12345", Decimal("123.45")),
    (amount(), "00000", Decimal("0.00")),
    (amount(3, places=5), "012", Decimal("0.00012")),
    (amount(40), "9" * 40, Decimal("9" * 38 + ".99")),
    (amount(sign="leading"), "+0120", Decimal("1.20")),
    (amount(sign="trailing"), "0120-", Decimal("-1.20")),
    (amount(sign="overpunch"), "0012{", Decimal("1.20")),
    (amount(sign="overpunch"), "0012}", Decimal("-1.20")),
    (amount(sign="overpunch"), "0012R", Decimal("-1.29")),
    (amount(sign="leading overpunch"), "J2345", Decimal("-123.45")),
    (amount(sign="ascii overpunch"), "0012s", Decimal("-1.23")),
    (amount(7, point=",", pad=" "), "  -0,05", Decimal("-0.05")),
    (Field.date("v"), "00010101", date(1, 1, 1)),
    (Field.date("v", "%d.%m.%y"), "31.12.99", date(1999, 12, 31)),
    (Field.date("v", "%Y%j"), "2024366", date(2024, 12, 31)),
    (Field.date("v", "%Y%m%d%H%M"), "202612312359", datetime.fromisoformat("2026-12-31T23:59")),
]
ONLY_READ = [
    (Field.text("v", 4), "ab\0\0", "ab"),
    (Field.integer("v", 4), "12  ", 12),
    (amount(sign="overpunch"), "00123", Decimal("1.23")),
    (amount(sign="overpunch"), "0000}", Decimal("0.00")),
    (amount(sign="trailing"), " 123 ", Decimal("1.23")),
    (amount(point="."), "  123", Decimal(123)),
    (Field.date("v"), "00000000", None),
    (Field.date("v", "%d%b%Y"), "01JAN2027", date(2027, 1, 1)),
]


@pytest.mark.parametrize(("field", "text", "value"), BOTH_WAYS + ONLY_READ)
def test_a_field_is_read(field, text, value):
    assert repr(read(text + "\n", [field])) == repr([{"v": value}])


@pytest.mark.parametrize(("field", "text", "value"), BOTH_WAYS)
def test_a_field_is_written(field, text, value):
    assert write([{"v": value}], [field]).decode() == text + "\n"


@pytest.mark.parametrize("encoding", ["cp037", "cp273", "cp500", "cp1026", "cp1140"])
def test_signs_have_the_same_bytes_in_every_ebcdic_code_page(encoding):
    fields, rows = [amount(2, sign="overpunch")], [{"v": Decimal(v)} for v in ("0.10", "-0.10", "-0.19")]
    assert write(rows, fields, encoding=encoding, line_end="") == bytes.fromhex("f1c0f1d0f1d9")
    assert read(bytes.fromhex("f1c015f1d025f1d915"), fields, encoding=encoding) == rows


@pytest.mark.parametrize(
    ("field", "text", "cause"),
    [
        *[
            (Field.integer("v", 3), text, "is not a number")
            for text in ("1_0", "1 2", "١٢٣", "1e2", " - ", "12-")
        ],
        (Field.integer("v", 3, sign="unsigned"), "-12", "is not a number"),
        (amount(), "0012C", 'is not a number with sign="minus"'),
        (amount(), "12.50", "has a decimal point"),
        (amount(), "125  ", "decimal places are unclear"),
        (amount(sign="trailing"), "125  ", "decimal places are unclear"),
        (amount(sign="trailing"), "125- ", "decimal places are unclear"),
        (Field.date("v"), "20260231", "is not a date"),
        (Field.date("v"), "2026111 ", "is not a date"),
    ],
)
def test_a_bad_value_is_named_and_can_be_skipped(field, text, cause):
    with pytest.raises(DataError, match=f"in, line 1: field 'v': {re.escape(repr(text))} .*{cause}"):
        read(text, [field])
    with stand_in() as job:
        assert process(FixedWidthReader("in", [field]), None, list, skip=DataError).skipped == 1
    assert json_lines(job.print_dir / "main.rejects.jsonl")[0]["item"] == text


def test_a_writer_takes_numbers_and_dates_as_text():
    fields, trailer = [amount(point=","), Field.date("day")], [Field.total("sum", 6, of="v")]
    assert write([{"v": "1.5", "day": "2026-12-31"}], fields, trailer=trailer) == b"01,5020261231\n001,50\n"


def test_a_mended_record_is_parsed_without_its_file():
    reader = FixedWidthReader("gone", [Field.constant("D"), *FIELDS], widths="bytes")
    assert reader.parse("DZoë001") == ROWS[0]
    for text, cause in (("XZoë001", "is where 'D' should be"), ("DZoë 001", "has 9 bytes")):
        with pytest.raises(DataError, match=cause):
            reader.parse(text)


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        (Field.text("v", 3), "abcd", "needs 4 characters, and the field has 3"),
        (Field.text("v", 3), "a\nb", "has a line break"),
        (Field.text("v", 3), "€", "the file's encoding lacks"),
        (Field.integer("v", 3), -100, "needs 4 characters"),
        (Field.integer("v", 3), 1.5, "more than 0 decimal places"),
        (Field.integer("v", 3), True, "is not a number"),
        (Field.integer("v", 3, sign="unsigned"), -1, "is negative"),
        (amount(), Decimal("1.005"), "more than 2 decimal places"),
        (amount(), 0.1 + 0.2, "more than 2 decimal places"),
        (amount(), float("nan"), "is not a number"),
        (amount(), "1e999999999", "is not a number"),
        (amount(sign="overpunch"), 1000, "needs 6 characters"),
        (Field.date("v"), "2026-12-31T23:00", "would be read back as 2026-12-31"),
        (Field.date("v", "%y%m%d"), date(1950, 1, 1), "would be read back as 2050"),
        (Field.date("v"), "soon", "is not a date"),
    ],
)
def test_a_value_that_does_not_fit_is_never_cut(field, value, cause):
    with pytest.raises(DataError, match=f"field 'v': .*{cause}"):
        write([{"v": value}], [field], encoding="ascii")


FORMS = {
    "crlf and a byte-order mark": ("\ufeffZoë 001\r\nAl  022\r\n", {}),
    "blank lines, and no last line end": ("\nZoë 001\n\nAl  022", {}),
    "ctrl-z": ("Zoë 001\r\nAl  022\r\n\x1a", {}),
    "padded with ctrl-z": ("Zoë 001\r\nAl  022\r\n" + "\x1a" * 7, {}),
    "no line ends": ("Zoë 001Al  022", {"line_end": ""}),
    "no line ends, but saved by an editor": ("\ufeffZoë 001Al  022\r\n", {"line_end": ""}),
    "bytes": ("\ufeffZoë001\nAl  022\n", {"widths": "bytes"}),
    "trimmed": ("001Zoë\n022Al\n", {"fields": FIELDS[::-1], "trimmed": True}),
}


@pytest.mark.parametrize(("data", "options"), FORMS.values(), ids=FORMS)
def test_a_file_as_it_is_really_saved(data, options):
    assert read(data, **options) == ROWS


@pytest.mark.parametrize("ending", [b"", b"\x1a"])
@pytest.mark.parametrize("end", ["", "\n", "\r\n", "\x85", "\r\x85"])
def test_ebcdic_with_any_line_end_and_a_ctrl_z(end, ending):
    data = f"Zoë 001{end}Al  022{end}T2{end}".encode("cp037") + ending
    trailer = [Field.constant("T"), Field.count("records", 1)]
    assert read(data, trailer=trailer, encoding="cp037", line_end="\n" if end else "") == ROWS


GOOD = "Al  022\n" * 3
REFUSED = {
    "short": (GOOD + "Al 022\n" + GOOD, {}, "line 4: this record has 6 characters, but its fields take 7"),
    "long": (GOOD + "Al  022 \n" + GOOD, {}, "line 4: this record has 8 characters"),
    "cut off": (GOOD + "Al  0", {}, "line 4: .*cut off"),
    "cut off before a ctrl-z": (GOOD + "Al  02\x1a", {}, "line 4: .*cut off"),
    "trimmed header": ("H\n" + GOOD, {"header": [Field.constant("H"), Field.filler(6)]}, "trimmed=True"),
    "cut off, without line ends": ("Al  022Al  0", {"line_end": ""}, "not a whole number of records of 7"),
    "trimmed within a number": (GOOD + "Al  02\n", {"trimmed": True}, "line 4: this record has 6"),
    "trimmed and cut off": ("022Al\n022A", {"fields": FIELDS[::-1], "trimmed": True}, "cut off"),
    "bytes": ("Zoë001\n", {}, 'widths="bytes"'),
    "no line ends": ("Al  022Al  022", {}, 'line_end=""'),
    "line ends": ("Al  022\n" * 7 + "Al  022", {"line_end": ""}, "has line ends"),
    "ebcdic": ("Al  001".encode("cp037"), {}, "EBCDIC"),
    "not ebcdic": (GOOD, {"encoding": "cp037"}, "is ASCII text"),
}


@pytest.mark.parametrize(("data", "options", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_misshapen_file_fails_before_anything_is_written(data, options, cause):
    Path("in").write_bytes(data.encode() if isinstance(data, str) else data)
    reader = FixedWidthReader("in", **{"fields": FIELDS, **options})
    with stand_in(), pytest.raises(DataError, match=cause):
        process(reader, None, FixedWidthWriter("out", FIELDS), size=1, skip=DataError)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Field.text("a", 0), "field 'a': width"),
        (lambda: Field.integer("a", 101), "at most 100"),
        (lambda: Field.integer("a", 3, sign="after"), "sign must be one of"),
        (lambda: Field.date("a", 8), "takes a format"),
        (lambda: Field.date("a", "YYYYMMDD"), "as for strptime"),
        (lambda: FixedWidthReader("in", [("a", 3)]), "a list of batchline.Field"),
        (lambda: FixedWidthReader("in", FIELDS * 2), "'name' twice"),
        (lambda: FixedWidthReader("in", [Field.text("a")]), "field 'a' needs a width"),
        (lambda: FixedWidthReader("in", [Field.text("a", 2**20 + 1)]), "limit of 1,048,576"),
        (lambda: FixedWidthReader("in", [Field.count("a", 3)]), "belongs in the header or trailer"),
        (lambda: FixedWidthReader("in", FIELDS, trailer=[Field.total("t", 3, of="name")]), "not a number in"),
    ],
)
def test_a_bad_layout_is_refused(make, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        make()


def test_a_file_is_not_continued_or_resumed_with_other_widths(attempt):
    Path("in").write_text("a   001b   002c   003d   004")
    reader = FixedWidthReader("in", FIELDS, line_end="")
    with attempt(), pytest.raises(Crash):
        process(reader, crashing_at(2), FixedWidthWriter("out", FIELDS), size=1)
    wider = [*FIELDS, Field.filler(7)]
    with attempt(), pytest.raises(DataError, match="was begun with other fields"):
        process(FixedWidthReader("in", FIELDS, line_end=""), None, FixedWidthWriter("out", wider))
    with attempt(), pytest.raises(DataError, match="already committed"):
        process(FixedWidthReader("in", wider, line_end=""), None, FixedWidthWriter("out", FIELDS))


def text_encodings():
    for name in sorted({*aliases.values(), "utf_8_sig", "cp875", "koi8_u"}):
        with suppress(LookupError):
            "0".encode(name)
            yield name


def random_field(rng, name, letters):
    """A field, and a function that makes values for it."""
    width, sign, pad = rng.randint(4, 20), rng.choice(SIGNS), rng.choice("0 ")

    def units():
        return rng.randrange(10 ** rng.randint(0, width - 3)) * (
            1 if sign == "unsigned" else rng.choice([1, -1])
        )

    return rng.choice(
        [
            (
                Field.text(name, width + 12),
                lambda: "".join(rng.choices(letters, k=rng.randrange(3))).rstrip(),
            ),
            (Field.integer(name, width, sign=sign, pad=pad), lambda: rng.choice([units(), None])),
            (
                Field.decimal(name, width, places=1, point=rng.choice(["", ","]), sign=sign, pad=pad),
                lambda: Decimal(units()).scaleb(-1),
            ),
            (
                Field.date(name, rng.choice(["%Y%m%d", "%d/%m/%Y"])),
                lambda: date.fromordinal(rng.randint(1, 10**6)),
            ),
        ]
    )


@pytest.mark.parametrize("encoding", list(text_encodings()))
def test_what_is_written_is_read_back_in_any_encoding_through_resumes(encoding):
    rng = random.Random(encoding)
    letters = [each for each in "aZ9 -éßжλ日한" if each.encode(encoding, "ignore").decode(encoding) == each]
    makers = dict(random_field(rng, f"field {number}", letters) for number in range(rng.randint(1, 5)))
    rows = [
        {field.name: make() for field, make in makers.items()} | {"n": n} for n in range(rng.randrange(15))
    ]
    fields = [Field.constant("D "), *makers, Field.filler(2), Field.integer("n", 2)]
    options = {
        "encoding": encoding,
        "line_end": rng.choice(["\n", "\r\n", "", "\x85" if is_ebcdic(encoding) else "\r"]),
        "widths": "characters"
        if encoding.startswith(("utf_16", "utf_32"))
        else rng.choice(["characters", "bytes"]),
        "header": rng.choice([None, [Field.constant("H")]]),
        "trailer": rng.choice([None, [Field.count("records", 3), Field.total("sum", 5, of="n")]]),
    }
    data = write_all(lambda: FixedWidthWriter("out", fields, **options), rows, size=8)
    Path("in").write_bytes(rng.choice([bytes, COMPRESSORS["gzip"]])(data))
    assert read_with_resumes(lambda: FixedWidthReader("in", fields, **options), rng) == rows
