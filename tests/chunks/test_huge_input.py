"""Input past a limit is refused before it fills the memory."""

import bz2
import gzip
import lzma
import subprocess
import sys
import zipfile

import pytest

PROGRAM = """
import resource, sys, batchline
resource.setrlimit(resource.RLIMIT_AS, (200 * 2**20,) * 2)
try:
    sizes = []
    fields = [[batchline.Field.text("name", 1)]] if sys.argv[1] == "FixedWidthReader" else []
    reader = getattr(batchline, sys.argv[1])(sys.argv[2], *fields)
    batchline.process(reader, lambda item: len(str(item)), sizes.extend)
    print(sizes)
except batchline.DataError as error:
    print(error)
"""
LONG_LINE = "this line is longer than the limit of 33,554,432 characters"
MANY_FIELDS = "this row has more than the limit of 100,000 fields"
# The reader, the file's start, what follows and how many megabytes of it, and the outcome.
CASES = {
    "field": ("CsvReader", "a,b\n1,", "x", 100, f"line 2: {LONG_LINE}"),
    "commas": ("CsvReader", "a,b\n", ",", 50, f"line 2: {LONG_LINE}"),
    "fewer commas": ("CsvReader", "a,b\n1,2\n", ",", 30, f"line 3: {MANY_FIELDS}"),
    "quoted fields": ("CsvReader", "a,b\n1,2\n", '"ab",', 30, f"line 3: {MANY_FIELDS}"),
    "header": ("CsvReader", "", "ab,", 30, f"line 1: {MANY_FIELDS}"),
    "endless quote": (
        "CsvReader",
        'a,b\n1,"',
        "some more words, and more\n",
        100,
        "line 2: field larger than",
    ),
    "endless row": ("CsvReader", 'a,b\n1,"', '","ab","cd\n', 100, f"line 2: {MANY_FIELDS}"),
    "line": ("LineReader", "a\n", "x", 100, f"line 2: {LONG_LINE}"),
    "json": ("JsonLinesReader", "[", "0,", 100, f"line 1: {LONG_LINE}"),
    "commas in a field are within the limits": ("CsvReader", 'a,b\n1,"', ",", 1, "[1000019]"),
}


@pytest.mark.parametrize(("reader", "start", "filling", "megabytes", "outcome"), CASES.values(), ids=CASES)
def test_huge_input_is_refused_before_it_fills_the_memory(
    tmp_path, reader, start, filling, megabytes, outcome
):
    path = tmp_path / "in"
    with path.open("w") as file:
        file.writelines([start, *[filling * (10**6 // len(filling))] * megabytes, '"\n'])
    done = subprocess.run([sys.executable, "-c", PROGRAM, reader, path], capture_output=True, text=True)
    path.unlink()
    assert outcome in done.stdout, done.stderr


def zip_bomb(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped,
        zipped.open("a", "w") as file,
    ):
        file.writelines([b"x" * 10**6] * 40)


def joined(compress):
    """A line of 10 GB, which takes minutes to read to its end."""
    return lambda path: path.write_bytes(compress(b"x" * 10**6) * 10_000)


@pytest.mark.parametrize(
    ("reader", "make"),
    [
        ("FixedWidthReader", joined(gzip.compress)),
        ("CsvReader", joined(bz2.compress)),
        ("JsonLinesReader", joined(lzma.compress)),
        ("LineReader", zip_bomb),
    ],
)
def test_an_endless_line_in_an_archive_is_refused_too(tmp_path, reader, make):
    make(path := tmp_path / "in")
    done = subprocess.run([sys.executable, "-c", PROGRAM, reader, path], capture_output=True, text=True)
    assert f"line 1: {LONG_LINE}" in done.stdout, done.stderr
