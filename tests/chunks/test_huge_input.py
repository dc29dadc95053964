"""Input past a limit is refused before it fills the memory."""

import subprocess
import sys

import pytest

PROGRAM = """
import resource, sys, batchline
resource.setrlimit(resource.RLIMIT_AS, (200 * 2**20,) * 2)
try:
    sizes = []
    batchline.process(getattr(batchline, sys.argv[1])(sys.argv[2]), lambda item: len(str(item)), sizes.extend)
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
