"""The looks of a `wait: {file: PATTERN}` step, each in a real runner."""

import itertools
import os
from dataclasses import replace

import pytest

from tests.support import ROOT, message_ids
from tests.support.copies import Pod, texts
from tests.support.runners import Runner
from tests.support.store_server import task_for


def waiting_for(pattern, **spec):
    return {"steps": [{"name": "w", "wait": {"file": pattern, "stableSeconds": 0}}], **spec}


@pytest.fixture
def look(tmp_path, monkeypatch):
    """Makes one look on the oldest Python, as a user whom file modes bind. It is told what the last saw."""
    monkeypatch.chdir(tmp_path)
    python, numbers, seen = (ROOT / ".tools/python3.10").resolve(), itertools.count(1), {}
    if os.geteuid() == 0:
        python, real = tmp_path / "python", python
        python.write_text(
            f'#!/bin/sh\nexec setpriv --bounding-set=-dac_override,-dac_read_search {real} "$@"'
        )
        python.chmod(0o755)

    def look(pattern, stable_seconds=0, **changes):
        number, args = next(numbers), [str(pattern), str(stable_seconds), seen.pop("version", "")]
        changes |= {"attempt": (1, number), "accounted": [1, number - 1], "args": args}
        runner = Runner(waiting_for("*"), python, tmp_path, **changes).wait()
        seen.update(runner.result.outputs)
        return runner

    return look


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def test_a_file_has_arrived_once_two_looks_have_seen_it_alike(look, inbox):
    file, pattern = inbox / "a.csv", inbox / "*.csv"
    file.write_text("1")
    look(pattern, 60)
    file.write_text("12")
    look(pattern, 60)
    before = file.stat()
    file.write_text("34")  # As a sender does that sets the size and time first.
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    look(pattern, 60)
    last = look(pattern, 60)
    assert (last.outcome, last.result.outputs) == (("Completed", None, 0, "COMPLETED"), {"path": str(file)})
    assert set(last.lines[::2]) == {f"Looking for a file that matches {pattern}"}
    assert last.lines[1::2] == [
        *(f"{file} has {size} bytes, and has yet to stay unchanged for 60 s." for size in (1, 2, 2)),
        f"{file} has 2 bytes, as at the last look. The wait is over.",
    ]
    assert message_ids(last.joblog) == ["BLN1000I", "BLN1003I"] * 4


def test_only_a_usable_file_counts_and_its_name_stays_as_it_is(look, inbox):
    (inbox / "0 folder.csv").mkdir()
    os.mkfifo(inbox / "1 pipe.csv")
    (inbox / "2 link.csv").symlink_to("absent")
    (inbox / "3 closed.csv").touch(0)
    (inbox / ".4 partial.csv").touch()
    (inbox / os.fsdecode(b"5 \xff.csv")).touch()
    assert look(inbox / "*.csv").lines[-1] == f"{inbox}/3 closed.csv cannot be read: Permission denied."
    assert (
        look(inbox / "5*").lines[-1].endswith("is passed over, since its path is too long or is not UTF-8.")
    )
    odd = inbox / "6 [é]* $(params.x) 'a'\nb.csv"
    for file in (odd, inbox / "7.csv"):
        file.touch()
    assert look(inbox / "**/*.csv").result.outputs == {"path": str(odd)}


def test_a_folder_that_is_missing_or_cannot_be_read_is_named(look, inbox):
    (inbox / "closed").mkdir(0)
    for folder, cause in (("absent", "No such file or directory"), ("closed", "Permission denied")):
        result = look(inbox / folder / "*.csv").result
        assert result.exit_status == "NOT_YET"
        assert result.outputs == {"note": f"The folder {inbox / folder} cannot be read: {cause}."}


def test_the_jobs_own_files_cannot_break_a_look(look, inbox, tmp_path):
    names = ["glob.py", "hashlib.py", "json.py", "batchline.py", "sitecustomize.py"]
    source = dict.fromkeys(names, "import json\nraise SystemExit(9)")
    for name, text in source.items():
        (tmp_path / name).write_text(text)  # The working directory.
    (inbox / "a.csv").touch()
    files = {name: text.encode() for name, text in source.items()}
    assert look(inbox / "a.csv", source=source, files=files).result.outputs == {"path": f"{inbox}/a.csv"}


def test_a_copied_look_fetches_only_what_matches_and_sees_a_file_alike_in_each_copy(pod, inbox):
    pod.put({"in/a.csv": "a", "in/b.txt": "b", "large": "c"})

    def look(pattern, number, seen=""):
        task = task_for(waiting_for(pattern, workDirMode="Copied"), attempt=(1, number))
        made = Pod(pod.server, replace(task, args=[pattern, "60", seen]), path=inbox.with_name("copies"))
        made.process.wait(120)
        return texts(made.work_dir), made.result.outputs

    assert look(f"{inbox}/*", 1) == ({}, {"note": "There is none."})
    fetched, outputs = look("in/*.csv", 2)
    assert fetched == {"in/a.csv": "a"}
    assert look("in/*.csv", 3, outputs["version"])[1]["path"].endswith("/in/a.csv")
