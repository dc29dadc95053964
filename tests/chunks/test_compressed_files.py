"""Compressed input is read like plain input, and compressed output has each item once."""

import gzip
import json
import random
import subprocess
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from batchline import (
    CsvReader,
    CsvWriter,
    DataError,
    Field,
    FixedWidthReader,
    JsonLinesReader,
    JsonLinesWriter,
    LineReader,
    process,
    stand_in,
)
from batchline.sdk.chunks import archives
from batchline.sdk.chunks.loop_history import LoopHistory
from tests.support.chunks import Crash, CrashCounter, also_copied, crashing_at, expect_crash_if, json_lines
from tests.support.files import COMPRESSORS, read_all, read_with_resumes, write_all, zipped

LINES = [f"line {number * 7919 % 1000}" for number in range(60)]
TEXT = "".join(f"{line}\n" for line in LINES).encode()
TRAILER = [Field.constant("T"), Field.count("rows"), Field.total("sum", of="n")]
each_format = pytest.mark.parametrize("kind", COMPRESSORS)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("seed", range(24))
def test_a_compressed_file_resumes_anywhere(seed, monkeypatch):
    rng, kind = random.Random(seed), list(COMPRESSORS)[seed % 4]
    monkeypatch.setattr(archives, "BLOCK_BYTES", rng.choice([7, 100, 2**20]))
    lines = ["".join(rng.choices("aé€ 😀", k=rng.choice([0, 3, 900]))) for _ in range(rng.randrange(40))]
    encoding, ending = rng.choice(["utf-8", "utf-16", "gb18030"]), rng.choice(["\n", "\r\n", "\r"])
    data = "".join(line + ending for line in lines).encode(encoding)
    cut = rng.randint(0, len(data))
    parts = [data[:cut], data[cut:]] if kind != "zip" and rng.random() < 0.5 else [data]
    Path("in").write_bytes(b"".join(map(COMPRESSORS[kind], parts)))
    assert read_with_resumes(lambda: LineReader("in", encoding=encoding), rng) == lines


@each_format
def test_an_archive_that_is_cut_off_anywhere_is_refused_before_the_first_item(kind):
    whole, path = COMPRESSORS[kind](TEXT), Path("in" + {v: k for k, v in archives.SUFFIXES.items()}[kind])
    with stand_in():
        for size in range(len(whole)):
            path.write_bytes(whole[:size])
            with closing(LineReader(path)) as reader, pytest.raises(DataError, match="cut off or damaged"):
                reader.open(None)


@each_format
def test_a_damaged_archive_never_gives_other_items(kind):
    whole, refused = COMPRESSORS[kind](TEXT) * (copies := 1 if kind == "zip" else 2), 0
    with stand_in():
        for place in range(10, len(whole)):
            Path("in").write_bytes(whole[:place] + bytes([whole[place] ^ 0x84]) + whole[place + 1 :])
            with closing(LineReader("in")) as reader:
                try:
                    items = reader.open(None)
                except DataError:
                    refused += 1
                else:
                    assert list(items) == LINES * copies
    assert refused > len(whole) / 2


def test_a_zip_may_have_folders_and_what_macos_adds():
    Path("in").write_bytes(zipped(TEXT, others=["folder/", "__MACOSX/folder/._data.txt", ".DS_Store"]))
    assert read_all(LineReader("in")) == LINES


def test_a_zip_whose_method_has_no_bound_on_memory_is_refused():
    Path("in").write_bytes(zipped(TEXT, zipfile.ZIP_BZIP2))
    with pytest.raises(DataError, match="not Deflate"):
        read_all(LineReader("in"))


def test_a_file_that_was_unpacked_on_its_way_is_read_as_it_is():
    Path("in.gz").write_bytes(TEXT)
    assert read_all(LineReader("in.gz")) == LINES


@each_format
def test_partitions_share_a_compressed_file_through_a_mend(attempt, kind):
    def load(partition):
        with attempt(partition, 2):
            reader = CsvReader("in", share=True, trailer=TRAILER[:2])
            process(reader, lambda row: int(row["n"]), JsonLinesWriter(f"out{partition}"), size=3)
        return reader.trailer

    text = "n\n" + "".join(f"{number}\n" for number in range(20))
    Path("in").write_bytes(COMPRESSORS[kind](text.replace("17", "oops\n17").encode() + b"T,21\n"))
    assert load(0) == {"rows": 21}
    with pytest.raises(ValueError, match="oops"):
        load(1)
    Path("in").write_bytes(gzip.compress(text.encode() + b"T,20\n"))
    assert load(1) == {"rows": 20}
    assert json_lines("out0") + json_lines("out1") == list(range(20))


