"""Code before a loop runs again on a resume, and must not empty a file that holds committed work."""

import logging
import os
import shutil
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from batchline import DataError, JsonLinesWriter, process
from tests.support.chunks import Crash, crashing_at, json_lines

OUT = Path("folder/out")


def append(items, path=OUT):
    with open(path, "a") as file:
        print(*items, sep="\n", file=file)


def held_by_a_writer(job, work, mode="w"):
    with open(OUT, mode) as file:
        process(range(9), work, lambda items: print(*items, sep="\n", file=file), size=3)


def held_by_a_loop_of_its_own(job, work, mode="w"):
    with open(OUT, mode) as file:
        for start in range(job.checkpoint or 0, 9, 3):
            print(*map(work, range(start, start + 3)), sep="\n", file=file)
            job.commit(start + 3)


def after(empty, writer=lambda: append):
    def step(job, work, mode="w"):
        if mode == "w":
            empty()
        OUT.parent.mkdir(exist_ok=True)
        process(range(9), work, writer(), size=3)

    return step


@pytest.fixture(autouse=True)
def _folder(attempt):
    OUT.parent.mkdir()


@pytest.mark.parametrize(
    "step",
    [
        held_by_a_writer,
        held_by_a_loop_of_its_own,
        after(lambda: OUT.write_text("")),
        after(partial(OUT.unlink, missing_ok=True)),
        after(lambda: shutil.rmtree("folder")),
        after(partial(OUT.unlink, missing_ok=True), lambda: JsonLinesWriter(OUT)),
    ],
)
def test_emptying_committed_work_is_refused_in_time_and_the_corrected_step_resumes(attempt, step):
    with attempt() as now, pytest.raises(Crash):
        step(now.job, crashing_at(5))
    with attempt() as now, pytest.raises(DataError, match=r"about to empty or remove \S+/out.*job\.resuming"):
        step(now.job, int)
    with attempt() as now:
        step(now.job, int, "a")
    assert json_lines(OUT) == list(range(9))


def test_an_output_may_be_emptied_while_nothing_is_committed(attempt):
    with attempt() as now, pytest.raises(Crash):
        held_by_a_writer(now.job, crashing_at(2))
    OUT.write_text("0\n")
    with attempt() as now:
        held_by_a_writer(now.job, None)
    assert json_lines(OUT) == list(range(9))


def test_logs_locks_and_files_that_are_made_for_each_chunk_are_not_results(attempt):
    def write(items):
        Path("staged").write_text("")
        append(items, "staged")
        append(items)

    def step(work):
        with attempt(), closing(logging.FileHandler("notes", "w")) as log, open("job.pid", "w") as pid:
            pid.write("7")
            log.stream.write("started")
            process(range(9), work, write, size=3)

    with pytest.raises(Crash):
        step(crashing_at(5))
    step(None)
    assert json_lines(OUT) == list(range(9))


def test_a_step_may_rewrite_the_part_that_was_committed(attempt):
    with attempt() as now, pytest.raises(Crash):
        held_by_a_loop_of_its_own(now.job, crashing_at(5))
    append(["uncommitted"])
    with attempt() as now:
        OUT.write_text("".join(OUT.read_text().splitlines(keepends=True)[: now.job.checkpoint]))
        held_by_a_loop_of_its_own(now.job, int, "a")
    assert json_lines(OUT) == list(range(9))


def test_a_finished_loops_file_may_be_removed(attempt):
    for finish in (list, lambda: os.remove(OUT)):
        with attempt():
            process(range(9), None, append, size=3)
            finish()
    assert not OUT.exists()
