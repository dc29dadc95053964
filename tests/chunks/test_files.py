import csv
import io
import os
import random
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from batchline import CsvReader, CsvWriter, DataError, JsonLinesReader, JsonLinesWriter, LineReader, process
from batchline.sdk.chunks.shares import equal_sizes
from tests.support.chunks import Crash, crashing_at, expect_crash_if, json_lines

ROWS = [{"name": "Zoë", "note": "two\nlines"}, {"name": "Al", "note": 'a, "b"'}]


@pytest.fixture
def read(attempt):
    def read(data, reader=CsvReader, **options):
        Path("in").write_bytes(data.encode() if isinstance(data, str) else data)
        items = []
        with attempt():
            process(reader("in", **options), None, items.extend, size=1)
        return items

    return read


def test_a_reader_that_is_used_again_counts_lines_from_the_start(attempt):
    Path("in").write_text("a\nx\n")
    with attempt() as step:
        reader = CsvReader("in")
        for _ in range(2):
            process(reader, lambda row: int(row["a"]), list, skip=ValueError)
    assert [each["position"] for each in json_lines(step.job.print_dir / "main.rejects.jsonl")] == [2, 2]


@pytest.mark.parametrize("other", [{"delimiter": ";"}, {"encoding": "cp1252"}, {"columns": ["note", "name"]}])
def test_a_csv_is_not_continued_in_another_form(attempt, other):
    with attempt(), pytest.raises(Crash):
        process(ROWS, crashing_at(2), CsvWriter("out"), size=1)
    with attempt(), pytest.raises(DataError, match="was begun with"):
        process(ROWS, None, CsvWriter("out", **other))


def test_a_finished_output_that_was_lost_with_its_pod_is_not_taken_for_done(attempt):
    Path("in").write_text("a\n")
    load(attempt)
    Path("out").unlink()
    with pytest.raises(DataError, match="is gone"):
        load(attempt)


def test_a_report_resumes_into_each_executions_print_dir(attempt):
    for crash, folder in ((3, "first"), (0, "second"), (0, "third")):
        with attempt() as step, expect_crash_if(crash):
            step.job.print_dir = Path(folder).absolute()
            process(range(4), crashing_at(crash), JsonLinesWriter(step.job.print_dir / "report"), size=2)
    assert (Path("first").exists(), json_lines("second/report"), json_lines("third/report")) == (
        False,
        *[[0, 1, 2, 3]] * 2,
    )


def test_line_reader_gives_every_line_without_its_ending(read):
    assert read("\ufeffa\r\n\n b\u2028c ", LineReader) == ["a", "", " b\u2028c "]


def test_json_lines_reader_passes_over_blank_lines(read):
    assert read('\ufeff{"a": 1}\r\n\r\nnull\n[2]', JsonLinesReader) == [{"a": 1}, None, [2]]


@pytest.mark.parametrize("seed", range(25))
def test_partitions_share_a_file_with_no_row_lost_or_doubled_through_crashes(attempt, seed):
    rng, text = random.Random(seed), io.StringIO()
    cells = ["a", "", "é", "\n", "\r\n", '"', ",", '"\n7,"']
    rows = [{"id": str(n), "note": "".join(rng.choices(cells, k=3))} for n in range(rng.randrange(40))]
    writer = csv.DictWriter(
        text, ["id", "note"], lineterminator=rng.choice(["\n", "\r\n"]), quoting=csv.QUOTE_ALL
    )
    writer.writeheader()
    writer.writerows(rows)
    encoding, partitions = rng.choice(["utf-8", "utf-16", "cp1252"]), rng.randint(2, 9)
    Path("in").write_bytes(text.getvalue().encode(encoding))
    for partition in rng.sample(range(partitions), partitions):
        size = equal_sizes(len(rows), partitions)[partition]
        for crash in (rng.randint(1, min(size, 5)) if size else 0, 0):
            with attempt(partition, partitions), expect_crash_if(crash):
                reader = CsvReader("in", encoding=encoding, share=True)
                process(reader, crashing_at(crash), JsonLinesWriter(f"out{partition}"), size=2)
    assert [row for partition in range(partitions) for row in json_lines(f"out{partition}")] == rows


def load(attempt, crash=0, *partition, share=False):
    with attempt(*partition), expect_crash_if(crash):
        process(
            LineReader("in", share=share),
            crashing_at(crash),
            JsonLinesWriter(f"out{partition[:1] or ''}"),
            size=1,
        )


@pytest.mark.parametrize(("crash", "changed"), [(3, "a\nX\nc\n"), (0, "a\nX\nc\n"), (0, "a\nb\nc\nd\n")])
def test_a_change_to_what_was_committed_is_refused(attempt, crash, changed):
    Path("in").write_text("a\nb\nc\n")
    load(attempt, crash)
    Path("in").write_text(changed)
    with pytest.raises(DataError, match="has changed"):
        load(attempt)


def test_an_identical_copy_is_the_same_input(attempt):
    Path("in").write_text("a\nb\nc\n")
    load(attempt, 2)
    os.utime("in", (0, 0))
    load(attempt)
    assert json_lines("out") == ["a", "b", "c"]


def test_partitions_must_all_find_the_same_file(attempt):
    Path("in").write_text("a\nb\n")
    load(attempt, 0, 0, 2, share=True)
    Path("in").write_text("new\na\nb\n")
    with pytest.raises(DataError, match="has changed"):
        load(attempt, 0, 1, 2, share=True)


@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda path: path.write_text(""), lambda path: path.write_text("other text")]
)
def test_an_output_that_has_changed_is_refused(attempt, damage):
    Path("in").write_text("a\nb\n")
    load(attempt, 2)
    damage(Path("out"))
    with pytest.raises(DataError, match=r"is gone|has changed"):
        load(attempt)


def test_an_output_is_never_the_input_or_another_partitions(attempt):
    Path("in").write_text("a\n")
    with attempt(), pytest.raises(ValueError, match="both the input and the output"):
        process(LineReader("in"), None, JsonLinesWriter("./in"))
    with attempt(0, 2):
        process([1], None, JsonLinesWriter("out"))
    with attempt(1, 2), pytest.raises(ValueError, match="partition 0 writes"):
        process([2], None, JsonLinesWriter("out"))
    assert (Path("in").read_text(), json_lines("out")) == ("a\n", [1])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_resumed_csv_has_one_header_and_one_byte_order_mark(attempt, encoding):
    for crash in (2, 0):
        with attempt(), expect_crash_if(crash):
            process(ROWS, crashing_at(crash), CsvWriter("out", encoding=encoding), size=1)
    assert Path("out").read_bytes() == 'name,note\r\nZoë,"two\nlines"\r\nAl,"a, ""b"""\r\n'.encode(encoding)


def test_a_row_with_other_keys_is_an_error(attempt):
    with attempt(), pytest.raises(ValueError, match="columns are"):
        process([{"a": 1}, {"b": 1}], None, CsvWriter("out"))


def test_dates_and_decimals_are_written_exactly(attempt):
    with attempt():
        process([[date(2026, 12, 31), Decimal("1.10")]], None, JsonLinesWriter("out"))
    assert json_lines("out") == [["2026-12-31", "1.10"]]