def test_a_file_that_was_cut_short_and_compressed_again_is_refused(attempt):
    Path("in").write_bytes(gzip.compress(TEXT))
    with attempt(), pytest.raises(Crash):
        process(LineReader("in"), crashing_at(5), list, size=2)
    Path("in").write_bytes(gzip.compress(TEXT[:400], compresslevel=0))
    with attempt(), pytest.raises(DataError, match="cut short"):
        process(LineReader("in"), None, list)


FIXED = [Field.integer("n", 3)]
READERS = {
    "lines": (LineReader, "", "\n"),
    "json": (JsonLinesReader, "", "\n"),
    "csv": (CsvReader, "n\n", "\n"),
    "fixed": (lambda path, **more: FixedWidthReader(path, FIXED, **more), "", "\r\n"),
    "no line ends": (lambda path, **more: FixedWidthReader(path, FIXED, line_end="", **more), "", ""),
}


@pytest.mark.parametrize(("make", "start", "ending"), READERS.values(), ids=READERS)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("partitions", [1, 3])
def test_the_fraction_is_that_of_the_records(make, start, ending, pack, partitions):
    Path("in").write_bytes(pack((start + "".join(f"{100 + n}{ending}" for n in range(900))).encode()))
    size = 900 // partitions
    with stand_in(partition=partitions - 1, partitions=partitions):
        with closing(make("in", share=True)) as reader:
            assert [reader.fraction() for _, _ in zip(range(260), reader.open(None), strict=False)][
                -1
            ] == 260 / size
            position = reader.position()
        with closing(make("in", share=True)) as reader:
            assert [reader.fraction() for _ in reader.open(position)] == [
                n / size for n in range(261, size + 1)
            ]


def unzipped(path):
    """The content as the gzip program gives it. The file must be a single member."""
    decompressor = zlib.decompressobj(31)
    content = decompressor.decompress(Path(path).read_bytes())
    assert (decompressor.eof, decompressor.unused_data) == (True, b"")
    assert subprocess.run(["zcat", path], capture_output=True, check=True).stdout == content
    return content


@also_copied
@pytest.mark.parametrize("folder", ["work_dir", "print_dir"])
def test_gzip_output_is_exactly_once_through_crashes_skips_and_several_loops(attempt, folder, monkeypatch):
    crashes, save, passed = CrashCounter(), LoopHistory.save, set()

    def crash_once(*point):
        if point not in passed:
            passed.add(point)
            raise Crash

    def crashing_save(history, number, loop, **options):
        crash_once("before", number, loop["commits"])
        save(history, number, loop, **options)
        crash_once("after", number, loop["commits"])

    monkeypatch.setattr(LoopHistory, "save", crashing_save)
    loops = [[{"n": n if n % 5 else "bad"} for n in numbers] for numbers in (range(1, 9), [], range(9, 14))]
    content = None
    while content is None:
        with crashes, attempt() as step:
            path = getattr(step.job, folder) / "out.csv.gz"
            for rows in loops:
                writer = CsvWriter(path, trailer=TRAILER, encoding="utf-16")
                process(rows, None, writer, size=5, skip=DataError)
            content = unzipped(path)
    numbers = [n for n in range(1, 14) if n % 5]
    assert content.decode("utf-16").split() == ["n", *map(str, numbers), f"T,11,{sum(numbers)}"]
    assert crashes.caught >= 16


def test_an_unfinished_gzip_output_is_refused_and_a_resumed_one_has_the_same_bytes(attempt):
    for crash in (8, 0):
        with attempt(), expect_crash_if(crash):
            process(range(20), crashing_at(crash), JsonLinesWriter("out.gz"), size=3)
        if crash:
            assert subprocess.run(["gzip", "-t", "out.gz"], capture_output=True).returncode
            with pytest.raises(DataError, match="cut off"):
                read_all(JsonLinesReader("out.gz"))
            with Path("out.gz").open("ab") as file:
                file.write(b"half a write")
    assert list(map(json.loads, unzipped("out.gz").split())) == list(range(20))
    assert Path("out.gz").read_bytes() == write_all(lambda: JsonLinesWriter("other.gz"), range(20), size=3)


def test_no_items_make_an_empty_archive():
    write_all(lambda: JsonLinesWriter("out.gz"), [])
    assert (unzipped("out.gz"), read_all(JsonLinesReader("out.gz"))) == (b"", [])


def test_a_writer_does_not_put_plain_text_under_another_archives_name():
    with stand_in(), pytest.raises(ValueError, match="cannot make a zip file"):
        CsvWriter("out.zip")
