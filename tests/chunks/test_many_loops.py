import shutil
from pathlib import Path

import pytest

import batchline
from batchline import DataError, JsonLinesReader, JsonLinesWriter, process
from batchline.flow import results
from batchline.sdk.context import check_no_loop_was_dropped, internals_of
from batchline.volume import durable
from tests.support.chunks import Crash, crashing_at, expect_crash_if, json_lines
from tests.support.tables import Table


def make_inbox(files):
    Path("inbox").mkdir()
    for number in range(files):
        Path(f"inbox/{number:04}").write_text(f"{2 * number}\n{2 * number + 1}\n")


def load_inbox(processor=None, after_each=lambda path: None, **options):
    for path in sorted(Path("inbox").iterdir()):
        process(JsonLinesReader(path), processor, JsonLinesWriter("out"), size=1, **options)
        after_each(path)


def test_a_commit_stays_small_however_many_files_came_before(attempt, monkeypatch):
    sizes, replace = [], durable.replace
    monkeypatch.setattr(durable, "replace", lambda *args: (sizes.append(len(args[1])), replace(*args)))
    make_inbox(200)
    with attempt(), pytest.raises(Crash):
        load_inbox(crashing_at(302, lambda n: n if n % 50 else 1 / 0), skip=ZeroDivisionError)
    with attempt() as step:
        load_inbox(lambda n: n if n % 50 else 1 / 0, skip=ZeroDivisionError)
        assert internals_of(step.job, "counts").saved.items == results.Counts(400, 392, 0, 8, 400)
    assert json_lines("out") == [n for n in range(400) if n % 50]
    rejects = json_lines(step.job.print_dir / "main.rejects.jsonl")
    assert [each["item"] for each in rejects] == list(range(0, 400, 50))
    assert max(sizes) < 12_000


def test_a_lost_page_is_a_clear_failure(attempt):
    make_inbox(40)
    with attempt():
        load_inbox()
    next(Path("state").rglob("pages.1/0.json")).unlink()
    with attempt(), pytest.raises(DataError, match=r'0\.json is missing.*"from": "main"'):
        load_inbox()


def test_finished_files_may_have_been_moved_away_and_new_ones_may_follow(attempt):
    make_inbox(4)
    with attempt(), pytest.raises(Crash):
        load_inbox(crashing_at(6), after_each=Path.unlink)
    Path("inbox/later").write_text("8\n")
    with attempt():
        load_inbox(after_each=Path.unlink)
    assert json_lines("out") == list(range(9))


def test_an_unknown_file_before_the_last_known_one_is_refused(attempt):
    make_inbox(3)
    with attempt(), pytest.raises(Crash):
        load_inbox(crashing_at(6))
    Path("inbox/0001").rename("inbox/0001-again")
    with attempt(), pytest.raises(DataError, match=r"is for \S+/0001 to .*, not \S+/0001-again to"):
        load_inbox()
    assert json_lines("out") == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("files", [1, 2])
def test_a_half_loaded_file_that_has_left_the_list_is_not_taken_for_finished(attempt, files):
    make_inbox(files)
    with attempt(), pytest.raises(Crash):
        load_inbox(crashing_at(2 * files))
    max(Path("inbox").iterdir()).unlink()
    with attempt() as step:
        load_inbox()
        with pytest.raises(DataError, match="half done"):
            check_no_loop_was_dropped(step.job)


def test_rejects_that_only_the_database_has_committed_survive_an_earlier_loop(attempt, monkeypatch):
    table = Table()

    def both():
        process([0], lambda n: 1 / n, list, skip=ZeroDivisionError)
        process([1, 1, 2], None, table, size=2, skip=KeyError)

    def commit_and_crash(progress):
        Table.commit(table, progress)
        if progress["counts"]["read"] == 2:
            raise Crash

    monkeypatch.setattr(table, "commit", commit_and_crash)
    for is_first in (True, False):
        with attempt() as step, expect_crash_if(is_first):
            both()
    assert list(table.rows) == [1, 2]
    assert [each["item"] for each in json_lines(step.job.print_dir / "main.rejects.jsonl")] == [0, 1]


def test_a_checkpoint_from_before_pages_and_digests_resumes(attempt):
    def load(processor):
        for start in range(0, 120, 5):
            writer = JsonLinesWriter(batchline.context().print_dir / "out")
            process(range(start, start + 5), processor, writer, size=2, skip=ZeroDivisionError)

    # That version ran the same load, and crashed on its 98th item.
    shutil.copytree(Path(__file__).with_name("released-checkpoint"), "state/job-1/steps/main")
    with attempt(), pytest.raises(Crash):
        load(crashing_at(20))
    with attempt() as step:
        load(None)
        assert internals_of(step.job, "counts").saved.items == results.Counts(120, 117, 0, 3, 120)
    assert json_lines(step.job.print_dir / "out") == [n for n in range(120) if n % 40]
    assert [each["item"] for each in json_lines(step.job.print_dir / "main.rejects.jsonl")] == [0, 40, 80]
