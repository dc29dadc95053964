"""Restarts after an input was mended or sent again, and partitions that open one file."""

import json
import random
from contextlib import nullcontext
from pathlib import Path

import pytest

from batchline import CsvReader, CsvWriter, DataError, JsonLinesReader, JsonLinesWriter, LineReader, process
from batchline.sdk.context import internals_of
from tests.support.chunks import json_lines


def save(values, ending="\n", quote=""):
    """Save the input as an editor does: to a new file, which then takes the old one's name."""
    lines = ["n,note", *(f"{quote}{value}{quote},é" for value in values)]
    Path("new").write_bytes("".join(line + ending for line in lines).encode())
    Path("new").replace("in")


def load(attempt, partition=None, partitions=None, share=True):
    """Run one attempt. Returns False if it failed at a value that is not a number."""
    with attempt(partition, partitions):
        try:
            writer = JsonLinesWriter(f"out{partition or 0}")
            process(CsvReader("in", share=share), lambda row: int(row["n"]), writer, size=4)
        except ValueError as error:
            if isinstance(error, DataError):
                raise
            return False
    return True


def loaded(partitions=1):
    return [value for partition in range(partitions) for value in json_lines(f"out{partition}")]


@pytest.mark.parametrize("place", [0, 4, 10, 19])
@pytest.mark.parametrize("mend", [[77], [7777777], [], [77, 78]], ids=["same", "longer", "removed", "added"])
@pytest.mark.parametrize("form", [{}, {"ending": "\r\n", "quote": '"'}], ids=["as it was", "saved anew"])
def test_a_mended_line_resumes(attempt, place, mend, form):
    values = list(range(20))
    save([*values[:place], "xx", *values[place + 1 :]])
    assert not load(attempt)
    values[place : place + 1] = mend
    save(values, **form)
    assert load(attempt)
    assert loaded() == values


@pytest.mark.parametrize("reader", [LineReader, JsonLinesReader])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_other_files_can_be_mended_again_and_again(attempt, reader, encoding):
    for text in ("1\n2\nx\n4\ny\n6\n", "1\n2\n33\n4\ny\n6\n", "1\n2\n33\n4\n6"):
        Path("in").write_text(text, encoding)
        fails = pytest.raises(ValueError, match=r"invalid literal|not one JSON value")
        with attempt(), fails if "y" in text else nullcontext():
            process(reader("in", encoding=encoding), int, JsonLinesWriter("out"), size=2)
    assert json_lines("out") == [1, 2, 33, 4, 6]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace("\n3,", "\n4,"), "already committed, up to line 9"),
        (lambda text: text.replace("\n3,é", ""), "already committed"),
        (lambda text: text.replace("n,note", "note,n"), "already committed"),
        (lambda text: "n,note\n50,a\n", "already committed"),
        (lambda text: text[: text.index("15,")], "cut short: it had 21 lines, now has 16"),
        (lambda text: text[:-2], "cut short"),
    ],
    ids=["value", "line removed", "header", "another file", "truncated", "truncated in the last line"],
)
def test_any_other_change_is_refused(attempt, change, cause):
    save([*range(10), "xx", *range(11, 20)])
    assert not load(attempt)
    Path("in").write_text(change(Path("in").read_text().replace("xx", "10")))
    with pytest.raises(DataError, match=cause):
        load(attempt)
    assert loaded() == list(range(8))


def test_a_truncated_file_is_refused_even_before_the_first_chunk(attempt):
    save(["xx", *range(20)])
    assert not load(attempt)
    save(range(10))
    with pytest.raises(DataError, match="cut short"):
        load(attempt)


def test_last_lines_that_are_blanked_are_no_truncation(attempt):
    save([*range(10), "Total", "Page 1", "End"])
    assert not load(attempt)
    save(range(10))
    Path("in").write_text(Path("in").read_text() + "\n\n\n")
    assert load(attempt)
    assert loaded() == list(range(10))


@pytest.mark.parametrize("shared", [False, True], ids=["written to", "replaced under a share"])
def test_a_change_under_a_running_step_is_noticed(attempt, shared):
    def meddle(row):
        if shared:
            save(range(30))
        else:
            Path("in").write_text("n,note\n")

    save(range(20))
    with attempt(0, 2), pytest.raises(DataError, match="changed while the step was reading it"):
        process(CsvReader("in", share=shared), meddle, list)


