"""The part of examples/premiums that needs no cluster."""

import runpy
import shutil
from pathlib import Path

import pytest
import yaml

from batchline import assert_resumable
from tests.support import premiums


def test_each_command_shows_what_the_readme_says(tmp_path):
    premiums.copy_to(tmp_path)
    for command in premiums.commands("On this machine"):
        command.check(cwd=tmp_path)


@pytest.mark.exhaustive
def test_a_crash_in_loading_or_adding_up_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    manifest = yaml.safe_load((premiums.FOLDER / "premiums.yaml").read_text())
    Path("premiums.py").write_text(manifest["spec"]["source"]["premiums.py"])
    runpy.run_path(str(premiums.FOLDER / "make_input.py"))

    load = assert_resumable("premiums:load", setup=lambda job: shutil.copy("premiums.dat.gz", job.work_dir))
    assert load.result == ["EAST", "NRTH", "WEST"]
    loaded = load.files["work_dir/premiums.jsonl"]
    added = assert_resumable(
        "premiums:add_up",
        item="EAST",
        setup=lambda job: (job.work_dir / "premiums.jsonl").write_bytes(loaded),
    )
    assert added.result["premiums"] == loaded.count(b"EAST")
