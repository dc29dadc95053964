"""`batchline run --file` and `--only`, and the commands that read local runs."""

import json
import os
from pathlib import Path

import pytest

from batchline_operator.api.validation import InvalidError
from batchline_operator.manifest_files import object_checks
from batchline_operator.manifest_files.given_files import GivenFileError, opened
from tests.support import app, manifest, printed, until
from tests.support.scripted_run import as_chain, job, step
from tests.support.waiting_examples import example

VOLUME = ("--volume", ".batchline")
CODE = """
    import batchline, os, time
    job = batchline.context()
    def copy():
        (job.work_dir / "copy.txt").write_text((job.work_dir / "in.txt").read_text())
    def add():
        print("total", sum(map(int, (job.work_dir / "copy.txt").read_text().split())))
    def halfway():
        batchline.process(range(100), lambda n: n if n < 25 else time.sleep(600), list, size=25)
"""


def test_the_manuals_example_from_its_file_to_its_result(batchline, save):
    file = save(manifest(example("add-up", page="work-dir.md"), "add-up"))
    Path("amounts.txt").write_text("10\n32\n")
    assert batchline("run", file, "--file", "amounts.txt").returncode == 0
    assert batchline("files", "add-up", "total.txt", *VOLUME).stdout == "42\n"
    assert batchline("files", "add-up", "--work", "--to", "out", *VOLUME).returncode == 0
    assert Path("out/amounts.txt").read_text() == "10\n32\n"


def test_a_chains_failed_step_is_read_mended_and_run_alone(batchline, save):
    spec = as_chain(job(step("copy", run="app:copy"), step("add", run="app:add")))
    defaults = {"source": app(CODE)["source"], "workDirMode": "Copied"}
    file = save(manifest({**spec, "defaults": defaults}, "sums", "BatchChain"))
    Path("in.txt").write_text("1 two")
    assert batchline("run", file, "--file", "in.txt").returncode == 1
    status = batchline("status", "sums", *VOLUME).stdout
    assert "chain/sums: Failed (Exception)" in status
    assert "batchline logs --failed chain/sums -n default --volume .batchline" in status
    assert "batchline run FILE --restart --volume .batchline" in status
    assert "'two'" in printed(batchline("logs", "sums-add", "--failed", *VOLUME).stdout)[-1]

    Path("copy.txt").write_text("1 2")
    ran = batchline("run", file, "--only", "add", "--file", "copy.txt")
    assert (ran.returncode, printed(ran.stdout), "[copy]" in ran.stdout) == (0, ["total 3"], False)
    history = json.loads(batchline("history", "chain/sums", "-ojson", *VOLUME).stdout)
    assert [each["phase"] for each in history] == ["Failed", "Completed"]


@pytest.mark.exhaustive
def test_a_run_is_read_while_it_goes_on_and_after_its_command_is_killed(batchline, save):
    running = batchline("run", save(manifest(app(CODE, run="app:halfway"))), wait=False)
    try:
        until(lambda: list(Path(".batchline").glob("state/*/steps/main/checkpoint*")), "the first commit")
        following = batchline("logs", "job", "-f", *VOLUME, wait=False)
        status = batchline("status", "job", *VOLUME).stdout
        assert "job/job: Running" in status
        assert "25%" in status
    finally:
        running.kill()
        running.communicate()
    assert "Calling app:halfway" in following.communicate(timeout=120)[0]
    status = json.loads(batchline("status", "job", "-ojson", *VOLUME).stdout)["status"]
    assert (status["phase"], status["reason"]) == ("Stopped", "Killed")


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["absent"], "absent cannot be read: No such file"),
        (["folder"], "folder is a folder"),
        (["pipe"], "pipe is a pipe or a device"),
        (["a", "folder/a"], "a and folder/a would have the same name"),
        (["a\nb"], "no control character"),
        (["a\udcff"], "must be UTF-8"),
        (["a"] * 101, "over the limit of 100"),
    ],
)
def test_what_cannot_be_given(tmp_path, monkeypatch, names, cause):
    monkeypatch.chdir(tmp_path)
    os.mkdir("folder")
    os.mkfifo("pipe")
    for name in ("a", "folder/a", "a\nb", "a\udcff"):
        Path(name).touch()
    with pytest.raises(GivenFileError, match=cause), opened([*map(Path, names)]):
        pass


def test_a_manifest_does_not_name_the_files_itself():
    with pytest.raises(InvalidError, match="give the files by --file"):
        object_checks.check(manifest({"run": "app", "inputFiles": []}))