@pytest.mark.parametrize("seed", range(40))
def test_partitions_resume_in_a_mended_file(attempt, seed):
    rng = random.Random(seed)
    partitions, alike = rng.randint(2, 4), seed % 4 == 0
    values = [1 if alike else number for number in range(rng.randint(12, 40))]
    for place in rng.sample(range(0, len(values), 3), 1 if alike else rng.randint(1, 3)):
        values[place] = f"bad {place}"
    save(values)
    left = list(range(partitions))
    while left:
        rng.shuffle(left)
        left = [each for each in left if rng.random() < 0.2 or not load(attempt, each, partitions)]
        for bad in [value for value in values if isinstance(value, str) and rng.random() < 0.7]:
            place, new = values.index(bad), 1000 + int(bad[4:])
            values[place : place + 1] = rng.choice([[new], [], [new, -new]])
        save(values)
    assert loaded(partitions) == values


@pytest.mark.parametrize("changed", [2, 11, 25], ids=["above", "its own", "below"])
def test_a_partition_refuses_a_change_to_what_any_has_committed(attempt, changed):
    values = list(range(30))
    save([*values[:17], "xx", *values[18:]])
    assert [load(attempt, partition, 3) for partition in range(3)] == [True, False, True]
    values[changed] = 99
    save(values)
    with pytest.raises(DataError, match="already committed"):
        load(attempt, 1, 3)


def test_partitions_that_open_one_file_must_say_whether_they_share_it(attempt):
    save(range(6))
    assert load(attempt, 0, 2, share=None)
    for _ in range(2):
        with pytest.raises(DataError, match=r"Partitions 0 and 1 both read.*share=True.*share=False"):
            load(attempt, 1, 2, share=None)
        save(range(7))
    with pytest.raises(DataError, match="dividing it now would repeat records"):
        load(attempt, 1, 2, share=True)
    assert not Path("out1").exists()
    assert load(attempt, 1, 2, share=False)
    assert loaded(2) == [*range(6), *range(7)]


def test_partitions_with_a_file_each_need_not_say_even_if_its_name_is_the_same(attempt):
    for partition, values in enumerate([[1], [2], [], []]):
        save(values)
        assert load(attempt, partition, 4, share=None)
    assert loaded(4) == [1, 2]


def test_share_cannot_change_halfway(attempt):
    save([*range(5), "xx", *range(10)])
    assert not load(attempt, 0, 2)
    with pytest.raises(DataError, match="another `share`"):
        load(attempt, 0, 2, share=False)


FIRST_RELEASE = json.loads(Path(__file__).with_name("first_release_files.json").read_text())


@pytest.mark.parametrize(("kind", "partitions"), [("whole", 1), ("shared", 2)])
def test_progress_that_the_first_release_saved_resumes(attempt, kind, partitions):
    saved = FIRST_RELEASE[kind]
    Path("in").write_bytes(FIRST_RELEASE["input"].encode())
    Path("out").write_bytes(saved["output"].encode() + b"uncommitted")
    with attempt(0, partitions) as step:
        if partitions > 1:
            internals_of(step.job, "").store.share(f"input {Path('in').absolute()}", saved["division"])
        position, state = saved["reader"], saved["writer"]
        for _ in range(6):  # Each pass reads one row, from the progress of the pass before.
            reader, writer = CsvReader("in", share=True), CsvWriter("out")
            rows = [row for _, row in zip("1", reader.open(position), strict=False)]
            writer.open(state)
            writer.write(rows)
            position, state = reader.position(), writer.commit({"done": False})
            reader.close()
            writer.close()
    rows = []
    with attempt():
        process(CsvReader("out"), None, rows.extend)
    if partitions > 1:
        with attempt(1, partitions):
            process(CsvReader("in", share=True), None, rows.extend)
    names = [" Zoë", " Al", " Bo", " Cy", " Di", " Ed"]
    assert rows == [{"id": str(number), "name": name} for number, name in enumerate(names, 1)]
